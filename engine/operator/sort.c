// ORDER BY, LIMIT and OFFSET. Under a limit it holds only about twice the rows that could still be among the first.
#include "base/sort.h"
#include "operator/operator.h"

enum {
  FEWEST_SPARE_ROWS = 1024
};

typedef struct {
  ef_operator base;
  EF_LIST(ef_value) values;
  uint32_t rows;
  bool is_cut; // whether the first rows are in order, and as many as are wanted
} sorter;

static uint32_t width_of(const sorter *sort) {
  return sort->base.stage->values.count;
}

static const ef_value *row_of(const sorter *sort, uint32_t row) {
  return sort->values.items + (size_t)row * width_of(sort);
}

static uint32_t wanted_rows(const ef_stage *stage) {
  return (uint32_t)EF_MIN(EF_MIN(stage->limit, UINT32_MAX) + EF_MIN(stage->offset, UINT32_MAX), UINT32_MAX);
}

static int compare_rows(const ef_stage *stage, const ef_value *a, const ef_value *b) {
  for (uint32_t i = 0; i < stage->order.count; i++) {
    ef_ordering ordering = stage->order.items[i];
    ef_value a_value = a[ordering.value];
    ef_value b_value = b[ordering.value];
    if (a_value.is_null != b_value.is_null) {
      return a_value.is_null == ordering.nulls_first ? -1 : 1;
    }
    int order = ef_value_compare(stage->values.items[ordering.value]->type, a_value, b_value);
    if (order != 0) {
      return (order < 0) == ordering.is_descending ? 1 : -1;
    }
  }
  return 0;
}

static int order_rows(const void *context, uint32_t a, uint32_t b) {
  const sorter *sort = context;
  return compare_rows(sort->base.stage, row_of(sort, a), row_of(sort, b));
}

static void keep_row(sorter *sort, const ef_value *row) {
  ef_arena *arena = &sort->base.arena;
  EF_RESERVE(arena, sort->values, width_of(sort));
  for (uint32_t i = 0; i < width_of(sort); i++) {
    sort->values.items[sort->values.count++] = ef_value_copy(arena, sort->base.stage->values.items[i]->type, row[i]);
  }
  sort->rows++;
}

// Moves the rows that are still wanted to a new arena, so that the text of the others is freed.
static void cut(sorter *sort) {
  uint32_t wanted = wanted_rows(sort->base.stage);
  if (sort->rows <= wanted) {
    return;
  }
  sorter old = *sort;
  const uint32_t *order = ef_sorted_indexes(&old.base.arena, old.rows, order_rows, &old);
  *sort = (sorter){.base = old.base, .is_cut = true};
  sort->base.arena = (ef_arena){0};
  for (uint32_t i = 0; i < wanted; i++) {
    keep_row(sort, row_of(&old, order[i]));
  }
  ef_arena_clear(&old.base.arena);
}

static void offer_row(sorter *sort, const ef_value *row) {
  uint32_t wanted = wanted_rows(sort->base.stage);
  if (wanted == 0 || (sort->is_cut && compare_rows(sort->base.stage, row, row_of(sort, wanted - 1)) >= 0)) {
    return;
  }
  keep_row(sort, row);
  if (sort->rows > 2 * (uint64_t)wanted + FEWEST_SPARE_ROWS) {
    cut(sort);
  }
}

static void push(ef_operator *self, ef_batch *batch) {
  uint32_t width = self->stage->values.count;
  ef_vector *columns = EF_ARRAY(&self->execution->scratch, ef_vector, width);
  ef_value *values = EF_ARRAY(&self->execution->scratch, ef_value, width);
  for (uint32_t i = 0; i < width; i++) {
    columns[i] = ef_batch_evaluate(self->execution, batch, self->stage->values.items[i]);
  }
  for (uint32_t row = 0; row < batch->rows; row++) {
    for (uint32_t i = 0; i < width; i++) {
      values[i] = ef_vector_get(&columns[i], row);
    }
    offer_row((sorter *)self, values);
  }
}

static void emit(sorter *sort, const uint32_t *rows, uint32_t count) {
  ef_arena *scratch = &sort->base.execution->scratch;
  ef_batch batch = {.rows = count, .columns = EF_ARRAY(scratch, ef_vector, width_of(sort))};
  for (uint32_t i = 0; i < width_of(sort); i++) {
    ef_vector_builder column = ef_vector_begin(scratch, count);
    for (uint32_t row = 0; row < count; row++) {
      ef_vector_set(&column, row, row_of(sort, rows[row])[i]);
    }
    batch.columns[i] = ef_vector_end(&column);
  }
  ef_operator_push(sort->base.next, &batch);
  ef_operators_release(sort->base.next);
}

static void finish(ef_operator *self) {
  sorter *sort = (sorter *)self;
  const uint32_t *order = ef_sorted_indexes(&self->arena, sort->rows, order_rows, sort);
  uint32_t end = EF_MIN(sort->rows, wanted_rows(self->stage));
  for (uint64_t first = self->stage->offset; first < end; first += EF_OUTPUT_ROWS) {
    emit(sort, order + first, (uint32_t)EF_MIN(end - first, (uint64_t)EF_OUTPUT_ROWS));
  }
}

static void save(ef_operator *self, ef_buffer *state) {
  sorter *sort = (sorter *)self;
  cut(sort);
  ef_put_varint(state, sort->rows);
  for (uint32_t i = 0; i < sort->values.count; i++) {
    ef_put_value(state, self->stage->values.items[i % width_of(sort)]->type, sort->values.items[i]);
  }
}

static void load(ef_operator *self, ef_cursor *state) {
  ef_arena *scratch = &self->execution->scratch;
  ef_value *row = EF_ARRAY(scratch, ef_value, self->stage->values.count);
  for (uint32_t left = ef_get_count(state); left > 0 && !state->spoiled; left--) {
    for (uint32_t i = 0; i < self->stage->values.count; i++) {
      row[i] = ef_get_value(state, scratch, self->stage->values.items[i]->type);
    }
    offer_row((sorter *)self, row);
  }
}

const ef_operator_kind ef_sort_operator = {
    .size = sizeof(sorter), .push = push, .finish = finish, .save = save, .load = load};
