// One segment's rows of a range of persons, each at its place: persons lie end to end, and each one's rows are in order
// of time. Rows of one person at one time share the last of their places. So a step is a bitset of places.
#ifndef EF_ANALYSIS_FUNNEL_PLACED_ROWS_H
#define EF_ANALYSIS_FUNNEL_PLACED_ROWS_H

#include "funnel/timelines.h"

typedef struct {
  uint32_t count;
  ef_timeline_source all; // the time at each place, and each person's places
  uint64_t *steps[EF_MAX_STEPS];
} ef_placed_rows;

typedef EF_LIST(ef_placed_rows) ef_placed_segments;

// For timelines that were filled from ef_choose_placed_reads. There are none if the positions make no sense. They live
// in the timelines' arena.
ef_placed_segments ef_place_rows(const ef_timelines *timelines);

#endif
