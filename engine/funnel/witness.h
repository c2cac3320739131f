// Proves the depth of most groups from their pieces as they lie, for sequential rules.
#ifndef EF_FUNNEL_WITNESS_H
#define EF_FUNNEL_WITNESS_H

#include "funnel/timelines.h"

// Sets the depth of each group for which it finds a chain through all the steps that the group has rows for, since no
// chain is deeper. Returns the other groups, ascending.
ef_index_list ef_witness_depths(const ef_timelines *timelines, uint8_t *depths, ef_arena *arena);

#endif
