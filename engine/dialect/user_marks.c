// Gives each user of a shard a mask, with a bit for each condition that one of their rows meets.
//
// The bounds in the tests of the time cut a segment into intervals. Within one, a run's statistics mostly settle a
// condition, so one pass over the times serves all such conditions. Any other takes a pass of its own.
#include "dialect/user_marks.h"

#include "operator/aggregate.h"
#include "scan/selection.h"

enum {
  MOST_CONDITIONS = 32,
  MOST_INTERVALS = 256,
  // Each costs a test of every row. A row within one costs far more.
  MOST_STRETCHES = 4,
  SLOTS = 2048
};

// In place of a mask, it says to search the intervals for it.
#define MIXED UINT32_MAX

// Interval i has the times after the one before, up to lasts[i]. Its times are kept as distances from `least`.
typedef struct {
  const ef_scanned_segment *segment;
  int64_t least;
  uint32_t count;
  uint64_t lasts[MOST_INTERVALS];
  uint32_t shift; // turns a distance into a slot
} intervals;

typedef struct {
  int64_t first;
  int64_t last;
} stretch;

// What the statistics say of one run.
typedef struct {
  uint32_t masks[MOST_INTERVALS]; // the conditions that hold throughout each interval
  // Ranges of time that hold every interval whose mask is not 0.
  stretch stretches[MOST_STRETCHES];
  uint32_t stretch_count;
  bool is_uniform; // all the run's intervals have `masks[first]`
  uint32_t first;
  bool is_where_open;
  uint32_t open_conditions;
} verdicts;

struct ef_user_marks {
  const ef_shard_scan *scan;
  uint32_t condition_count;
  uint32_t steps[MOST_CONDITIONS]; // for each distinct condition, one of the scan's steps that has it
  uint32_t *bits;                  // for each of the scan's steps, the bit of its condition
  intervals intervals;             // of the current segment
  verdicts judged;                 // of the current run
  uint32_t slot_masks[SLOTS];      // the same: the mask of the interval that each slot lies in, or MIXED
  EF_LIST(uint32_t) masks;         // for each user
};

static ef_user_marks *begin(const ef_shard_scan *scan) {
  ef_user_marks *self = EF_NEW(scan->arena, ef_user_marks);
  self->scan = scan;
  self->bits = EF_ARRAY(scan->arena, uint32_t, scan->step_count);
  const ef_expr *conditions[MOST_CONDITIONS] = {0};
  const ef_expr_list *lists = &scan->plan->scan.steps;
  for (uint32_t list = 0, step = 0; list < lists->count; list++) {
    for (uint32_t i = 0; i < lists->items[list]->count; i++, step++) {
      const ef_expr *condition = lists->items[list]->args[i];
      uint32_t known = 0;
      while (known < self->condition_count && !ef_expr_equal(conditions[known], condition)) known++;
      if (known == MOST_CONDITIONS) return NULL;
      if (known == self->condition_count) {
        conditions[self->condition_count++] = condition;
        self->steps[known] = step;
      }
      self->bits[step] = UINT32_C(1) << known;
    }
  }
  return self;
}

// ---- Intervals ----

// A bound that finds no room only leaves its test open in one interval.
static void end_interval_at(intervals *cut, uint64_t last) {
  uint32_t at = 0;
  while (at < cut->count && cut->lasts[at] < last) at++;
  if (at == cut->count || cut->lasts[at] == last || cut->count == MOST_INTERVALS) return;
  memmove(cut->lasts + at + 1, cut->lasts + at, (cut->count++ - at) * sizeof *cut->lasts);
  cut->lasts[at] = last;
}

static void cut_at_bounds(intervals *cut, const ef_filter *filter) {
  if (filter->kind == EF_FILTER_RAW && filter->raw.column == cut->segment->segment.schema->time_column) {
    if (filter->raw.low > cut->least) end_interval_at(cut, ef_elapsed(cut->least, filter->raw.low - 1));
    end_interval_at(cut, ef_elapsed(cut->least, filter->raw.high));
  }
  for (uint32_t i = 0; i < filter->part_count; i++) cut_at_bounds(cut, &filter->parts[i]);
}

static void cut_segment(ef_user_marks *self, const ef_scanned_segment *segment) {
  intervals *cut = &self->intervals;
  const ef_run_column *times = ef_run_statistics(&segment->summary, segment->segment.schema->time_column);
  uint64_t span = ef_elapsed(times->least, times->greatest);
  cut->segment = segment;
  cut->least = times->least;
  cut->count = 1;
  cut->lasts[0] = span;
  cut_at_bounds(cut, &segment->where);
  for (uint32_t i = 0; i < self->condition_count; i++) cut_at_bounds(cut, &segment->steps[self->steps[i]]);
  cut->shift = 0;
  while (span >> cut->shift >= SLOTS) cut->shift++;
}

static int64_t time_at(const intervals *cut, uint64_t distance) {
  return (int64_t)((uint64_t)cut->least + distance);
}

// ---- Judging a run ----

// Returns the conditions that all the rows meet.
static uint32_t judge_rows(const ef_user_marks *self, const ef_scanned_segment *segment, const ef_run *rows,
                           verdicts *judged) {
  ef_verdict passes = ef_filter_judge(&self->scan->scope, &segment->where, rows);
  judged->is_where_open |= passes == EF_SOMETIMES;
  uint32_t mask = 0;
  for (uint32_t i = 0; i < self->condition_count && passes != EF_NEVER; i++) {
    ef_verdict meets = ef_filter_judge(&self->scan->scope, &segment->steps[self->steps[i]], rows);
    mask |= (uint32_t)(meets == EF_ALWAYS) << i;
    judged->open_conditions |= (uint32_t)(meets == EF_SOMETIMES) << i;
  }
  return mask;
}

// The times come in ascending order.
static void cover(verdicts *judged, stretch times) {
  uint32_t count = judged->stretch_count;
  if (count == MOST_STRETCHES || (count > 0 && judged->stretches[count - 1].last + 1 == times.first)) {
    judged->stretches[count - 1].last = times.last;
  } else {
    judged->stretches[judged->stretch_count++] = times;
  }
}

static verdicts judge_run(const ef_user_marks *self, const ef_read *read) {
  const intervals *cut = &self->intervals;
  const ef_run_column *times = ef_run_statistics(read->run, read->run->segment->schema->time_column);
  verdicts judged = {.is_uniform = true};
  // A selective read may lack some of the run's times.
  if (cut->count == 1 || read->rows != NULL) {
    judged.masks[0] = judge_rows(self, read->segment, read->run, &judged);
    return judged;
  }
  ef_run_column part = {.column = times->column};
  ef_run narrowed = *read->run;
  narrowed.narrowed = &part;
  for (uint32_t i = 0, count = 0; i < cut->count; i++) {
    part.least = EF_MAX(times->least, time_at(cut, i > 0 ? cut->lasts[i - 1] + 1 : 0));
    part.greatest = EF_MIN(times->greatest, time_at(cut, cut->lasts[i]));
    if (part.least > part.greatest) continue;
    if (count++ == 0) judged.first = i;
    judged.masks[i] = judge_rows(self, read->segment, &narrowed, &judged);
    judged.is_uniform &= judged.masks[i] == judged.masks[judged.first];
    if (judged.masks[i] != 0) cover(&judged, (stretch){part.least, part.greatest});
  }
  return judged;
}

// ---- Marking ----

// `rows` is a set of the run's rows, or NULL for all, here and below.
static void mark_rows(uint32_t *masks, const ef_run *run, const uint64_t *rows, uint32_t mask) {
  const uint32_t *users = run->row_groups.ids;
  for (uint32_t i = 0; rows == NULL && i < run->row_groups.count; i++) masks[users[i]] |= mask;
  for (uint32_t first = 0; rows != NULL && first < run->head->rows; first += 64) {
    for (uint64_t left = rows[first / 64]; left != 0; left &= left - 1) {
      masks[users[ef_range_of_row(run->range_index, first + ef_lowest_bit(left))]] |= mask;
    }
  }
}

static void fill_slots(ef_user_marks *self) {
  const intervals *cut = &self->intervals;
  for (uint32_t i = 0, slot = 0; i < cut->count; i++) {
    uint32_t last = (uint32_t)(cut->lasts[i] >> cut->shift);
    for (uint32_t mask = self->judged.masks[i]; slot < last; slot++) self->slot_masks[slot] = mask;
    self->slot_masks[last] = MIXED;
    slot = last + 1;
  }
}

static __attribute__((noinline)) uint32_t search_mask(const ef_user_marks *self, uint64_t distance) {
  uint32_t interval = 0;
  while (distance > self->intervals.lasts[interval]) interval++;
  return self->judged.masks[interval];
}

// Marks the chosen among the 64 rows from `first` on. Their distances come as `narrow` ones, or if that is NULL as
// `wide` ones.
static inline __attribute__((always_inline)) void mark_word(const ef_user_marks *self, const ef_run *run,
                                                            uint32_t first, uint64_t chosen, const uint32_t *narrow,
                                                            const uint64_t *wide) {
  const ef_range_index *index = run->range_index + first / 32;
  uint64_t starts = index->bits | (run->head->rows - first > 32 ? (uint64_t)index[1].bits << 32 : 0);
  const uint32_t *users = run->row_groups.ids + index->before;
  uint32_t *masks = self->masks.items;
  uint32_t shift = self->intervals.shift;
  for (; chosen != 0; chosen &= chosen - 1) {
    uint32_t row = ef_lowest_bit(chosen);
    uint32_t mask = self->slot_masks[narrow != NULL ? narrow[row] >> shift : (uint32_t)(wide[row] >> shift)];
    if (__builtin_expect(mask == MIXED, false)) mask = search_mask(self, narrow != NULL ? narrow[row] : wide[row]);
    // The first rows may be in a range that started before them.
    masks[users[(int32_t)ef_count_bits(starts & (chosen ^ (chosen - 1))) - 1]] |= mask;
  }
}

static __attribute__((noinline)) void mark_narrow_word(const ef_user_marks *self, const ef_run *run, uint32_t first,
                                                       uint64_t chosen, const uint32_t *distances) {
  __builtin_assume(distances != NULL);
  mark_word(self, run, first, chosen, distances, NULL);
}

// Adds the block's rows that lie in a stretch to `rows`, and maybe some past the run's end.
static void find_in_stretches(const verdicts *judged, const ef_packed *times, uint32_t block, uint64_t *rows) {
  for (uint32_t i = 0; i < judged->stretch_count; i++) {
    uint64_t matches[EF_BLOCK_WORDS];
    ef_packed_in_range(times, block, judged->stretches[i].first, judged->stretches[i].last, matches);
    for (uint32_t word = 0; word < EF_BLOCK_WORDS; word++) rows[word] |= matches[word];
  }
}

static void read_distances(const intervals *cut, const ef_packed *times, uint32_t block, uint64_t *distances) {
  ef_packed_read_block(times, block, (int64_t *)distances);
  for (uint32_t i = 0; i < times->blocks[block].count; i++) distances[i] -= (uint64_t)cut->least;
}

static void mark_by_time(ef_user_marks *self, const ef_run *run, const uint64_t *rows) {
  const ef_packed *times = ef_run_packed(run, run->segment->schema->time_column);
  if (times == NULL) return;
  // Every row of a sound segment has a time.
  if (times->present != NULL) {
    ef_segment_reject(run->segment);
    return;
  }
  fill_slots(self);
  const intervals *cut = &self->intervals;
  bool is_narrow = times->flat.items != NULL && times->flat.origin == cut->least && cut->shift < 32;
  for (uint32_t block = 0; block < ef_block_count(times->rows); block++) {
    uint64_t matches[EF_BLOCK_WORDS] = {0};
    uint64_t distances[EF_BLOCK_ROWS];
    find_in_stretches(&self->judged, times, block, matches);
    if (!is_narrow) read_distances(cut, times, block, distances);
    for (uint32_t word = 0, first = block * EF_BLOCK_ROWS; word < EF_BLOCK_WORDS && first < times->rows;
         word++, first += 64) {
      uint64_t chosen = matches[word] & (rows != NULL ? rows[first / 64] : ef_low_bits(times->rows - first));
      if (chosen == 0) continue;
      if (is_narrow) {
        mark_narrow_word(self, run, first, chosen, times->flat.items + first);
      } else {
        mark_word(self, run, first, chosen, NULL, distances + (size_t)word * 64);
      }
    }
  }
}

static void mark_open_conditions(ef_user_marks *self, const ef_read *read, const uint64_t *rows, uint32_t conditions) {
  uint32_t row_count = read->run->head->rows;
  for (; conditions != 0; conditions &= conditions - 1) {
    uint32_t condition = ef_lowest_bit(conditions);
    ef_arena scratch = {0};
    uint64_t *meeting = rows != NULL ? ef_bitset_copy(&scratch, rows, row_count) : ef_bitset_full(&scratch, row_count);
    ef_filter_select(&self->scan->scope, &read->segment->steps[self->steps[condition]], read->run, meeting);
    mark_rows(self->masks.items, read->run, meeting, UINT32_C(1) << condition);
    ef_arena_clear(&scratch);
  }
}

static uint32_t greatest_user(const ef_run *run) {
  const ef_row_groups *users = &run->row_groups;
  uint32_t greatest = users->ids[users->count - 1];
  for (uint32_t i = 0; run->segment->remap != NULL && i < users->count; i++) greatest = EF_MAX(greatest, users->ids[i]);
  return greatest;
}

static void add(ef_user_marks *self, const ef_read *read) {
  const ef_shard_scan *scan = self->scan;
  const ef_row_groups *users = ef_run_row_groups(read->run);
  if (users == NULL || users->count == 0) return;
  EF_EXTEND(scan->arena, self->masks, greatest_user(read->run) + 1);
  if (read->segment != self->intervals.segment) cut_segment(self, read->segment);
  self->judged = judge_run(self, read);
  const verdicts *judged = &self->judged;
  // Otherwise the intervals' masks have applied WHERE already.
  bool needs_rows = judged->is_where_open || judged->open_conditions != 0 || !ef_user_set_is_all(&scan->users.admitted);
  uint64_t *rows = needs_rows ? ef_read_select(scan, read, users) : NULL;
  rows = ef_without_masked_rows(read->run, rows, scan->arena);
  if (!judged->is_uniform) {
    mark_by_time(self, read->run, rows);
  } else if (judged->masks[judged->first] != 0) {
    mark_rows(self->masks.items, read->run, rows, judged->masks[judged->first]);
  }
  mark_open_conditions(self, read, rows, judged->open_conditions);
}

// ---- Counting ----

static uint32_t count_users_with(const ef_user_marks *self, uint32_t conditions) {
  const uint32_t *masks = self->masks.items;
  uint32_t count = 0;
#pragma clang loop interleave_count(4)
  for (uint32_t user = 0; user < self->masks.count; user++) count += (masks[user] & conditions) == conditions;
  return count;
}

// A distinct count shows only its last step, so the others stay 0.
static void end(const ef_user_marks *self, ef_operator *aggregate) {
  const ef_plan *plan = self->scan->plan;
  for (uint32_t i = 0; i < aggregate->stage->calls.count; i++) {
    const ef_call *call = &aggregate->stage->calls.items[i];
    const uint32_t *bits =
        self->bits + ef_plan_steps_before(plan, call->args.items[0]->slot - plan->schema->column_count);
    uint32_t conditions = 0;
    for (uint32_t step = 0; step < call->rules.steps; step++) conditions |= bits[step];
    int64_t counts[EF_MAX_STEPS] = {0};
    counts[call->rules.steps - 1] = count_users_with(self, conditions);
    ef_aggregate_add_users(aggregate, NULL, i, counts);
  }
}

const ef_row_counter ef_user_marker = {.begin = begin, .add = add, .end = end};
