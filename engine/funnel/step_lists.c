#include "funnel/step_lists.h"

#include "base/bitset.h"

enum {
  // Most ranges are no longer than this. Always copying this many rows is quicker than branching on the length.
  COPIED_AT_ONCE = 4,
  // Keeps merging linear, however many ranges come out of time order.
  MOST_ROWS_MOVED = 256
};

typedef struct {
  const ef_rules *rules;
  const ef_timelines *timelines;
  uint32_t least_depth;
  ef_arena *arena;
  ef_step_lists *lists;
  EF_LIST(const ef_timeline_source *) sources[EF_MAX_STEPS];
} lister;

// A range of a group that has an earlier one of the same step.
typedef struct {
  uint32_t group;
  ef_times times;
  const ef_timeline_source *source;
} later_range;

// A list while it is made from several sources.
typedef struct {
  ef_times *times;
  const ef_timeline_source **sources; // set only for the groups that have times
  later_range *later;                 // the last comes first
  uint32_t later_count;
} growing_list;

// Where the ranges of a group are joined.
typedef struct {
  int64_t *times;
  int64_t *positions;      // may be NULL
  ef_vector_builder field; // the same of its cells
} joined_rows;

static void sort_by_possible_depth(const ef_timelines *timelines, ef_step_lists *lists) {
  const uint32_t *only = timelines->only.items;
  uint32_t count = only != NULL ? timelines->only.count : timelines->steps.count;
  const uint64_t *steps = timelines->steps.items;
  uint32_t *restrict order = lists->order;
  uint8_t *restrict possible = lists->possible;
  uint32_t next[EF_MAX_STEPS + 1] = {0};
  for (uint32_t i = 0; i < count; i++) {
    uint32_t group = only != NULL ? only[i] : i;
    uint32_t depth = ef_leading_steps(steps[group]);
    possible[group] = (uint8_t)depth;
    next[depth]++;
  }
  for (uint32_t depth = 0; depth <= timelines->step_count; depth++) {
    lists->depth_starts[depth + 1] = lists->depth_starts[depth] + next[depth];
    next[depth] = lists->depth_starts[depth];
  }
  for (uint32_t i = 0; i < count; i++) {
    uint32_t group = only != NULL ? only[i] : i;
    order[next[possible[group]]++] = group;
  }
  lists->order_count = count;
}

// Rows between the source's ranges are looked at too, which can only give a false alarm.
static bool has_ties(const ef_timeline_source *source) {
  const ef_row_groups *ranges = &source->ranges;
  const int64_t *positions = source->positions;
  int64_t bits = 0;
  for (uint32_t row = 0, end = ef_range_end(ranges, ranges->count - 1); row < end; row++) {
    bits |= positions[row];
  }
  return (bits & 1) != 0;
}

static void file_source(lister *self, const ef_timeline_source *source) {
  bool lacks_positions = self->rules->keeps_all && source->positions == NULL;
  bool needs_timeline = lacks_positions || ef_count_bits(source->steps) > 1;
  for (uint32_t i = 0; needs_timeline && i < source->ranges.count; i++) {
    self->lists->needs_timeline[source->ranges.ids[i]] = true;
  }
  if (!needs_timeline && source->steps != 0 && source->ranges.count > 0) {
    EF_APPEND(self->arena, self->sources[ef_lowest_bit(source->steps)], source);
    self->lists->has_ties = self->lists->has_ties || (self->rules->keeps_all && has_ties(source));
  }
}

static inline ef_times times_of(const ef_timeline_source *source, uint32_t range) {
  return (ef_times){source->times + ef_range_start(&source->ranges, range),
                    source->times + ef_range_end(&source->ranges, range)};
}

static inline uint32_t count_times(ef_times times) {
  return (uint32_t)(times.end - times.first);
}

static ef_step_list list_one_source(const lister *self, uint32_t step) {
  ef_times *restrict times = EF_ARRAY(self->arena, ef_times, self->timelines->steps.count);
  ef_timeline_source from = *self->sources[step].items[0];
  for (uint32_t i = 0; i < from.ranges.count; i++) {
    times[from.ranges.ids[i]] = times_of(&from, i);
  }
  return (ef_step_list){times, self->sources[step].items, 0};
}

// Goes backwards, and each range displaces the one that its group had. So no branch depends on whether it had one.
static void place_ranges(growing_list *list, const ef_timeline_source *source) {
  ef_timeline_source from = *source;
  ef_times *restrict times = list->times;
  const ef_timeline_source **restrict sources = list->sources;
  later_range *restrict later = list->later + list->later_count;
  for (uint32_t i = from.ranges.count; i-- > 0;) {
    uint32_t group = from.ranges.ids[i];
    *later = (later_range){group, times[group], sources[group]};
    later += times[group].first != NULL;
    times[group] = times_of(&from, i);
    sources[group] = source;
  }
  list->later_count = (uint32_t)(later - list->later);
}

static inline void copy_times(int64_t *to, ef_times from) {
  memcpy(to, from.first, COPIED_AT_ONCE * sizeof *to);
#pragma clang loop unroll(disable) vectorize(disable)
  for (uint32_t row = COPIED_AT_ONCE; row < count_times(from); row++) {
    to[row] = from.first[row];
  }
}

static inline void copy_range(joined_rows *joined, uint32_t to, ef_times times, const ef_timeline_source *source) {
  copy_times(joined->times + to, times);
  uint32_t first = (uint32_t)(times.first - source->times);
  if (joined->positions != NULL) {
    const int64_t *positions = source->positions + first;
    copy_times(joined->positions + to, (ef_times){positions, positions + count_times(times)});
  }
  for (uint32_t row = 0; joined->field.cells != NULL && row < count_times(times); row++) {
    ef_vector_set(&joined->field, to + row, ef_vector_get(source->fields, first + row));
  }
}

// Merges more times into `count` others, which have room for them. If that would move too many, it returns false and
// the times are unusable.
static bool merge_times(int64_t *times, uint32_t count, ef_times added) {
  uint32_t unmoved = count;
  uint32_t left = count_times(added);
  while (left > 0 && count - unmoved < MOST_ROWS_MOVED) {
    bool moves = unmoved > 0 && times[unmoved - 1] > added.first[left - 1];
    times[unmoved + left - 1] = moves ? times[unmoved - 1] : added.first[left - 1];
    unmoved -= moves;
    left -= !moves;
  }
  return left == 0;
}

// Keeps the later ranges of the groups that will be read, and sets the room that each of those needs. Returns the sum.
static uint64_t measure_later_ranges(const lister *self, uint32_t step, growing_list *list, uint32_t *rooms) {
  uint32_t least_depth = EF_MAX(self->least_depth, step + 1);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < list->later_count; i++) {
    later_range range = list->later[i];
    list->later[kept] = range;
    rooms[range.group] = 0;
    kept += self->lists->possible[range.group] >= least_depth;
  }
  list->later_count = kept;
  uint64_t total = 0;
  for (const later_range *range = list->later; range < list->later + kept; range++) {
    uint32_t of_first = count_times(list->times[range->group]) + COPIED_AT_ONCE;
    uint32_t added = count_times(range->times) + (rooms[range->group] == 0 ? of_first : 0);
    rooms[range->group] += added;
    total += added;
  }
  return total;
}

// Times out of order can be merged only if the rows have nothing else, such as positions or a field, that would have to
// move with them.
static void join_later_ranges(const lister *self, uint32_t step, growing_list *list) {
  uint32_t *rooms = EF_ARRAY(self->arena, uint32_t, self->timelines->steps.count);
  uint64_t total = measure_later_ranges(self, step, list, rooms) + EF_READ_AHEAD;
  joined_rows joined = {.times = EF_ARRAY(self->arena, int64_t, total)};
  if (self->rules->keeps_all) joined.positions = EF_ARRAY(self->arena, int64_t, total);
  if (self->timelines->field_count > 0) joined.field = ef_vector_begin(self->arena, (uint32_t)total);
  bool has_only_times = joined.positions == NULL && joined.field.cells == NULL;
  ef_timeline_source *source = EF_NEW(self->arena, ef_timeline_source);
  uint32_t used = 0;
  for (uint32_t i = list->later_count; i-- > 0;) {
    later_range range = list->later[i];
    ef_times own = list->times[range.group];
    if (list->sources[range.group] != source) {
      copy_range(&joined, used, own, list->sources[range.group]);
      own = (ef_times){joined.times + used, joined.times + used + count_times(own)};
      list->times[range.group] = own;
      list->sources[range.group] = source;
      used += rooms[range.group];
    }
    if (own.end[-1] <= *range.times.first) {
      copy_range(&joined, (uint32_t)(own.end - joined.times), range.times, range.source);
    } else if (!has_only_times ||
               !merge_times(joined.times + (own.first - joined.times), count_times(own), range.times)) {
      self->lists->needs_timeline[range.group] = true;
      continue;
    }
    list->times[range.group] = (ef_times){own.first, own.end + count_times(range.times)};
  }
  ef_vector field = ef_vector_end(&joined.field);
  source->times = joined.times;
  source->positions = joined.positions;
  source->fields = ef_arena_copy(self->arena, &field, sizeof field);
}

// Narrowed timelines mostly have few of the groups, so it clears only theirs.
static ef_times *empty_times(const lister *self) {
  ef_index_list only = self->timelines->only;
  if (only.items == NULL) {
    return EF_ZEROS(self->arena, ef_times, self->timelines->steps.count);
  }
  ef_times *times = EF_ARRAY(self->arena, ef_times, self->timelines->steps.count);
  for (uint32_t i = 0; i < only.count; i++) {
    times[only.items[i]] = (ef_times){0};
  }
  return times;
}

static ef_step_list list_several_sources(const lister *self, uint32_t step) {
  uint32_t group_count = self->timelines->steps.count;
  uint64_t range_count = 0;
  for (uint32_t i = 0; i < self->sources[step].count; i++) {
    range_count += self->sources[step].items[i]->ranges.count;
  }
  growing_list list = {.times = empty_times(self),
                       .sources = EF_ARRAY(self->arena, const ef_timeline_source *, group_count),
                       .later = EF_ARRAY(self->arena, later_range, range_count)};
  for (uint32_t i = self->sources[step].count; i-- > 0;) {
    place_ranges(&list, self->sources[step].items[i]);
  }
  if (list.later_count > 0) {
    join_later_ranges(self, step, &list);
  }
  return (ef_step_list){list.times, list.sources, UINT32_MAX};
}

ef_step_lists *ef_step_lists_new(const ef_rules *rules, const ef_timelines *timelines, uint32_t least_depth,
                                 ef_arena *arena) {
  uint32_t count = timelines->steps.count;
  bool makes_lists = least_depth <= timelines->step_count;
  ef_step_lists *lists = EF_NEW(arena, ef_step_lists);
  lists->possible = EF_ARRAY(arena, uint8_t, count);
  lists->order = EF_ARRAY(arena, uint32_t, count);
  lists->needs_timeline = memset(EF_ARRAY(arena, bool, count), !makes_lists, count);
  sort_by_possible_depth(timelines, lists);
  if (makes_lists) ef_timelines_widen(timelines);
  lister self = {.rules = rules, .timelines = timelines, .least_depth = least_depth, .arena = arena, .lists = lists};
  for (uint32_t i = 0; i < timelines->sources.count && makes_lists; i++) {
    file_source(&self, &timelines->sources.items[i]);
  }
  for (uint32_t step = 0; step < timelines->step_count && self.sources[step].count > 0; step++) {
    bool is_one_source = self.sources[step].count == 1 && self.sources[step].items[0]->ranges.has_distinct_ids;
    lists->steps[step] = is_one_source ? list_one_source(&self, step) : list_several_sources(&self, step);
  }
  return lists;
}
