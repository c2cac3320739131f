// Finds chains of steps in one timeline, in every mode, in time linear in the rows. docs/sql.md has the rules.
#ifndef EF_FUNNEL_MATCHER_H
#define EF_FUNNEL_MATCHER_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
  uint32_t steps;
  uint64_t window;
  uint64_t longest_step; // UINT64_MAX for no limit
  bool strict_order;
  bool strict_deduplication;
  bool strict_increase;
  bool keeps_all; // set only with strict_order, since otherwise a row of no step changes nothing
} ef_rules;

typedef struct {
  int64_t time;
  uint64_t steps; // bit i is set if the row matches step i + 1
  // Where its other values are kept.
  uint32_t source;
  uint32_t row;
} ef_event;

typedef struct {
  const ef_event *events;
  uint32_t count;
  uint64_t *scratch; // a word for each event
  // Where something outside the events ends attempts, bit k ends those that have filled k + 1 steps.
  const uint64_t *ends_before; // each event; may be NULL
  uint64_t ends_after;         // the last event
} ef_timeline;

// Exact for any two times in order.
static inline uint64_t ef_elapsed(int64_t from, int64_t to) {
  return (uint64_t)to - (uint64_t)from;
}

// The time `span` after `from`, or the latest there is.
static inline int64_t ef_time_after(int64_t from, uint64_t span) {
  return span >= ef_elapsed(from, INT64_MAX) ? INT64_MAX : (int64_t)((uint64_t)from + span);
}

#define EF_NO_DEADLINE INT64_MIN

typedef struct {
  uint32_t depth;
  uint32_t last; // the earliest event at which an attempt reaches that depth
  // The latest time at which a row after the timeline could take an attempt of that depth further, or EF_NO_DEADLINE.
  int64_t deadline;
} ef_reach;

// How far any attempt gets in the events from `first` on. It stops at the first completion.
ef_reach ef_match(const ef_rules *rules, const ef_timeline *timeline, uint32_t first);
// Writes the index of each step's event in the earliest chain that has this reach.
void ef_trace_chain(const ef_rules *rules, const ef_timeline *timeline, uint32_t first, ef_reach reach,
                    uint32_t *chain);

#endif
