// Turns a user's timeline into what the matcher is run on: one lane for each set of held values, in which the entry
// range, exclusions and the rows of other lanes have been accounted for.
#ifndef EF_ANALYSIS_LANES_H
#define EF_ANALYSIS_LANES_H

#include "analysis/funnel.h"
#include "funnel/timelines.h"

typedef struct {
  ef_timeline timeline;
  const uint32_t *places; // of its events in the user's timeline, or NULL if it has them all
} ef_lane;

typedef struct {
  ef_lane *items;
  uint32_t count;
  const uint32_t *lane_of; // each event of the user's timeline, or UINT32_MAX; NULL if nothing is held
} ef_lanes;

// With nothing held, the one lane is put in `only`.
ef_lanes ef_lanes_new(const ef_funnel *funnel, const ef_timelines *timelines, ef_timeline whole, ef_lane *only,
                      ef_arena *arena);

static inline uint32_t ef_lane_place(const ef_lane *lane, uint32_t event) {
  return lane->places != NULL ? lane->places[event] : event;
}

#endif
