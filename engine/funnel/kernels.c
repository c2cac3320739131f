#include "funnel/kernels.h"

// Each row of step 2 is tried with the latest start before it. Later tries only move forward, and so does every list.
uint32_t ef_sequential_depth(const ef_rules *rules, ef_step_rows *steps, uint32_t count) {
  bool takes_ties = !rules->strict_increase;
  uint32_t depth = 1;
  const int64_t *next_start = steps[0].times;
  for (const int64_t *second = steps[1].times; second < steps[1].end; second++) {
    const int64_t *tried = next_start;
    while (next_start < steps[0].end && (*next_start < *second || (takes_ties && *next_start == *second))) {
      next_start++;
    }
    if (next_start == tried || ef_elapsed(next_start[-1], *second) >= rules->window) {
      continue;
    }
    int64_t last = *second;
    uint32_t filled = 2;
    for (; filled < count; filled++) {
      ef_step_rows *step = &steps[filled];
      while (step->times < step->end && (*step->times < last || (!takes_ties && *step->times == last))) {
        step->times++;
      }
      if (step->times == step->end) {
        return EF_MAX(depth, filled);
      }
      if (ef_elapsed(next_start[-1], *step->times) >= rules->window) {
        break;
      }
      last = *step->times;
    }
    if (filled == count) {
      return count;
    }
    depth = EF_MAX(depth, filled);
  }
  return depth;
}

static bool has_tie(const ef_step_rows *steps, uint32_t count) {
  int64_t bits = 0;
  for (uint32_t step = 0; step < count; step++) {
    for (ptrdiff_t i = 0; i < steps[step].end - steps[step].times; i++) {
      bits |= steps[step].positions[i];
    }
  }
  return (bits & 1) != 0;
}

// Moves a list on to the row at a position, and says whether there is one.
static inline bool seek(ef_step_rows *step, uint64_t position) {
  while (step->times < step->end && (uint64_t)*step->positions < position) {
    step->times++;
    step->positions++;
  }
  return step->times < step->end && (uint64_t)*step->positions == position;
}

bool ef_adjacent_depth(const ef_rules *rules, ef_step_rows *steps, uint32_t count, uint32_t *depth) {
  if (has_tie(steps, count)) {
    return false;
  }
  *depth = 1;
  for (ef_step_rows *second = &steps[1]; second->times < second->end && *depth < count;
       second->times++, second->positions++) {
    uint64_t start = (uint64_t)*second->positions - 2;
    uint32_t filled = seek(&steps[0], start);
    while (filled > 0 && filled < count && seek(&steps[filled], start + (uint64_t)filled * 2) &&
           ef_elapsed(*steps[0].times, *steps[filled].times) < rules->window &&
           ef_elapsed(*steps[filled - 1].times, *steps[filled].times) <= rules->longest_step) {
      filled++;
    }
    *depth = EF_MAX(*depth, filled);
  }
  return true;
}
