// How ef_timelines keeps its rows.
#ifndef EF_FUNNEL_PIECES_H
#define EF_FUNNEL_PIECES_H

#include "funnel/timelines.h"

// What the pieces of one batch that match the same steps have in common.
struct ef_piece_source {
  uint64_t steps;
  const int64_t *times;
  const int64_t *positions;
  const ef_vector *fields;
};

struct ef_piece {
  uint32_t source;
  uint32_t first;
  uint32_t count;
  uint32_t previous; // the group's piece before this one
};

#endif
