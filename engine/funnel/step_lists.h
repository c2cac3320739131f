// Every group's rows as one list for each step, which is what the kernels take. A step that came from one run is used
// where it lies; otherwise its pieces are copied together.
#ifndef EF_FUNNEL_STEP_LISTS_H
#define EF_FUNNEL_STEP_LISTS_H

#include "base/limits.h"
#include "funnel/timelines.h"

typedef struct {
  uint32_t start;
  uint32_t end;
} ef_row_span;

typedef struct {
  const int64_t *times;
  const int64_t *positions; // see segment/run.h; NULL unless the rules keep all rows
  ef_vector first_field;
  const ef_row_span *spans; // for each group that has the step
} ef_step_list;

typedef struct {
  // For each group, how many steps it has rows for, without a gap. No chain is deeper.
  uint8_t *possible;
  // The groups, ascending by that: those with the same steps take the same branches, so it pays to match them together.
  uint32_t *order;
  uint32_t shallow_count; // of those with fewer than 2
  // Whether a group needs its timeline after all: a row matches two steps, say.
  bool *is_tangled;
  ef_step_list steps[EF_MAX_STEPS];
} ef_step_lists;

// Where no kernel suits the rules, all groups are tangled.
ef_step_lists *ef_step_lists_new(const ef_timelines *timelines, bool suits_kernels, ef_arena *arena);

#endif
