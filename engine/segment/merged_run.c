#include "segment/merged_run.h"

#include "base/calendar.h"
#include "base/limits.h"

enum {
  // Of the memory limit, for each row that a job merges. Deriving takes up to half, besides the pages that it reads.
  BYTES_PER_ROW = 64,
  // Rare events may have had no row that the last query needed, so one row in this many need not be cached.
  UNCACHED_SHARE = 8,
  // All runs fill this many merged rows before any goes on, so that those stay in the CPU's cache.
  ROUND_ROWS = 16 << 10
};

int64_t ef_cell_ticks(const ef_segment *segment, ef_cell_length length) {
  static const int32_t seconds[] = {[EF_CELL_DAY] = 86400, [EF_CELL_HOUR] = 3600, [EF_CELL_QUARTER_HOUR] = 900};
  return seconds[length] * ef_unit_per_second(segment->schema->columns[segment->schema->time_column].unit);
}

// ---- Wanting ----

// The user column stands for the page of counts.
static uint32_t page_number(const ef_merged_run *merged, uint32_t column) {
  return merged->cells * EF_MAX_COLUMNS + column;
}

static ef_page **page_of(ef_merged_run *merged, uint32_t column) {
  bool is_counts = column == merged->run.segment->schema->user_column;
  return is_counts ? &merged->run.counts : ef_run_values_page(&merged->run, column);
}

static void take_from_cache(ef_merged_run *merged, uint32_t column) {
  const ef_segment *segment = merged->run.segment;
  ef_page *page = ef_loader_find_derived(segment->loader, &segment->ref->segment, page_number(merged, column));
  *page_of(merged, column) = page;
  if (page == NULL) EF_APPEND(segment->loader->arena, merged->missing, column);
}

// Deriving costs more than reading the runs once. So it waits until an earlier query has read their times, and the
// cache has proved large enough to keep them.
static bool are_times_cached(const ef_segment *segment) {
  uint32_t uncached = 0;
  for (uint32_t i = 0; i < segment->head->run_count; i++) {
    const ef_run_head *run = &segment->head->runs[i];
    ef_extent times = ef_run_head_column(run, segment->schema->time_column)->values;
    if (times.length > 0 && !ef_loader_is_cached(segment->loader, EF_OBJECT_SEGMENT, &segment->ref->segment, times)) {
      uncached += run->rows;
    }
  }
  return uncached <= segment->head->summary.rows / UNCACHED_SHARE;
}

static void want_sources(ef_merged_run *merged) {
  ef_segment *segment = &merged->written;
  *segment = *merged->run.segment;
  segment->remap = NULL;
  merged->summary = ef_run_in(segment, &segment->head->summary);
  ef_run_want_row_groups(&merged->summary);
  merged->sources = EF_ARRAY(segment->loader->arena, ef_run, segment->head->run_count);
  merged->first_source_page = segment->loader->pinned.count;
  for (uint32_t i = 0; i < segment->head->run_count; i++) {
    ef_run *source = &merged->sources[i];
    *source = ef_run_in(segment, &segment->head->runs[i]);
    ef_run_want_row_groups(source);
    ef_run_want_positions(source);
    for (uint32_t at = 0; at < merged->missing.count; at++) {
      ef_run_want_column(source,
                         merged->cells == EF_NO_CELLS ? merged->missing.items[at] : segment->schema->time_column);
    }
  }
  merged->source_page_end = segment->loader->pinned.count;
}

bool ef_merged_run_want(ef_merged_run *merged, ef_segment *segment, const ef_index_list *columns, ef_cell_length cells,
                        size_t memory_limit) {
  const ef_schema *schema = segment->schema;
  *merged = (ef_merged_run){.run = ef_run_in(segment, &merged->head), .head = segment->head->summary, .cells = cells};
  const ef_run_column *times = ef_run_head_column(&merged->head, schema->time_column);
  if (ef_run_column_is_constant(times)) {
    return false;
  }
  if (cells != EF_NO_CELLS) {
    merged->head.counts = (ef_extent){0};
    merged->head.columns = times;
    merged->head.column_count = 1;
    merged->head.low_columns = 0;
    take_from_cache(merged, schema->user_column);
  }
  for (uint32_t i = 0; i < columns->count; i++) {
    uint32_t column = columns->items[i];
    if (column != schema->user_column && !ef_run_column_is_constant(ef_run_head_column(&merged->head, column))) {
      take_from_cache(merged, column);
    }
  }
  if (merged->missing.count == 0) {
    return true;
  }
  // A job pins all its pages at once, so the limit is on all its segments. A later query derives those that are left.
  uint32_t rows = segment->loader->merged_rows + merged->head.rows;
  if (rows > memory_limit / BYTES_PER_ROW || !are_times_cached(segment)) {
    return false;
  }
  segment->loader->merged_rows = rows;
  want_sources(merged);
  return true;
}

// ---- Deriving ----

typedef struct {
  ef_merged_run *merged;
  ef_arena *scratch;
  uint32_t rows;
  uint32_t run_count;
  ef_row_groups users; // the summary's
  uint32_t **places;   // for each run, the merged row of each of its rows
  int64_t *values;     // one column's, in the merged order
} merger;

// Makes ef_range_of_row give a user's index from their id, by treating each id as the first row of a range.
static const ef_range_index *index_users(const ef_row_groups *users, ef_arena *arena) {
  ef_range_index *index = EF_ZEROS(arena, ef_range_index, users->ids[users->count - 1] / 32 + 1);
  for (uint32_t i = users->count; i-- > 0;) {
    index[users->ids[i] / 32].bits |= UINT32_C(1) << users->ids[i] % 32;
    index[users->ids[i] / 32].before = i;
  }
  return index;
}

// False if the run does not fit the summary.
static bool place_rows(const merger *self, const ef_range_index *user_index, ef_run *source, uint32_t *places,
                       ef_arena *arena) {
  ef_row_groups users = self->users;
  const ef_row_groups *own = ef_run_row_groups(source);
  const int64_t *positions = ef_run_read_positions(source, &(ef_rows){.count = source->head->rows}, arena);
  if (own == NULL || positions == NULL || own->ids[own->count - 1] > users.ids[users.count - 1]) {
    return false;
  }
  // Tied rows all have the position of the last of them, so this counts how many have been given each place. It borrows
  // the array of values, which is still zeros.
  int64_t *taken = self->values;
  const uint32_t *ids = ef_row_groups_ids_of_rows(own, arena);
  for (uint32_t row = 0, rows = source->head->rows; row < rows; row++) {
    uint32_t user = ef_range_of_row(user_index, ids[row]);
    uint64_t rank = (uint64_t)positions[row] / 2 - 1;
    if (user >= users.count || rank >= ef_range_rows(&users, user)) return false;
    places[row] = users.starts[user] + (uint32_t)rank;
    if (positions[row] % 2 == 0) continue;
    uint64_t tied = (uint64_t)taken[places[row]]++;
    if (tied > rank) return false;
    places[row] -= (uint32_t)tied;
  }
  return true;
}

static bool find_places(const merger *self) {
  const ef_range_index *user_index = index_users(&self->users, self->scratch);
  bool is_sound = true;
  for (uint32_t i = 0; i < self->run_count && is_sound; i++) {
    ef_run *source = &self->merged->sources[i];
    ef_arena scratch = {0};
    self->places[i] = EF_ARRAY(self->scratch, uint32_t, source->head->rows);
    is_sound = place_rows(self, user_index, source, self->places[i], &scratch);
    ef_arena_clear(&scratch);
  }
  return is_sound;
}

// Places the block that starts at a row. `present` gains the merged rows that are not NULL, unless it is NULL itself.
static void place_block(const merger *self, uint32_t run, uint32_t column, uint32_t first, uint64_t *present) {
  const ef_run *source = &self->merged->sources[run];
  const ef_run_column *statistics = ef_run_head_column(source->head, column);
  if (statistics == NULL) {
    return;
  }
  const ef_packed *packed = ef_run_column_is_constant(statistics) ? NULL : ef_run_packed(source, column);
  int64_t block[EF_BLOCK_ROWS] = {statistics->least};
  if (packed != NULL) ef_packed_read_block(packed, first / EF_BLOCK_ROWS, block);
  uint32_t row_to_index = packed != NULL ? UINT32_MAX : 0;
  uint32_t count = EF_MIN(source->head->rows - first, (uint32_t)EF_BLOCK_ROWS);
  const uint32_t *places = self->places[run] + first;
  int64_t *values = self->values;
  for (uint32_t i = 0; i < count; i++) values[places[i]] = block[i & row_to_index];
  for (uint32_t i = 0; present != NULL && i < count; i++) {
    if (packed == NULL || packed->present == NULL || ef_bitset_has(packed->present, first + i)) {
      ef_bitset_add(present, places[i]);
    }
  }
}

static void merge_values(const merger *self, uint32_t column, uint64_t *present) {
  uint32_t *next_rows = EF_ZEROS(self->scratch, uint32_t, self->run_count);
  for (uint32_t round = 0; round < self->rows; round += ROUND_ROWS) {
    for (uint32_t run = 0; run < self->run_count; run++) {
      uint32_t rows = self->merged->sources[run].head->rows;
      uint32_t *next = &next_rows[run];
      for (; *next < rows && self->places[run][*next] < round + ROUND_ROWS; *next += EF_BLOCK_ROWS) {
        place_block(self, run, column, *next, present);
      }
    }
  }
}

// Makes the column's page, unless it has one, of `count` values among `rows`. Where a stored page has its checksum,
// this one has the number of the run's rows.
static void keep_page(const merger *self, uint32_t column, const int64_t *values, uint32_t rows,
                      const uint32_t *value_rows, uint32_t count) {
  const ef_segment *segment = self->merged->run.segment;
  ef_page **page = page_of(self->merged, column);
  if (*page != NULL || ef_failed(segment->loader->error)) {
    return;
  }
  ef_arena scratch = {0};
  ef_buffer bytes = {.arena = &scratch};
  ef_put_packed(&bytes, rows, values, value_rows, count);
  ef_put_u64(&bytes, self->merged->head.rows);
  *page = ef_loader_keep_derived(segment->loader, &segment->ref->segment, page_number(self->merged, column),
                                 ef_buffer_bytes(&bytes));
  ef_arena_clear(&scratch);
}

static void derive_column(const merger *self, uint32_t column) {
  ef_arena scratch = {0};
  bool has_nulls = ef_run_head_column(&self->merged->head, column)->nulls > 0;
  uint64_t *present = has_nulls ? ef_bitset_empty(&scratch, self->rows) : NULL;
  merge_values(self, column, present);
  uint32_t *value_rows = has_nulls ? EF_ARRAY(&scratch, uint32_t, self->rows) : NULL;
  uint32_t count = has_nulls ? ef_bitset_list(present, 0, self->rows, value_rows) : self->rows;
  for (uint32_t i = 0; has_nulls && i < count; i++) self->values[i] = self->values[value_rows[i]];
  keep_page(self, column, self->values, self->rows, value_rows, count);
  ef_arena_clear(&scratch);
}

static void derive_cells(const merger *self) {
  ef_merged_run *merged = self->merged;
  const ef_schema *schema = merged->run.segment->schema;
  merge_values(self, schema->time_column, NULL);
  int64_t length = ef_cell_ticks(merged->run.segment, merged->cells);
  int64_t *times = self->values;
  int64_t *counts = EF_ARRAY(self->scratch, int64_t, self->users.count);
  uint32_t kept = 0;
  for (uint32_t user = 0; user < self->users.count; user++) {
    uint32_t first = kept;
    uint64_t cell_start = 0;
    for (uint32_t row = self->users.starts[user], end = self->users.ends[user]; row < end; row++) {
      int64_t time = times[row];
      if (kept == first || (uint64_t)time - cell_start >= (uint64_t)length) {
        int64_t into_cell = time % length;
        cell_start = (uint64_t)time - (uint64_t)(into_cell < 0 ? into_cell + length : into_cell);
        kept++;
      }
      times[kept - 1] = time;
    }
    counts[user] = kept - first;
  }
  merged->head.rows = kept;
  keep_page(self, schema->user_column, counts, self->users.count, NULL, self->users.count);
  keep_page(self, schema->time_column, times, kept, NULL, kept);
}

static void derive_missing(ef_merged_run *merged, const ef_row_groups *users) {
  const ef_segment *segment = merged->run.segment;
  uint32_t rows = merged->head.rows;
  ef_arena scratch = {0};
  merger self = {
      .merged = merged, .scratch = &scratch, .rows = rows, .run_count = segment->head->run_count, .users = *users};
  self.places = EF_ARRAY(&scratch, uint32_t *, self.run_count);
  self.values = EF_ZEROS(&scratch, int64_t, rows);
  if (!find_places(&self)) {
    ef_segment_reject(segment);
  } else if (merged->cells != EF_NO_CELLS) {
    derive_cells(&self);
  } else {
    for (uint32_t i = 0; i < merged->missing.count; i++) derive_column(&self, merged->missing.items[i]);
  }
  ef_arena_clear(&scratch);
  for (uint32_t i = merged->first_source_page; i < merged->source_page_end; i++) {
    segment->loader->pinned.items[i]->is_spent = true;
  }
}

bool ef_merged_run_derive(ef_merged_run *merged) {
  const ef_row_groups *users = merged->missing.count > 0 ? ef_run_row_groups(&merged->summary) : NULL;
  if (users != NULL) {
    derive_missing(merged, users);
  }
  if (ef_failed(merged->run.segment->loader->error)) {
    return false;
  }
  if (merged->cells != EF_NO_CELLS) {
    const ef_page *counts = merged->run.counts;
    memcpy(&merged->head.rows, counts->bytes + counts->extent.length - EF_CHECKSUM_BYTES, sizeof merged->head.rows);
  }
  return true;
}
