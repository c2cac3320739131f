// Learns from a column's cells which types could hold them all without loss.
#ifndef EF_WRITE_TYPE_CENSUS_H
#define EF_WRITE_TYPE_CENSUS_H

#include "base/buffer.h"

typedef struct {
  bool has_misfit;
  bool prints_otherwise; // some value, such as "1.50" or "TRUE", would not come back as it was written
  ef_bytes misfit;
} ef_type_verdict;

// All zeros is a column with no values.
typedef struct {
  bool has_values;
  ef_type_verdict boolean;
  ef_type_verdict integer;
  ef_type_verdict real;
} ef_type_census;

// No further cell can change such a census.
static inline bool ef_census_is_text(const ef_type_census *census) {
  return census->boolean.has_misfit && census->integer.has_misfit && census->real.has_misfit;
}

void ef_census_add(ef_type_census *census, ef_bytes cell, bool is_known_float, ef_arena *arena);
// Users are told apart by their text, so a key fits only the integer that prints as it.
void ef_census_add_key(ef_type_census *census, ef_bytes key, ef_arena *arena);
bool ef_is_integer_key(ef_bytes key);
// In the shape that ef_sorter_types gives for one column.
void ef_tag_census(ef_buffer *reply, const ef_type_census *census);

#endif
