#include "segment/run.h"

#include "base/limits.h"
#include "base/simd.h"

struct ef_run_values {
  ef_page_view page;
  const ef_packed *of_subpages; // made on first use, if the page is not wanted whole
};

static ef_error *error_of(const ef_run *run) {
  return run->segment->loader->error;
}

static void want_once(const ef_run *run, ef_page **page, ef_extent extent) {
  if (*page == NULL) {
    *page = ef_segment_want_page(run->segment, extent);
  }
}

const ef_run_column *ef_run_statistics(const ef_run *run, uint32_t column) {
  if (run->narrowed != NULL && run->narrowed->column == column) {
    return run->narrowed->nulls > 0 ? NULL : run->narrowed;
  }
  return ef_run_head_column(run->head, column);
}

ef_value ef_run_constant(const ef_run *run, uint32_t column, ef_arena *arena) {
  const ef_run_column *statistics = ef_run_statistics(run, column);
  return statistics == NULL ? EF_NULL : ef_segment_value(run->segment, column, statistics->least, arena);
}

void ef_run_want_users(ef_run *run) {
  want_once(run, &run->users, run->head->users);
}

const roaring_bitmap_t *ef_run_users(const ef_run *run) {
  ef_page *page = run->users;
  if (page->parsed == NULL) {
    ef_cursor cursor = ef_page_cursor(page);
    const roaring_bitmap_t *users = ef_page_get_bitmap(page, &cursor, EF_MAX_SHARD_USERS);
    if (!ef_expect_end(&cursor) || roaring_bitmap_get_cardinality(users) != run->head->user_count) {
      ef_page_reject(page, error_of(run));
      return NULL;
    }
    page->parsed = (void *)users;
  }
  return page->parsed;
}

void ef_run_want_row_groups(ef_run *run) {
  ef_run_want_users(run);
  want_once(run, &run->counts, run->head->counts);
}

EF_MUST_USE static bool sum_counts(const ef_packed *counts, uint32_t rows, uint32_t *bounds) {
  int64_t block[EF_BLOCK_ROWS];
  bounds[0] = 0;
  for (uint32_t i = 0; i < counts->rows; i++) {
    if (i % EF_BLOCK_ROWS == 0) {
      ef_packed_read_block(counts, i / EF_BLOCK_ROWS, block);
    }
    int64_t count = block[i % EF_BLOCK_ROWS];
    if (count < 1 || count > rows - bounds[i]) {
      return false;
    }
    bounds[i + 1] = bounds[i] + (uint32_t)count;
  }
  return bounds[counts->rows] == rows;
}

static const ef_range_index *index_ranges(const uint32_t *bounds, uint32_t count, ef_arena *arena) {
  uint32_t words = bounds[count] / 32 + 1;
  ef_range_index *index = EF_ZEROS(arena, ef_range_index, words);
  for (uint32_t i = 0; i < count; i++) {
    index[bounds[i] / 32].bits |= UINT32_C(1) << bounds[i] % 32;
  }
  for (uint32_t word = 1; word < words; word++) {
    index[word].before = index[word - 1].before + ef_count_bits(index[word - 1].bits);
  }
  return index;
}

// What a run's page of counts is parsed into. The ids are as they were written.
typedef struct {
  ef_row_groups row_groups;
  const ef_range_index *range_index;
} parsed_counts;

EF_MUST_USE static const parsed_counts *parse_counts(const ef_run *run) {
  ef_page *page = run->counts;
  const roaring_bitmap_t *bitmap = page->parsed == NULL ? ef_run_users(run) : NULL;
  if (bitmap == NULL) {
    return page->parsed;
  }
  uint32_t count = run->head->user_count;
  ef_cursor cursor = ef_page_cursor(page);
  const ef_packed *counts = ef_get_packed(&cursor, count, &page->arena);
  uint32_t *bounds = EF_ARRAY(&page->arena, uint32_t, count + 1);
  if (!ef_expect_end(&cursor) || !sum_counts(counts, run->head->rows, bounds)) {
    ef_page_reject(page, error_of(run));
    return NULL;
  }
  uint32_t *users = EF_ARRAY(&page->arena, uint32_t, count);
  roaring_bitmap_to_uint32_array(bitmap, users);
  parsed_counts parsed = {ef_row_groups_over(count, users, bounds), index_ranges(bounds, count, &page->arena)};
  page->parsed = ef_arena_copy(&page->arena, &parsed, sizeof parsed);
  return page->parsed;
}

const ef_row_groups *ef_run_row_groups(ef_run *run) {
  if (run->row_groups.count > 0) {
    return &run->row_groups;
  }
  const parsed_counts *parsed = parse_counts(run);
  if (parsed == NULL) {
    return NULL;
  }
  const ef_row_groups *written = &parsed->row_groups;
  run->row_groups = *written;
  run->range_index = parsed->range_index;
  if (run->segment->remap != NULL) {
    uint32_t *users = ef_arena_copy(run->segment->loader->arena, written->ids, written->count * sizeof *users);
    ef_remap_users(run->segment->remap, users, written->count);
    run->row_groups.ids = users;
  }
  return &run->row_groups;
}

static ef_run_values *values_of(ef_run *run, const ef_run_column *statistics) {
  if (run->values == NULL) {
    run->values = EF_ZEROS(run->segment->loader->arena, ef_run_values, run->head->column_count);
  }
  return &run->values[statistics - run->head->columns];
}

void ef_run_want_column(ef_run *run, uint32_t column) {
  if (column == run->segment->schema->user_column) {
    ef_run_want_row_groups(run);
    return;
  }
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  if (!ef_run_column_is_constant(statistics)) {
    want_once(run, &values_of(run, statistics)->page.whole, statistics->values);
  }
}

ef_page **ef_run_values_page(ef_run *run, uint32_t column) {
  return &values_of(run, ef_run_head_column(run->head, column))->page.whole;
}

void ef_run_want_rows(ef_run *run, uint32_t column, const ef_rows *rows) {
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  if (statistics == NULL || statistics->subpages == NULL || column == run->segment->schema->user_column) {
    ef_run_want_column(run, column);
    return;
  }
  ef_loader *loader = run->segment->loader;
  const ef_subpage_table *table = statistics->subpages;
  ef_run_values *values = values_of(run, statistics);
  for (uint32_t i = 0; i < rows->count; i++) {
    ef_view_mark(&values->page, table, ef_subpage_of(table, ef_rows_at(rows, i) / EF_BLOCK_ROWS), loader->arena);
  }
  ef_view_want_marked(&values->page, table, loader, &run->segment->ref->segment);
  values->of_subpages = NULL;
}

static bool suits_offsets(const ef_run_column *statistics) {
  return (uint64_t)statistics->greatest - (uint64_t)statistics->least < EF_NO_OFFSET;
}

// Nearly every query searches the times, which take most of 32 bits each even when they are packed, so they are kept
// flat. Returns the range of their offsets, or NULL if they are not. A segment's runs share one if they can.
static const ef_run_column *flat_range(const ef_run *run, const ef_run_column *statistics) {
  if (statistics->column != run->segment->schema->time_column || statistics->nulls > 0) {
    return NULL;
  }
  const ef_run_column *of_segment = ef_run_head_column(&run->segment->head->summary, statistics->column);
  if (of_segment != NULL && suits_offsets(of_segment)) {
    return of_segment;
  }
  return suits_offsets(statistics) ? statistics : NULL;
}

const ef_packed *ef_run_packed(const ef_run *run, uint32_t column) {
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  ef_run_values *values = &run->values[statistics - run->head->columns];
  const ef_run_column *flat = values->page.whole != NULL ? flat_range(run, statistics) : NULL;
  if (flat != NULL) {
    return ef_page_flat(values->page.whole, statistics->subpages, run->head->rows, flat->least, flat->greatest,
                        error_of(run));
  }
  if (values->page.whole != NULL) {
    return ef_page_packed(values->page.whole, statistics->subpages, run->head->rows, error_of(run));
  }
  if (values->of_subpages == NULL) {
    values->of_subpages =
        ef_subpages_packed(values->page.subpages, statistics->subpages, run->head->rows, run->segment->loader);
  }
  return values->of_subpages;
}

void ef_run_mark_texts(const ef_run *run, uint32_t column, const ef_rows *rows) {
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  const ef_stored_column *stored = ef_head_column(run->segment->head, column);
  if (statistics == NULL || column == run->segment->schema->user_column ||
      ef_segment_has_dictionary(run->segment, stored)) {
    return;
  }
  if (ef_run_column_is_constant(statistics)) {
    ef_segment_mark_code(run->segment, stored, (uint32_t)statistics->least);
    return;
  }
  const ef_packed *packed = ef_run_packed(run, column);
  if (packed == NULL) {
    return;
  }
  ef_arena scratch = {0};
  const int64_t *codes = ef_packed_read(packed, rows, &scratch);
  for (uint32_t i = 0; i < rows->count; i++) {
    bool is_null = packed->present != NULL && !ef_bitset_has(packed->present, ef_rows_at(rows, i));
    // A code outside the statistics is reported when it is read.
    if (!is_null && codes[i] >= statistics->least && codes[i] <= statistics->greatest) {
      ef_segment_mark_code(run->segment, stored, (uint32_t)codes[i]);
    }
  }
  ef_arena_clear(&scratch);
}

static ef_vector read_users(ef_run *run, const ef_rows *rows, ef_arena *arena) {
  const ef_row_groups *users = ef_run_row_groups(run);
  if (users == NULL) {
    return ef_null_vector();
  }
  ef_cell *cells = EF_ARRAY(arena, ef_cell, rows->count);
  for (uint32_t i = 0; i < rows->count; i++) {
    cells[i].integer = users->ids[ef_range_of_row(run->range_index, ef_rows_at(rows, i))];
  }
  return ef_vector_of(cells, NULL);
}

static const uint8_t *read_nulls(const ef_packed *packed, const ef_rows *rows, ef_arena *arena) {
  if (packed->present == NULL) {
    return NULL;
  }
  uint8_t *nulls = EF_ARRAY(arena, uint8_t, rows->count);
  for (uint32_t i = 0; i < rows->count; i++) {
    nulls[i] = !ef_bitset_has(packed->present, ef_rows_at(rows, i));
  }
  return nulls;
}

// The commonest case of the next function, in a loop of its own. `texts` start at the code `least`. Codes have 32 bits,
// and a pointer that is out of range is never followed.
static bool point_to_texts(const ef_text *texts, int64_t least, uint32_t max_offset, ef_cell *cells, uint32_t count) {
  uint32_t greatest = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t offset = (uint32_t)cells[i].integer - (uint32_t)least;
    greatest = EF_MAX(greatest, offset);
    cells[i].integer = (int64_t)((uintptr_t)texts + offset * sizeof *texts);
  }
  return greatest <= max_offset;
}

// Turns raw integers into values in place. False if one is outside the run's statistics, or on an error.
EF_MUST_USE static bool convert_raw(const ef_run *run, const ef_run_column *statistics, ef_cell *cells,
                                    const uint8_t *nulls, uint32_t count, ef_arena *arena) {
  ef_stored_column *stored = ef_head_column(run->segment->head, statistics->column);
  bool is_widened = stored->type != run->segment->schema->columns[stored->column].type;
  if (stored->type == EF_TYPE_INTEGER && !is_widened) {
    return true;
  }
  bool is_text = stored->type == EF_TYPE_TEXT;
  bool has_dictionary = is_text && ef_segment_has_dictionary(run->segment, stored);
  const ef_text *texts = has_dictionary ? ef_segment_dictionary(run->segment, stored) : NULL;
  if (ef_failed(error_of(run))) {
    return false;
  }
  int64_t least = statistics->least;
  uint64_t max_offset = (uint64_t)statistics->greatest - (uint64_t)least;
  if (texts != NULL && nulls == NULL) {
    return point_to_texts(texts + least, least, (uint32_t)max_offset, cells, count);
  }
  for (uint32_t i = 0; i < count; i++) {
    int64_t raw = cells[i].integer;
    if (nulls != NULL && nulls[i]) {
      continue;
    }
    if ((uint64_t)raw - (uint64_t)least > max_offset) {
      return false;
    }
    if (texts != NULL) {
      cells[i] = ef_pointer(&texts[raw]).cell;
    } else if (is_widened || is_text) {
      cells[i] = ef_segment_value(run->segment, stored->column, raw, arena).cell;
    } else if (stored->type == EF_TYPE_FLOAT) {
      cells[i].real = ef_float_of_raw(raw, stored->float_scale);
    }
  }
  return !ef_failed(error_of(run));
}

ef_vector ef_run_read(ef_run *run, uint32_t column, const ef_rows *rows, ef_arena *arena) {
  if (column == run->segment->schema->user_column) {
    return read_users(run, rows, arena);
  }
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  if (ef_run_column_is_constant(statistics)) {
    return ef_constant_vector(arena, ef_run_constant(run, column, arena));
  }
  const ef_packed *packed = ef_run_packed(run, column);
  if (packed == NULL) {
    return ef_null_vector();
  }
  ef_cell *cells = (ef_cell *)ef_packed_read(packed, rows, arena);
  const uint8_t *nulls = read_nulls(packed, rows, arena);
  if (!convert_raw(run, statistics, cells, nulls, rows->count, arena)) {
    ef_segment_reject(run->segment);
    return ef_null_vector();
  }
  return ef_vector_of(cells, nulls);
}

bool ef_run_can_cut(const ef_run *run, uint32_t column, const ef_rows *rows) {
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  return rows->list == NULL && !ef_run_column_is_constant(statistics) && suits_offsets(statistics);
}

// The rows whose offset differs from the one before.
static const uint64_t *find_changes(const uint32_t *offsets, uint32_t count, ef_arena *arena) {
  uint64_t *changes = ef_bitset_empty(arena, count);
  uint32_t row = 1;
  for (; row < count && row < 16; row++) {
    changes[0] |= (uint64_t)(offsets[row] != offsets[row - 1]) << row;
  }
  for (; row + 16 <= count; row += 16) {
    ef_i32x4 repeats[4];
    for (uint32_t i = 0; i < 4; i++) {
      const uint32_t *at = offsets + row + 4 * i;
      repeats[i] = (ef_i32x4)(ef_load_quad(at) == ef_load_quad(at - 1));
    }
    uint16_t bits = (uint16_t)~ef_lane_signs(repeats);
    memcpy((uint8_t *)changes + row / 8, &bits, sizeof bits);
  }
  for (; row < count; row++) {
    changes[row / 64] |= (uint64_t)(offsets[row] != offsets[row - 1]) << row % 64;
  }
  return changes;
}

ef_vector ef_run_cut(const ef_run *run, uint32_t column, const ef_rows *rows, ef_row_groups *ranges, ef_arena *arena) {
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  const ef_packed *packed = ef_run_packed(run, column);
  if (packed == NULL) {
    return ef_null_vector();
  }
  ef_arena scratch = {0};
  ef_offsets raw = ef_packed_read_offsets(packed, rows, statistics->least, &scratch);
  ef_row_groups_cut(ranges, find_changes(raw.items, rows->count, &scratch), arena);
  ef_row_groups cut = *ranges;
  ef_cell *cells = EF_ARRAY(arena, ef_cell, cut.count);
  uint8_t *nulls = packed->present != NULL ? EF_ARRAY(arena, uint8_t, cut.count) : NULL;
  for (uint32_t i = 0; i < cut.count; i++) {
    cells[i].integer = ef_offsets_get(raw, ef_range_start(&cut, i));
  }
  for (uint32_t i = 0; nulls != NULL && i < cut.count; i++) {
    nulls[i] = raw.items[ef_range_start(&cut, i)] == EF_NO_OFFSET;
    cells[i].integer = nulls[i] ? 0 : cells[i].integer;
  }
  ef_arena_clear(&scratch);
  if (!convert_raw(run, statistics, cells, nulls, cut.count, arena)) {
    ef_segment_reject(run->segment);
    return ef_null_vector();
  }
  return ef_vector_of(cells, nulls);
}

ef_offsets ef_run_read_time_offsets(const ef_run *run, const ef_rows *rows, ef_arena *arena) {
  uint32_t column = run->segment->schema->time_column;
  bool has_page = !ef_run_column_is_constant(ef_run_head_column(run->head, column));
  const ef_packed *packed = has_page ? ef_run_packed(run, column) : NULL;
  return packed != NULL && packed->flat.items != NULL ? ef_packed_read_flat(packed, rows, arena) : (ef_offsets){0};
}

void ef_run_want_positions(ef_run *run) {
  want_once(run, &run->positions, run->head->positions);
}

int64_t *ef_run_read_positions(const ef_run *run, const ef_rows *rows, ef_arena *arena) {
  const ef_packed *packed = ef_page_packed(run->positions, NULL, run->head->rows, error_of(run));
  return packed != NULL ? ef_packed_read(packed, rows, arena) : NULL;
}

const ef_bitmap_index *ef_run_index(const ef_run *run, uint32_t column, ef_page *page) {
  if (page->parsed != NULL) {
    return page->parsed;
  }
  const ef_run_column *statistics = ef_run_head_column(run->head, column);
  ef_bitmap_index *index = EF_NEW(&page->arena, ef_bitmap_index);
  ef_cursor cursor = ef_page_cursor(page);
  while (cursor.left > 0) {
    bool is_null = index->count == 0 && statistics->nulls > 0;
    int64_t raw = is_null ? statistics->least : ef_get_signed(&cursor);
    ef_expect(&cursor, raw >= statistics->least && raw <= statistics->greatest);
    ef_index_entry entry = {.value = {.column = column, .nulls = is_null, .least = raw, .greatest = raw}};
    entry.users = ef_page_get_bitmap(page, &cursor, EF_MAX_SHARD_USERS);
    entry.user_count = entry.users != NULL ? (uint32_t)roaring_bitmap_get_cardinality(entry.users) : 0;
    EF_APPEND(&page->arena, *index, entry);
  }
  if (!ef_expect_end(&cursor)) {
    ef_page_reject(page, error_of(run));
    return NULL;
  }
  page->parsed = index;
  return index;
}
