// Finds how far the attempts through each part of a step's rows get, under sequential rules and for many persons at
// once. Each of those rows has a label, such as its period. A stretch is a person's consecutive rows with one label.
#ifndef EF_ANALYSIS_FUNNEL_STRETCHES_H
#define EF_ANALYSIS_FUNNEL_STRETCHES_H

#include "funnel/stamps.h"

// The stamped rows of some persons. No row matches two steps.
typedef struct {
  ef_arena *arena;
  const ef_rules *rules;
  ef_stamp_scale scale;
  ef_stamped_rows steps[EF_MAX_STEPS];
} ef_stamped_steps;

// They are in order. Stretch 0 is row 0, which is nobody's.
typedef struct {
  uint32_t count;
  uint8_t *depths;       // of the deepest attempts through each, or 0 if there is none
  uint32_t *rows;        // the last of its rows that one of those takes
  const int64_t *starts; // for each row, the stamp at which the latest attempt through it starts
} ef_stretches;

// `labels` has one for each row of `step`, which counts from 0, and EF_READ_AHEAD more. Attempts stop at `depth`.
ef_stretches ef_follow_stretches(const ef_stamped_steps *rows, uint32_t step, const uint32_t *labels, uint32_t depth);

#endif
