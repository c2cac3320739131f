// Counts a subject in a report's tallies: in the total, and in each period, bucket and variant.
#ifndef EF_ANALYSIS_FUNNEL_COUNTING_H
#define EF_ANALYSIS_FUNNEL_COUNTING_H

#include "analysis/funnel/subjects.h"

void ef_funnel_count_subject(const ef_subject *subject);
// Only in the periods and buckets of the attribution "each".
void ef_funnel_count_each(const ef_subject *subject);
// The same for all the persons of a range, if the funnel does not use subjects. It is in each.c, and
// leaves their visits to be done.
bool ef_funnel_count_each_of_range(ef_visit *visit);
// If that has set the visit's `own`, it has left out the persons whose first steps are all in one period. Their chain
// there is the one that they have in the total, so each of those must be given to one of these.
void ef_funnel_count_in_only_period(ef_visit *visit, const ef_chain *chain);
void ef_funnel_count_in_only_periods(ef_visit *visit, const ef_chains *chains);

#endif
