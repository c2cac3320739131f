// Finds the chains of one user that a funnel counts.
#ifndef EF_ANALYSIS_CHAINS_H
#define EF_ANALYSIS_CHAINS_H

#include "analysis/funnel.h"
#include "base/error.h"
#include "funnel/timelines.h"

typedef struct {
  uint32_t depth;
  int64_t deadline;              // see ef_reach
  uint32_t events[EF_MAX_STEPS]; // their places in the user's timeline
} ef_chain;

typedef struct {
  const ef_funnel *funnel;
  const ef_timelines *timelines;
  ef_error *error;
  void (*visit)(void *context, const ef_chain *chain);
  void *context;
} ef_chain_search;

// Visits them in order of time. The timeline is not empty.
void ef_find_chains(const ef_chain_search *search, ef_timeline timeline);

#endif
