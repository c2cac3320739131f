// Matches each group in one go, for sequential rules, where each step's rows are one source of offsets with the same
// origin. That is so when a shard's rows are in one segment, and each step is one event. It works in 32 bits, on the
// rows where they lie.
#ifndef EF_FUNNEL_FUSED_CHAINS_H
#define EF_FUNNEL_FUSED_CHAINS_H

#include "funnel/traced_chains.h"

typedef struct ef_fused ef_fused;

// NULL if the timelines do not suit. `depths` has each group's possible depth. The functions below take some groups
// that all have one, and lower it where no chain is that deep. `most` is how many chains are asked for at once.
ef_fused *ef_fused_new(const ef_rules *rules, const ef_timelines *timelines, uint8_t *depths, uint32_t most,
                       ef_arena *arena);
// For a depth of 2 or more.
void ef_fused_correct_depths(const ef_fused *self, uint32_t depth, ef_index_list groups);

// The times at which a group's chain may start, and from which on an attempt's deadline matters.
typedef struct {
  int64_t first_entry;
  int64_t last_entry;
  int64_t first_unsettled;
} ef_start_limits;

// Moves the groups that have a row of step 1 from `first_unsettled` on to `late`, which has room for them all.
void ef_fused_set_late_aside(const ef_fused *self, ef_index_list *groups, int64_t first_unsettled, ef_index_list *late);
// `chains` has the depth, and room for a chain of each group. A group past the limits is added to `untraced` instead.
// The chains get deadlines only if the groups `are_late`.
void ef_fused_trace(const ef_fused *self, ef_index_list groups, ef_start_limits limits, bool are_late,
                    ef_chains *chains, ef_index_list *untraced);
// For each of the latest chains, the first field of the row that fills a step, from 0.
ef_vector ef_fused_first_fields(const ef_fused *self, const ef_chains *chains, uint32_t step);

#endif
