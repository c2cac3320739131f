// The first stage of a funnel's plan: it gathers each user's rows, finds their chains, and gives one of two tables.
#ifndef EF_ANALYSIS_TABLES_H
#define EF_ANALYSIS_TABLES_H

#include "analysis/chains.h"
#include "operator/operator.h"

// The slots of the table with a row for each chain.
enum {
  EF_CHAIN_USER,
  EF_CHAIN_DEPTH,
  EF_CHAIN_DEADLINE,
  EF_CHAIN_VALUE,
  EF_CHAIN_PERIOD,
  EF_CHAIN_HAS_NEXT,
  EF_CHAIN_NEXT_EVENT,
  EF_CHAIN_ELAPSED,
  EF_CHAIN_TIMES, // the first of one for each step, set only up to the depth
};

// The slots of the table with a row for each event.
enum {
  EF_EVENT_PLACE,
  EF_EVENT_STEPS,
  EF_EVENT_CHAIN,
  EF_EVENT_FILLED,
  EF_EVENT_DEADLINE,
  EF_EVENT_FIELDS, // the first of the funnel's fields
};

// Their settings are an ef_funnel.
extern const ef_operator_kind ef_chain_table;
extern const ef_operator_kind ef_event_table;

// What both start with. It all lives in the scratch arena, for one range of users.
typedef struct {
  ef_operator base;
  bool has_rows;
  ef_groups users;
  ef_timelines timelines;
} ef_user_timelines;

void ef_user_timelines_push(ef_operator *self, ef_batch *batch);

#endif
