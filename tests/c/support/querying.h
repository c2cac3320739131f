// Runs queries on a host's dataset. What is returned lies in the host's replies, and is empty after an error.
#ifndef EF_TEST_QUERYING_H
#define EF_TEST_QUERYING_H

#include "support/host.h"

// Makes a query of its source, or NULL.
typedef ef_query *(*query_maker)(host *self, ef_bytes source);

ef_query *sql_query(host *self, ef_bytes sql);
// The result's rows as host_show writes them, from scans of whole shards.
ef_bytes answer(host *self, query_maker make, ef_bytes source);
// The same, from a saved state of each segment.
ef_bytes answer_by_states(host *self, query_maker make, ef_bytes source);

// The state of all shards: whole, or with their users' rows held back.
ef_bytes state_of(host *self, query_maker make, ef_bytes source, bool is_whole);
ef_bytes answer_of_states(host *self, query_maker make, ef_bytes source, const ef_bytes *states, uint32_t count);

#endif
