// Takes the quickest way that can settle each group's depth.
#include "funnel/depths.h"

#include "funnel/kernels.h"

// Each try searches the earlier steps' rows from the front, so the tries must be few.
enum {
  MOST_ENDS_TRIED = 4
};

// The latest of the times that is at most `bound`, or else the first. It is mostly among the first few.
static inline int64_t latest_up_to(const int64_t *times, uint32_t count, int64_t bound) {
  uint32_t last = count - 1;
  // One test, since whether there are more rows is far harder to predict than whether they are needed.
  while (EF_MIN(last, 4 * (uint32_t)(times[EF_MIN(4, last)] <= bound)) == 4) {
    times += 4;
    last -= 4;
  }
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
    int64_t bound = later - (!takes_ties & (later > INT64_MIN));
    int64_t time = latest_up_to(times + span.start, span.end - span.start, bound);
    track->is_sound &= (time < later) | ((time == later) & takes_ties);
    track->time = time;
  }
}

typedef struct {
  uint32_t *items;
  uint32_t count;
} group_list;

// Tries one row of each group's step at `depth` as the end of a chain. That settles those where it is one. Of the
// others, it keeps those that have more such rows, and moves the rest to `shallower`.
static void try_end(const ef_rules *rules, const ef_step_lists *lists, uint32_t depth, uint32_t row, backtrack *tracks,
                    group_list *trying, group_list *shallower) {
  const int64_t *times = lists->steps[depth - 1].times + row;
  const ef_row_span *spans = lists->steps[depth - 1].spans;
  group_list kept = *trying;
  group_list moved = *shallower;
  const backtrack *end = tracks + kept.count;
  for (uint32_t i = 0; i < kept.count; i++) {
    int64_t time = times[spans[kept.items[i]].start];
    tracks[i] = (backtrack){time, time, kept.items[i], true};
  }
  for (uint32_t step = depth - 1; step-- > 0;) {
    step_back(&lists->steps[step], !rules->strict_increase, tracks, end);
  }
  uint64_t window = rules->window;
  kept.count = 0;
  for (const backtrack *track = tracks; track < end; track++) {
    bool fails = !track->is_sound | (ef_elapsed(track->time, track->end) >= window);
    bool has_more = spans[track->group].start + row + 1 < spans[track->group].end;
    kept.items[kept.count] = moved.items[moved.count] = track->group;
    kept.count += fails & has_more;
    moved.count += fails & !has_more;
  }
  *trying = kept;
  *shallower = moved;
}

// Funnels narrow, so a group has few rows of its deepest step, and the first mostly ends a chain. Looking back from
// them, a step at a time for all groups, touches few rows and hardly branches. This lowers the possible depths, and
// returns the groups whose depth may be lower still.
static group_list settle_from_the_end(const ef_rules *rules, ef_step_lists *lists, group_list deep, ef_arena *arena) {
  backtrack *tracks = EF_ARRAY(arena, backtrack, deep.count);
  group_list trying = {EF_ARRAY(arena, uint32_t, deep.count), 0};
  group_list shallower = {EF_ARRAY(arena, uint32_t, deep.count), 0};
  group_list unsettled = {EF_ARRAY(arena, uint32_t, deep.count), 0};
  for (uint32_t depth = rules->steps; depth >= 2; depth--) {
    for (; deep.count > 0 && lists->possible[deep.items[deep.count - 1]] == depth; deep.count--) {
      uint32_t group = deep.items[deep.count - 1];
      if (lists->is_tangled[group]) {
        unsettled.items[unsettled.count++] = group;
      } else {
        trying.items[trying.count++] = group;
      }
    }
    for (uint32_t row = 0; row < MOST_ENDS_TRIED && trying.count > 0; row++) {
      try_end(rules, lists, depth, row, tracks, &trying, &shallower);
    }
    while (trying.count > 0) {
      unsettled.items[unsettled.count++] = trying.items[--trying.count];
    }
    while (shallower.count > 0) {
      uint32_t group = shallower.items[--shallower.count];
      lists->possible[group]--;
      trying.items[trying.count++] = group;
    }
  }
  return unsettled;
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
  group_list open = {lists->order + lists->shallow_count, timelines->steps.count - lists->shallow_count};
  if (is_sequential) {
    open = settle_from_the_end(rules, lists, open, arena);
  }
  for (uint32_t i = 0; i < open.count; i++) {
    lists->possible[open.items[i]] = (uint8_t)find_depth(timelines, lists, open.items[i]);
  }
  return lists->possible;
}
