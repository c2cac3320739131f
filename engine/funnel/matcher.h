// The plain matcher. It finds chains of steps in one timeline, in every mode, in time linear in the rows. docs/sql.md
// has the rules.
#ifndef EF_FUNNEL_MATCHER_H
#define EF_FUNNEL_MATCHER_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/limits.h"

typedef struct {
  uint32_t steps;
  uint64_t window;
  uint64_t longest_step;       // UINT64_MAX for no limit
  const uint64_t *step_limits; // may be NULL. For each step, what stands in for `longest_step` on the way to it
  bool strict_order;
  bool strict_deduplication;
  bool strict_increase;
  bool keeps_all; // set only with strict_order, since otherwise a row of no step changes nothing
} ef_rules;

// The most time to a step, from 0, from the one before.
static inline uint64_t ef_step_limit(const ef_rules *rules, uint32_t step) {
  return rules->step_limits != NULL ? rules->step_limits[step] : rules->longest_step;
}

// The rules, and what an analysis can ask for beyond SQL. funnel/search.h applies the rest around the matcher.
typedef struct {
  ef_rules rules;
  bool counts_attempts; // every completion is a chain, and then the deepest attempt after the last of them
  bool is_any_order;
  uint64_t identical_steps[EF_MAX_STEPS]; // for each step, those with the same condition
  // The times at which a chain may start.
  int64_t first_entry;
  int64_t last_entry;
  uint32_t exclusion_count;
  uint32_t exclusions_field;              // it has a bit for each exclusion that the row matches
  uint64_t excluded_depths[EF_MAX_STEPS]; // for each exclusion, as ef_timeline's ends
  // The fields in which all rows of a chain must agree.
  uint32_t first_held;
  uint32_t held_count;
} ef_pattern;

static inline ef_pattern ef_pattern_of(ef_rules rules) {
  return (ef_pattern){.rules = rules, .first_entry = INT64_MIN, .last_entry = INT64_MAX};
}

static inline bool ef_pattern_admits_start(const ef_pattern *pattern, int64_t time) {
  return time >= pattern->first_entry && time <= pattern->last_entry;
}

typedef struct {
  int64_t time;
  uint64_t steps; // bit i is set if the row matches step i + 1
  // Where its fields are kept.
  uint32_t source;
  uint32_t row;
} ef_event;

typedef struct {
  const ef_event *events;
  uint32_t count;
  uint64_t *scratch; // a word for each event
  // Rows that are not among the events can end attempts too. Bit k ends those that have filled k + 1 steps.
  const uint64_t *ends_before; // one mask for each event, or NULL
  uint64_t ends_after;         // the mask after the last event
} ef_timeline;

// Exact for any two times in order.
static inline uint64_t ef_elapsed(int64_t from, int64_t to) {
  return (uint64_t)to - (uint64_t)from;
}

// The time `duration` after `from`, or the latest there is.
static inline int64_t ef_time_after(int64_t from, uint64_t duration) {
  return duration >= ef_elapsed(from, INT64_MAX) ? INT64_MAX : (int64_t)((uint64_t)from + duration);
}

// An attempt that starts before this time has its deadline before `settled_time`.
static inline int64_t ef_first_unsettled_start(uint64_t window, int64_t settled_time) {
  bool is_too_early = ef_elapsed(INT64_MIN, settled_time) < window;
  return is_too_early ? INT64_MIN : (int64_t)((uint64_t)settled_time - window + 1);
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
