// Runs queries on a host's dataset. What is returned lies in the host's replies, and is empty after an error.
#ifndef EF_TEST_QUERYING_H
#define EF_TEST_QUERYING_H

#include "support/host.h"

// The source is SQL, or as notation.h reads them, a funnel's spec and perhaps what to select from it.
// NULL if it is refused.
ef_query *new_query(host *self, ef_bytes source);
// The result's rows as notation.h writes them, from scans of whole shards.
ef_bytes answer(host *self, ef_bytes source);
// The same, from a saved state of each segment.
ef_bytes answer_by_states(host *self, ef_bytes source);

// The state of all shards: whole, or with their users' rows held back.
ef_bytes state_of(host *self, ef_bytes source, bool is_whole);
ef_bytes answer_of_states(host *self, ef_bytes source, const ef_bytes *states, uint32_t count);

#endif
