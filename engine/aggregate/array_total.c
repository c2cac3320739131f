// sumArrayLong: adds arrays item by item. The result is as long as the longest.
#include "aggregate/aggregator.h"
#include "base/wide_sum.h"

enum {
  RECENT_ARRAYS = 128
};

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

static inline void add_array(ef_aggregator *self, total *kept, const ef_array *array, uint32_t times) {
  ef_wide_sum *sums = sums_for(self, kept, array->count);
  for (uint32_t item = 0; item < array->count; item++) {
    ef_wide_add_times(&sums[item], array->items[item].integer, times);
  }
}

// A funnel's arrays are a few shared ones, so it is quicker to count each than to add it every time.
static void add_repeated(ef_aggregator *self, total *kept, const ef_vector *arrays, uint32_t row, uint32_t end) {
  const ef_array *recent[RECENT_ARRAYS] = {0};
  uint32_t repeats[RECENT_ARRAYS] = {0};
  for (; row < end; row++) {
    const ef_array *array = ef_vector_cell(arrays, row).array;
    uint32_t slot = (uintptr_t)array / sizeof(ef_cell) % RECENT_ARRAYS;
    if (recent[slot] != array) {
      if (recent[slot] != NULL) {
        add_array(self, kept, recent[slot], repeats[slot]);
      }
      recent[slot] = array;
      repeats[slot] = 0;
    }
    repeats[slot]++;
  }
  for (uint32_t slot = 0; slot < RECENT_ARRAYS; slot++) {
    if (recent[slot] != NULL) {
      add_array(self, kept, recent[slot], repeats[slot]);
    }
  }
}

static void add(ef_aggregator *self, const ef_vector *args, const ef_stretches *stretches) {
  for (uint32_t i = 0; i < stretches->grouping.count; i++) {
    total *kept = total_of(self, stretches->grouping.groups[i]);
    uint32_t row = ef_stretch_start(stretches, i);
    uint32_t end = ef_stretch_start(stretches, i + 1);
    if (end - row >= RECENT_ARRAYS) {
      add_repeated(self, kept, args, row, end);
      continue;
    }
    for (; row < end; row++) {
      if (!ef_vector_is_null(args, row)) {
        add_array(self, kept, ef_vector_cell(args, row).array, 1);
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
