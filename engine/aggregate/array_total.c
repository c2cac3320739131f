// sumArrayLong: adds arrays item by item. The result is as long as the longest.
#include "aggregate/aggregator.h"
#include "base/wide_sum.h"

typedef struct {
  EF_LIST(ef_wide_sum) sums;
  bool is_set;
} total;

typedef struct {
  ef_aggregator base;
  EF_LIST(total) totals;
} array_totals;

static total *total_of(ef_aggregator *self, uint32_t group) {
  return &((array_totals *)self)->totals.items[group];
}

static void extend(ef_aggregator *self, uint32_t count) {
  EF_EXTEND(self->arena, ((array_totals *)self)->totals, count);
}

static inline ef_wide_sum *sums_for(ef_aggregator *self, total *kept, uint32_t length) {
  if (length > kept->sums.count || !kept->is_set) {
    EF_EXTEND(self->arena, kept->sums, length);
    kept->is_set = true;
  }
  return kept->sums.items;
}

static void add(ef_aggregator *self, const ef_vector *args, const ef_stretches *stretches) {
  for (uint32_t i = 0, row = 0; i < stretches->grouping.count; i++) {
    total *kept = total_of(self, stretches->grouping.groups[i]);
    for (uint32_t end = ef_stretch_start(stretches, i + 1); row < end; row++) {
      if (ef_vector_is_null(args, row)) {
        continue;
      }
      const ef_array *array = ef_vector_cell(args, row).array;
      ef_wide_sum *sums = sums_for(self, kept, array->count);
      for (uint32_t item = 0; item < array->count; item++) {
        ef_wide_add(&sums[item], array->items[item].integer);
      }
    }
  }
}

static ef_value result(ef_aggregator *self, uint32_t group) {
  const total *kept = total_of(self, group);
  if (!kept->is_set) {
    return EF_NULL;
  }
  ef_array *array = ef_array_new(self->scratch, kept->sums.count);
  for (uint32_t i = 0; i < array->count; i++) {
    if (!ef_wide_fits(kept->sums.items[i])) {
      return ef_aggregator_overflow(self);
    }
    array->items[i].integer = (int64_t)kept->sums.items[i].low;
  }
  return ef_pointer(array);
}

static void save(ef_aggregator *self, uint32_t group, ef_buffer *state) {
  const total *kept = total_of(self, group);
  ef_put_u8(state, kept->is_set);
  ef_put_varint(state, kept->sums.count);
  for (uint32_t i = 0; i < kept->sums.count; i++) {
    ef_put_wide(state, kept->sums.items[i]);
  }
}

static void load(ef_aggregator *self, uint32_t group, ef_cursor *state) {
  bool is_set = ef_get_u8(state) != 0;
  uint32_t length = ef_get_count(state);
  if (is_set) {
    ef_wide_sum *sums = sums_for(self, total_of(self, group), length);
    for (uint32_t i = 0; i < length; i++) {
      ef_wide_merge(&sums[i], ef_get_wide(state));
    }
  }
}

const ef_aggregator_kind ef_array_total = {
    .size = sizeof(array_totals), .extend = extend, .add = add, .result = result, .save = save, .load = load};
