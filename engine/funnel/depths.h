#ifndef EF_FUNNEL_DEPTHS_H
#define EF_FUNNEL_DEPTHS_H

#include "funnel/timelines.h"

// Each group's depth, equal to ef_match on its timeline.
const uint8_t *ef_find_depths(ef_timelines *timelines, ef_arena *arena);

#endif
