// Takes the quickest way that can settle each group's depth.
#include "funnel/depths.h"

#include "funnel/kernels.h"

// The latest of the times that is at most `bound`, or else the first. It is mostly among the first few.
static inline int64_t latest_up_to(const int64_t *times, uint32_t count, int64_t bound) {
  for (; count > 4 && times[4] <= bound; count -= 4) {
    times += 4;
  }
  uint32_t last = count - 1;
  uint32_t passed =
      (times[EF_MIN(1, last)] <= bound) + (times[EF_MIN(2, last)] <= bound) + (times[EF_MIN(3, last)] <= bound);
  return times[EF_MIN(passed, last)];
}

// A chain that is being traced from its end.
typedef struct {
  int64_t end;
  int64_t time;
  uint32_t group;
  bool is_sound;
} backtrack;

static void step_back(const ef_step_list *list, bool takes_ties, backtrack *tracks, const backtrack *end) {
  const int64_t *times = list->times;
  const ef_row_span *spans = list->spans;
  for (backtrack *track = tracks; track < end; track++) {
    ef_row_span span = spans[track->group];
    int64_t later = track->time;
    int64_t time = latest_up_to(times + span.start, span.end - span.start, later);
    track->is_sound &= (time < later) | ((time == later) & takes_ties);
    track->time = time;
  }
}

// Funnels narrow, so the first row of the deepest step that a group has is often the end of a chain. Looking back from
// it, a step at a time for all groups, touches few rows and hardly branches. The groups ascend by their possible depth.
// Leaves those that this does not settle, and returns how many.
static uint32_t settle_from_the_end(const ef_rules *rules, const ef_step_lists *lists, uint32_t *groups, uint32_t count,
                                    ef_arena *arena) {
  backtrack *tracks = EF_ARRAY(arena, backtrack, count);
  backtrack *end = tracks;
  uint32_t left = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t group = groups[i];
    if (lists->is_tangled[group]) {
      groups[left++] = group;
      continue;
    }
    const ef_step_list *deepest = &lists->steps[lists->possible[group] - 1];
    int64_t time = deepest->times[deepest->spans[group].start];
    *end++ = (backtrack){time, time, group, true};
  }
  backtrack *first = end;
  for (uint32_t step = rules->steps - 1; step-- > 0;) {
    while (first > tracks && lists->possible[first[-1].group] > step + 1) {
      first--;
    }
    step_back(&lists->steps[step], !rules->strict_increase, first, end);
  }
  uint64_t window = rules->window;
  for (const backtrack *track = tracks; track < end; track++) {
    groups[left] = track->group;
    left += !track->is_sound | (ef_elapsed(track->time, track->end) >= window);
  }
  return left;
}

static uint32_t find_depth(ef_timelines *timelines, const ef_step_lists *lists, uint32_t group) {
  const ef_rules *rules = timelines->rules;
  uint32_t possible = lists->possible[group];
  if (!lists->is_tangled[group]) {
    ef_step_rows steps[EF_MAX_STEPS];
    ef_step_rows_of(lists, group, possible, steps);
    if (!rules->keeps_all) {
      return ef_sequential_depth(rules, steps, possible);
    }
    uint32_t depth = 0;
    if (ef_adjacent_depth(rules, steps, possible, &depth)) {
      return depth;
    }
  }
  ef_timeline timeline = ef_timelines_get(timelines, group);
  return ef_match(rules, &timeline, 0).depth;
}

const uint8_t *ef_find_depths(ef_timelines *timelines, ef_arena *arena) {
  const ef_rules *rules = timelines->rules;
  bool is_sequential = ef_rules_are_sequential(rules);
  ef_step_lists *lists = ef_step_lists_new(timelines, is_sequential || rules->keeps_all, arena);
  uint32_t *groups = lists->order + lists->shallow_count;
  uint32_t count = timelines->steps.count - lists->shallow_count;
  if (is_sequential) {
    count = settle_from_the_end(rules, lists, groups, count, arena);
  }
  for (uint32_t i = 0; i < count; i++) {
    lists->possible[groups[i]] = (uint8_t)find_depth(timelines, lists, groups[i]);
  }
  return lists->possible;
}
