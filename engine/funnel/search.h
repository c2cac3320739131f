// The one way into the matchers, for SQL and analyses alike. For each group it takes the quickest that can answer:
//
//   traced chains  depths or chains under sequential rules, for most groups at once
//   kernels        depths or chains, from lists of times, where no row matches two steps
//   plain matcher  everything else, from the group's timeline
#ifndef EF_FUNNEL_SEARCH_H
#define EF_FUNNEL_SEARCH_H

#include "base/error.h"
#include "funnel/step_lists.h"
#include "funnel/traced_chains.h"

// All that it points to must outlive the search, and the timelines must gain no more rows.
typedef struct {
  const ef_pattern *pattern;
  ef_timelines *timelines;
  ef_arena *arena;
  ef_error *error;
  bool needs_events;           // chains must have `events`, which rules out the kernels
  uint32_t least_traced_depth; // chains that are shallower need only their depth and deadline
} ef_search_request;

// Valid during a visit.
typedef struct {
  uint32_t group;
  uint32_t depth;
  int64_t deadline;            // see ef_reach
  const int64_t *const *times; // of each step that is filled
  const uint32_t *events;      // the same, as indexes in ef_search_timeline; NULL from a kernel
} ef_chain;

typedef void (*ef_chain_visitor)(void *context, const ef_chain *chain);

typedef struct ef_search ef_search;

// It lives in the request's arena.
ef_search *ef_search_new(ef_search_request request);

// Each group's depth, for a pattern that has only its rules.
const uint8_t *ef_search_depths(ef_search *search);

// The groups, in the order in which it is quickest to ask for their chains.
ef_index_list ef_search_order(ef_search *search);

// Gives up to `most` more chains, the deepest first. Each is the only one of its group. Deadlines up to
// `settled_time` may be left out, or be any time up to it. NULL once there are no more. The chains are valid until the
// next call.
const ef_chains *ef_search_trace(ef_search *search, int64_t settled_time, uint32_t most);
// After that: the other groups that may have a chain. No others may be asked about from then on.
ef_index_list ef_search_untraced(ef_search *search);

// Visits the group's chains in order of time. None has depth 0.
void ef_search_chains(ef_search *search, uint32_t group, ef_chain_visitor visit, void *context);
// The same with the plain matcher, for a timeline that was made from the group's and is not empty. During the visit,
// ef_search_timeline gives that one.
void ef_search_chains_in(ef_search *search, uint32_t group, const ef_pattern *pattern, ef_timeline timeline,
                         ef_chain_visitor visit, void *context);
// Whether each group has one chain under sequential rules, which its rows' times and steps alone decide.
bool ef_search_is_sequential(const ef_search *search);
// During a visit: the first field of the row that fills a step, from 0.
ef_value ef_search_first_field(const ef_search *search, const ef_chain *chain, uint32_t step);
// The same for each of the chains that were traced last.
ef_vector ef_search_first_fields(const ef_search *search, uint32_t step);
// During a visit of chains that were not traced: the row after the one that fills a step, from 0. Only its fields may
// be read. False if there is none.
EF_MUST_USE bool ef_search_next_row(ef_search *search, const ef_chain *chain, uint32_t step, ef_event *next);
// Valid until the search turns to another group.
const ef_timeline *ef_search_timeline(ef_search *search, uint32_t group);

#endif
