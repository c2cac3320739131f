#include "analysis/chains.h"

#include "analysis/any_order.h"
#include "analysis/lanes.h"
#include "base/bitset.h"
#include "base/sort.h"

#define NO_PLACE UINT32_MAX

// The lane's chain among the events from `place` of the user's timeline on.
static void find_chain(const ef_funnel *funnel, const ef_lane *lane, uint32_t place, bool ends_first, ef_chain *chain) {
  uint32_t first = lane->places != NULL ? ef_lower_bound(lane->places, lane->timeline.count, place) : place;
  ef_reach reach;
  if (funnel->is_any_order) {
    reach = ef_any_order_match(funnel, &lane->timeline, first, ends_first, chain->events);
  } else {
    reach = ef_match(&funnel->rules, &lane->timeline, first);
    ef_trace_chain(&funnel->rules, &lane->timeline, first, reach, chain->events);
  }
  chain->depth = reach.depth;
  chain->deadline = reach.deadline;
  for (uint32_t i = 0; i < reach.depth; i++) {
    chain->events[i] = ef_lane_place(lane, chain->events[i]);
  }
}

// No event is in two lanes, so the first rows of two chains settle which comes earlier.
static void visit_deepest(const ef_chain_search *search, const ef_lanes *lanes, uint32_t place) {
  ef_chain best;
  best.depth = 0;
  if (lanes->count > 0) {
    find_chain(search->funnel, lanes->items, place, false, &best);
  }
  for (uint32_t i = 1; i < lanes->count; i++) {
    ef_chain chain;
    find_chain(search->funnel, &lanes->items[i], place, false, &chain);
    if (chain.depth == 0 || chain.depth < best.depth) {
      continue;
    }
    bool is_deeper = chain.depth > best.depth;
    int64_t deadline = is_deeper ? chain.deadline : EF_MAX(chain.deadline, best.deadline);
    if (is_deeper || chain.events[0] < best.events[0]) {
      best = chain;
    }
    best.deadline = deadline;
  }
  if (best.depth > 0) {
    search->visit(search->context, &best);
  }
}

static uint32_t find_completion(const ef_funnel *funnel, const ef_lane *lane, uint32_t place, ef_chain *chain) {
  find_chain(funnel, lane, place, true, chain);
  return chain->depth == funnel->rules.steps ? chain->events[chain->depth - 1] : NO_PLACE;
}

// Each lane remembers where its next completion would end. Another lane's may since have used up the rows that it
// started on, which can only put its end off, so it is looked for again when the sweep gets there.
// Returns the place after the last completion.
static uint32_t visit_completions(const ef_chain_search *search, const ef_lanes *lanes, uint32_t event_count,
                                  ef_arena *arena) {
  ef_chain chain;
  uint32_t *ends = EF_ARRAY(arena, uint32_t, lanes->count);
  for (uint32_t i = 0; i < lanes->count; i++) {
    ends[i] = find_completion(search->funnel, &lanes->items[i], 0, &chain);
  }
  uint32_t first_unused = 0;
  for (uint32_t place = 0; place < event_count; place++) {
    uint32_t lane = lanes->lane_of != NULL ? lanes->lane_of[place] : 0;
    while (lane != UINT32_MAX && ends[lane] == place) {
      ends[lane] = find_completion(search->funnel, &lanes->items[lane], first_unused, &chain);
      if (ends[lane] == place) {
        search->visit(search->context, &chain);
        first_unused = place + 1;
      }
    }
  }
  return first_unused;
}

static bool check_steps_are_apart(const ef_chain_search *search, const ef_timeline *timeline) {
  for (uint32_t i = 0; i < timeline->count; i++) {
    uint64_t steps = timeline->events[i].steps;
    uint64_t unlike = steps != 0 ? steps ^ search->funnel->identical_steps[ef_lowest_bit(steps)] : 0;
    if (unlike != 0) {
      return EF_FAIL(search->error, EF_ERROR_SPEC,
                     "order: \"any\" needs steps that are identical or share no row, but a row matches steps %u and %u",
                     ef_lowest_bit(steps) + 1, ef_lowest_bit(unlike) + 1);
    }
  }
  return true;
}

void ef_find_chains(const ef_chain_search *search, ef_timeline timeline) {
  const ef_funnel *funnel = search->funnel;
  if (funnel->is_any_order && !check_steps_are_apart(search, &timeline)) {
    return;
  }
  ef_arena scratch = {0};
  ef_lane only;
  ef_lanes lanes = ef_lanes_new(funnel, search->timelines, timeline, &only, &scratch);
  for (uint32_t i = 0; i < lanes.count && funnel->is_any_order; i++) {
    ef_any_order_prepare(&lanes.items[i].timeline);
  }
  visit_deepest(search, &lanes,
                funnel->counts_attempts ? visit_completions(search, &lanes, timeline.count, &scratch) : 0);
  ef_arena_clear(&scratch);
}
