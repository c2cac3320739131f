// Whether a row is pending depends on the dataset's newest time, which an append to any shard moves. So the state keeps
// the deadlines of the rows that might be, and they are judged only for the report.
//
// The bytes of a state are those that version 0.1 wrote for a funnel. Sums and direct tallies only add to them.
#include "analysis/tallies.h"

#include <math.h>

#include "base/sort.h"

typedef struct {
  ef_operator base;
  const ef_analysis *analysis; // NULL until it has begun
  ef_tallies tallies;
  int64_t known_time; // a lower bound on `as_of`, in any dataset that has the rows seen here
  // The rows that might be pending, and the number of each one's cell in each tally.
  EF_LIST(int64_t) deadlines;
  ef_index_list open_cells;
} counter;

// A row may be later than `as_of`, as when a device's clock is ahead. It must not close the windows of others.
static int64_t known_after(const counter *self, int64_t known_time, int64_t seen) {
  return EF_MAX(known_time, EF_MIN(seen, self->analysis->as_of));
}

// ---- One tally ----

ef_tally ef_tally_new(ef_arena *arena, const ef_type *types, uint32_t width, uint32_t cells_per_key) {
  return (ef_tally){.keys = ef_groups_new(arena, types, width, (ef_user_range){0}), .cells_per_key = cells_per_key};
}

static void extend_cells(ef_tally *tally) {
  EF_EXTEND(tally->keys.arena, tally->cells, (uint64_t)tally->keys.count * tally->cells_per_key);
}

uint32_t ef_tally_add_key(ef_tally *tally, const ef_value *key) {
  uint32_t number = ef_groups_add(&tally->keys, key);
  extend_cells(tally);
  return number;
}

const uint32_t *ef_tally_add_keys(ef_tally *tally, const ef_vector *keys, uint32_t count, ef_arena *scratch) {
  const uint32_t *numbers = ef_groups_add_all(&tally->keys, keys, count, scratch);
  extend_cells(tally);
  return numbers;
}

static ef_row_groups find_keys(ef_tally *tally, const ef_batch *batch, uint32_t first_slot, ef_arena *scratch) {
  uint32_t bounds[] = {0, batch->rows};
  ef_row_groups ranges = ef_row_groups_over(1, NULL, ef_arena_copy(scratch, bounds, sizeof bounds));
  ef_row_groups groups = ef_groups_assign(&tally->keys, &batch->columns[first_slot], &ranges, scratch);
  extend_cells(tally);
  return groups;
}

// For a batch whose rows all count in the same cell of their key.
static void count_ranges(ef_tally *tally, const ef_batch *batch, uint32_t first_slot, ef_arena *scratch) {
  ef_row_groups groups = find_keys(tally, batch, first_slot, scratch);
  ef_tally_cell *cells = tally->cells.items + batch->columns[EF_ROW_CELL].cells->integer - 1;
  for (uint32_t i = 0; i < groups.count; i++) {
    cells[(size_t)groups.ids[i] * tally->cells_per_key].rows += ef_range_rows(&groups, i);
  }
}

// Counts each row, and returns the number of its cell.
static const uint32_t *count_rows(ef_tally *tally, const ef_batch *batch, uint32_t first_slot, ef_arena *scratch) {
  ef_row_groups groups = find_keys(tally, batch, first_slot, scratch);
  ef_vector chosen = batch->columns[EF_ROW_CELL];
  ef_tally_cell *cells = tally->cells.items;
  uint32_t *numbers = EF_ARRAY(scratch, uint32_t, batch->rows);
  for (uint32_t i = 0, row = 0; i < groups.count; i++) {
    uint32_t first_cell = groups.ids[i] * tally->cells_per_key;
    for (uint32_t end = ef_range_end(&groups, i); row < end; row++) {
      uint32_t number = first_cell + (uint32_t)ef_vector_cell(&chosen, row).integer - 1;
      cells[number].rows++;
      numbers[row] = number;
    }
  }
  return numbers;
}

static void save_tally(const ef_tally *tally, ef_buffer *state) {
  ef_put_varint(state, tally->keys.count);
  for (uint32_t key = 0; key < tally->keys.count; key++) {
    for (uint32_t i = 0; i < tally->keys.hashed.width; i++) {
      ef_put_value(state, tally->keys.hashed.types[i], ef_groups_key(&tally->keys, key)[i]);
    }
    for (uint32_t i = 0; i < tally->cells_per_key; i++) {
      ef_put_varint(state, ef_tally_cells(tally, key)[i].rows);
    }
  }
}

// Returns the number here of each of the saved cells.
static ef_index_list load_tally(ef_tally *tally, ef_cursor *state, ef_arena *scratch) {
  ef_index_list numbers = {0};
  ef_value *key = EF_ARRAY(scratch, ef_value, tally->keys.hashed.width);
  for (uint32_t left = ef_get_count(state); left > 0 && !state->spoiled; left--) {
    for (uint32_t i = 0; i < tally->keys.hashed.width; i++) {
      key[i] = ef_get_value(state, scratch, tally->keys.hashed.types[i]);
    }
    uint32_t first = ef_tally_add_key(tally, key) * tally->cells_per_key;
    for (uint32_t number = first; number < first + tally->cells_per_key; number++) {
      tally->cells.items[number].rows += ef_get_varint(state);
      EF_APPEND(scratch, numbers, number);
    }
  }
  return numbers;
}

static int compare_keys(const void *context, uint32_t a, uint32_t b) {
  const ef_groups *keys = &((const ef_tally *)context)->keys;
  int order = 0;
  for (uint32_t i = 0; i < keys->hashed.width && order == 0; i++) {
    order = ef_value_compare(keys->hashed.types[i], ef_groups_key(keys, a)[i], ef_groups_key(keys, b)[i]);
  }
  return order;
}

static int compare_sizes(const void *context, uint32_t a, uint32_t b) {
  const ef_tally *tally = context;
  uint64_t a_rows = 0;
  uint64_t b_rows = 0;
  for (uint32_t i = 0; i < tally->cells_per_key; i++) {
    a_rows += ef_tally_cells(tally, a)[i].rows;
    b_rows += ef_tally_cells(tally, b)[i].rows;
  }
  if (a_rows == b_rows) {
    return compare_keys(context, a, b);
  }
  return a_rows > b_rows ? -1 : 1;
}

const uint32_t *ef_tally_order_by_key(const ef_tally *tally, ef_arena *arena) {
  return ef_sorted_indexes(arena, tally->keys.count, compare_keys, tally);
}

const uint32_t *ef_tally_order_by_size(const ef_tally *tally, ef_arena *arena) {
  return ef_sorted_indexes(arena, tally->keys.count, compare_sizes, tally);
}

// ---- Sums ----

static counter *counter_of(ef_tallies *tallies) {
  return (counter *)((char *)tallies - offsetof(counter, tallies));
}

static ef_tally_sum *sums_of(const counter *self, ef_tally *tally, uint32_t key) {
  uint64_t first = (uint64_t)key * self->analysis->sums_per_key;
  EF_EXTEND(tally->keys.arena, tally->sums, first + self->analysis->sums_per_key);
  return tally->sums.items + first;
}

static void check_sum(const counter *self, bool fits) {
  if (!fits) {
    ef_set_error(self->base.execution->evaluator.error, EF_ERROR_LIMIT, EF_NO_POSITION, "a sum is too large a number");
  }
}

void ef_tallies_add_to_sum(ef_tallies *tallies, uint32_t tally, uint32_t key, uint32_t sum, ef_type type,
                           ef_value value) {
  counter *self = counter_of(tallies);
  ef_tally_sum *own = sums_of(self, &tallies->items[tally], key) + sum;
  if (type == EF_TYPE_FLOAT) {
    check_sum(self, ef_float_sum_add(&own->floats, &self->base.arena, value.cell.real));
  } else {
    ef_wide_add(&own->integers, value.cell.integer);
  }
}

void ef_tallies_merge_sums(ef_tallies *tallies, uint32_t tally, uint32_t key, int sign, ef_tally_sum *into) {
  counter *self = counter_of(tallies);
  for (uint32_t i = 0; i < self->analysis->sums_per_key; i++) {
    const ef_tally_sum *own = sums_of(self, &tallies->items[tally], key) + i;
    ef_wide_sum negated = {0 - own->integers.low, ~own->integers.high + (own->integers.low == 0)};
    ef_wide_merge(&into[i].integers, sign > 0 ? own->integers : negated);
    for (uint32_t part = 0; part < own->floats.count; part++) {
      check_sum(self, ef_float_sum_add(&into[i].floats, &self->base.arena, sign * own->floats.items[part]));
    }
  }
}

void ef_tallies_tag_sum(ef_tallies *tallies, const ef_tally_sum *sum, ef_type type, ef_buffer *reply) {
  if (type != EF_TYPE_FLOAT && ef_wide_fits(sum->integers)) {
    ef_tag_integer(reply, (int64_t)sum->integers.low);
    return;
  }
  double rounded = type == EF_TYPE_FLOAT ? ef_float_sum_round(&sum->floats) : ef_wide_real(sum->integers);
  check_sum(counter_of(tallies), isfinite(rounded));
  ef_tag_value(reply, EF_TYPE_FLOAT, ef_real(rounded));
}

static void save_sums(const counter *self, ef_tally *tally, ef_buffer *state) {
  for (uint32_t key = 0; key < tally->keys.count; key++) {
    for (uint32_t i = 0; i < self->analysis->sums_per_key; i++) {
      const ef_tally_sum *sum = sums_of(self, tally, key) + i;
      ef_put_wide(state, sum->integers);
      ef_float_sum_save(&sum->floats, state);
    }
  }
}

// `cells` is what load_tally returned.
static void load_sums(counter *self, ef_tally *tally, ef_index_list cells, ef_cursor *state) {
  for (uint32_t cell = 0; cell < cells.count; cell += tally->cells_per_key) {
    for (uint32_t i = 0; i < self->analysis->sums_per_key; i++) {
      ef_tally_sum *sum = sums_of(self, tally, cells.items[cell] / tally->cells_per_key) + i;
      ef_wide_merge(&sum->integers, ef_get_wide(state));
      check_sum(self, ef_float_sum_load(&sum->floats, &self->base.arena, state));
    }
  }
}

// ---- Direct tallies ----

static __attribute__((noinline)) void add_open_count(ef_tally *tally, ef_open_count open) {
  EF_APPEND(tally->keys.arena, tally->open, open);
}

void ef_tallies_count(ef_tallies *tallies, uint32_t tally, uint32_t key, uint32_t cell, int64_t time,
                      int64_t deadline) {
  counter *self = counter_of(tallies);
  ef_tally *own = &tallies->items[tally];
  uint32_t number = key * own->cells_per_key + cell - 1;
  own->cells.items[number].rows++;
  self->known_time = known_after(self, self->known_time, time);
  if (deadline > self->known_time) {
    add_open_count(own, (ef_open_count){deadline, number});
  }
}

static ef_tally *direct_tally(const counter *self, uint32_t index) {
  return &self->tallies.items[self->analysis->tallies.count + index];
}

static void save_direct(const counter *self, ef_tally *tally, ef_buffer *state) {
  save_tally(tally, state);
  save_sums(self, tally, state);
  for (uint32_t i = 0; i < tally->open.count; i++) {
    if (tally->open.items[i].deadline > self->known_time) {
      ef_put_varint(state, ef_elapsed(self->known_time, tally->open.items[i].deadline));
      ef_put_varint(state, tally->open.items[i].cell);
    }
  }
  ef_put_varint(state, 0);
}

// `known_time` is the state's own.
static void load_direct(counter *self, ef_tally *tally, int64_t known_time, ef_cursor *state) {
  ef_index_list cells = load_tally(tally, state, &self->base.execution->scratch);
  load_sums(self, tally, cells, state);
  for (uint64_t left = ef_get_varint(state); left > 0; left = ef_get_varint(state)) {
    uint64_t saved = ef_get_varint(state);
    int64_t deadline = ef_time_after(known_time, left);
    if (ef_expect(state, saved < cells.count) && deadline > self->known_time) {
      add_open_count(tally, (ef_open_count){deadline, cells.items[saved]});
    }
  }
}

// ---- The operator ----

static counter *begun(ef_operator *base) {
  counter *self = (counter *)base;
  if (self->analysis != NULL) {
    return self;
  }
  const ef_analysis *analysis = base->stage->custom.settings;
  self->analysis = analysis;
  self->known_time = analysis->has_as_of ? analysis->as_of : EF_NO_DEADLINE;
  uint32_t of_rows = analysis->tallies.count;
  self->tallies.items = EF_ARRAY(&base->arena, ef_tally, of_rows + analysis->direct_tallies.count);
  for (uint32_t i = 0; i < of_rows + analysis->direct_tallies.count; i++) {
    const ef_tally_key *key = i < of_rows ? &analysis->tallies.items[i] : &analysis->direct_tallies.items[i - of_rows];
    self->tallies.items[i] = ef_tally_new(&base->arena, key->types, key->width, analysis->cells_per_key);
  }
  self->tallies.durations = EF_ARRAY(&base->arena, ef_durations, analysis->duration_count);
  for (uint32_t i = 0; i < analysis->duration_count; i++) {
    self->tallies.durations[i] = ef_durations_new(&base->arena, analysis->time->unit);
  }
  return self;
}

ef_tallies *ef_tallies_of(ef_operator *tally_operator) {
  return &begun(tally_operator)->tallies;
}

int64_t ef_tallies_settled_time(ef_operator *tally_operator) {
  return begun(tally_operator)->known_time;
}

// Returns the room for the row's cell in each tally.
static uint32_t *add_open_row(counter *self, int64_t deadline) {
  uint32_t tally_count = self->analysis->tallies.count;
  EF_APPEND(&self->base.arena, self->deadlines, deadline);
  EF_RESERVE(&self->base.arena, self->open_cells, tally_count);
  self->open_cells.count += tally_count;
  return self->open_cells.items + self->open_cells.count - tally_count;
}

// The rows of traced chains have one cell, and most have no deadline.
static void push_traced(counter *self, const ef_batch *batch) {
  for (uint32_t i = 0; i < self->analysis->tallies.count; i++) {
    count_ranges(&self->tallies.items[i], batch, self->analysis->tallies.items[i].first_slot,
                 &self->base.execution->scratch);
  }
  const ef_cell *times = batch->columns[EF_ROW_TIME].cells;
  int64_t latest = INT64_MIN;
  for (uint32_t row = 0, rows = batch->rows; row < rows; row++) {
    latest = EF_MAX(latest, times[row].integer);
  }
  self->known_time = known_after(self, self->known_time, latest);
}

static void push(ef_operator *base, ef_batch *batch) {
  counter *self = begun(base);
  if (ef_vector_is_constant(&batch->columns[EF_ROW_CELL]) && ef_vector_is_constant(&batch->columns[EF_ROW_DEADLINE])) {
    push_traced(self, batch);
    return;
  }
  ef_arena *scratch = &base->execution->scratch;
  uint32_t tally_count = self->analysis->tallies.count;
  const uint32_t **cells = EF_ARRAY(scratch, const uint32_t *, tally_count);
  for (uint32_t i = 0; i < tally_count; i++) {
    cells[i] = count_rows(&self->tallies.items[i], batch, self->analysis->tallies.items[i].first_slot, scratch);
  }
  const ef_cell *times = batch->columns[EF_ROW_TIME].cells;
  const ef_cell *deadlines = batch->columns[EF_ROW_DEADLINE].cells;
  int64_t known_time = self->known_time;
  for (uint32_t row = 0, rows = batch->rows; row < rows; row++) {
    known_time = known_after(self, known_time, times[row].integer);
    if (deadlines[row].integer > known_time) {
      uint32_t *open_cells = add_open_row(self, deadlines[row].integer);
      for (uint32_t i = 0; i < tally_count; i++) {
        open_cells[i] = cells[i][row];
      }
    }
  }
  self->known_time = known_time;
}

static void save(ef_operator *base, ef_buffer *state) {
  counter *self = begun(base);
  uint32_t tally_count = self->analysis->tallies.count;
  ef_put_signed(state, self->known_time);
  for (uint32_t i = 0; i < tally_count; i++) {
    save_tally(&self->tallies.items[i], state);
    save_sums(self, &self->tallies.items[i], state);
  }
  for (uint32_t i = 0; i < self->analysis->direct_tallies.count; i++) {
    save_direct(self, direct_tally(self, i), state);
  }
  for (uint32_t i = 0; i < self->analysis->duration_count; i++) {
    ef_durations_save(&self->tallies.durations[i], state);
  }
  for (uint32_t row = 0; row < self->deadlines.count; row++) {
    if (self->deadlines.items[row] > self->known_time) {
      ef_put_varint(state, ef_elapsed(self->known_time, self->deadlines.items[row]));
      for (uint32_t i = 0; i < tally_count; i++) {
        ef_put_varint(state, self->open_cells.items[row * tally_count + i]);
      }
    }
  }
  ef_put_varint(state, 0);
}

static void load(ef_operator *base, ef_cursor *state) {
  counter *self = begun(base);
  ef_arena *scratch = &base->execution->scratch;
  uint32_t tally_count = self->analysis->tallies.count;
  int64_t known_time = ef_get_signed(state);
  self->known_time = EF_MAX(self->known_time, known_time);
  ef_index_list *cells = EF_ARRAY(scratch, ef_index_list, tally_count);
  for (uint32_t i = 0; i < tally_count; i++) {
    cells[i] = load_tally(&self->tallies.items[i], state, scratch);
    load_sums(self, &self->tallies.items[i], cells[i], state);
  }
  for (uint32_t i = 0; i < self->analysis->direct_tallies.count; i++) {
    load_direct(self, direct_tally(self, i), known_time, state);
  }
  for (uint32_t i = 0; i < self->analysis->duration_count; i++) {
    ef_durations_load(&self->tallies.durations[i], state);
  }
  uint32_t *own_cells = EF_ARRAY(scratch, uint32_t, tally_count);
  for (uint64_t left = ef_get_varint(state); left > 0; left = ef_get_varint(state)) {
    for (uint32_t i = 0; i < tally_count; i++) {
      uint64_t saved = ef_get_varint(state);
      if (!ef_expect(state, saved < cells[i].count)) {
        return;
      }
      own_cells[i] = cells[i].items[saved];
    }
    int64_t deadline = ef_time_after(known_time, left);
    if (deadline > self->known_time) {
      memcpy(add_open_row(self, deadline), own_cells, tally_count * sizeof *own_cells);
    }
  }
}

static void reply_with_report(ef_operator *base, ef_buffer *reply) {
  counter *self = begun(base);
  const ef_analysis *analysis = self->analysis;
  for (uint32_t row = 0; row < self->deadlines.count; row++) {
    for (uint32_t i = 0; i < analysis->tallies.count && self->deadlines.items[row] > analysis->as_of; i++) {
      self->tallies.items[i].cells.items[self->open_cells.items[row * analysis->tallies.count + i]].pending++;
    }
  }
  for (uint32_t i = 0; i < analysis->direct_tallies.count; i++) {
    ef_tally *tally = direct_tally(self, i);
    for (uint32_t open = 0; open < tally->open.count; open++) {
      tally->cells.items[tally->open.items[open].cell].pending += tally->open.items[open].deadline > analysis->as_of;
    }
  }
  analysis->kind->report(analysis, &self->tallies, reply);
}

const ef_operator_kind ef_tally_operator = {
    .size = sizeof(counter), .push = push, .save = save, .load = load, .reply = reply_with_report};
