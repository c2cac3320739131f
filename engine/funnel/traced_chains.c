// Later steps are rarer, so the first row of a group's deepest step usually ends a chain. The earliest such chain
// starts at the first row of step 1 whose window reaches it, and takes the next row of each step between.
//
// It goes a step at a time for all groups. So it reads each source in order and where it lies, however many there are,
// and almost no branch depends on the data.
#include "funnel/traced_chains.h"

#include "base/bitset.h"
#include "funnel/fused_chains.h"
#include "funnel/time_search.h"

// A time is kept as its distance from INT64_MIN. NONE can be written by memset, and adding 1 to it does not wrap. The
// few times past it are mistaken for it, which is harmless: their groups get no chain.
typedef uint64_t mark;
#define NONE UINT64_C(0xfefefefefefefefe)

// What a pass found in one source.
typedef struct {
  const ef_timeline_source *source;
  uint32_t step;
  const mark *marks;
  ef_index_list ranges;
  const uint32_t *rows; // for each of those; NULL if it is the first
} finding;

struct ef_tracer {
  const ef_timelines *timelines;
  ef_arena *arena;
  uint32_t group_count;
  uint32_t deepest; // no group's possible depth is greater
  uint64_t window;
  uint64_t rise;   // 1 if each step must be later than the one before
  uint8_t *depths; // from ef_timelines_possible_depths
  mark *ends;      // for each group, the time of its deepest step
  mark *marks;     // for each step, and each group that has a deeper one, the time of its row in the chain
  uint8_t *chosen; // for each group, see ef_list_ranges
  // Room for the ranges of a source, or for all groups.
  uint32_t *listed;
  uint32_t *rows;
  ef_index_list untraced;
  ef_fused *fused; // if it is not NULL, it does the matching, and there are no marks

  // For giving chains.
  const ef_pattern *pattern;
  uint32_t most;
  uint32_t listed_count;
  uint32_t given_count; // of those listed
  ef_index_list late;   // groups of the latest batch that may be pending, which the fused pass takes next
  ef_chains chains;
  EF_LIST(finding) findings;      // kept only if there are fields
  ef_value *fields[EF_MAX_STEPS]; // for each group; NULL until they are asked for
};

static inline mark mark_of(int64_t time) {
  return (uint64_t)time ^ (uint64_t)INT64_MIN;
}

static inline int64_t time_of(mark marked) {
  return (int64_t)(marked ^ (uint64_t)INT64_MIN);
}

static inline mark *marks_of(const ef_tracer *self, uint32_t step) {
  return self->marks + (size_t)step * self->group_count;
}

static mark *clear_marks(mark *marks, uint64_t count) {
  return memset(marks, (uint8_t)NONE, ef_array_size(count, sizeof *marks));
}

// ---- One source ----

// Where `is_narrow` is a constant, the loop around these is made for one form of times.
static inline mark mark_at(const ef_timeline_source *source, uint32_t row, bool is_narrow) {
  return is_narrow ? mark_of(source->offsets.origin) + source->offsets.items[row] : mark_of(source->times[row]);
}

static inline bool is_narrow_source(const ef_timeline_source *source) {
  return source->offsets.items != NULL;
}

// The first row from `start` on that is at or past `bound`. If none before `end` is, the result is at or past that, but
// can still be read.
static inline __attribute__((always_inline)) uint32_t find_row(const ef_timeline_source *source, uint32_t start,
                                                               uint32_t end, mark bound, bool is_narrow) {
  if (is_narrow) {
    mark origin = mark_of(source->offsets.origin);
    uint32_t offset = (uint32_t)EF_MIN(EF_MAX(bound, origin) - origin, (uint64_t)EF_NO_OFFSET);
    return ef_find_offset(source->offsets.items, start, end, offset);
  }
  const int64_t *times = source->times;
  const int64_t *found = ef_find_time((ef_times){times + start, times + end}, time_of(bound), EF_READ_AHEAD);
  return (uint32_t)(found - times) + (*found < time_of(bound));
}

// One pass over a step's rows. It lowers the marks of the groups of some possible depths.
typedef struct {
  uint32_t least_depth;
  uint32_t most_depth;
  mark *marks;
  // A row counts if it is at or past its group's anchor plus the shift. Without anchors, any row does.
  const mark *anchors;
  uint64_t shift;
} pass;

static inline __attribute__((always_inline)) void search_ranges(ef_index_list listed, ef_timeline_source from,
                                                                pass along, uint32_t *restrict rows, bool is_narrow) {
  for (const uint32_t *range = listed.items; range < listed.items + listed.count; range++) {
    uint32_t group = from.ranges.ids[*range];
    uint32_t start = ef_range_start(&from.ranges, *range);
    uint32_t end = ef_range_end(&from.ranges, *range);
    uint32_t row = find_row(&from, start, end, along.anchors[group] + along.shift, is_narrow);
    mark found = mark_at(&from, row, is_narrow) | (0 - (uint64_t)(row >= end));
    along.marks[group] = EF_MIN(along.marks[group], found);
    *rows++ = row;
  }
}

static inline __attribute__((always_inline)) void take_first_rows(ef_index_list listed, ef_timeline_source from,
                                                                  mark *restrict marks, bool is_narrow) {
  for (const uint32_t *range = listed.items; range < listed.items + listed.count; range++) {
    uint32_t group = from.ranges.ids[*range];
    marks[group] = EF_MIN(marks[group], mark_at(&from, ef_range_start(&from.ranges, *range), is_narrow));
  }
}

static __attribute__((noinline)) void search_source(const ef_index_list *listed, const ef_timeline_source *source,
                                                    const pass *along, uint32_t *rows) {
  if (is_narrow_source(source)) {
    search_ranges(*listed, *source, *along, rows, true);
  } else {
    search_ranges(*listed, *source, *along, rows, false);
  }
}

static __attribute__((noinline)) void take_from_source(const ef_index_list *listed, const ef_timeline_source *source,
                                                       mark *marks) {
  if (is_narrow_source(source)) {
    take_first_rows(*listed, *source, marks, true);
  } else {
    take_first_rows(*listed, *source, marks, false);
  }
}

static void choose_groups(const ef_tracer *self, uint8_t least_depth, uint8_t most_depth) {
  const uint8_t *depths = self->depths;
  uint8_t *restrict chosen = self->chosen;
  for (uint32_t group = 0, count = self->group_count; group < count; group += sizeof(ef_u8x16)) {
    ef_u8x16 flags = (ef_u8x16)(ef_load_vector(depths + group) - least_depth <= (uint8_t)(most_depth - least_depth));
    flags &= (uint8_t)EF_CHOSEN;
    memcpy(chosen + group, &flags, sizeof flags);
  }
}

static __attribute__((noinline)) void pass_over(ef_tracer *self, uint32_t step, pass along) {
  choose_groups(self, (uint8_t)along.least_depth, (uint8_t)along.most_depth);
  bool keeps_findings = self->pattern != NULL && self->timelines->field_count > 0;
  for (uint32_t i = 0; i < self->timelines->sources.count; i++) {
    const ef_timeline_source *source = &self->timelines->sources.items[i];
    if ((source->steps >> step & 1) == 0) continue;
    uint32_t *room = keeps_findings ? EF_ARRAY(self->arena, uint32_t, source->ranges.count) : self->listed;
    ef_index_list listed = {.items = room, .count = ef_list_ranges(&source->ranges, self->chosen, room)};
    uint32_t *rows = NULL;
    if (along.anchors != NULL) {
      rows = keeps_findings ? EF_ARRAY(self->arena, uint32_t, listed.count) : self->rows;
      search_source(&listed, source, &along, rows);
    } else {
      take_from_source(&listed, source, along.marks);
    }
    if (keeps_findings) EF_APPEND(self->arena, self->findings, (finding){source, step, along.marks, listed, rows});
  }
}

// ---- All groups ----

static ef_tracer *new_tracer(const ef_rules *rules, const ef_timelines *timelines, uint32_t most, ef_arena *arena) {
  uint32_t count = timelines->steps.count;
  uint32_t most_listed = count;
  uint64_t seen = 0;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    most_listed = EF_MAX(most_listed, timelines->sources.items[i].ranges.count);
    seen |= timelines->sources.items[i].steps;
  }
  ef_tracer *self = EF_NEW(arena, ef_tracer);
  self->timelines = timelines;
  self->arena = arena;
  self->group_count = count;
  self->deepest = ef_leading_steps(seen);
  self->window = rules->window;
  self->rise = rules->strict_increase;
  self->depths = ef_timelines_possible_depths(timelines, arena);
  self->listed = EF_ARRAY(arena, uint32_t, most_listed);
  self->untraced.items = EF_ARRAY(arena, uint32_t, count);
  self->fused = ef_fused_new(rules, timelines, self->depths, most, arena);
  if (self->fused == NULL) {
    self->ends = clear_marks(EF_ARRAY(arena, mark, count), count);
    self->marks = EF_ARRAY(arena, mark, (uint64_t)count * self->deepest);
    self->rows = EF_ARRAY(arena, uint32_t, most_listed);
    self->chosen = EF_ARRAY(arena, uint8_t, (uint64_t)count + sizeof(ef_u8x16));
  }
  return self;
}

static bool shares_rows(const ef_timeline_source *source) {
  return ef_count_bits(source->steps) > 1;
}

static void end_at_first_rows(ef_tracer *self, uint32_t least_depth) {
  for (uint32_t depth = least_depth; depth <= self->deepest; depth++) {
    pass_over(self, depth - 1, (pass){.least_depth = depth, .most_depth = depth, .marks = self->ends});
  }
}

// Where steps share rows, the first row of the deepest may well be the first of all. So a chain ends where it would at
// the earliest if there were no window.
static void end_after_earlier_steps(ef_tracer *self) {
  clear_marks(self->marks, (uint64_t)self->group_count * self->deepest);
  for (uint32_t step = 0; step < self->deepest; step++) {
    const mark *before = step > 0 ? marks_of(self, step - 1) : NULL;
    pass_over(self, step, (pass){step + 1, EF_MAX_STEPS, marks_of(self, step), before, self->rise});
  }
  for (uint32_t group = 0; group < self->group_count; group++) {
    if (self->depths[group] > 0) self->ends[group] = marks_of(self, self->depths[group] - 1U)[group];
  }
}

// If the start of the window wraps round, the rows that count are all past the end, so the group gets no chain.
static void trace_to_ends(ef_tracer *self) {
  for (uint32_t step = 0; step + 1 < self->deepest; step++) {
    pass along = {step + 2, EF_MAX_STEPS, clear_marks(marks_of(self, step), self->group_count),
                  step > 0 ? marks_of(self, step - 1) : self->ends, step > 0 ? self->rise : 1 - self->window};
    pass_over(self, step, along);
  }
}

// Lists the groups of a possible depth that is not 0, and returns their number.
static __attribute__((noinline)) uint32_t list_groups(const ef_tracer *self, uint32_t depth) {
  uint32_t *restrict next = self->listed;
  for (uint32_t first = 0; first < self->group_count; first += 64) {
    for (uint64_t left = ef_equals_of_64_bytes(self->depths + first, (uint8_t)depth); left != 0; left &= left - 1) {
      *next++ = first + ef_lowest_bit(left);
    }
  }
  return (uint32_t)(next - self->listed);
}

// Whether the row of the step before the deepest is early enough. If it is, so are those before it.
static inline bool leads_to(mark before, mark end, uint64_t rise) {
  return (end != NONE) & (before < end + 1 - rise);
}

static void list_unproven(ef_tracer *self) {
  const ef_timelines *timelines = self->timelines;
  bool has_shared_rows = false;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    has_shared_rows |= shares_rows(&timelines->sources.items[i]);
  }
  if (has_shared_rows) {
    self->rise = 1; // this keeps one row from filling two steps
    end_after_earlier_steps(self);
  } else {
    end_at_first_rows(self, 2);
  }
  trace_to_ends(self);

  uint32_t *restrict unproven = self->untraced.items;
  const mark *ends = self->ends;
  uint64_t rise = self->rise;
  for (uint32_t depth = 2; depth <= self->deepest; depth++) {
    const mark *before = marks_of(self, depth - 2);
    for (const uint32_t *at = self->listed, *end = at + list_groups(self, depth); at < end; at++) {
      uint32_t group = *at;
      *unproven = group;
      unproven += !leads_to(before[group], ends[group], rise);
    }
  }
  self->untraced.count = (uint32_t)(unproven - self->untraced.items);
}

ef_index_list ef_trace_depths(const ef_rules *rules, const ef_timelines *timelines, uint8_t **depths, ef_arena *arena) {
  ef_tracer *self = new_tracer(rules, timelines, 0, arena);
  if (self->fused == NULL) {
    list_unproven(self);
  }
  for (uint32_t depth = 2; self->fused != NULL && depth <= self->deepest; depth++) {
    ef_fused_correct_depths(self->fused, depth, (ef_index_list){self->listed, list_groups(self, depth), 0});
  }
  *depths = self->depths;
  return self->untraced;
}

// ---- Chains ----

// Takes away the ends of the groups that have a row from `first` on in the source, so that they get no chain.
static __attribute__((noinline)) void leave_out(const ef_tracer *self, const ef_timeline_source *source, mark first) {
  ef_timeline_source from = *source;
  for (uint32_t i = 0; i < from.ranges.count; i++) {
    if (mark_at(&from, ef_range_end(&from.ranges, i) - 1, is_narrow_source(&from)) >= first) {
      self->ends[from.ranges.ids[i]] = NONE;
    }
  }
}

ef_tracer *ef_tracer_new(const ef_pattern *pattern, const ef_timelines *timelines, uint32_t most, ef_arena *arena) {
  ef_tracer *self = new_tracer(&pattern->rules, timelines, most, arena);
  self->pattern = pattern;
  if (self->fused == NULL) {
    end_at_first_rows(self, 1);
    trace_to_ends(self);
  }
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    if (shares_rows(&timelines->sources.items[i])) leave_out(self, &timelines->sources.items[i], 0);
  }
  self->most = EF_MIN(most, self->group_count);
  self->chains.depth = self->deepest + 1;
  self->late.items = EF_ARRAY(arena, uint32_t, self->most);
  self->chains.groups = EF_ARRAY(arena, uint32_t, self->most);
  for (uint32_t step = 0; step < self->deepest; step++) {
    self->chains.times[step] = EF_ARRAY(arena, ef_cell, self->most + EF_READ_AHEAD);
  }
  return self;
}

static void go_to_next_depth(ef_tracer *self, int64_t starts_before) {
  uint32_t depth = --self->chains.depth;
  bool is_first_unfinished = self->fused == NULL && depth == EF_MIN(self->deepest, self->pattern->rules.steps - 1);
  for (uint32_t i = 0; i < self->timelines->sources.count && is_first_unfinished; i++) {
    const ef_timeline_source *source = &self->timelines->sources.items[i];
    if ((source->steps & 1) != 0) leave_out(self, source, mark_of(starts_before));
  }
  self->listed_count = list_groups(self, depth);
  self->given_count = 0;
}

static const mark *chain_marks(const ef_tracer *self, uint32_t step) {
  return step + 1 == self->chains.depth ? self->ends : marks_of(self, step);
}

// Deals some groups to the chains or to the untraced.
static __attribute__((noinline)) void take_groups(ef_tracer *self, const uint32_t *groups, uint32_t count) {
  uint32_t depth = self->chains.depth;
  const mark *starts = chain_marks(self, 0);
  const mark *before = chain_marks(self, depth > 1 ? depth - 2 : 0);
  const mark *ends = self->ends;
  uint64_t rise = depth > 1 ? self->rise : 0;
  mark first_entry = mark_of(self->pattern->first_entry);
  mark last_entry = mark_of(self->pattern->last_entry);
  uint32_t *restrict untraced = self->untraced.items + self->untraced.count;
  uint32_t *restrict traced = self->chains.groups;
  uint32_t found = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t group = groups[i];
    untraced[i - found] = traced[found] = group;
    found +=
        leads_to(before[group], ends[group], rise) & (starts[group] >= first_entry) & (starts[group] <= last_entry);
  }
  self->chains.count = found;
  self->untraced.count += count - found;
  for (uint32_t step = 0; step < depth; step++) {
    const mark *marks = chain_marks(self, step);
    ef_cell *restrict times = self->chains.times[step];
    for (uint32_t i = 0; i < found; i++) {
      times[i].integer = time_of(marks[traced[i]]);
    }
  }
}

// Only the groups that may be pending need deadlines, so they make a batch of their own.
const ef_chains *ef_tracer_next(ef_tracer *self, int64_t starts_before) {
  const ef_pattern *pattern = self->pattern;
  ef_start_limits limits = {pattern->first_entry, pattern->last_entry, starts_before};
  if (self->late.count > 0) {
    ef_fused_trace(self->fused, self->late, limits, true, &self->chains, &self->untraced);
    self->late.count = 0;
    return &self->chains;
  }
  while (self->given_count == self->listed_count) {
    if (self->chains.depth == 1) return NULL;
    go_to_next_depth(self, starts_before);
  }
  ef_index_list groups = {self->listed + self->given_count, EF_MIN(self->listed_count - self->given_count, self->most),
                          0};
  self->given_count += groups.count;
  if (self->fused == NULL) {
    take_groups(self, groups.items, groups.count);
  } else {
    bool is_complete = self->chains.depth == pattern->rules.steps;
    if (!is_complete) ef_fused_set_late_aside(self->fused, &groups, starts_before, &self->late);
    ef_fused_trace(self->fused, groups, limits, false, &self->chains, &self->untraced);
  }
  return &self->chains;
}

ef_index_list ef_tracer_untraced(const ef_tracer *self) {
  return self->untraced;
}

// ---- Fields ----

// A timeline orders rows at one time by their fields, so a chain has the least of them.
static __attribute__((noinline)) void offer_fields(const ef_tracer *self, const finding *found, bool *is_set) {
  ef_timeline_source from = *found->source;
  bool is_narrow = is_narrow_source(&from);
  ef_vector field = from.fields[0];
  ef_value *values = self->fields[found->step];
  finding own = *found;
  for (uint32_t i = 0; i < own.ranges.count; i++) {
    uint32_t range = own.ranges.items[i];
    uint32_t group = from.ranges.ids[range];
    uint32_t row = own.rows != NULL ? own.rows[i] : ef_range_start(&from.ranges, range);
    uint32_t end = ef_range_end(&from.ranges, range);
    mark chosen = own.marks[group];
    if (row >= end || mark_at(&from, row, is_narrow) != chosen) continue;
    // Few times are tied, so that is the test that predicts well.
    if (!is_set[group] && mark_at(&from, row + 1, is_narrow) != chosen) {
      values[group] = ef_vector_get(&field, row);
      is_set[group] = true;
      continue;
    }
    for (; row < end && mark_at(&from, row, is_narrow) == chosen; row++) {
      ef_value value = ef_vector_get(&field, row);
      if (!is_set[group] || ef_compare_tied_fields(self->timelines->field_types[0], value, values[group]) < 0) {
        values[group] = value;
      }
      is_set[group] = true;
    }
  }
}

static void find_fields(ef_tracer *self, uint32_t step) {
  self->fields[step] = EF_ARRAY(self->arena, ef_value, self->group_count);
  bool *is_set = EF_ZEROS(self->arena, bool, self->group_count);
  for (uint32_t i = 0; i < self->findings.count; i++) {
    if (self->findings.items[i].step == step) offer_fields(self, &self->findings.items[i], is_set);
  }
}

ef_vector ef_tracer_first_fields(ef_tracer *self, uint32_t step) {
  if (self->fused != NULL) {
    return ef_fused_first_fields(self->fused, &self->chains, step);
  }
  if (self->fields[step] == NULL) {
    find_fields(self, step);
  }
  const ef_value *fields = self->fields[step];
  const uint32_t *groups = self->chains.groups;
  ef_vector_builder values = ef_vector_begin(self->arena, self->chains.count);
  for (uint32_t i = 0, count = self->chains.count; i < count; i++) {
    ef_vector_set(&values, i, fields[groups[i]]);
  }
  return ef_vector_end(&values);
}
