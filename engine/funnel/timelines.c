#include "funnel/timelines.h"

#include "base/bitset.h"
#include "funnel/time_search.h"

#define NO_SOURCE UINT32_MAX

enum {
  RECENT_SOURCES = 16
};

typedef struct {
  uint64_t steps;
  ef_index_list groups;
  ef_index_list starts;
  ef_index_list ends;
} growing_source;

typedef EF_LIST(growing_source) growing_sources;

// ---- Collecting rows ----

void ef_timelines_extend(ef_timelines *timelines, uint32_t count) {
  EF_EXTEND(timelines->arena, timelines->steps, count);
}

static ef_vector copy_vector(ef_arena *arena, ef_type type, const ef_vector *vector, uint32_t rows) {
  ef_vector_builder copy = ef_vector_begin(arena, rows);
  for (uint32_t row = 0; row < rows; row++) {
    ef_vector_set(&copy, row, ef_value_copy(arena, type, ef_vector_get(vector, row)));
  }
  return ef_vector_end(&copy);
}

static bool lacks_times(const ef_timeline_rows *rows) {
  return rows->time_offsets.items == NULL && ef_vector_is_constant(&rows->times) && ef_vector_is_null(&rows->times, 0);
}

static ef_timeline_source keep_rows(ef_timelines *timelines, const ef_timeline_rows *rows) {
  ef_timeline_source source = {.offsets = rows->time_offsets,
                               .texts = rows->texts,
                               .segment = rows->segment,
                               .positions = timelines->keeps_unmatched ? rows->positions : NULL};
  if (source.offsets.items != NULL || lacks_times(rows)) {
    source.times = NULL;
  } else if (timelines->copies || ef_vector_is_constant(&rows->times) || !rows->times_ascend) {
    int64_t *times = EF_ARRAY(timelines->arena, int64_t, (uint64_t)rows->count + EF_READ_AHEAD);
    for (uint32_t row = 0; row < rows->count; row++) {
      times[row] = ef_vector_cell(&rows->times, row).integer;
    }
    source.times = times;
  } else {
    source.times = &rows->times.cells->integer;
  }
  ef_vector *fields = EF_ARRAY(timelines->arena, ef_vector, timelines->field_count);
  for (uint32_t i = 0; i < timelines->field_count; i++) {
    fields[i] = timelines->copies
                    ? copy_vector(timelines->arena, timelines->field_types[i], &rows->fields[i], rows->count)
                    : rows->fields[i];
  }
  source.fields = fields;
  return source;
}

static void add_source(ef_timelines *timelines, ef_timeline_source source) {
  EF_APPEND(timelines->arena, timelines->sources, source);
  uint64_t *steps = timelines->steps.items;
#pragma clang loop unroll_count(8)
  for (const uint32_t *group = source.ranges.ids, *end = group + source.ranges.count; group < end; group++) {
    steps[*group] |= source.steps;
  }
}

static const uint32_t *keep_numbers(const ef_timelines *timelines, const uint32_t *numbers, uint32_t count) {
  return timelines->copies ? ef_arena_copy(timelines->arena, numbers, count * sizeof *numbers) : numbers;
}

static void add_whole_ranges(ef_timelines *timelines, ef_timeline_source source, const ef_row_groups *grouping) {
  source.ranges = *grouping;
  source.ranges.ids = keep_numbers(timelines, grouping->ids, grouping->count);
  source.ranges.starts = keep_numbers(timelines, grouping->starts, grouping->count + 1);
  source.ranges.ends = source.ranges.starts + 1;
  add_source(timelines, source);
}

// A batch has few distinct masks, so its ranges mostly find their source among the last ones added.
static growing_source *source_for(ef_arena *arena, growing_sources *sources, uint64_t steps) {
  for (uint32_t i = sources->count; i > 0 && sources->count - i < RECENT_SOURCES; i--) {
    if (sources->items[i - 1].steps == steps) {
      return &sources->items[i - 1];
    }
  }
  EF_APPEND(arena, *sources, (growing_source){.steps = steps});
  return &sources->items[sources->count - 1];
}

static void add_split_ranges(ef_timelines *timelines, ef_timeline_source source, const ef_timeline_rows *rows,
                             const ef_row_groups *grouping) {
  ef_arena *arena = timelines->arena;
  growing_sources sources = {0};
  uint32_t row = 0;
  for (uint32_t i = 0; i < grouping->count; i++) {
    uint32_t end = ef_range_end(grouping, i);
    while (row < end) {
      uint32_t first = row++;
      int64_t steps = ef_vector_cell(&rows->steps, first).integer;
      if (ef_vector_is_null(&rows->times, first) || (steps == 0 && !timelines->keeps_unmatched)) {
        continue;
      }
      while (row < end && ef_vector_cell(&rows->steps, row).integer == steps && !ef_vector_is_null(&rows->times, row) &&
             source.times[row - 1] <= source.times[row]) {
        row++;
      }
      growing_source *grown = source_for(arena, &sources, (uint64_t)steps & ef_low_bits(timelines->step_count));
      EF_APPEND(arena, grown->groups, grouping->ids[i]);
      EF_APPEND(arena, grown->starts, first);
      EF_APPEND(arena, grown->ends, row);
    }
  }
  for (uint32_t i = 0; i < sources.count; i++) {
    source.steps = sources.items[i].steps;
    source.ranges.count = sources.items[i].groups.count;
    source.ranges.ids = sources.items[i].groups.items;
    source.ranges.starts = sources.items[i].starts.items;
    source.ranges.ends = sources.items[i].ends.items;
    add_source(timelines, source);
  }
}

void ef_timelines_add(ef_timelines *timelines, const ef_timeline_rows *rows, const ef_row_groups *grouping) {
  bool is_uniform = ef_vector_is_constant(&rows->steps);
  uint64_t steps = (uint64_t)ef_vector_cell(&rows->steps, 0).integer & ef_low_bits(timelines->step_count);
  bool is_unmatched = is_uniform && steps == 0;
  if ((is_unmatched && !timelines->keeps_unmatched) ||
      (lacks_times(rows) && !(is_unmatched && rows->positions != NULL))) {
    return;
  }
  ef_timeline_source source = keep_rows(timelines, rows);
  if (source.times == NULL || (is_uniform && rows->times_ascend && rows->times.nulls == NULL)) {
    source.steps = steps;
    add_whole_ranges(timelines, source, grouping);
  } else {
    add_split_ranges(timelines, source, rows, grouping);
  }
}

// ---- Choosing groups ----

// 16 masks of at most seven steps.
static inline ef_u8x16 as_bytes(const uint64_t *masks) {
  ef_i32x4 quads[4];
  for (size_t i = 0; i < 4; i++) {
    ef_i32x4 first = (ef_i32x4)ef_load_vector(masks + 4 * i);
    quads[i] = __builtin_shufflevector(first, (ef_i32x4)ef_load_vector(masks + 4 * i + 2), 0, 2, 4, 6);
  }
  return ef_narrow_lanes(quads);
}

uint8_t *ef_timelines_possible_depths(const ef_timelines *timelines, ef_arena *arena) {
  const uint64_t *steps = timelines->steps.items;
  uint32_t count = timelines->steps.count;
  uint8_t *restrict depths = EF_ARRAY(arena, uint8_t, (uint64_t)count + 64);
  uint32_t group = 0;
  for (; timelines->step_count < 8 && count - group >= sizeof(ef_u8x16); group += sizeof(ef_u8x16)) {
    ef_u8x16 masks = as_bytes(steps + group);
    ef_u8x16 counted = ef_count_byte_bits(masks & ~(masks + 1));
    memcpy(depths + group, &counted, sizeof counted);
  }
  for (; group < count; group++) {
    depths[group] = (uint8_t)ef_leading_steps(steps[group]);
  }
  memset(depths + count, 0, 64);
  return depths;
}

__attribute__((noinline)) uint32_t ef_list_ranges(const ef_row_groups *ranges, const uint8_t *chosen,
                                                  uint32_t *listed) {
  const uint32_t *groups = ranges->ids;
  uint32_t count = ranges->count;
  uint32_t *restrict next = listed;
#pragma clang loop unroll_count(8)
  for (uint32_t i = 0; i < count; i++) {
    *next = i;
    next = (uint32_t *)((uint8_t *)next + chosen[*groups++]);
  }
  return (uint32_t)(next - listed);
}

static ef_row_groups narrow_ranges(ef_row_groups all, const uint8_t *chosen, uint32_t *listed, ef_arena *arena) {
  uint32_t count = ef_list_ranges(&all, chosen, listed);
  uint32_t *groups = EF_ARRAY(arena, uint32_t, 3 * (uint64_t)count);
  uint32_t *starts = groups + count;
  uint32_t *ends = starts + count;
  for (uint32_t i = 0; i < count; i++) {
    groups[i] = all.ids[listed[i]];
    starts[i] = all.starts[listed[i]];
    ends[i] = all.ends[listed[i]];
  }
  return (ef_row_groups){count, all.base, groups, starts, ends, all.has_distinct_ids};
}

ef_timelines ef_timelines_narrow(const ef_timelines *timelines, const ef_index_list *groups, ef_arena *arena) {
  ef_timelines narrowed = *timelines;
  narrowed.arena = arena;
  narrowed.only = *groups;
  narrowed.merger = NULL;
  EF_CLEAR(narrowed.sources);
  uint8_t *chosen = EF_ZEROS(arena, uint8_t, timelines->steps.count);
  for (uint32_t i = 0; i < groups->count; i++) {
    chosen[groups->items[i]] = EF_CHOSEN;
  }
  ef_index_list listed = {0};
  for (uint32_t i = 0; i < timelines->sources.count && groups->count > 0; i++) {
    ef_timeline_source source = timelines->sources.items[i];
    EF_RESERVE(arena, listed, source.ranges.count);
    source.ranges = narrow_ranges(source.ranges, chosen, listed.items, arena);
    EF_APPEND(arena, narrowed.sources, source);
  }
  return narrowed;
}

void ef_timelines_widen(const ef_timelines *timelines) {
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    ef_timeline_source *source = &timelines->sources.items[i];
    ef_row_groups ranges = source->ranges;
    if (source->times != NULL || source->offsets.items == NULL || ranges.count == 0) continue;
    uint32_t rows = ef_range_end(&ranges, ranges.count - 1);
    int64_t *times = EF_ARRAY(timelines->arena, int64_t, (uint64_t)rows + EF_READ_AHEAD);
    source->times = times;
    if (timelines->only.items == NULL) {
      ef_offsets_widen(source->offsets, 0, rows, times);
      continue;
    }
    for (uint32_t range = 0; range < ranges.count; range++) {
      ef_offsets_widen(source->offsets, ef_range_start(&ranges, range), ef_range_end(&ranges, range), times);
    }
  }
}

void ef_timelines_keep_only(ef_timelines *timelines, const ef_index_list *groups) {
  const uint64_t *steps = timelines->steps.items;
  uint64_t *kept = EF_ZEROS(timelines->arena, uint64_t, timelines->steps.count);
  for (const uint32_t *group = groups->items, *end = group + groups->count; group < end; group++) {
    kept[*group] = steps[*group];
  }
  timelines->steps.items = kept;
  timelines->steps.capacity = timelines->steps.count;
}

// ---- Merging a group's ranges into its timeline ----

// A range in the list of its group's.
typedef struct {
  uint32_t source;
  uint32_t first;
  uint32_t count;
  uint32_t previous;
} linked_range;

struct ef_timeline_merger {
  uint32_t linked_sources;
  ef_index_list last_ranges;    // for each group
  EF_LIST(linked_range) ranges; // range 0 stands for none
  // Room for one timeline.
  EF_LIST(ef_event) events;
  EF_LIST(ef_event) spare_events;
  EF_LIST(uint64_t) words;
};

ef_value ef_event_field(const ef_timelines *timelines, const ef_event *event, uint32_t field) {
  return ef_vector_get(&timelines->sources.items[event->source].fields[field], event->row);
}

int ef_compare_tied_fields(ef_type type, ef_value a, ef_value b) {
  return a.is_null != b.is_null ? b.is_null - a.is_null : ef_value_compare(type, a, b);
}

static int compare_fields(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  int order = 0;
  for (uint32_t i = 0; i < timelines->field_count && order == 0; i++) {
    order = ef_compare_tied_fields(timelines->field_types[i], ef_event_field(timelines, a, i),
                                   ef_event_field(timelines, b, i));
  }
  return order;
}

static bool tie_precedes(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  if (a->steps == b->steps) {
    return compare_fields(timelines, a, b) < 0;
  }
  uint64_t a_lowest = a->steps & (0 - a->steps);
  uint64_t b_lowest = b->steps & (0 - b->steps);
  return a_lowest != b_lowest ? a_lowest < b_lowest : a->steps < b->steps;
}

static inline bool precedes(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  return a->time != b->time ? a->time < b->time : tie_precedes(timelines, a, b);
}

// The end of the events from `first` on that are in order already.
static uint32_t sorted_end(const ef_timelines *timelines, const ef_event *events, uint32_t first, uint32_t count) {
  uint32_t end = first + (first < count);
  while (end < count && !precedes(timelines, &events[end], &events[end - 1])) {
    end++;
  }
  return end;
}

// Merges the sorted events from `left` up to `middle` with those from there up to `end`.
static void merge_events(const ef_timelines *timelines, const ef_event *from, uint32_t left, uint32_t middle,
                         uint32_t end, ef_event *to) {
  uint32_t right = middle;
  for (uint32_t out = left; out < end; out++) {
    bool takes_right = left == middle || (right < end && precedes(timelines, &from[right], &from[left]));
    to[out] = from[takes_right ? right : left];
    right += takes_right;
    left += !takes_right;
  }
}

// A natural merge sort, so that a few long ranges take linear time. Returns whichever array has the result.
static ef_event *sort_events(const ef_timelines *timelines, ef_event *from, ef_event *to, uint32_t count) {
  // The events before this are sorted, so no pass looks at their order again.
  uint32_t sorted = sorted_end(timelines, from, 0, count);
  while (sorted < count) {
    for (uint32_t left = 0, end = 0; left < count; left = end) {
      uint32_t middle = left == 0 ? sorted : sorted_end(timelines, from, left, count);
      end = sorted_end(timelines, from, middle, count);
      merge_events(timelines, from, left, middle, end, to);
      sorted = left == 0 ? end : sorted;
    }
    ef_event *merged = to;
    to = from;
    from = merged;
  }
  return from;
}

static uint64_t rank_of(const ef_timelines *timelines, const ef_event *event) {
  return (uint64_t)timelines->sources.items[event->source].positions[event->row] / 2;
}

// Positions count the user's rows up to each time. If more rows lie between two times than were read, the others
// matched no step. One such row, put first at the later time, has the same effect as all of them. It has no fields, so
// positions must not be used by anything that reads the fields of unmatched rows.
static uint32_t restore_unread_rows(const ef_timelines *timelines, const ef_event *from, uint32_t count, ef_event *to) {
  uint32_t out = 0;
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    while (end < count && from[end].time == from[first].time) {
      end++;
    }
    if (first > 0 && rank_of(timelines, &from[first]) - rank_of(timelines, &from[first - 1]) > end - first) {
      to[out++] = (ef_event){.time = from[first].time};
    }
    memcpy(to + out, from + first, (end - first) * sizeof *from);
    out += end - first;
  }
  return out;
}

static void link_ranges(ef_timelines *timelines) {
  ef_timelines_widen(timelines);
  if (timelines->merger == NULL) {
    timelines->merger = EF_NEW(timelines->arena, ef_timeline_merger);
  }
  ef_timeline_merger *merger = timelines->merger;
  EF_EXTEND(timelines->arena, merger->last_ranges, timelines->steps.count);
  EF_EXTEND(timelines->arena, merger->ranges, 1);
  for (; merger->linked_sources < timelines->sources.count; merger->linked_sources++) {
    ef_row_groups from = timelines->sources.items[merger->linked_sources].ranges;
    EF_RESERVE(timelines->arena, merger->ranges, from.count);
    for (uint32_t i = 0; i < from.count; i++) {
      uint32_t *last = &merger->last_ranges.items[from.ids[i]];
      merger->ranges.items[merger->ranges.count] =
          (linked_range){merger->linked_sources, ef_range_start(&from, i), ef_range_rows(&from, i), *last};
      *last = merger->ranges.count++;
    }
  }
}

static inline ef_timeline_merger *merger_for(ef_timelines *timelines, uint32_t group) {
  const ef_timeline_merger *merger = timelines->merger;
  if (merger == NULL || merger->linked_sources < timelines->sources.count || group >= merger->last_ranges.count) {
    link_ranges(timelines);
  }
  return timelines->merger;
}

ef_timeline ef_timelines_get(ef_timelines *timelines, uint32_t group) {
  ef_timeline_merger *merger = merger_for(timelines, group);
  const linked_range *ranges = merger->ranges.items;
  uint32_t last = merger->last_ranges.items[group];
  uint32_t count = 0;
  for (uint32_t range = last; range != 0; range = ranges[range].previous) {
    count += timelines->sources.items[ranges[range].source].times != NULL ? ranges[range].count : 0;
  }
  bool has_positions = last != 0 && timelines->sources.items[ranges[last].source].positions != NULL;
  uint64_t room = (uint64_t)count * (has_positions ? 2 : 1);
  EF_RESERVE(timelines->arena, merger->events, room);
  EF_RESERVE(timelines->arena, merger->spare_events, room);
  EF_RESERVE(timelines->arena, merger->words, room);

  ef_event *next = merger->events.items + count;
  for (uint32_t range = last; range != 0; range = ranges[range].previous) {
    const ef_timeline_source *source = &timelines->sources.items[ranges[range].source];
    if (source->times == NULL) continue;
    for (uint32_t row = ranges[range].first + ranges[range].count; row-- > ranges[range].first;) {
      *--next = (ef_event){source->times[row], source->steps, ranges[range].source, row};
    }
  }
  ef_event *sorted = sort_events(timelines, next, merger->spare_events.items, count);
  if (!has_positions) {
    return (ef_timeline){.events = sorted, .count = count, .scratch = merger->words.items};
  }
  ef_event *restored = sorted == next ? merger->spare_events.items : next;
  bool has_later_rows =
      timelines->row_counts != NULL && timelines->row_counts[group] > rank_of(timelines, &sorted[count - 1]);
  return (ef_timeline){.events = restored,
                       .count = restore_unread_rows(timelines, sorted, count, restored),
                       .scratch = merger->words.items,
                       .ends_after = has_later_rows ? UINT64_MAX : 0};
}

// ---- Next rows, without a timeline ----

// Merging is stable, so rows that are alike in all else are in the order in which they were added.
static inline bool is_before(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  if (a->time != b->time) return a->time < b->time;
  if (tie_precedes(timelines, a, b)) return true;
  return !tie_precedes(timelines, b, a) && (a->source != b->source ? a->source < b->source : a->row < b->row);
}

// Lowers `least` to the range's first row that is after `after`. An event's time is its item of `keys`.
static inline void offer_rows(const ef_timelines *timelines, const linked_range *range, const int64_t *keys,
                              const ef_event *after, ef_event *least) {
  ef_times own = {keys + range->first, keys + range->first + range->count};
  uint64_t steps = timelines->sources.items[range->source].steps;
  for (const int64_t *at = ef_find_time(own, after->time, EF_READ_AHEAD / 2); at < own.end && *at <= least->time;
       at++) {
    ef_event event = {*at, steps, range->source, (uint32_t)(at - keys)};
    bool is_later = after->source == NO_SOURCE ? *at >= after->time : is_before(timelines, after, &event);
    if (is_later && (least->source == NO_SOURCE || is_before(timelines, &event, least))) *least = event;
  }
}

ef_event ef_timelines_find(ef_timelines *timelines, uint32_t group, int64_t time, uint64_t steps) {
  const ef_timeline_merger *merger = merger_for(timelines, group);
  const linked_range *ranges = merger->ranges.items;
  ef_event least = {time, .source = NO_SOURCE};
  for (uint32_t range = merger->last_ranges.items[group]; range != 0; range = ranges[range].previous) {
    const ef_timeline_source *source = &timelines->sources.items[ranges[range].source];
    if (source->steps != steps) continue;
    offer_rows(timelines, &ranges[range], source->times, &(ef_event){time, .source = NO_SOURCE}, &least);
  }
  return least;
}

// Positions are in the same order as times. If one source has them, all do.
static inline const int64_t *keys_of(const ef_timeline_source *source) {
  return source->positions != NULL ? source->positions : source->times;
}

bool ef_timelines_next(ef_timelines *timelines, uint32_t group, ef_event *event) {
  const ef_timeline_merger *merger = merger_for(timelines, group);
  const linked_range *ranges = merger->ranges.items;
  const ef_timeline_source *sources = timelines->sources.items;
  ef_event own = {keys_of(&sources[event->source])[event->row], sources[event->source].steps, event->source,
                  event->row};
  *event = (ef_event){INT64_MAX, .source = NO_SOURCE};
  for (uint32_t range = merger->last_ranges.items[group]; range != 0; range = ranges[range].previous) {
    offer_rows(timelines, &ranges[range], keys_of(&sources[ranges[range].source]), &own, event);
  }
  return event->source != NO_SOURCE;
}

// ---- States ----

void ef_timelines_save(ef_timelines *timelines, uint32_t group, ef_buffer *state) {
  ef_timeline timeline = ef_timelines_get(timelines, group);
  ef_put_varint(state, timeline.count);
  for (uint32_t i = 0; i < timeline.count; i++) {
    const ef_event *event = &timeline.events[i];
    ef_put_varint(state, ef_elapsed(i > 0 ? event[-1].time : 0, event->time));
    ef_put_varint(state, event->steps);
    for (uint32_t field = 0; field < timelines->field_count; field++) {
      ef_put_value(state, timelines->field_types[field], ef_event_field(timelines, event, field));
    }
  }
}

void ef_timelines_load(ef_timelines *timelines, uint32_t group, ef_cursor *state) {
  uint32_t count = ef_get_count(state);
  ef_arena scratch = {0};
  ef_cell *times = EF_ARRAY(&scratch, ef_cell, count);
  ef_cell *steps = EF_ARRAY(&scratch, ef_cell, count);
  ef_vector_builder *builders = EF_ARRAY(&scratch, ef_vector_builder, timelines->field_count);
  ef_vector *fields = EF_ARRAY(&scratch, ef_vector, timelines->field_count);
  for (uint32_t field = 0; field < timelines->field_count; field++) {
    builders[field] = ef_vector_begin(&scratch, count);
    fields[field] = ef_vector_of(builders[field].cells, builders[field].nulls);
  }
  uint64_t time = 0;
  for (uint32_t row = 0; row < count; row++) {
    time += ef_get_varint(state);
    times[row].integer = (int64_t)time;
    steps[row].integer = (int64_t)ef_get_varint(state);
    for (uint32_t field = 0; field < timelines->field_count; field++) {
      ef_vector_set(&builders[field], row, ef_get_value(state, &scratch, timelines->field_types[field]));
    }
  }
  if (count > 0) {
    ef_timeline_rows rows = {count, ef_vector_of(times, NULL), ef_vector_of(steps, NULL), .fields = fields};
    ef_timelines_add(timelines, &rows, &(ef_row_groups){1, 0, &group, (uint32_t[]){0, count}, &count, true});
  }
  ef_arena_clear(&scratch);
}
