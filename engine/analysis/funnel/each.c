// The attribution "each" for all the persons of a range at once, by the stretches of their rows that have one period or
// value. counting.c has the plain way.
#include "analysis/funnel/counting.h"
#include "analysis/funnel/stretches.h"
#include "analysis/tallies.h"
#include "base/bitset.h"
#include "expr/periods.h"

#define SEVERAL_PERIODS UINT32_MAX

typedef struct {
  ef_visit *visit;
  ef_stamped_steps rows;
  ef_periods *periods; // NULL unless the trend's attribution is "each"
  // For keep_deepest: each key's latest stretch that counts, where all the range's stretches are numbered in order.
  uint32_t *kept;
  uint32_t numbered;
} counter;

// ---- Counting stretches ----

// `keys` has one for each row.
static __attribute__((noinline)) void count_stretches(const counter *self, uint32_t tally, const uint32_t *keys,
                                                      ef_stretches stretches) {
  ef_tallies *tallies = self->visit->tallies;
  ef_tally_cell *cells = tallies->items[tally].cells.items;
  ef_stamp_scale scale = self->rows.scale;
  ef_rules rules = *self->rows.rules;
  int64_t unsettled = ef_first_unsettled_start(rules.window, ef_tallies_settled_time(self->visit->next));
  uint32_t *open = EF_ARRAY(self->rows.arena, uint32_t, stretches.count);
  uint32_t open_count = 0;
  for (uint32_t i = 1; i < stretches.count; i++) {
    uint32_t depth = stretches.depths[i];
    if (depth == 0) continue;
    uint32_t row = stretches.rows[i];
    bool is_settled = ef_stamp_time(&scale, stretches.starts[row]) < unsettled;
    cells[keys[row] * rules.steps + depth - 1].rows += is_settled;
    open[open_count] = i;
    open_count += !is_settled;
  }
  for (uint32_t i = 0; i < open_count; i++) {
    uint32_t depth = stretches.depths[open[i]];
    uint32_t row = stretches.rows[open[i]];
    int64_t start = ef_stamp_time(&scale, stretches.starts[row]);
    int64_t deadline = depth < rules.steps ? ef_time_after(start, rules.window - 1) : EF_NO_DEADLINE;
    ef_tallies_count(tallies, tally, keys[row], depth, start, deadline);
  }
}

// ---- Periods ----

// Sets the keys from `at` on for as long as the cache of periods has them, and returns where it stopped. A span's
// number there is its period's key plus one.
static __attribute__((noinline)) uint32_t take_known_keys(const counter *self, const int64_t *stamps, uint32_t at,
                                                          uint32_t count, uint32_t *restrict keys) {
  ef_stamp_scale scale = self->rows.scale;
  ef_span_scale span_scale = self->periods->scale;
  const ef_period_span *spans = self->periods->spans;
#pragma clang loop unroll_count(4)
  for (; at < count; at++) {
    int64_t time = ef_stamp_time(&scale, stamps[at]);
    const ef_period_span *span = &spans[ef_span_index(span_scale, time)];
    if (ef_elapsed(span->start, time) >= span->length || span->number == 0) break;
    keys[at] = span->number - 1;
  }
  return at;
}

// The key of each stamp's period, from `first` on.
static uint32_t *keys_of_periods(const counter *self, const int64_t *stamps, uint32_t first, uint32_t count) {
  uint32_t *keys = EF_ARRAY(self->rows.arena, uint32_t, (uint64_t)count + EF_READ_AHEAD);
  for (uint32_t at = first; (at = take_known_keys(self, stamps, at, count, keys)) < count; at++) {
    int64_t time = ef_stamp_time(&self->rows.scale, stamps[at]);
    ef_value period = ef_period_of(self->periods, self->visit->evaluator, time);
    keys[at] = ef_tally_add_key(&self->visit->tallies->items[EF_EACH_PERIOD], &period);
    ef_period_span *span = &self->periods->spans[ef_span_index(self->periods->scale, time)];
    if (ef_elapsed(span->start, time) < span->length) span->number = keys[at] + 1;
  }
  return keys;
}

static void count_periods(const counter *self) {
  uint32_t *keys = keys_of_periods(self, self->rows.steps[0].stamps, 1, self->rows.steps[0].count);
  keys[0] = 0;
  count_stretches(self, EF_EACH_PERIOD, keys, ef_follow_stretches(&self->rows, 0, keys, self->rows.rules->steps));
}

// `only` has, for each person with rows of the first step, the key plus one of the period that has them all, or
// SEVERAL_PERIODS. This adds the rows of a source.
static __attribute__((noinline)) void note_periods(const counter *self, ef_timeline_source from, uint32_t *only) {
  int64_t *ends = EF_ARRAY(self->rows.arena, int64_t, 2 * (uint64_t)from.ranges.count);
  int64_t origin = self->rows.scale.origin;
  for (uint32_t i = 0; i < from.ranges.count; i++) {
    ends[(size_t)i * 2] = ef_source_time(&from, ef_range_start(&from.ranges, i)) - origin;
    ends[(size_t)i * 2 + 1] = ef_source_time(&from, ef_range_end(&from.ranges, i) - 1) - origin;
  }
  const uint32_t *keys = keys_of_periods(self, ends, 0, 2 * from.ranges.count);
  for (size_t i = 0; i < from.ranges.count; i++) {
    uint32_t *own = &only[from.ranges.ids[i]];
    uint32_t first = keys[2 * i] + 1;
    uint32_t has_several = (keys[2 * i] != keys[2 * i + 1]) | ((*own != 0) & (*own != first));
    *own = first | (0 - has_several);
  }
}

void ef_funnel_count_in_only_period(ef_visit *visit, const ef_chain *chain) {
  uint32_t only = ((const uint32_t *)visit->own)[chain->group];
  if (only != SEVERAL_PERIODS) {
    ef_tallies_count(visit->tallies, EF_EACH_PERIOD, only - 1, chain->depth, *chain->times[0], chain->deadline);
  }
}

void ef_funnel_count_in_only_periods(ef_visit *visit, const ef_chains *chains) {
  const uint32_t *periods = visit->own;
  if (chains->deadlines != NULL) {
    for (uint32_t i = 0; i < chains->count; i++) {
      uint32_t only = periods[chains->groups[i]];
      if (only == SEVERAL_PERIODS) continue;
      ef_tallies_count(visit->tallies, EF_EACH_PERIOD, only - 1, chains->depth, chains->times[0][i].integer,
                       chains->deadlines[i].integer);
    }
    return;
  }
  ef_tally tally = visit->tallies->items[EF_EACH_PERIOD];
  ef_tally_cell *cells = tally.cells.items + chains->depth - 1;
  for (const uint32_t *group = chains->groups, *end = group + chains->count; group < end; group++) {
    // The others add 0 to the first key, which takes no branch.
    uint32_t counts = periods[*group] != SEVERAL_PERIODS;
    cells[(size_t)((periods[*group] - 1) & (0 - counts)) * tally.cells_per_key].rows += counts;
  }
}

// ---- Values ----

// A person may come back to a value, and counts in it only with the deepest of those stretches, or the latest such.
static void keep_deepest(counter *self, const uint32_t *keys, ef_stretches stretches) {
  uint32_t *kept = self->kept;
  uint32_t base = self->numbered;
  uint32_t shift = self->rows.scale.shift;
  int64_t person = 0;
  for (uint32_t i = 1, persons_first = 0; i < stretches.count; i++) {
    if (stretches.depths[i] == 0) continue;
    uint32_t row = stretches.rows[i];
    persons_first = stretches.starts[row] >> shift != person ? base + i : persons_first;
    person = stretches.starts[row] >> shift;
    if (kept[keys[row]] >= persons_first) {
      uint32_t rival = kept[keys[row]] - base;
      bool loses = stretches.depths[rival] > stretches.depths[i];
      stretches.depths[loses ? i : rival] = 0;
      if (loses) continue;
    }
    kept[keys[row]] = base + i;
  }
  self->numbered += stretches.count;
}

// See count_each_value in counting.c. `valued` are the stretches of the step. For each, this notes its person's attempt
// that stops short of the step, which the stretch replaces.
static __attribute__((minsize)) void count_without_step(const counter *self, uint32_t step, ef_stretches valued) {
  ef_tally *tallies = self->visit->tallies->items;
  ef_arena *arena = self->rows.arena;
  const uint32_t *zeros = EF_ZEROS(arena, uint32_t, (uint64_t)self->rows.steps[0].count + EF_READ_AHEAD);
  ef_stretches without = ef_follow_stretches(&self->rows, 0, zeros, step);
  ef_tally_add_key(&tallies[EF_WITHOUT_STEP], &EF_NULL);
  count_stretches(self, EF_WITHOUT_STEP, zeros, without);

  ef_vector_builder values = ef_vector_begin(arena, valued.count);
  int64_t *starts = EF_ARRAY(arena, int64_t, valued.count);
  uint32_t shift = self->rows.scale.shift;
  uint32_t count = 0;
  for (uint32_t i = 1, own = 1; i < valued.count; i++) {
    if (valued.depths[i] == 0) continue;
    uint32_t row = valued.rows[i];
    while (without.starts[without.rows[own]] >> shift < valued.starts[row] >> shift) own++;
    ef_vector_set(&values, count, *ef_groups_key(&tallies[EF_EACH_VALUE].keys, self->rows.steps[step].labels[row]));
    starts[count] = without.starts[without.rows[own]];
    valued.depths[i] = without.depths[own];
    valued.rows[i] = count++;
  }
  valued.starts = starts;
  ef_vector replaced = ef_vector_end(&values);
  count_stretches(self, EF_REPLACED, ef_tally_add_keys(&tallies[EF_REPLACED], &replaced, count, arena), valued);
}

static void count_values(counter *self, uint32_t step, const uint32_t *keys) {
  ef_stretches stretches = ef_follow_stretches(&self->rows, step, keys, self->rows.rules->steps);
  keep_deepest(self, keys, stretches);
  count_stretches(self, EF_EACH_VALUE, keys, stretches);
  if (step > 0) count_without_step(self, step, stretches);
}

// ---- The keys of values ----

// Looks up the texts that the rows are the first to have, in the dictionary's order, which spares the CPU's cache. A
// text's number is then its key plus one.
static void number_new_texts(ef_tally *tally, ef_numbered_texts *dictionary, const ef_cell *cells, uint32_t rows,
                             ef_arena *arena) {
  uint64_t *used = ef_bitset_empty(arena, dictionary->count);
  const ef_text *texts = dictionary->texts;
  uint32_t *numbers = dictionary->numbers;
  for (uint32_t row = 0; row < rows; row++) {
    if (cells[row].text == NULL) continue;
    uint32_t code = (uint32_t)(cells[row].text - texts);
    used[code / 64] |= (uint64_t)(numbers[code] == 0) << code % 64;
  }
  uint32_t *codes = EF_ARRAY(arena, uint32_t, rows);
  uint32_t count = ef_bitset_list(used, 0, dictionary->count, codes);
  ef_cell *added = EF_ARRAY(arena, ef_cell, count);
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t i = 0; i < count; i++) added[i] = ef_pointer(&texts[codes[i]]).cell;
  ef_vector values = ef_vector_of(added, NULL);
  const uint32_t *keys = ef_tally_add_keys(tally, &values, count, arena);
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t i = 0; i < count; i++) numbers[codes[i]] = keys[i] + 1;
}

// Sets the labels from `row` on for as long as their texts have numbers, and returns where it stopped.
static __attribute__((noinline)) uint32_t take_known_labels(const ef_timeline_source *source, uint32_t row,
                                                            uint32_t null_key, uint32_t *restrict labels) {
  const ef_cell *cells = source->fields[0].cells;
  const ef_text *texts = source->texts->texts;
  const uint32_t *numbers = source->texts->numbers;
#pragma clang loop unroll_count(4)
  for (uint32_t rows = ef_row_groups_rows(&source->ranges); row < rows; row++) {
    uint32_t number = cells[row].text != NULL ? numbers[cells[row].text - texts] : null_key + 1;
    if (number == 0) break;
    labels[row] = number - 1;
  }
  return row;
}

// The key of each row's first field.
static const uint32_t *label_rows(ef_tally *tally, const ef_timeline_source *source, ef_arena *arena) {
  uint32_t rows = ef_row_groups_rows(&source->ranges);
  uint32_t *labels = EF_ARRAY(arena, uint32_t, (uint64_t)rows + EF_READ_AHEAD);
  ef_vector values = source->fields[0];
  if (source->texts == NULL || ef_vector_is_constant(&values)) {
    return memcpy(labels, ef_tally_add_keys(tally, &values, rows, arena), rows * sizeof *labels);
  }
  uint32_t null_key = values.nulls != NULL ? ef_tally_add_key(tally, &EF_NULL) : 0;
  for (uint32_t row = 0; (row = take_known_labels(source, row, null_key, labels)) < rows;) {
    number_new_texts(tally, source->texts, values.cells + row, rows - row, arena);
  }
  return labels;
}

// For each source of the step.
static const uint32_t *const *label_sources(const ef_visit *visit, uint32_t step) {
  const ef_timelines *timelines = visit->timelines;
  const uint32_t **labels = EF_ZEROS(timelines->arena, const uint32_t *, timelines->sources.count);
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    if ((timelines->sources.items[i].steps >> step & 1) == 0) continue;
    labels[i] = label_rows(&visit->tallies->items[EF_EACH_VALUE], &timelines->sources.items[i], timelines->arena);
  }
  return labels;
}

// ---- A range of persons ----

static void count_chosen(counter *self, const uint8_t *chosen) {
  const ef_funnel *funnel = self->visit->analysis->settings;
  const ef_pattern *pattern = funnel->pattern;
  const ef_timelines *timelines = self->visit->timelines;
  ef_group_ranges ranges[EF_MAX_STEPS] = {0};
  for (uint32_t step = 0; step < pattern->rules.steps; step++) {
    ranges[step] = ef_list_step_ranges(timelines, step, chosen, timelines->arena);
  }
  // The scan has left out the rows before the first entry.
  if (pattern->last_entry < INT64_MAX) ef_cut_step_ranges(ranges, pattern->last_entry);

  uint32_t value_step = funnel->breakdown_step - 1;
  const uint32_t *const *labels = NULL;
  if (funnel->attribution == EF_BY_EACH_VALUE) {
    labels = label_sources(self->visit, value_step);
    self->kept = EF_ZEROS(timelines->arena, uint32_t, self->visit->tallies->items[EF_EACH_VALUE].keys.count);
  }
  ef_stamped_steps *rows = &self->rows;
  while (ranges->next < ranges->end) {
    for (uint32_t step = 0; step < pattern->rules.steps; step++) {
      rows->steps[step] =
          ef_stamp_rows(&rows->scale, &ranges[step], timelines, step == value_step ? labels : NULL, rows->arena);
    }
    if (self->periods != NULL) count_periods(self);
    const uint32_t *keys = labels != NULL ? rows->steps[value_step].labels : NULL;
    if (keys != NULL) count_values(self, value_step, keys);
    ef_arena_clear(rows->arena);
    rows->scale.first_group += rows->scale.most_groups;
  }
}

static __attribute__((noinline)) void count_plainly(ef_visit *visit, uint32_t person) {
  visit->person = person;
  if (!ef_funnel_may_enter(visit)) return;
  ef_arena arena = {0};
  ef_subject subject = ef_subject_of_person(visit, &arena);
  ef_funnel_count_each(&subject);
  ef_arena_clear(&arena);
}

// A byte for each person, which is 1 if they enter, unless their chain in the total is all that there is to count.
static uint8_t *choose_persons(const counter *self) {
  const ef_funnel *funnel = self->visit->analysis->settings;
  const ef_timelines *timelines = self->visit->timelines;
  uint32_t *only = NULL;
  if (self->periods != NULL && funnel->attribution != EF_BY_EACH_VALUE) {
    self->visit->own = only = EF_ZEROS(timelines->arena, uint32_t, timelines->steps.count);
    for (uint32_t i = 0; i < timelines->sources.count; i++) {
      if ((timelines->sources.items[i].steps & 1) != 0) note_periods(self, timelines->sources.items[i], only);
    }
  }
  const uint64_t *steps = timelines->steps.items;
  uint8_t *chosen = EF_ARRAY(timelines->arena, uint8_t, timelines->steps.count);
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t person = 0, count = timelines->steps.count; person < count; person++) {
    chosen[person] = steps[person] & (only == NULL || only[person] == SEVERAL_PERIODS);
  }
  return chosen;
}

bool ef_funnel_count_each_of_range(ef_visit *visit) {
  const ef_analysis *analysis = visit->analysis;
  const ef_timelines *timelines = visit->timelines;
  ef_arena arena = {0};
  counter self = {.visit = visit, .rows = {.arena = &arena, .rules = &analysis->pattern.rules}};
  bool splits_periods = ((const ef_funnel *)analysis->settings)->splits_periods;
  self.periods = splits_periods ? ef_periods_for(visit->evaluator, analysis->period) : NULL;
  if (ef_search_is_sequential(visit->search) && (!splits_periods || self.periods != NULL)) {
    self.rows.scale = ef_stamp_scale_for(timelines, analysis->pattern.rules.window);
  }
  if (self.rows.scale.most_groups == 0) {
    for (uint32_t person = 0; person < timelines->steps.count; person++) count_plainly(visit, person);
    return false;
  }
  uint8_t *chosen = choose_persons(&self);
  // A row that matches two steps must not fill both, which only a timeline can see to.
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    const ef_timeline_source *source = &timelines->sources.items[i];
    for (uint32_t range = 0; ef_count_bits(source->steps) > 1 && range < source->ranges.count; range++) {
      uint32_t person = source->ranges.ids[range];
      if (chosen[person]) count_plainly(visit, person);
      chosen[person] = 0;
    }
  }
  count_chosen(&self, chosen);
  ef_arena_clear(&arena);
  return false;
}
