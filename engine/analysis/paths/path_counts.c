#include "analysis/paths/paths.h"

enum {
  FEWEST_SLOTS = 64,
  // Up to here the slots take little memory, so they grow quickly.
  MANY_SLOTS = 1 << 18,
  WAITING_PATHS = 64
};

typedef struct {
  ef_operator base;
  ef_path_counts counts; // its depth is 0 until it has begun
  // Paths are added several at a time, so that their cache misses overlap.
  uint32_t waiting_count;
  uint32_t hashes[WAITING_PATHS];
  uint32_t waiting[WAITING_PATHS * EF_MAX_PATH_DEPTH];
} counter;

static ef_path_counts *begun(ef_operator *base) {
  ef_path_counts *counts = &((counter *)base)->counts;
  if (counts->depth == 0) {
    const ef_paths *paths = ((const ef_analysis *)base->stage->custom.settings)->settings;
    counts->depth = paths->depth;
    counts->path_bytes = sizeof(ef_counted_path) + (paths->depth + 1) / 2 * sizeof(uint64_t);
    counts->names = ef_name_table_new(&base->arena, &paths->name_type);
    EF_EXTEND(&base->arena, counts->slots, FEWEST_SLOTS);
  }
  return counts;
}

ef_key_table *ef_counted_names(ef_operator *gatherer) {
  return &begun(gatherer)->names;
}

static inline uint32_t hash_of(const ef_path_counts *counts, const uint32_t *codes) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < counts->depth; i++) {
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
    while (same < counts->depth && path->codes[same] == codes[same]) same++;
    if (same == counts->depth) return path;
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
  for (uint32_t i = 0; i < counts->depth; i++) {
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
    add_path(&self->counts, &self->base.arena, self->waiting + (size_t)i * self->counts.depth, self->hashes[i], 1);
  }
  self->waiting_count = 0;
}

void ef_count_path(ef_operator *gatherer, const uint32_t *codes) {
  counter *self = (counter *)gatherer;
  // `volatile` keeps the loop from becoming a call of memcpy.
  volatile uint32_t *waiting = self->waiting + (size_t)self->waiting_count * self->counts.depth;
  for (uint32_t i = 0, depth = self->counts.depth; i < depth; i++) waiting[i] = codes[i];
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

// The names from code 1 on, and then each path's count and codes.
static void save(ef_operator *base, ef_buffer *state) {
  const ef_path_counts *counts = begun(base);
  ef_put_varint(state, counts->names.count - 1);
  for (uint32_t code = 1; code < counts->names.count; code++) {
    ef_put_value(state, *counts->names.types, *ef_key_table_get(&counts->names, code));
  }
  ef_put_varint(state, counts->path_count);
  for (uint32_t path = 0; path < counts->path_count; path++) {
    ef_put_varint(state, ef_path_at(counts, path)->anchors);
    for (uint32_t i = 0; i < counts->depth; i++) {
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
  for (uint32_t left = ef_get_count(state); left > 0 && !state->spoiled; left--) {
    uint64_t count = ef_get_varint(state);
    uint32_t codes[EF_MAX_PATH_DEPTH] = {0};
    for (uint32_t i = 0; i < counts->depth; i++) {
      codes[i] = own_codes[ef_get_bounded(state, last_code)];
    }
    add_path(counts, &base->arena, codes, hash_of(counts, codes), count);
  }
  check_memory(base);
}

static void reply_with_report(ef_operator *base, ef_buffer *reply) {
  ef_paths_report(base->stage->custom.settings, begun(base), reply);
}

const ef_operator_kind ef_path_counts_operator = {
    .size = sizeof(counter), .end_users = end_users, .save = save, .load = load, .reply = reply_with_report};
