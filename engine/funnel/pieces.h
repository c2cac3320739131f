// How ef_timelines keeps its rows.
#ifndef EF_FUNNEL_PIECES_H
#define EF_FUNNEL_PIECES_H

#include "funnel/timelines.h"

// The pieces of one batch that match the same steps. Piece i has the rows from starts[i] - base up to ends[i] - base.
struct ef_piece_source {
  uint64_t steps;
  uint32_t rows; // of the whole batch
  const int64_t *times;
  const int64_t *positions;
  const ef_vector *fields;
  uint32_t count;
  uint32_t base;
  const uint32_t *groups;
  const uint32_t *starts;
  const uint32_t *ends;
  bool groups_are_distinct;
};

// A piece in the list of its group's, which is made only when a timeline is asked for.
struct ef_piece {
  uint32_t source;
  uint32_t first;
  uint32_t count;
  uint32_t previous;
};

#endif
