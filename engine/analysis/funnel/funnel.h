// The analyst's funnel, bound to a dataset. docs/funnel.md has the rules.
//
// Its spec has the fields that checkSpec gives, but for how steps are numbered. `steps` is in the user's order.
// Everywhere else, here and in replies, the required steps come first, and then the optional ones.
//
// The spec's `part` narrows a table, or the next events, to one of the funnels that a report holds:
//   value     a list: the bucket of that value, with the attribution "each"
//   period    the same of a period
//   variant   {value, isMixed}: the attempts that an experiment takes from those users. {isOpen}: the users of
//             whom it takes none
//   unit      one account
//
// Its report is {total, times, breakdown, otherValues, trend, cutPeriods, variants, asOf}:
//   total        {counts, pending, sums}. The first two have a number for each required step. `sums` has, for each step
//                in the user's order, its count if it is optional, and then its sum if it has one
//   times        for the whole funnel, and then for each later step from the required one before:
//                {count, mean, median, p90, relativeError, histogram: [{from, to, count}...]}, or null if nobody got
//                there
//   breakdown    [{kind, value, counts, pending, sums}...]
//   otherValues  with "each", how many values are past the limit
//   trend        [{start, counts, pending, sums}...]
//   cutPeriods   with "each", the periods of the instants just outside the range
//   variants     [{isMixed, value, counts, pending, sums}...]
//
// It has three tables:
//   "chains"  has a row for each chain that is counted: user, id (within the shard), depth, pending, start, unit, the
//             breakdown's value, and period. With the setting `nextAfter`, has_next and next_event are of the row after
//             that step's. With `timedFrom` and `timedTo`, elapsed is the time between those steps, or null if either
//             is unfilled. With `filled`, it has only the chains that fill that step. An account has no user.
//   "events"  has a row for each event: the dataset's columns, the "$subject" that it counts in, its "$index" there,
//             the masks "$matches" (in the user's order), "$steps" (those that it may fill) and "$exclusions",
//             "$can_start", and its chain's number "$chain", the step "$filled" and "$pending", which outside a chain
//             are null, 0 and false. "$limit1" and so on are the most time to each step, in the user's order.
//   "members" has user, id and account, for each user with a row of one of the accounts in the setting `accounts`.
//   Those
//             are numbered from 1.
// The first two have the spec's "$window", "$max_step_duration", "$from", "$to" and "$as_of", in the time's unit.
#ifndef EF_ANALYSIS_FUNNEL_FUNNEL_H
#define EF_ANALYSIS_FUNNEL_FUNNEL_H

#include "analysis/breakdown.h"
#include "analysis/visit.h"

typedef struct ef_subject ef_subject;
typedef struct ef_extended_rules ef_extended_rules;

typedef enum {
  EF_BY_CHAIN,
  EF_BY_EACH_VALUE,
  EF_BY_FIRST_TOUCH,
  EF_BY_LAST_TOUCH,
} ef_attribution;

// As the field of a sum: each row adds 1.
#define EF_COUNTS_ROWS UINT32_MAX

typedef struct {
  uint32_t step; // from 0
  uint32_t field;
  ef_type type;
} ef_step_sum;

// What a funnel has beyond its ef_analysis. The analysis's fields are the breakdown's value, the held columns, the mask
// of exclusions, those of the extended rules, and then what a table shows.
typedef struct {
  const ef_pattern *pattern; // of the required steps. The analysis's has the optional ones too
  uint32_t counted_fields;   // those before what a table shows

  ef_breakdown breakdown;
  uint32_t breakdown_step; // or 0 with no breakdown
  ef_attribution attribution;
  bool splits_periods; // the trend's attribution is "each"
  ef_value cut_periods[3];

  struct {
    const ef_expr *is_value[EF_MAX_BREAKDOWN_WIDTH]; // a test of each part of the value, or NULL
    bool has_period;
    int64_t period;
  } part;

  // If it uses subjects, the analysis's `visit` is ef_funnel_visit_subjects, which calls this for each.
  bool uses_subjects;
  void (*visit_subject)(const ef_subject *subject);

  // Set only if the spec has any of the rules that extension.h lists.
  const ef_funnel_extension *extension;
  const ef_extended_rules *extended;
  uint8_t step_before[EF_MAX_STEPS]; // for an optional step, the required one before it
  EF_LIST(ef_step_sum) sums;
  ef_type unit_type; // EF_TYPE_NULL unless the unit is a column
  uint32_t unit_field;
  const ef_pattern *experiment_pattern; // it takes only the attempts whose window has closed
  ef_type variant_type;
  bool reads_earlier_rows; // than `from`
  bool reads_later_rows;   // than the last window
  bool reads_every_row;    // those of no step too

  // What a table shows.
  uint32_t next_step;  // the step after which the next event is wanted, or 0
  uint32_t next_field; // the field with the event's name, if it is
  uint32_t timed_from; // the steps between which the time is wanted, or both 0
  uint32_t timed_to;
  uint32_t filled_step; // only the chains that fill it are wanted, or 0
  bool lists_events;
  const ef_tagged *members_of; // the accounts whose members are wanted, or NULL
} ef_funnel;

// The slots of a chain's row. EF_ROW_CELL is its depth and EF_ROW_TIME its start.
enum {
  EF_CHAIN_VALUE = EF_ROW_OWN,
  EF_CHAIN_PERIOD = EF_CHAIN_VALUE + EF_MAX_BREAKDOWN_WIDTH,
  EF_CHAIN_HAS_NEXT,
  EF_CHAIN_NEXT_EVENT,
  EF_CHAIN_ELAPSED,
  EF_CHAIN_UNIT,
  EF_CHAIN_WIDTH
};

// The slots of an event's row. EF_ROW_CELL is the step that it fills, or 0.
enum {
  EF_EVENT_INDEX = EF_ROW_OWN,
  EF_EVENT_SUBJECT,
  EF_EVENT_STEPS,
  EF_EVENT_CAN_START,
  EF_EVENT_CHAIN,
  EF_EVENT_FIELDS, // the first of the analysis's fields
};

// The report's tallies.
enum {
  // These count the chains of the total.
  EF_BY_VALUE,
  EF_BY_PERIOD,
  // These are direct. A funnel that needs none of them has none, which keeps its states as version 0.1 wrote them.
  EF_EACH_PERIOD,
  EF_EACH_VALUE,
  EF_WITHOUT_STEP, // with "each", the funnel in which no row fills the breakdown's step. Or the sums of "unreached"
  EF_REPLACED,     // for each value, the chains of that funnel that its own replace
  EF_BY_VARIANT,
};

void ef_funnel_bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table);
void ef_funnel_report(const ef_analysis *analysis, ef_tallies *tallies, ef_buffer *reply);

// Whether the chains of the total have a period.
static inline bool ef_funnel_files_by_period(const ef_analysis *analysis) {
  return analysis->period != NULL && !((const ef_funnel *)analysis->settings)->splits_periods;
}

// Whether the person has a row of a step that starts an attempt.
static inline bool ef_funnel_may_enter(const ef_visit *visit) {
  return (visit->timelines->steps.items[visit->person] & (visit->analysis->pattern.is_any_order ? UINT64_MAX : 1)) != 0;
}

// ---- For analyses that build on a funnel's chains ----

// Binds the fields of a funnel's spec. If the funnel then `uses_subjects`, its chains must come from subjects.h.
EF_MUST_USE bool ef_funnel_bind_spec(ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder,
                                     const ef_tagged *spec);
// Has timelines keep what ef_funnel_next_event needs, and returns the type of an event's name.
ef_type ef_funnel_want_next_event(ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder, uint32_t step);
// Decides which rows are read. It comes after the two above.
void ef_funnel_plan_scan(const ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder);
// For ef_evaluate_with: whether a value of the type is the given one, which may be null.
const ef_expr *ef_funnel_bind_test(ef_binder *binder, ef_type type, const ef_tagged *value);

// The breakdown's value, or NULL if the chain stops before that step. The funnel has a breakdown, and uses no subjects.
ef_value ef_funnel_value(const ef_funnel *funnel, const ef_visit *visit, const ef_chain *chain);
// Gives the name of the event after the chain's row of `next_step`. False, with NULL, if there is no such row or event.
bool ef_funnel_next_event(const ef_funnel *funnel, const ef_visit *visit, const ef_chain *chain, ef_value *name);

#endif
