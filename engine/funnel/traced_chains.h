// Finds the earliest chain of most groups with one search for each step and no trial, for sequential rules.
// docs/architecture.md has an example.
#ifndef EF_FUNNEL_TRACED_CHAINS_H
#define EF_FUNNEL_TRACED_CHAINS_H

#include "funnel/timelines.h"

// Sets each group's depth. Returns the groups for which that is only an upper bound.
ef_index_list ef_trace_depths(const ef_rules *rules, const ef_timelines *timelines, uint8_t **depths, ef_arena *arena);

// One chain for each of some groups, all of one depth.
typedef struct {
  uint32_t depth;
  uint32_t count;
  uint32_t *groups;
  ef_cell *times[EF_MAX_STEPS]; // for each step up to the depth, its time in each chain
  const ef_cell *deadlines;     // as in ef_reach, or NULL if none of the chains can be pending
} ef_chains;

typedef struct ef_tracer ef_tracer;

// It lives in the arena, and gives at most `most` chains at once.
ef_tracer *ef_tracer_new(const ef_pattern *pattern, const ef_timelines *timelines, uint32_t most, ef_arena *arena);
// The next chains, the deepest first, or NULL after the last. They are valid until the next call. The deadline of an
// attempt that starts before `starts_before` may be left out. A group with a later one gets its deadline, or no chain.
const ef_chains *ef_tracer_next(ef_tracer *self, int64_t starts_before);
// For each of the latest chains, the first field of the row that fills a step, from 0.
ef_vector ef_tracer_first_fields(ef_tracer *self, uint32_t step);
// After the last chains: the groups that have a row of step 1 and got no chain.
ef_index_list ef_tracer_untraced(const ef_tracer *self);

#endif
