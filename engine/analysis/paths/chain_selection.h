// The chains behind one of a funnel's numbers, as the anchors of paths.
#ifndef EF_ANALYSIS_PATHS_CHAIN_SELECTION_H
#define EF_ANALYSIS_PATHS_CHAIN_SELECTION_H

#include "analysis/funnel/subjects.h"

typedef enum {
  EF_OUTCOME_CONVERTED,
  EF_OUTCOME_DROPPED,
  EF_OUTCOME_PENDING
} ef_outcome;

typedef struct {
  uint32_t step;
  ef_outcome outcome;
  // The time from this step to `step` is at least the first and less than the second. It is 0 for any time.
  uint32_t timed_from;
  int64_t least_elapsed;
  int64_t elapsed_end;
  bool has_period;
  int64_t period;
  // It is the bucket "other". Which values that has is known only once all shards are merged, so any is selected.
  bool is_other;
  bool is_unreached;                               // only the chains that stop before the breakdown's step
  const ef_expr *is_value[EF_MAX_BREAKDOWN_WIDTH]; // a test of each part of the breakdown's value, or NULL
} ef_chain_selection;

// Reads the spec's `selection`: {step, outcome, timeToConvert: {after, from, to}, period, bucket: {kind, value}}.
// Steps are numbered as funnel.h says, and a value is a list.
EF_MUST_USE bool ef_chain_selection_bind(ef_chain_selection *selection, const ef_funnel *funnel, ef_analysis *analysis,
                                         ef_binder *binder, const ef_tagged *spec);
bool ef_chain_is_selected(const ef_chain_selection *selection, const ef_subject_chain *found);

#endif
