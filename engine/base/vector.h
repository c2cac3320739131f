// A column of values for some rows.
#ifndef EF_BASE_VECTOR_H
#define EF_BASE_VECTOR_H

#include "base/value.h"

enum {
  // Values that are decoded from a page are followed by room for this many more, so that a search needs no tail.
  EF_READ_AHEAD = 8
};

typedef struct {
  const ef_cell *cells;  // zero where the value is NULL
  const uint8_t *nulls;  // a flag for each cell, or NULL if no value is
  uint32_t row_to_index; // a mask: all ones, or 0 if every row has the one value
} ef_vector;

static inline ef_vector ef_vector_of(const ef_cell *cells, const uint8_t *nulls) {
  return (ef_vector){cells, nulls, UINT32_MAX};
}

static inline ef_vector ef_null_vector(void) {
  static const ef_cell zero = {0};
  static const uint8_t is_null = 1;
  return (ef_vector){&zero, &is_null, 0};
}

static inline ef_vector ef_constant_vector(ef_arena *arena, ef_value value) {
  if (value.is_null) {
    return ef_null_vector();
  }
  return (ef_vector){ef_arena_copy(arena, &value.cell, sizeof value.cell), NULL, 0};
}

static inline bool ef_vector_is_constant(const ef_vector *vector) {
  return vector->row_to_index == 0;
}

static inline ef_cell ef_vector_cell(const ef_vector *vector, uint32_t row) {
  return vector->cells[row & vector->row_to_index];
}

static inline bool ef_vector_is_null(const ef_vector *vector, uint32_t row) {
  return vector->nulls != NULL && vector->nulls[row & vector->row_to_index] != 0;
}

static inline ef_value ef_vector_get(const ef_vector *vector, uint32_t row) {
  return (ef_value){ef_vector_cell(vector, row), ef_vector_is_null(vector, row)};
}

// A dictionary that a vector's texts point into, with a number for each text in which their reader may keep what it has
// looked up. The numbers start as zeros, and last as long as the scan of the dictionary's segment.
typedef struct {
  const ef_text *texts;
  uint32_t count;
  uint32_t numbers[];
} ef_numbered_texts;

// The values at the listed rows.
ef_vector ef_vector_pick(const ef_vector *vector, const uint32_t *rows, uint32_t count, ef_arena *arena);

// A vector that is being filled.
typedef struct {
  ef_cell *cells;
  uint8_t *nulls;
  bool has_nulls;
} ef_vector_builder;

static inline ef_vector_builder ef_vector_begin(ef_arena *arena, uint32_t rows) {
  return (ef_vector_builder){EF_ARRAY(arena, ef_cell, rows), EF_ARRAY(arena, uint8_t, rows), false};
}

static inline void ef_vector_set(ef_vector_builder *builder, uint32_t row, ef_value value) {
  builder->cells[row] = value.cell;
  builder->nulls[row] = value.is_null;
  builder->has_nulls |= value.is_null;
}

static inline ef_vector ef_vector_end(const ef_vector_builder *builder) {
  return ef_vector_of(builder->cells, builder->has_nulls ? builder->nulls : NULL);
}

#endif
