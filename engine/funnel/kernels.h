// Depth without a timeline. When no row matches two steps, each step's rows can stay in a list of their own.
#ifndef EF_FUNNEL_KERNELS_H
#define EF_FUNNEL_KERNELS_H

#include "funnel/matcher.h"

// One group's rows of one step, in time order. Never empty. The kernels use up these lists.
typedef struct {
  const int64_t *times;
  const int64_t *end;
  const int64_t *positions; // see segment/run.h; NULL if not known
} ef_step_rows;

static inline bool ef_rules_are_sequential(const ef_rules *rules) {
  return !rules->strict_order && !rules->strict_deduplication && rules->longest_step == UINT64_MAX;
}

// For sequential rules. `count` is at least 2.
uint32_t ef_sequential_depth(const ef_rules *rules, ef_step_rows *steps, uint32_t count);
// The same for a `count` from 1, with the time of each step of the chain, and its deadline as in ef_reach.
uint32_t ef_sequential_chain(const ef_rules *rules, ef_step_rows *steps, uint32_t count, int64_t *times,
                             int64_t *deadline);

// For STRICT_ORDER with KEEP_ALL, where a chain is a streak of positions. False if a tie in time leaves it undecided.
bool ef_adjacent_depth(const ef_rules *rules, ef_step_rows *steps, uint32_t count, uint32_t *depth);

#endif
