// A batch, cut into stretches of rows that share a key.
#ifndef EF_AGGREGATE_STRETCHES_H
#define EF_AGGREGATE_STRETCHES_H

#include "base/vector.h"
#include "funnel/timelines.h"

typedef struct {
  ef_grouping grouping;
  // If not NULL, each stretch is some rows of this one user, in time order.
  const uint32_t *users;
  uint32_t rows;
  const int64_t *positions;
} ef_stretches;

static inline uint32_t ef_stretch_start(const ef_stretches *stretches, uint32_t index) {
  return stretches->grouping.bounds[index] - stretches->grouping.bounds[0];
}

// Adds to a bitset the rows whose cell or null flag is not that of the row before. The key is not constant.
void ef_mark_changes(const ef_vector *key, uint32_t rows, uint64_t *changes);
// Starts a stretch at each row of the set, which is used up.
void ef_stretches_cut(ef_stretches *stretches, uint64_t *changes, ef_arena *scratch);

#endif
