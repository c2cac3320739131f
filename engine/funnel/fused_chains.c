#include "funnel/fused_chains.h"

#include "base/bitset.h"
#include "funnel/time_search.h"

// One group's rows of one step.
typedef struct {
  uint32_t first;
  uint32_t end;
} row_range;

typedef struct {
  const ef_timeline_source *source;
  const uint32_t *offsets;
  row_range *ranges; // for each group that has rows
  // For each of the latest chains, the row that fills the step, and its offset.
  uint32_t *rows;
  uint32_t *found;
} fused_step;

struct ef_fused {
  const ef_timelines *timelines;
  ef_arena *arena;
  uint64_t window;
  uint32_t reach; // the longest that a chain may take
  uint32_t rise;  // 1 if each step must be later than the one before
  int64_t origin;
  uint8_t *depths;
  ef_cell *deadlines; // of the latest chains
  fused_step steps[EF_MAX_STEPS];
};

// The source's ranges lie end to end, so one load takes both bounds.
static __attribute__((noinline)) void list_rows(const ef_row_groups *from, row_range *restrict ranges) {
  uint64_t bases = (uint64_t)from->base << 32 | from->base;
  const uint32_t *bounds = from->starts;
#pragma clang loop unroll_count(8)
  for (const uint32_t *group = from->ids, *end = group + from->count; group < end; group++, bounds++) {
    uint64_t both = 0;
    memcpy(&both, bounds, sizeof both);
    both -= bases;
    memcpy(&ranges[*group], &both, sizeof both);
  }
}

static bool suits(const ef_timelines *timelines) {
  const ef_timeline_source *sources = timelines->sources.items;
  uint64_t seen = 0;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    if (sources[i].offsets.items == NULL || sources[i].offsets.origin != sources->offsets.origin ||
        !sources[i].ranges.has_distinct_ids || ef_count_bits(sources[i].steps) != 1 || (seen & sources[i].steps) != 0) {
      return false;
    }
    seen |= sources[i].steps;
  }
  return true;
}

ef_fused *ef_fused_new(const ef_rules *rules, const ef_timelines *timelines, uint8_t *depths, uint32_t most,
                       ef_arena *arena) {
  if (!suits(timelines)) {
    return NULL;
  }
  most += EF_READ_AHEAD;
  ef_fused *self = EF_NEW(arena, ef_fused);
  self->timelines = timelines;
  self->arena = arena;
  self->window = rules->window;
  self->reach = (uint32_t)EF_MIN(rules->window - 1, (uint64_t)UINT32_MAX);
  self->rise = rules->strict_increase;
  self->depths = depths;
  self->deadlines = EF_ARRAY(arena, ef_cell, most);
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    const ef_timeline_source *source = &timelines->sources.items[i];
    fused_step *step = &self->steps[ef_lowest_bit(source->steps)];
    *step = (fused_step){source, source->offsets.items, EF_ARRAY(arena, row_range, timelines->steps.count),
                         EF_ARRAY(arena, uint32_t, most), EF_ARRAY(arena, uint32_t, most)};
    list_rows(&source->ranges, step->ranges);
    self->origin = source->offsets.origin;
  }
  return self;
}

static inline uint32_t window_start(uint32_t end, uint32_t reach) {
  return EF_MAX(end, reach) - reach;
}

// ---- One group ----

// Looks for the chain that traced_chains.c does: the earliest that ends at the first row of the deepest step. If it
// `keeps` the rows, they go at `index`.
static inline __attribute__((always_inline)) bool trace(const fused_step *steps, const fused_step *last, uint32_t reach,
                                                        uint32_t rise, uint32_t group, bool keeps, uint32_t index) {
  uint32_t last_row = last->ranges[group].first;
  uint32_t end = last->offsets[last_row];
  uint32_t bound = window_start(end, reach);
  uint32_t within = UINT32_MAX; // its top bit is cleared if a step has no row late enough
  for (const fused_step *step = steps; step < last; step++) {
    row_range range = step->ranges[group];
    uint32_t row = ef_find_offset(step->offsets, range.first, range.end, bound);
    uint32_t found = step->offsets[row];
    within &= row - range.end;
    bound = found + rise;
    if (keeps) {
      step->rows[index] = row;
      step->found[index] = found;
    }
  }
  if (keeps) {
    last->rows[index] = last_row;
    last->found[index] = end;
  }
  return (within >> 31 & (bound <= end)) != 0;
}

// Tries a group's starts in order, and returns its depth. Sets the rows at `index` to its earliest chain that deep.
//
// No later attempt finds an earlier row of any step. So the starts that are too early for a row that was found too late
// are skipped, and every step's rows are read once.
static __attribute__((noinline)) uint32_t match(const ef_fused *self, uint32_t group, uint32_t possible,
                                                uint32_t index) {
  const fused_step *steps = self->steps;
  uint32_t rows[EF_MAX_STEPS];
  uint32_t found[EF_MAX_STEPS];
  for (uint32_t step = 1; step < possible; step++) {
    rows[step] = steps[step].ranges[group].first;
  }
  uint32_t depth = 0;
  for (row_range starts = steps->ranges[group]; starts.first < starts.end;) {
    rows[0] = starts.first;
    found[0] = steps->offsets[starts.first];
    uint32_t filled = 1;
    for (; filled < possible; filled++) {
      uint32_t end = steps[filled].ranges[group].end;
      rows[filled] = ef_find_offset(steps[filled].offsets, rows[filled], end, found[filled - 1] + self->rise);
      found[filled] = steps[filled].offsets[rows[filled]];
      if (rows[filled] >= end) possible = filled;
      if (possible == filled || found[filled] - found[0] > self->reach) break;
    }
    for (uint32_t step = 0; step < filled && filled > depth; step++) {
      steps[step].rows[index] = rows[step];
      steps[step].found[index] = found[step];
    }
    depth = EF_MAX(depth, filled);
    if (depth >= possible) break;
    starts.first = ef_find_offset(steps->offsets, starts.first, starts.end, window_start(found[filled], self->reach));
  }
  return depth;
}

// ---- Depths ----

void ef_fused_correct_depths(const ef_fused *self, uint32_t depth, ef_index_list groups) {
  const fused_step *steps = self->steps;
  uint32_t reach = self->reach;
  uint32_t rise = self->rise;
  for (const uint32_t *at = groups.items; at < groups.items + groups.count; at++) {
    uint32_t group = *at;
    if (!trace(steps, steps + depth - 1, reach, rise, group, false, 0)) {
      self->depths[group] = (uint8_t)match(self, group, depth, 0);
    }
  }
}

// ---- Giving chains ----

// How many offsets stand for times before this one.
static uint32_t offsets_before(const ef_fused *self, int64_t time) {
  return time <= self->origin ? 0 : (uint32_t)EF_MIN(ef_elapsed(self->origin, time), (uint64_t)EF_NO_OFFSET);
}

void ef_fused_set_late_aside(const ef_fused *self, ef_index_list *groups, int64_t first_unsettled,
                             ef_index_list *late) {
  fused_step starts = self->steps[0];
  uint32_t first_late = offsets_before(self, first_unsettled);
  uint32_t *early_groups = groups->items;
  uint32_t *late_groups = late->items;
  uint32_t late_count = 0;
  for (uint32_t i = 0, count = groups->count; i < count; i++) {
    uint32_t group = early_groups[i];
    early_groups[i - late_count] = late_groups[late_count] = group;
    late_count += starts.offsets[starts.ranges[group].end - 1] >= first_late;
  }
  groups->count -= late_count;
  late->count = late_count;
}

// Sets the deadline of the chain at `index`, or returns false if that needs a kernel. It goes back from the last row of
// the deepest step to the latest start that leads there, as no attempt that deep starts later. If that start is
// settled, so are all. Otherwise it has the deadline, provided that it may enter and its window reaches the row.
static __attribute__((noinline)) bool find_deadline(const ef_fused *self, uint32_t group, uint32_t depth,
                                                    uint32_t index, uint32_t entry_end, uint32_t first_unsettled) {
  const fused_step *last = &self->steps[depth - 1];
  uint32_t end = last->offsets[last->ranges[group].end - 1];
  uint32_t latest = end;
  for (uint32_t step = depth - 1; step-- > 0;) {
    const fused_step *own = &self->steps[step];
    uint32_t first = own->rows[index];
    uint32_t past = ef_find_offset(own->offsets, first, own->ranges[group].end, latest + 1 - self->rise);
    // The chain's own row is early enough, unless a damaged page has rows out of order.
    latest = own->offsets[EF_MAX(EF_MIN(past, own->ranges[group].end), first + 1) - 1];
  }
  self->deadlines[index].integer = ef_time_after(ef_time_after(self->origin, latest), self->window - 1);
  return (latest < first_unsettled) | ((latest < entry_end) & (end - latest <= self->reach));
}

void ef_fused_trace(const ef_fused *self, ef_index_list groups, ef_start_limits limits, bool are_late,
                    ef_chains *chains, ef_index_list *untraced) {
  uint32_t depth = chains->depth;
  const fused_step *steps = self->steps;
  uint32_t reach = self->reach;
  uint32_t rise = self->rise;
  uint32_t first_entry = offsets_before(self, limits.first_entry);
  uint32_t entry_end = offsets_before(self, ef_time_after(limits.last_entry, 1));
  uint32_t first_unsettled = offsets_before(self, limits.first_unsettled);
  uint32_t count = 0;
  for (const uint32_t *at = groups.items; at < groups.items + groups.count; at++) {
    uint32_t group = *at;
    if (!trace(steps, steps + depth - 1, reach, rise, group, true, count)) {
      self->depths[group] = (uint8_t)match(self, group, depth, count);
      if (self->depths[group] < depth) continue;
    }
    uint32_t start = steps->found[count];
    if (start >= first_entry && start < entry_end &&
        (!are_late || find_deadline(self, group, depth, count, entry_end, first_unsettled))) {
      chains->groups[count++] = group;
    } else {
      untraced->items[untraced->count++] = group;
    }
  }
  chains->count = count;
  chains->deadlines = are_late ? self->deadlines : NULL;
  for (uint32_t step = 0; step < depth; step++) {
    ef_offsets_widen((ef_offsets){self->steps[step].found, self->origin}, 0, chains->count,
                     &chains->times[step]->integer);
  }
}

// A timeline orders rows at one time by their fields, so a chain has the least of them.
ef_vector ef_fused_first_fields(const ef_fused *self, const ef_chains *chains, uint32_t step) {
  fused_step own = self->steps[step];
  ef_vector field = own.source->fields[0];
  ef_vector_builder values = ef_vector_begin(self->arena, chains->count);
  for (uint32_t i = 0, count = chains->count; i < count; i++) {
    uint32_t row = own.rows[i];
    ef_value least = ef_vector_get(&field, row);
    // Few times are tied, so that is the test that predicts well.
    while (own.offsets[row + 1] == own.found[i] && ++row < own.ranges[chains->groups[i]].end) {
      ef_value value = ef_vector_get(&field, row);
      least = ef_compare_tied_fields(self->timelines->field_types[0], value, least) < 0 ? value : least;
    }
    ef_vector_set(&values, i, least);
  }
  return ef_vector_end(&values);
}
