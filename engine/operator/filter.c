// HAVING, and WHERE over a subquery. It is never first: the scan applies a WHERE over the dataset itself.
#include "operator/operator.h"

static ef_vector pick_rows(const ef_vector *column, const uint32_t *rows, uint32_t count, ef_arena *arena) {
  if (ef_vector_is_constant(column)) {
    return *column;
  }
  ef_vector_builder picked = ef_vector_begin(arena, count);
  for (uint32_t i = 0; i < count; i++) {
    ef_vector_set(&picked, i, ef_vector_get(column, rows[i]));
  }
  return ef_vector_end(&picked);
}

static void push(ef_operator *self, ef_batch *batch) {
  ef_arena *scratch = &self->execution->scratch;
  ef_vector condition = ef_batch_evaluate(self->execution, batch, self->stage->values.items[0]);
  uint32_t *rows = EF_ARRAY(scratch, uint32_t, batch->rows);
  ef_batch passed = {.columns = EF_ARRAY(scratch, ef_vector, self->stage->input_width)};
  for (uint32_t row = 0; row < batch->rows; row++) {
    rows[passed.rows] = row;
    passed.rows += ef_vector_cell(&condition, row).integer != 0;
  }
  for (uint32_t i = 0; i < self->stage->input_width; i++) {
    passed.columns[i] = pick_rows(&batch->columns[i], rows, passed.rows, scratch);
  }
  ef_operator_push(self->next, &passed);
}

const ef_operator_kind ef_filter_operator = {.size = sizeof(ef_operator), .push = push};
