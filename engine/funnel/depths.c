// Takes the quickest way that can settle each group's depth.
#include "funnel/depths.h"

#include "funnel/kernels.h"
#include "funnel/witness.h"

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

static const uint8_t *match_each(ef_timelines *timelines, ef_arena *arena) {
  const ef_rules *rules = timelines->rules;
  ef_step_lists *lists = ef_step_lists_new(timelines, ef_rules_are_sequential(rules) || rules->keeps_all, arena);
  for (uint32_t i = lists->shallow_count; i < timelines->steps.count; i++) {
    uint32_t group = lists->order[i];
    lists->possible[group] = (uint8_t)find_depth(timelines, lists, group);
  }
  return lists->possible;
}

const uint8_t *ef_find_depths(ef_timelines *timelines, ef_arena *arena) {
  if (!ef_rules_are_sequential(timelines->rules)) {
    return match_each(timelines, arena);
  }
  uint8_t *depths = EF_ARRAY(arena, uint8_t, timelines->steps.count);
  ef_index_list unproven = ef_witness_depths(timelines, depths, arena);
  ef_timelines narrowed = ef_timelines_narrow(timelines, &unproven, arena);
  const uint8_t *matched = match_each(&narrowed, arena);
  for (uint32_t i = 0; i < unproven.count; i++) {
    depths[unproven.items[i]] = matched[i];
  }
  return depths;
}
