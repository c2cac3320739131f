// A subject is what a funnel counts once: a user, or a session or an account if the spec has a `unit`. This is the
// general way to a funnel's chains, on a timeline that has been prepared for the matcher. A funnel that needs nothing
// prepared goes straight to funnel/search.h, which is quicker.
#ifndef EF_ANALYSIS_FUNNEL_SUBJECTS_H
#define EF_ANALYSIS_FUNNEL_SUBJECTS_H

#include "analysis/funnel/funnel.h"
#include "analysis/visit.h"

// The rows that first and last touch choose from: one for each time at which a row has a value, ascending.
typedef EF_LIST(const ef_event *) ef_touches;

// The parts of a variant's key in its tally.
enum {
  EF_VARIANT_IS_MIXED,
  EF_VARIANT_VALUE, // NULL if the user has several, or none
  EF_VARIANT_WIDTH
};

// All that it points to is valid during the visit.
struct ef_subject {
  ef_visit *visit;
  const ef_funnel *funnel;
  ef_arena *arena;
  const ef_pattern *pattern;
  ef_timeline timeline;    // never empty. Its masks number the steps as funnel.h says
  int64_t latest_deadline; // when its session ends
  uint64_t spent_steps;    // no later row can fill them, as the user has had their first time
  bool is_left_out;        // it has no unit, or another variant. Only the table of events visits it
  uint32_t number;         // among the person's subjects
  ef_touches touches;
  ef_value variant[EF_VARIANT_WIDTH];
};

typedef struct {
  const ef_subject *subject;
  ef_chain chain;
  const ef_event *rows[EF_MAX_STEPS]; // for each step, optional ones included: the row that fills it, or NULL
} ef_subject_chain;

typedef void (*ef_subject_chain_visitor)(void *context, const ef_subject_chain *chain);

// What only the full engine links: see extension.h.
struct ef_funnel_extension {
  void (*bind)(ef_spec_reader *reader, ef_analysis *analysis, ef_funnel *funnel);
  // For a report, once its tallies are chosen.
  void (*plan_report)(ef_analysis *analysis, ef_scan_plan *scan);
  // Passes each of the person's subjects to ef_subject_visit.
  void (*visit)(ef_visit *visit);
  // The row that gives the breakdown's value at a time, by first or last touch. NULL if there is none.
  const ef_event *(*touch_at)(const ef_subject *subject, int64_t time);
  void (*fill_optional_steps)(ef_subject_chain *chain);
};

// The `visit` of an analysis whose funnel `uses_subjects`. Its settings start with the ef_funnel.
void ef_funnel_visit_subjects(ef_visit *visit);
// The person as a subject, with their timeline as it is.
ef_subject ef_subject_of_person(ef_visit *visit, ef_arena *arena);
// Narrows the subject to the spec's `part`, and passes it to the funnel's `visit_subject`.
void ef_subject_visit(ef_subject subject);

// Visits the subject's chains in order of time.
void ef_subject_chains(const ef_subject *subject, ef_subject_chain_visitor visit, void *context);
// The same in each period's own funnel.
void ef_subject_chains_by_period(const ef_subject *subject, ef_subject_chain_visitor visit, void *context);
// The subject, with the breakdown's step left only to the rows that have the value of `like`, or to none if it is NULL.
// `room` holds its events.
ef_subject ef_subject_with_value(const ef_subject *subject, const ef_event *like, ef_event *room);
// Orders two rows by the breakdown's value.
int ef_subject_compare_values(const ef_subject *subject, const ef_event *a, const ef_event *b);
// Puts the rows at each time in order again, after their masks have changed.
void ef_subject_sort_ties(const ef_subject *subject, ef_event *events, uint32_t count);

// Gives the parts of the breakdown's value on a row, or NULLs for no row.
void ef_subject_value(const ef_subject *subject, const ef_event *row, ef_value *parts);
// The row whose value puts the chain in its bucket. NULL if there is none.
const ef_event *ef_subject_value_row(const ef_subject_chain *chain);

#endif
