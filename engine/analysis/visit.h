// What an analysis's `visit` is given: one person, whose rows are all in, and a table to add rows to.
#ifndef EF_ANALYSIS_VISIT_H
#define EF_ANALYSIS_VISIT_H

#include "analysis/analysis.h"
#include "analysis/durations.h"
#include "funnel/search.h"
#include "operator/operator.h"

struct ef_visit {
  const ef_analysis *analysis;
  const ef_evaluator *evaluator; // its arena lasts at least as long as the visit
  ef_timelines *timelines;       // for ef_event_field
  ef_search *search;             // gives the person's timeline and chains
  uint32_t person;               // their group in the search
  ef_durations *durations;       // the tallies', to add to. NULL if the rows go to a table
  ef_tallies *tallies;           // the same
  ef_operator *next; // the gatherer, for an analysis that adds to it directly, unless the rows go to a table
  void *own;         // for the analysis. It is NULL at the start of each range of users

  // The rows so far, and the latest of them.
  ef_vector_builder *columns;
  uint32_t row;
};

// Starts a row of the person, with the slots that analysis.h describes.
void ef_visit_add_row(ef_visit *visit, uint32_t cell, int64_t time, int64_t deadline);
// Adds a row for each chain, through the analysis's `visit_chains`. Tallies need no `groups`.
void ef_visit_add_chains(ef_visit *visit, const ef_chains *chains);
// For ef_visit_set.
void ef_visit_begin_column(ef_visit *visit, uint32_t slot);

// Sets one of the analysis's own slots in the latest row. A slot is set in every row or in none, which leaves it NULL.
static inline void ef_visit_set(ef_visit *visit, uint32_t slot, ef_value value) {
  if (visit->columns[slot].cells == NULL) {
    ef_visit_begin_column(visit, slot);
  }
  ef_vector_set(&visit->columns[slot], visit->row, value);
}

// The analysis's `period` of a time.
ef_value ef_visit_period(ef_visit *visit, int64_t time);
ef_vector ef_visit_periods(ef_visit *visit, const ef_cell *times, uint32_t count);

// For a `regrouping` stage: a visit whose rows have no user, and go to the next stage. It lives in the scratch arena.
ef_visit *ef_visit_begin(const ef_operator *stage, ef_timelines *timelines);
void ef_visit_end(ef_visit *visit);

// The stage that collects the timelines of a range of users and visits each. Its settings are an ef_analysis.
extern const ef_operator_kind ef_visit_operator;

#endif
