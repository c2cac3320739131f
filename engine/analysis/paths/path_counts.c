#include "analysis/paths/paths.h"

enum {
  FEWEST_SLOTS = 64,
  // Up to here the slots take little memory, so they grow quickly.
  MANY_SLOTS = 1 << 18,
  WAITING_PATHS = 64
};

typedef struct {
  ef_operator base;
  ef_path_counts counts; // its width is 0 until it has begun
  ef_tally values;       // for the bucket "other": all chains by the breakdown's value
  // Paths are added several at a time, so that their cache misses overlap.
  uint32_t waiting_count;
  uint32_t hashes[WAITING_PATHS];
  uint32_t waiting[WAITING_PATHS * EF_MOST_PATH_CODES];
} counter;

static const ef_paths *paths_of(const ef_operator *base) {
  return ((const ef_analysis *)base->stage->custom.settings)->settings;
}

static ef_path_counts no_counts(uint32_t width, ef_key_table names, ef_arena *arena) {
  ef_path_counts counts = {.width = width, .names = names};
  counts.path_bytes = sizeof(ef_counted_path) + (width + 1) / 2 * sizeof(uint64_t);
  EF_EXTEND(arena, counts.slots, FEWEST_SLOTS);
  return counts;
}

static ef_path_counts *begun(ef_operator *base) {
  counter *self = (counter *)base;
  if (self->counts.width == 0) {
    const ef_paths *paths = paths_of(base);
    const ef_breakdown *breakdown = &paths->funnel.breakdown;
    ef_key_table names = ef_name_table_new(&base->arena, &paths->name_type);
    self->counts = no_counts(paths->depth + paths->selection.is_other, names, &base->arena);
    if (paths->selection.is_other) self->values = ef_tally_new(&base->arena, breakdown->types, breakdown->width, 1);
  }
  return &self->counts;
}

static uint32_t add_value(counter *self, const ef_value *value, uint64_t chains) {
  uint32_t number = ef_tally_add_key(&self->values, value);
  ef_tally_cells(&self->values, number)->rows += chains;
  return number;
}

uint32_t ef_count_value(ef_operator *gatherer, const ef_value *value) {
  return add_value((counter *)gatherer, value, 1);
}

ef_key_table *ef_counted_names(ef_operator *gatherer) {
  return &begun(gatherer)->names;
}

static inline uint32_t hash_of(const ef_path_counts *counts, const uint32_t *codes) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < counts->width; i++) {
    sum = sum * 0x01000193 + codes[i];
  }
  return ef_mix(sum);
}

// NULL if it has not been counted.
static inline ef_counted_path *find_path(const ef_path_counts *counts, const uint32_t *codes, uint32_t hash) {
  uint32_t mask = counts->slots.count - 1;
  for (uint32_t at = hash; counts->slots.items[at & mask] != 0; at++) {
    uint32_t slot = counts->slots.items[at & mask];
    if ((slot ^ hash) > mask) continue;
    ef_counted_path *path = ef_path_at(counts, (slot & mask) - 1);
    uint32_t same = 0;
    while (same < counts->width && path->codes[same] == codes[same]) same++;
    if (same == counts->width) return path;
  }
  return NULL;
}

static inline void take_slot(ef_path_counts *counts, uint32_t path, uint32_t hash) {
  uint32_t mask = counts->slots.count - 1;
  uint32_t at = hash;
  while (counts->slots.items[at & mask] != 0) at++;
  counts->slots.items[at & mask] = (hash & ~mask) | (path + 1);
}

static void grow_slots(ef_path_counts *counts, ef_arena *arena) {
  uint64_t slot_count = (uint64_t)counts->slots.count * (counts->slots.count < MANY_SLOTS ? 4 : 2);
  counts->slots.count = 0;
  EF_EXTEND(arena, counts->slots, slot_count);
  for (uint32_t path = 0; path < counts->path_count; path++) {
    take_slot(counts, path, hash_of(counts, ef_path_at(counts, path)->codes));
  }
}

static void add_path(ef_path_counts *counts, ef_arena *arena, const uint32_t *codes, uint32_t hash, uint64_t anchors) {
  ef_counted_path *path = find_path(counts, codes, hash);
  if (path != NULL) {
    path->anchors += anchors;
    return;
  }
  uint32_t number = counts->path_count++;
  if (number % EF_BLOCK_PATHS == 0) {
    EF_APPEND(arena, counts->blocks, ef_arena_take(arena, (size_t)EF_BLOCK_PATHS * counts->path_bytes));
  }
  path = ef_path_at(counts, number);
  path->anchors = anchors;
  for (uint32_t i = 0; i < counts->width; i++) {
    path->codes[i] = codes[i];
  }
  take_slot(counts, number, hash);
  if (counts->path_count > counts->slots.count / 2) grow_slots(counts, arena);
}

// Brings each waiting path's slot into the CPU's cache, and then the path in that slot, as Wasm cannot prefetch.
static void touch_waiting(const counter *self) {
  const ef_path_counts *counts = &self->counts;
  uint32_t mask = counts->slots.count - 1;
  for (uint32_t i = 0; i < self->waiting_count && counts->path_count > 0; i++) {
    uint32_t number = counts->slots.items[self->hashes[i] & mask] & mask;
    (void)*(volatile const uint64_t *)&ef_path_at(counts, number - (number > 0))->anchors;
  }
}

static void add_waiting(counter *self) {
  touch_waiting(self);
  for (uint32_t i = 0; i < self->waiting_count; i++) {
    add_path(&self->counts, &self->base.arena, self->waiting + (size_t)i * self->counts.width, self->hashes[i], 1);
  }
  self->waiting_count = 0;
}

void ef_count_path(ef_operator *gatherer, const uint32_t *codes) {
  counter *self = (counter *)gatherer;
  // `volatile` keeps the loop from becoming a call of memcpy.
  volatile uint32_t *waiting = self->waiting + (size_t)self->waiting_count * self->counts.width;
  for (uint32_t i = 0, width = self->counts.width; i < width; i++) waiting[i] = codes[i];
  self->hashes[self->waiting_count++] = hash_of(&self->counts, codes);
  if (self->waiting_count == WAITING_PATHS) add_waiting(self);
}

// The general message would advise on SQL.
static void check_memory(const ef_operator *base) {
  size_t limit = base->execution->memory_limit;
  if (base->arena.size > limit) {
    ef_set_error(base->execution->evaluator.error, EF_ERROR_LIMIT, EF_NO_POSITION,
                 "the distinct paths need more than the memory limit of %u MiB; lower the depth, narrow the range, "
                 "name rows by something with fewer values, or raise the limit",
                 (unsigned)(limit >> 20));
  }
}

static void end_users(ef_operator *base) {
  add_waiting((counter *)base);
  check_memory(base);
}

static void save_values(const counter *self, ef_buffer *state) {
  const ef_breakdown *breakdown = &paths_of(&self->base)->funnel.breakdown;
  ef_put_varint(state, self->values.keys.count);
  for (uint32_t number = 0; number < self->values.keys.count; number++) {
    for (uint32_t i = 0; i < breakdown->width; i++) {
      ef_put_value(state, breakdown->types[i], ef_groups_key(&self->values.keys, number)[i]);
    }
    ef_put_varint(state, ef_tally_cells(&self->values, number)->rows);
  }
}

// Returns the number that each of the state's values has here.
static ef_index_list load_values(counter *self, ef_cursor *state, ef_arena *scratch) {
  const ef_breakdown *breakdown = &paths_of(&self->base)->funnel.breakdown;
  ef_index_list numbers = {0};
  for (uint32_t left = ef_get_count(state); left > 0 && !state->spoiled; left--) {
    ef_value value[EF_MAX_BREAKDOWN_WIDTH];
    for (uint32_t i = 0; i < breakdown->width; i++) {
      value[i] = ef_get_value(state, scratch, breakdown->types[i]);
    }
    EF_APPEND(scratch, numbers, add_value(self, value, ef_get_varint(state)));
  }
  return numbers;
}

// The names from code 1 on, for the bucket "other" the values, and then each path's count and codes.
static void save(ef_operator *base, ef_buffer *state) {
  const ef_path_counts *counts = begun(base);
  ef_put_varint(state, counts->names.count - 1);
  for (uint32_t code = 1; code < counts->names.count; code++) {
    ef_put_value(state, *counts->names.types, *ef_key_table_get(&counts->names, code));
  }
  if (paths_of(base)->selection.is_other) save_values((counter *)base, state);
  ef_put_varint(state, counts->path_count);
  for (uint32_t path = 0; path < counts->path_count; path++) {
    ef_put_varint(state, ef_path_at(counts, path)->anchors);
    for (uint32_t i = 0; i < counts->width; i++) {
      ef_put_varint(state, ef_path_at(counts, path)->codes[i]);
    }
  }
}

static void load(ef_operator *base, ef_cursor *state) {
  ef_path_counts *counts = begun(base);
  ef_arena *scratch = &base->execution->scratch;
  uint32_t last_code = ef_get_count(state);
  uint32_t *own_codes = EF_ZEROS(scratch, uint32_t, (uint64_t)last_code + 1);
  for (uint32_t code = 1; code <= last_code && !state->spoiled; code++) {
    ef_value name = ef_get_value(state, scratch, *counts->names.types);
    own_codes[code] = ef_key_table_add(&counts->names, &name);
  }
  const ef_paths *paths = paths_of(base);
  ef_index_list own_values = {0};
  if (paths->selection.is_other) own_values = load_values((counter *)base, state, scratch);
  for (uint32_t left = ef_get_count(state); left > 0 && !state->spoiled; left--) {
    uint64_t count = ef_get_varint(state);
    uint32_t codes[EF_MOST_PATH_CODES] = {0};
    for (uint32_t i = 0; i < paths->depth; i++) {
      codes[i] = own_codes[ef_get_bounded(state, last_code)];
    }
    if (paths->selection.is_other && ef_expect(state, own_values.count > 0)) {
      codes[paths->depth] = own_values.items[ef_get_bounded(state, own_values.count - 1)];
    }
    add_path(counts, &base->arena, codes, hash_of(counts, codes), count);
  }
  check_memory(base);
}

// The paths of the values that are neither NULL nor left out, without those values.
static ef_path_counts paths_of_others(const counter *self, const ef_key_table *left_out, ef_arena *arena) {
  const ef_paths *paths = paths_of(&self->base);
  ef_path_counts others = no_counts(paths->depth, self->counts.names, arena);
  for (uint32_t number = 0; number < self->counts.path_count; number++) {
    const ef_counted_path *path = ef_path_at(&self->counts, number);
    const ef_value *value = ef_groups_key(&self->values.keys, path->codes[paths->depth]);
    if (!ef_breakdown_is_null(&paths->funnel.breakdown, value) && ef_key_table_find(left_out, value) == EF_NO_KEY) {
      add_path(&others, arena, path->codes, hash_of(&others, path->codes), path->anchors);
    }
  }
  return others;
}

static void reply_with_report(ef_operator *base, ef_buffer *reply) {
  const counter *self = (counter *)base;
  const ef_path_counts *counts = begun(base);
  if (!paths_of(base)->selection.is_other) {
    ef_paths_report(base->stage->custom.settings, counts, NULL, reply);
    return;
  }
  ef_key_table left_out = ef_breakdown_largest(&paths_of(base)->funnel.breakdown, &self->values, reply->arena);
  ef_path_counts others = paths_of_others(self, &left_out, reply->arena);
  ef_paths_report(base->stage->custom.settings, &others, &left_out, reply);
}

const ef_operator_kind ef_path_counts_operator = {
    .size = sizeof(counter), .end_users = end_users, .save = save, .load = load, .reply = reply_with_report};
