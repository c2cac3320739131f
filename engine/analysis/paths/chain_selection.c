#include "analysis/paths/chain_selection.h"

#include "analysis/spec.h"
#include "analysis/visit.h"

static void bind_elapsed(ef_spec_reader *self, ef_chain_selection *selection, const ef_tagged *range) {
  const ef_tagged *end = ef_tagged_field(range, "to");
  selection->timed_from = ef_spec_number(self, ef_tagged_field(range, "after"), 1, selection->step);
  selection->least_elapsed = ef_tagged_field(range, "from")->number.integer;
  selection->elapsed_end = end->tag == EF_TAG_INTEGER ? end->number.integer : INT64_MAX;
}

static void bind_bucket(ef_binder *binder, ef_chain_selection *selection, const ef_breakdown *breakdown,
                        const ef_tagged *bucket) {
  const ef_tagged *value = ef_tagged_field(bucket, "value");
  selection->is_unreached = ef_bytes_equal(ef_tagged_field(bucket, "kind")->bytes, ef_string("unreached"));
  selection->is_other = ef_bytes_equal(ef_tagged_field(bucket, "kind")->bytes, ef_string("other"));
  for (uint32_t i = 0; i < breakdown->width && value->count == breakdown->width; i++) {
    selection->is_value[i] = ef_funnel_bind_test(binder, breakdown->types[i], &value->items[i]);
  }
}

bool ef_chain_selection_bind(ef_chain_selection *selection, const ef_funnel *funnel, ef_analysis *analysis,
                             ef_binder *binder, const ef_tagged *spec) {
  ef_spec_reader reader = {.binder = binder};
  ef_spec_enter(&reader, spec, "anchor.funnel.unit");
  ef_spec_require(&reader, ef_tagged_field(ef_tagged_field(spec, "funnel"), "unit")->tag == EF_TAG_NULL,
                  "paths follow users");
  const ef_tagged *given = ef_spec_enter(&reader, spec, "anchor.selection");
  selection->step = ef_spec_number(&reader, ef_tagged_field(given, "step"), 1, analysis->pattern.rules.steps);
  ef_bytes outcome = ef_tagged_field(given, "outcome")->bytes;
  if (outcome.size > 0) {
    selection->outcome = ef_bytes_equal(outcome, ef_string("pending")) ? EF_OUTCOME_PENDING : EF_OUTCOME_DROPPED;
    analysis->follows_newest_time = !analysis->has_as_of;
  }
  const ef_tagged *elapsed = ef_tagged_field(given, "timeToConvert");
  if (elapsed->tag != EF_TAG_NULL) {
    bind_elapsed(&reader, selection, elapsed);
  }
  const ef_tagged *period = ef_tagged_field(given, "period");
  selection->period = period->number.integer;
  selection->has_period =
      period->tag != EF_TAG_NULL && ef_spec_require(&reader, analysis->period != NULL, "the funnel has no trend");
  const ef_tagged *bucket = ef_spec_enter(&reader, given, "anchor.selection.bucket");
  if (bucket->tag != EF_TAG_NULL &&
      ef_spec_require(&reader, funnel->breakdown_step > 0, "the funnel has no breakdown")) {
    bind_bucket(binder, selection, &funnel->breakdown, bucket);
  }
  return ef_spec_end(&reader);
}

static bool has_outcome(const ef_chain_selection *selection, const ef_subject_chain *found) {
  const ef_chain *chain = &found->chain;
  if (selection->outcome == EF_OUTCOME_CONVERTED) {
    return found->rows[selection->step - 1] != NULL;
  }
  bool stops = chain->depth == selection->step && chain->depth < found->subject->pattern->rules.steps;
  bool is_pending = chain->deadline > found->subject->visit->analysis->as_of;
  return stops && is_pending == (selection->outcome == EF_OUTCOME_PENDING);
}

static bool took_the_time(const ef_chain_selection *selection, const ef_subject_chain *found) {
  const ef_event *from = found->rows[selection->timed_from - 1];
  if (from == NULL) {
    return false;
  }
  // It is shorter than the window, which is an int64.
  int64_t elapsed = (int64_t)ef_elapsed(from->time, found->rows[selection->step - 1]->time);
  return elapsed >= selection->least_elapsed && elapsed < selection->elapsed_end;
}

bool ef_chain_is_selected(const ef_chain_selection *selection, const ef_subject_chain *found) {
  const ef_funnel *funnel = found->subject->funnel;
  ef_visit *visit = found->subject->visit;
  if (!has_outcome(selection, found) || (selection->timed_from > 0 && !took_the_time(selection, found)) ||
      (selection->has_period && ef_visit_period(visit, found->rows[0]->time).cell.integer != selection->period)) {
    return false;
  }
  bool has_reached = found->chain.depth >= funnel->breakdown_step;
  if (selection->is_value[0] == NULL) {
    return !selection->is_unreached || !has_reached;
  }
  ef_value value[EF_MAX_BREAKDOWN_WIDTH];
  ef_subject_value(found->subject, ef_subject_value_row(found), value);
  for (uint32_t i = 0; i < funnel->breakdown.width; i++) {
    if (!ef_is_true(ef_evaluate_with(visit->evaluator, selection->is_value[i], value[i]))) return false;
  }
  return has_reached;
}
