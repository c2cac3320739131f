#include "scan/walk.h"

#include "base/sort.h"
#include "scan/user_periods.h"

enum {
  RANGE_ROWS = 64 << 10,
  // Each batch has a cost of its own, so a range of many streams is longer, as long as its rows are narrow.
  ROWS_PER_STREAM = 1 << 10,
  MOST_RANGE_CELLS = 512 << 10,
  STRIDE = 32,
  RANGE_USERS = 16 << 10,
  // Rows are decoded in whole blocks, so much shorter batches would waste the work.
  FEWEST_BATCH_ROWS = 16 * EF_BLOCK_ROWS,
};

void ef_walk_add(ef_walk *walk, ef_stream stream) {
  if (stream.users.count == 0) {
    return;
  }
  EF_APPEND(walk->arena, walk->streams, stream);
  walk->has_counts |= stream.only_counts;
  if (!stream.only_counts) {
    walk->rows += ef_row_groups_rows(&stream.users);
    walk->user_ranges += stream.users.count;
    walk->user_end = EF_MAX(walk->user_end, stream.users.ids[stream.users.count - 1] + 1);
    walk->has_unmatched_rows |= !stream.is_matched;
  }
}

// Like ef_lower_bound, from `at` on. It strides over memory that the range will read next, where bisecting would miss
// the cache.
static uint32_t advance(const uint32_t *items, uint32_t at, uint32_t count, uint32_t value) {
  while (count - at > STRIDE && items[at + STRIDE] < value) {
    at += STRIDE;
  }
  return at + ef_lower_bound(items + at, EF_MIN(count - at, (uint32_t)STRIDE), value);
}

static uint64_t range_rows(const ef_walk *walk) {
  uint64_t most = MOST_RANGE_CELLS / (walk->plan->scan.columns.count + walk->plan->scan.steps.count + 1);
  return EF_MAX((uint64_t)RANGE_ROWS, EF_MIN((uint64_t)walk->streams.count * ROWS_PER_STREAM, most));
}

// Each stream gives a range rows in proportion to its size. Returns the first user past this stream's share.
static uint32_t end_of_share(const ef_walk *walk, const ef_stream *stream) {
  const ef_row_groups *users = &stream->users;
  uint64_t share = range_rows(walk) * ef_row_groups_rows(users) / walk->rows;
  uint32_t end_row = users->starts[stream->next_user] + (uint32_t)EF_MAX(share, (uint64_t)FEWEST_BATCH_ROWS);
  if (end_row >= ef_row_groups_rows(users)) {
    return walk->plan->scan.ignores_users ? users->ids[users->count - 1] + 1 : UINT32_MAX;
  }
  return users->ids[advance(users->starts, stream->next_user, users->count, end_row) - 1] + 1;
}

static ef_user_range next_range(const ef_walk *walk) {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  uint32_t end = UINT32_MAX;
  for (uint32_t i = 0; i < walk->streams.count; i++) {
    ef_stream *stream = &walk->streams.items[i];
    if (stream->next_user < stream->users.count && !stream->only_counts) {
      first = EF_MIN(first, stream->users.ids[stream->next_user]);
      last = EF_MAX(last, stream->users.ids[stream->users.count - 1]);
      if (stream->share_end < end) {
        stream->share_end = end_of_share(walk, stream);
        end = EF_MIN(end, stream->share_end);
      }
    }
  }
  return (ef_user_range){first, first > last ? 0 : EF_MIN(EF_MIN(end, last + 1) - first, (uint32_t)RANGE_USERS)};
}

static ef_vector read_steps(const ef_step_matches *matches, const ef_rows *rows, ef_arena *arena) {
  if (matches == NULL || matches->varying.count == 0) {
    return ef_constant_vector(arena, ef_integer(matches != NULL ? (int64_t)matches->always : 0));
  }
  ef_cell *masks = EF_ARRAY(arena, ef_cell, rows->count);
  for (uint32_t i = 0; i < rows->count; i++) {
    uint32_t row = ef_rows_at(rows, i);
    uint64_t mask = matches->always;
    for (uint32_t step = 0; step < matches->varying.count; step++) {
      mask |= matches->varying.items[step].bit & (0 - (uint64_t)ef_bitset_has(matches->varying.items[step].rows, row));
    }
    masks[i].integer = (int64_t)mask;
  }
  return ef_vector_of(masks, NULL);
}

// Rows may go elsewhere, as into a state, and then they need their columns.
static bool feeds_plan(const ef_walk *walk) {
  return walk->first->stage == walk->plan->stages.items;
}

static bool has_constant_steps(const ef_plan *plan, const ef_stream *stream) {
  bool has = stream->matches != NULL;
  for (uint32_t list = 0; list < plan->scan.steps.count && has; list++) {
    has = stream->matches[list].varying.count == 0;
  }
  return has;
}

static ef_rows rows_of(const ef_stream *stream, const ef_batch *batch) {
  uint32_t first = batch->users.base;
  return (ef_rows){first, batch->rows, stream->run_rows != NULL ? stream->run_rows + first : NULL};
}

static void read_run(const ef_walk *walk, const ef_stream *stream, ef_batch *batch) {
  const ef_plan *plan = walk->plan;
  ef_arena *scratch = &walk->first->execution->scratch;
  ef_rows rows = rows_of(stream, batch);
  for (uint32_t i = 0; i < plan->scan.columns.count; i++) {
    batch->columns[plan->scan.columns.items[i]] = ef_null_vector();
  }
  if (plan->scan.takes_time_offsets && feeds_plan(walk) && has_constant_steps(plan, stream)) {
    batch->time_offsets = ef_run_read_time_offsets(stream->run, &rows, scratch);
  }
  for (uint32_t i = 0; i < stream->columns->count; i++) {
    uint32_t column = stream->columns->items[i];
    bool has_offsets = column == plan->schema->time_column && batch->time_offsets.items != NULL;
    if (column == plan->schema->user_column || has_offsets) continue;
    if (column == plan->scan.range_column && feeds_plan(walk) && ef_run_can_cut(stream->run, column, &rows)) {
      batch->range_values = ef_run_cut(stream->run, column, &rows, &batch->users, scratch);
    } else {
      batch->columns[column] = ef_run_read(stream->run, column, &rows, scratch);
    }
  }
  for (uint32_t list = 0; list < plan->scan.steps.count; list++) {
    const ef_step_matches *matches = stream->matches != NULL ? &stream->matches[list] : NULL;
    batch->columns[plan->schema->column_count + list] = read_steps(matches, &rows, scratch);
  }
  if (plan->scan.numbered_text != NULL) {
    batch->texts = ef_segment_numbered_texts(stream->run->segment, plan->scan.numbered_text->slot);
  }
  batch->segment = stream->run->segment;
  batch->positions = stream->has_positions ? ef_run_read_positions(stream->run, &rows, scratch) : NULL;
}

static void view_decoded(const ef_plan *plan, const ef_stream *stream, ef_batch *batch) {
  for (uint32_t i = 0; i < plan->scan.columns.count + plan->scan.steps.count; i++) {
    ef_vector view = stream->decoded[i];
    uint32_t first = batch->users.base & view.row_to_index;
    view.cells += first;
    view.nulls = view.nulls != NULL ? view.nulls + first : NULL;
    batch->columns[ef_plan_scan_slot(plan, i)] = view;
  }
}

// `earlier_rows` has a count for each user from `first_user` on.
static void apply_counts(const ef_stream *stream, const ef_batch *batch, uint32_t first_user, uint64_t *earlier_rows) {
  uint64_t *positions = (uint64_t *)batch->positions;
  for (uint32_t i = 0; i < batch->users.count; i++) {
    uint64_t *earlier = &earlier_rows[batch->users.ids[i] - first_user];
    *earlier += stream->only_counts ? ef_range_rows(&batch->users, i) : 0;
    uint32_t end = positions != NULL ? ef_range_end(&batch->users, i) : 0;
    for (uint32_t row = ef_range_start(&batch->users, i); row < end; row++) {
      positions[row] += 2 * *earlier;
    }
  }
}

static void push_stream(const ef_walk *walk, ef_stream *stream, uint64_t *earlier_rows, ef_user_periods *periods) {
  const ef_row_groups *users = &stream->users;
  ef_user_range range = walk->first->execution->range;
  uint32_t first = advance(users->ids, stream->next_user, users->count, range.first);
  uint32_t count = advance(users->ids, first, users->count, range.first + range.count) - first;
  stream->next_user = first + count;
  if (count == 0) {
    return;
  }
  const uint32_t *ids = walk->plan->scan.ignores_users ? NULL : users->ids + first;
  ef_batch batch = {.columns = walk->columns, .users = ef_row_groups_over(count, ids, users->starts + first)};
  batch.rows = ef_row_groups_rows(&batch.users);
  if (periods != NULL && stream->run != NULL && has_constant_steps(walk->plan, stream) &&
      stream->matches->always != 0) {
    ef_rows rows = rows_of(stream, &batch);
    if (ef_user_periods_add(periods, stream->run, &rows, &batch.users)) return;
  }
  if (stream->run == NULL) {
    view_decoded(walk->plan, stream, &batch);
  } else if (!stream->only_counts) {
    read_run(walk, stream, &batch);
  }
  if (earlier_rows != NULL) {
    apply_counts(stream, &batch, range.first, earlier_rows);
  }
  if (!stream->only_counts) {
    batch.columns[walk->plan->schema->user_column].cells = NULL;
    ef_operator_push(walk->first, &batch);
  }
}

bool ef_walk_range(ef_walk *walk) {
  ef_execution *execution = walk->first->execution;
  execution->range = next_range(walk);
  if (execution->range.count == 0) {
    *walk = (ef_walk){.plan = walk->plan,
                      .first = walk->first,
                      .user_keys = walk->user_keys,
                      .profiles = walk->profiles,
                      .arena = walk->arena};
    return false;
  }
  if (walk->columns == NULL) {
    walk->columns = EF_ZEROS(walk->arena, ef_vector, walk->plan->schema->column_count + walk->plan->scan.steps.count);
  }
  bool needs_unmatched_users = walk->has_unmatched_rows && !walk->plan->scan.ignores_unmatched_users;
  execution->is_range_dense = !needs_unmatched_users && walk->user_ranges >= walk->user_end;
  execution->evaluator.user_keys = walk->user_keys;
  execution->evaluator.profiles = walk->profiles;
  uint64_t *earlier_rows =
      walk->has_counts ? EF_ZEROS(&execution->range_memory, uint64_t, execution->range.count) : NULL;
  ef_user_periods *periods = feeds_plan(walk) ? ef_user_periods_new(walk->plan, walk->first, walk->columns) : NULL;
  for (uint32_t i = 0; i < walk->streams.count; i++) {
    push_stream(walk, &walk->streams.items[i], earlier_rows, periods);
    if (walk->plan->scan.frees_batches) ef_arena_clear(&execution->scratch);
  }
  if (periods != NULL) ef_user_periods_push(periods);
  execution->row_counts = earlier_rows;
  execution->admitted = walk->admitted;
  ef_operators_end_users(walk->first);
  execution->is_range_dense = false;
  execution->row_counts = NULL;
  execution->admitted = NULL;
  execution->evaluator.user_keys = NULL;
  execution->evaluator.profiles = NULL;
  return true;
}
