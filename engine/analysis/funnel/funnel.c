// Visits a person for the funnel. Unless it uses subjects, this adds a row for each chain that the search gives.
#include "analysis/funnel/funnel.h"

#include "analysis/funnel/counting.h"

// ---- Chains ----

ef_value ef_funnel_value(const ef_funnel *funnel, const ef_visit *visit, const ef_chain *chain) {
  return chain->depth >= funnel->breakdown_step
             ? ef_search_first_field(visit->search, chain, funnel->breakdown_step - 1)
             : EF_NULL;
}

bool ef_funnel_next_event(const ef_funnel *funnel, const ef_visit *visit, const ef_chain *chain, ef_value *name) {
  if (!visit->analysis->needs_events) {
    ef_event row;
    bool has_row =
        chain->depth >= funnel->next_step && ef_search_next_row(visit->search, chain, funnel->next_step - 1, &row);
    *name = has_row ? ef_event_field(visit->timelines, &row, funnel->next_field) : EF_NULL;
    return has_row;
  }
  const ef_timeline *timeline = ef_search_timeline(visit->search, visit->person);
  uint32_t next = chain->depth >= funnel->next_step ? chain->events[funnel->next_step - 1] + 1 : timeline->count;
  bool exists = next < timeline->count;
  *name = exists ? ef_event_field(visit->timelines, &timeline->events[next], funnel->next_field) : EF_NULL;
  return exists;
}

static bool files_by_value(const ef_funnel *funnel) {
  return funnel->breakdown_step > 0 && funnel->attribution == EF_BY_CHAIN;
}

// Between two steps, from 0. It is shorter than the window, which is an int64.
static int64_t time_between(const ef_chain *chain, uint32_t from, uint32_t to) {
  return (int64_t)(ef_elapsed(*chain->times[from], *chain->times[to]) & INT64_MAX);
}

// The first is of the whole funnel, and each other of a step from the one before.
static void add_durations(const ef_visit *visit, const ef_chain *chain) {
  for (uint32_t step = 1; step < chain->depth; step++) {
    ef_durations_add(&visit->durations[step], time_between(chain, step - 1, step));
  }
  if (chain->depth == visit->analysis->pattern.rules.steps) {
    ef_durations_add(&visit->durations[0], time_between(chain, 0, chain->depth - 1));
  }
}

static void set_table_slots(const ef_funnel *funnel, ef_visit *visit, const ef_chain *chain) {
  if (funnel->next_step > 0) {
    ef_value name;
    ef_visit_set(visit, EF_CHAIN_HAS_NEXT, ef_integer(ef_funnel_next_event(funnel, visit, chain, &name)));
    ef_visit_set(visit, EF_CHAIN_NEXT_EVENT, name);
  }
  if (funnel->timed_to > 0) {
    bool has_both = chain->depth >= funnel->timed_to;
    ef_visit_set(visit, EF_CHAIN_ELAPSED,
                 has_both ? ef_integer(time_between(chain, funnel->timed_from - 1, funnel->timed_to - 1)) : EF_NULL);
  }
}

static inline __attribute__((always_inline)) void add_chain(void *context, const ef_chain *chain) {
  ef_visit *visit = context;
  const ef_funnel *funnel = visit->analysis->settings;
  int64_t start = *chain->times[0];
  ef_visit_add_row(visit, chain->depth, start, chain->deadline);
  if (files_by_value(funnel)) {
    ef_visit_set(visit, EF_CHAIN_VALUE, ef_funnel_value(funnel, visit, chain));
  }
  if (ef_funnel_files_by_period(visit->analysis)) {
    ef_visit_set(visit, EF_CHAIN_PERIOD, ef_visit_period(visit, start));
  }
  if (funnel->splits_periods && visit->own != NULL) {
    ef_funnel_count_in_only_period(visit, chain);
  }
  if (visit->durations != NULL) {
    add_durations(visit, chain);
  } else {
    set_table_slots(funnel, visit, chain);
  }
}

// ---- The same for many chains at once ----

static __attribute__((noinline)) ef_cell *times_between(const ef_chains *chains, uint32_t from, uint32_t to,
                                                        ef_cell *restrict times) {
  const ef_cell *starts = chains->times[from];
  const ef_cell *ends = chains->times[to];
  for (uint32_t i = 0, count = chains->count; i < count; i++) {
    times[i].integer = (int64_t)(ef_elapsed(starts[i].integer, ends[i].integer) & INT64_MAX);
  }
  return times;
}

static void add_chains(ef_visit *visit, const ef_chains *chains, ef_vector *columns) {
  const ef_funnel *funnel = visit->analysis->settings;
  if (files_by_value(funnel) && chains->depth >= funnel->breakdown_step) {
    columns[EF_CHAIN_VALUE] = ef_search_first_fields(visit->search, funnel->breakdown_step - 1);
  }
  if (ef_funnel_files_by_period(visit->analysis)) {
    columns[EF_CHAIN_PERIOD] = ef_visit_periods(visit, chains->times[0], chains->count);
  }
  if (funnel->splits_periods && visit->own != NULL) {
    ef_funnel_count_in_only_periods(visit, chains);
  }
  ef_cell *times = EF_ARRAY(visit->evaluator->arena, ef_cell, chains->count);
  if (visit->durations == NULL) {
    if (funnel->timed_to > 0 && chains->depth >= funnel->timed_to) {
      times_between(chains, funnel->timed_from - 1, funnel->timed_to - 1, times);
      columns[EF_CHAIN_ELAPSED] = ef_vector_of(times, NULL);
    }
    return;
  }
  for (uint32_t step = 1; step < chains->depth; step++) {
    ef_durations_add_all(&visit->durations[step], times_between(chains, step - 1, step, times), chains->count);
  }
  if (chains->depth == visit->analysis->pattern.rules.steps) {
    ef_durations_add_all(&visit->durations[0], times_between(chains, 0, chains->depth - 1, times), chains->count);
  }
}

static void visit_person(ef_visit *visit) {
  const ef_funnel *funnel = visit->analysis->settings;
  if (funnel->uses_subjects) {
    ef_funnel_visit_subjects(visit);
  } else {
    ef_search_chains(visit->search, visit->person, add_chain, visit);
  }
}

const ef_analysis_kind ef_funnel_analysis = {.name = "funnel",
                                             .bind = ef_funnel_bind,
                                             .visit = visit_person,
                                             .report = ef_funnel_report,
                                             .visit_chains = add_chains};
