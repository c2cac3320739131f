#include "aggregate/completions.h"

#include "base/bitset.h"
#include "base/sort.h"
#include "base/wide_sum.h"

typedef struct {
  ef_timeline timeline;
  uint32_t count;
  uint32_t depth;       // of the group's chain, if they were traced
  ef_index_list chains; // the event of each step of each completion, if they were traced
} completions;

static completions find_completions(const ef_rules *rules, ef_timelines *timelines, uint32_t group, ef_arena *traces) {
  completions found = {0};
  found.depth = ef_leading_steps(timelines->steps.items[group]);
  if (found.depth < rules->steps && (found.depth < 2 || traces == NULL)) {
    return found;
  }
  found.timeline = ef_timelines_get(timelines, group);
  ef_reach reach = ef_match(rules, &found.timeline, 0);
  found.depth = reach.depth;
  for (uint32_t first = 0; reach.depth == rules->steps; reach = ef_match(rules, &found.timeline, first)) {
    if (traces != NULL) {
      EF_RESERVE(traces, found.chains, rules->steps);
      ef_trace_chain(rules, &found.timeline, first, reach, found.chains.items + found.chains.count);
      found.chains.count += rules->steps;
    }
    found.count++;
    first = reach.last + 1;
  }
  return found;
}

// Each completion's time from a step to the next, ascending. They are shorter than the window, which is an int64.
static const int64_t *sorted_durations(const completions *found, uint32_t steps, uint32_t step, ef_arena *arena) {
  int64_t *durations = EF_ARRAY(arena, int64_t, found->count);
  for (uint32_t i = 0, first = 0; first < found->chains.count; i++, first += steps) {
    const uint32_t *chain = found->chains.items + first;
    const ef_event *events = found->timeline.events;
    durations[i] = (int64_t)ef_elapsed(events[chain[step]].time, events[chain[step + 1]].time);
  }
  ef_sort_integers(durations, found->count);
  return durations;
}

static double compute_statistic(ef_statistic statistic, const int64_t *durations, uint32_t count) {
  if (statistic.kind == EF_STATISTIC_PERCENTILE) {
    uint64_t rank = (statistic.percentile * count + EF_WHOLE_PERCENTILE - 1) / EF_WHOLE_PERCENTILE;
    return (double)durations[rank > 0 ? rank - 1 : 0];
  }
  ef_wide_sum sum = {0};
  for (uint32_t i = 0; i < count; i++) {
    ef_wide_add(&sum, durations[i]);
  }
  return ef_wide_real(sum) / count;
}

static ef_value duration_statistics(const ef_call *call, const completions *found, ef_arena *arena) {
  bool has_results = found->count > 0;
  for (uint32_t i = 0; i < call->statistics.count; i++) {
    has_results |= call->statistics.items[i].kind == EF_STATISTIC_COUNT;
  }
  uint32_t steps = has_results ? call->rules.steps : 0;
  ef_array *results = ef_array_new(arena, (uint64_t)steps * call->statistics.count);
  ef_cell *next = results->items;
  for (uint32_t step = 0; step < steps; step++) {
    bool has_durations = found->count > 0 && step + 1 < steps;
    const int64_t *durations = has_durations ? sorted_durations(found, steps, step, arena) : NULL;
    for (uint32_t i = 0; i < call->statistics.count; i++, next++) {
      ef_statistic statistic = call->statistics.items[i];
      if (statistic.kind == EF_STATISTIC_COUNT) {
        next->real = step < found->depth;
      } else if (has_durations) {
        next->real = compute_statistic(statistic, durations, found->count);
      }
    }
  }
  return ef_pointer(results);
}

static ef_value event_fields(const ef_timelines *timelines, const completions *found, ef_arena *arena) {
  ef_buffer summary = {.arena = arena};
  ef_put_format(&summary, "%u", found->count);
  for (uint32_t i = 0; i < found->count; i++) {
    ef_put_format(&summary, ", %u", timelines->rules->steps * timelines->field_count);
  }
  ef_array *texts = ef_array_new(arena, 1 + (uint64_t)found->chains.count * timelines->field_count);
  ef_cell *next = texts->items;
  *next++ = ef_text_new(arena, ef_buffer_bytes(&summary)).cell;
  for (uint32_t i = 0; i < found->chains.count; i++) {
    const ef_event *event = &found->timeline.events[found->chains.items[i]];
    for (uint32_t field = 0; field < timelines->field_count; field++) {
      *next++ =
          ef_value_cast(arena, timelines->field_types[field], EF_TYPE_TEXT, ef_event_field(timelines, event, field))
              .cell;
    }
  }
  return ef_pointer(texts);
}

ef_value ef_describe_completions(const ef_call *call, ef_timelines *timelines, uint32_t group, ef_arena *arena) {
  if (call->kind == EF_CALL_COMPLETE_COUNT) {
    return ef_integer(find_completions(&call->rules, timelines, group, NULL).count);
  }
  completions found = find_completions(&call->rules, timelines, group, arena);
  return call->kind == EF_CALL_DURATION_STATS ? duration_statistics(call, &found, arena)
                                              : event_fields(timelines, &found, arena);
}
