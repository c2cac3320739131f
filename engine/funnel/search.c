#include "funnel/search.h"

#include "base/bitset.h"
#include "base/sort.h"
#include "funnel/any_order.h"
#include "funnel/kernels.h"
#include "funnel/subtimelines.h"

#define NONE UINT32_MAX

// What the plain matcher found. Its indexes are in the whole timeline.
typedef struct {
  ef_reach reach;
  uint32_t traced; // how many of the events are set: the depth, or 0
  uint32_t events[EF_MAX_STEPS];
} match;

struct ef_search {
  ef_search_request request;
  bool suits_chain_kernel;
  const uint8_t *depths;      // NULL until they are asked for
  const ef_step_lists *lists; // the same

  ef_tracer *tracer;
  ef_timelines untraced; // takes the place of the request's timelines once tracing is done

  // Of the current group.
  ef_chain_visitor visit;
  void *context;
  ef_step_rows steps[EF_MAX_STEPS];
  const int64_t *chain_times[EF_MAX_STEPS];
  uint32_t timeline_group;
  ef_timeline timeline;
  // The latest match and its arguments. It is cached because the same match is often needed twice in a row.
  const ef_subtimeline *matched_part;
  uint32_t matched_from;
  match latest;
};

ef_search *ef_search_new(ef_search_request request) {
  const ef_pattern *pattern = request.pattern;
  ef_search *search = EF_NEW(request.arena, ef_search);
  search->request = request;
  search->timeline_group = NONE;
  // Without `row_counts`, positions cannot tell whether an attempt is still open.
  bool suits_adjacent = pattern->rules.keeps_all && pattern->rules.step_limits == NULL && !pattern->counts_attempts &&
                        request.timelines->row_counts != NULL;
  bool suits_sequential =
      ef_rules_are_sequential(&pattern->rules) && (!pattern->counts_attempts || pattern->rules.steps > 1);
  search->suits_chain_kernel = (suits_sequential || suits_adjacent) && !request.needs_events &&
                               !pattern->is_any_order && pattern->exclusion_count == 0 && pattern->held_count == 0;
  return search;
}

const ef_timeline *ef_search_timeline(ef_search *search, uint32_t group) {
  if (search->timeline_group != group) {
    search->timeline = ef_timelines_get(search->request.timelines, group);
    search->timeline_group = group;
  }
  return &search->timeline;
}

// ---- Depths ----

static uint32_t find_depth(const ef_rules *rules, ef_timelines *timelines, const ef_step_lists *lists, uint32_t group) {
  uint32_t possible = lists->possible[group];
  if (!lists->needs_timeline[group]) {
    ef_step_rows steps[EF_MAX_STEPS];
    ef_step_rows_of(lists, group, possible, steps);
    if (!rules->keeps_all) {
      return ef_sequential_depth(rules, steps, possible);
    }
    if (!lists->has_ties || !ef_steps_have_tie(steps, possible)) {
      const int64_t *chain[EF_MAX_STEPS];
      return ef_adjacent_chain(rules, steps, possible, chain);
    }
  }
  ef_timeline timeline = ef_timelines_get(timelines, group);
  return ef_match(rules, &timeline, 0).depth;
}

// Corrects the possible depths in `depths`, or makes them first if that is NULL. Returns them.
static uint8_t *match_each(const ef_rules *rules, ef_timelines *timelines, uint8_t *depths, ef_arena *arena) {
  bool suits_kernels = ef_rules_are_sequential(rules) || rules->keeps_all;
  const ef_step_lists *lists = ef_step_lists_new(rules, timelines, suits_kernels ? 2 : NONE, arena);
  depths = depths != NULL ? depths : lists->possible;
  for (uint32_t i = lists->depth_starts[2]; i < lists->order_count; i++) {
    depths[lists->order[i]] = (uint8_t)find_depth(rules, timelines, lists, lists->order[i]);
  }
  return depths;
}

const uint8_t *ef_search_depths(ef_search *search) {
  const ef_search_request *request = &search->request;
  const ef_rules *rules = &request->pattern->rules;
  if (search->depths != NULL) {
    return search->depths;
  }
  search->timeline_group = NONE;
  if (!ef_rules_are_sequential(rules)) {
    return search->depths = match_each(rules, request->timelines, NULL, request->arena);
  }
  uint8_t *depths = NULL;
  ef_index_list unproven = ef_trace_depths(rules, request->timelines, &depths, request->arena);
  if (unproven.count > 0) {
    ef_timelines narrowed = ef_timelines_narrow(request->timelines, &unproven, request->arena);
    match_each(rules, &narrowed, depths, request->arena);
  }
  return search->depths = depths;
}

// ---- Chains from the plain matcher ----

static __attribute__((noinline)) void run_matcher(ef_search *search, const ef_subtimeline *part, uint32_t from) {
  match *found = &search->latest;
  search->matched_part = part;
  search->matched_from = from;
  const ef_pattern *pattern = search->request.pattern;
  const ef_timeline *timeline = &part->timeline;
  uint32_t first = part->indexes != NULL ? ef_lower_bound(part->indexes, timeline->count, from) : from;
  ef_reach reach = pattern->is_any_order ? ef_any_order_match(pattern, timeline, first, found->events)
                                         : ef_match(&pattern->rules, timeline, first);
  found->reach = reach;
  found->traced = reach.depth >= search->request.least_traced_depth ? reach.depth : 0;
  if (found->traced > 0 && !pattern->is_any_order) {
    ef_trace_chain(&pattern->rules, timeline, first, reach, found->events);
  }
  if (part->indexes != NULL && reach.depth > 0) {
    found->reach.last = part->indexes[reach.last];
    for (uint32_t step = 0; step < found->traced; step++) {
      found->events[step] = part->indexes[found->events[step]];
    }
  }
}

// The subtimeline's deepest chain among the events from index `from` of the whole timeline on.
static inline const match *match_part(ef_search *search, const ef_subtimeline *part, uint32_t from) {
  if (search->matched_part != part || search->matched_from != from) {
    run_matcher(search, part, from);
  }
  return &search->latest;
}

static void visit_match(ef_search *search, const match *found) {
  const int64_t **times = search->chain_times;
  for (uint32_t step = 0; step < found->traced; step++) {
    times[step] = &search->timeline.events[found->events[step]].time;
  }
  search->visit(search->context,
                &(ef_chain){search->timeline_group, found->reach.depth, found->reach.deadline, times, found->events});
}

// Of chains equally deep it takes the earliest, with the latest deadline of them all. No event is in two subtimelines,
// so their first rows decide which is earliest.
static void visit_deepest(ef_search *search, const ef_subtimelines *parts, uint32_t from) {
  match kept;
  const match *best = match_part(search, parts->items, from);
  if (parts->count > 1) {
    kept = *best;
    best = &kept;
  }
  for (uint32_t i = 1; i < parts->count; i++) {
    const match *found = match_part(search, &parts->items[i], from);
    if (found->reach.depth == 0 || found->reach.depth < kept.reach.depth) {
      continue;
    }
    bool is_deeper = found->reach.depth > kept.reach.depth;
    int64_t deadline = is_deeper ? found->reach.deadline : EF_MAX(found->reach.deadline, kept.reach.deadline);
    if (is_deeper || (found->traced > 0 && found->events[0] < kept.events[0])) {
      kept = *found;
    }
    kept.reach.deadline = deadline;
  }
  if (best->reach.depth > 0) {
    visit_match(search, best);
  }
}

static uint32_t end_of_completion(ef_search *search, const ef_subtimeline *part, uint32_t from) {
  const match *found = match_part(search, part, from);
  return found->reach.depth == search->request.pattern->rules.steps ? found->reach.last : NONE;
}

// Makes the latest match the completion that ends first among the events from index `from` on. False if there is none.
//
// `ends` has a lower bound on where each subtimeline's next completion ends. A completion in another subtimeline may
// use up the time in which it started. That can only make it end later, so it is looked for again when the loop gets
// there.
static bool find_completion(ef_search *search, const ef_subtimelines *parts, uint32_t *ends, uint32_t from) {
  if (parts->count == 1) {
    return end_of_completion(search, parts->items, from) != NONE;
  }
  for (uint32_t index = from; index < search->timeline.count; index++) {
    uint32_t owner = parts->owners[index];
    if (owner != NONE && ends[owner] <= index) {
      ends[owner] = end_of_completion(search, &parts->items[owner], from);
      if (ends[owner] == index) {
        return true;
      }
    }
  }
  return false;
}

// Returns the index after the last completion.
static uint32_t visit_completions(ef_search *search, const ef_subtimelines *parts, ef_arena *arena) {
  uint32_t *ends = parts->count > 1 ? EF_ZEROS(arena, uint32_t, parts->count) : NULL;
  uint32_t first_unused = 0;
  while (find_completion(search, parts, ends, first_unused)) {
    visit_match(search, &search->latest);
    first_unused = search->latest.reach.last + 1;
  }
  return first_unused;
}

EF_MUST_USE static bool check_steps_are_apart(const ef_search_request *request, const ef_timeline *timeline) {
  for (uint32_t i = 0; i < timeline->count && !ef_failed(request->error); i++) {
    uint64_t steps = timeline->events[i].steps;
    uint64_t unlike = steps != 0 ? steps ^ request->pattern->identical_steps[ef_lowest_bit(steps)] : 0;
    if (unlike != 0) {
      ef_set_error(request->error, EF_ERROR_SPEC, EF_NO_POSITION,
                   "\"any\" needs steps that are identical or share no row, but a row matches steps %u and %u",
                   ef_lowest_bit(steps) + 1, ef_lowest_bit(unlike) + 1);
      ef_blame_field(request->error, "order");
    }
  }
  return !ef_failed(request->error);
}

static __attribute__((noinline)) void visit_current_timeline(ef_search *search, ef_chain_visitor visit, void *context) {
  const ef_pattern *pattern = search->request.pattern;
  const ef_timeline *timeline = &search->timeline;
  search->visit = visit;
  search->context = context;
  if (pattern->is_any_order && !check_steps_are_apart(&search->request, timeline)) {
    return;
  }
  ef_arena scratch = {0};
  ef_subtimeline only;
  ef_subtimelines parts = ef_subtimelines_new(pattern, search->request.timelines, *timeline, &only, &scratch);
  for (uint32_t i = 0; i < parts.count && pattern->is_any_order; i++) {
    ef_any_order_prepare(&parts.items[i].timeline);
  }
  if (parts.count > 0) {
    visit_deepest(search, &parts, pattern->counts_attempts ? visit_completions(search, &parts, &scratch) : 0);
  }
  search->matched_part = NULL;
  ef_arena_clear(&scratch);
}

static __attribute__((noinline)) void visit_from_timeline(ef_search *search, uint32_t group, ef_chain_visitor visit,
                                                          void *context) {
  uint64_t starting_steps = search->request.pattern->is_any_order ? UINT64_MAX : 1;
  if ((search->request.timelines->steps.items[group] & starting_steps) != 0) {
    ef_search_timeline(search, group);
    visit_current_timeline(search, visit, context);
  }
}

void ef_search_chains_in(ef_search *search, uint32_t group, const ef_pattern *pattern, ef_timeline timeline,
                         ef_chain_visitor visit, void *context) {
  const ef_pattern *own_pattern = search->request.pattern;
  search->request.pattern = pattern;
  search->timeline = timeline;
  search->timeline_group = group;
  visit_current_timeline(search, visit, context);
  search->request.pattern = own_pattern;
  search->timeline_group = NONE;
}

// ---- Chains from the kernel ----

static const ef_step_lists *lists_of(ef_search *search) {
  const ef_search_request *request = &search->request;
  if (search->lists == NULL) {
    search->lists = ef_step_lists_new(&request->pattern->rules, request->timelines,
                                      search->suits_chain_kernel ? 1 : NONE, request->arena);
  }
  return search->lists;
}

// Moves the lists past a completion. A timeline has the rows of step 1 first among those at one time, so the next chain
// starts at a later time. The kernel has moved the lists of steps 3 and on already.
static void pass_completion(ef_search *search, uint32_t depth) {
  ef_step_rows *steps = search->steps;
  while (steps[0].times < steps[0].end && *steps[0].times <= *search->chain_times[depth - 1]) {
    steps[0].times++;
  }
  steps[1].times = search->chain_times[1] + 1;
}

// Leaves step 1 only the rows at which a chain may start. False if there are none.
static inline bool keep_entries(const ef_pattern *pattern, ef_step_rows *starts) {
  while (starts->times < starts->end && *starts->times < pattern->first_entry) {
    starts->times++;
    if (starts->positions != NULL) starts->positions++;
  }
  while (starts->times < starts->end && starts->end[-1] > pattern->last_entry) {
    starts->end--;
  }
  return starts->times < starts->end;
}

// Gives the group's first chain, or the next if `chain` has a completion. False if there is none.
static __attribute__((noinline)) bool next_from_lists(ef_search *search, uint32_t group, ef_chain *chain) {
  const ef_pattern *pattern = search->request.pattern;
  uint32_t possible = search->lists->possible[group];
  ef_step_rows *steps = search->steps;
  if (chain->depth > 0) {
    pass_completion(search, chain->depth);
  } else {
    ef_step_rows_of(search->lists, group, possible, steps);
  }
  if (!keep_entries(pattern, steps)) {
    return false;
  }
  chain->depth = ef_sequential_chain(&pattern->rules, steps, possible, search->chain_times, &chain->deadline);
  return true;
}

// For strict order. It leaves the depth 0 if there is no chain, and returns false if only the timeline can tell.
static __attribute__((noinline)) bool find_adjacent(ef_search *search, uint32_t group, ef_chain *chain) {
  const ef_rules *rules = &search->request.pattern->rules;
  uint32_t possible = search->lists->possible[group];
  ef_step_rows *steps = search->steps;
  ef_step_rows_of(search->lists, group, possible, steps);
  if (search->lists->has_ties && ef_steps_have_tie(steps, possible)) {
    return false;
  }
  if (!keep_entries(search->request.pattern, steps)) {
    return true;
  }
  chain->depth = ef_adjacent_chain(rules, steps, possible, search->chain_times);
  chain->deadline = EF_NO_DEADLINE;
  // Only an attempt that took the user's very last row is still open.
  const ef_step_rows *last = &steps[chain->depth - 1];
  uint64_t last_rank = (uint64_t)last->positions[last->end - last->times - 1] / 2;
  if (chain->depth == rules->steps || last_rank < search->request.timelines->row_counts[group]) {
    return true;
  }
  chain->deadline = ef_time_after(last->end[-1], EF_MIN(rules->window - 1, rules->longest_step));
  return chain->depth == 1;
}

ef_index_list ef_search_order(ef_search *search) {
  const ef_step_lists *lists = lists_of(search);
  return (ef_index_list){.items = lists->order, .count = lists->order_count};
}

// It is inlined at link time, which makes `visit` a direct call.
__attribute__((always_inline)) void ef_search_chains(ef_search *search, uint32_t group, ef_chain_visitor visit,
                                                     void *context) {
  const ef_pattern *pattern = search->request.pattern;
  bool has_lists = search->suits_chain_kernel && !lists_of(search)->needs_timeline[group];
  if (has_lists && search->lists->possible[group] == 0) {
    return;
  }
  ef_chain chain = {.group = group, .times = search->chain_times};
  if (!has_lists || (pattern->rules.keeps_all && !find_adjacent(search, group, &chain))) {
    visit_from_timeline(search, group, visit, context);
    return;
  }
  if (pattern->rules.keeps_all) {
    if (chain.depth > 0) visit(context, &chain);
    return;
  }
  bool may_have_more = true;
  while (may_have_more && next_from_lists(search, group, &chain)) {
    visit(context, &chain);
    may_have_more = pattern->counts_attempts && chain.depth == pattern->rules.steps;
  }
}

// A timeline orders rows at one time by their fields, and a list does not.
static inline ef_value first_field_at(const ef_step_list *list, ef_type type, uint32_t group, const int64_t *row) {
  const ef_timeline_source *source = ef_step_source(list, group);
  ef_value least = ef_vector_get(source->fields, (uint32_t)(row - source->times));
  // Few times are tied, so that is the test that predicts well.
  for (const int64_t *tied = row + 1; *tied == *row && tied < list->times[group].end; tied++) {
    ef_value value = ef_vector_get(source->fields, (uint32_t)(tied - source->times));
    least = ef_compare_tied_fields(type, value, least) < 0 ? value : least;
  }
  return least;
}

ef_value ef_search_first_field(const ef_search *search, const ef_chain *chain, uint32_t step) {
  const ef_timelines *timelines = search->request.timelines;
  if (chain->events != NULL) {
    return ef_event_field(timelines, &search->timeline.events[chain->events[step]], 0);
  }
  return first_field_at(&search->lists->steps[step], timelines->field_types[0], chain->group, chain->times[step]);
}

bool ef_search_next_row(ef_search *search, const ef_chain *chain, uint32_t step, ef_event *next) {
  ef_timelines *timelines = search->request.timelines;
  *next = chain->events != NULL ? search->timeline.events[chain->events[step]]
                                : ef_timelines_find(timelines, chain->group, *chain->times[step], UINT64_C(1) << step);
  // Only pages that are damaged, with their checksums intact, could have rows out of order.
  return next->source < timelines->sources.count && ef_timelines_next(timelines, chain->group, next);
}

// ---- Traced chains ----

bool ef_search_is_sequential(const ef_search *search) {
  const ef_pattern *pattern = search->request.pattern;
  return search->suits_chain_kernel && !pattern->counts_attempts && !pattern->rules.keeps_all;
}

const ef_chains *ef_search_trace(ef_search *search, int64_t settled_time, uint32_t most) {
  const ef_search_request *request = &search->request;
  if (!ef_search_is_sequential(search)) {
    return NULL;
  }
  if (search->tracer == NULL) {
    search->tracer = ef_tracer_new(request->pattern, request->timelines, most, request->arena);
  }
  return ef_tracer_next(search->tracer, ef_first_unsettled_start(request->pattern->rules.window, settled_time));
}

ef_index_list ef_search_untraced(ef_search *search) {
  if (search->tracer == NULL) {
    return ef_search_order(search);
  }
  ef_index_list groups = ef_tracer_untraced(search->tracer);
  search->untraced = ef_timelines_narrow(search->request.timelines, &groups, search->request.arena);
  search->request.timelines = &search->untraced;
  return groups;
}

ef_vector ef_search_first_fields(const ef_search *search, uint32_t step) {
  return ef_tracer_first_fields(search->tracer, step);
}
