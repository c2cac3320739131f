#include "aggregate/groups.h"

#include "base/bitset.h"
#include "base/simd.h"

enum {
  MOST_RECENT_KEYS = 1 << 15,
  COMPARED_AT_ONCE = 16,
  SAMPLED_ROWS = 128,
  // With more keys than this, a table of texts is not in the CPU's nearest cache.
  MOST_CACHED_TEXTS = 2048
};

struct ef_recent_key {
  int64_t bits;
  uint32_t group_plus_one; // 0 in an unused entry
};

struct ef_group_slot {
  uint32_t hash;
  uint32_t group_plus_one; // 0 in a free slot
};

ef_groups ef_groups_new(ef_arena *arena, const ef_type *types, uint32_t width, ef_user_range range) {
  ef_groups groups = {.arena = arena, .user_index = UINT32_MAX, .range = range};
  for (uint32_t i = 0; i < width; i++) {
    groups.user_index = types[i] == EF_TYPE_USER ? i : groups.user_index;
  }
  groups.hashed = ef_key_table_new(arena, types, width, groups.user_index == UINT32_MAX);
  if (groups.user_index != UINT32_MAX) {
    groups.first_groups = EF_ZEROS(arena, uint32_t, range.count);
    EF_RESERVE(arena, groups.keys, (uint64_t)range.count * EF_MIN(width, 2U));
  }
  return groups;
}

void ef_groups_number_by_id(ef_groups *groups) {
  groups->is_by_id = true;
  groups->count = groups->range.count;
}

static inline uint32_t append_key(ef_groups *groups, const ef_value *key, uint32_t width) {
  EF_RESERVE(groups->arena, groups->keys, width);
  for (uint32_t i = 0; i < width; i++) {
    groups->keys.items[groups->keys.count++] = key[i];
  }
  return groups->count++;
}

static inline bool has_key(const ef_groups *groups, uint32_t group, const ef_value *key, uint32_t width) {
  const ef_value *own = groups->keys.items + (size_t)group * width;
  for (uint32_t i = 0; i < width; i++) {
    if (!ef_value_equal(groups->hashed.types[i], own[i], key[i])) return false;
  }
  return true;
}

static inline uint32_t join_hashes(uint32_t first, uint32_t second) {
  return first * 0x01000193 + second;
}

static uint32_t hash_key(const ef_groups *groups, const ef_value *key, uint32_t width) {
  uint32_t hash = 0;
  for (uint32_t i = 0; i < width; i++) {
    hash = join_hashes(hash, ef_value_hash(groups->hashed.types[i], key[i]));
  }
  return hash;
}

static void reserve_later_groups(ef_groups *groups, uint32_t more) {
  uint64_t needed = 2 * ((uint64_t)groups->later_count + more);
  if (needed <= groups->slot_count) {
    return;
  }
  // It leaves room for later batches, since moving the slots costs more than clearing them.
  uint64_t count = EF_MAX(groups->slot_count, 16U);
  while (count < needed + EF_MIN(needed, (uint64_t)groups->range.count)) {
    count *= 2;
  }
  ef_group_slot *slots = EF_ZEROS(groups->arena, ef_group_slot, count);
  uint32_t mask = (uint32_t)count - 1;
  for (uint32_t i = 0; i < groups->slot_count; i++) {
    uint32_t at = groups->slots[i].hash & mask;
    if (groups->slots[i].group_plus_one == 0) continue;
    while (slots[at].group_plus_one != 0) {
      at = (at + 1) & mask;
    }
    slots[at] = groups->slots[i];
  }
  groups->slots = slots;
  groups->slot_count = (uint32_t)count;
}

// Room must be reserved.
static uint32_t add_later_key(ef_groups *groups, const ef_value *key, uint32_t width, uint32_t hash) {
  uint32_t mask = groups->slot_count - 1;
  for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
    ef_group_slot *slot = &groups->slots[at];
    if (slot->group_plus_one == 0) {
      groups->later_count++;
      *slot = (ef_group_slot){hash, append_key(groups, key, width) + 1};
      return slot->group_plus_one - 1;
    }
    if (slot->hash == hash && has_key(groups, slot->group_plus_one - 1, key, width)) {
      return slot->group_plus_one - 1;
    }
  }
}

static uint32_t add_user_key(ef_groups *groups, const ef_value *key) {
  uint32_t width = groups->hashed.width;
  uint32_t *first = &groups->first_groups[key[groups->user_index].cell.integer - groups->range.first];
  if (*first == 0) {
    *first = append_key(groups, key, width) + 1;
    return *first - 1;
  }
  if (has_key(groups, *first - 1, key, width)) {
    return *first - 1;
  }
  reserve_later_groups(groups, 1);
  return add_later_key(groups, key, width, hash_key(groups, key, width));
}

ef_index_list ef_groups_of_users(const ef_groups *groups, const ef_user_set *users, ef_arena *arena) {
  ef_groups from = *groups;
  ef_user_set set = *users;
  uint32_t *kept = EF_ARRAY(arena, uint32_t, from.count);
  uint32_t count = 0;
  for (uint32_t group = 0; group < from.count; group++) {
    kept[count] = group;
    count += ef_user_set_has(&set, ef_groups_user(&from, group));
  }
  return (ef_index_list){.items = kept, .count = count};
}

uint32_t ef_groups_add(ef_groups *groups, const ef_value *key) {
  if (groups->user_index != UINT32_MAX) {
    return add_user_key(groups, key);
  }
  uint32_t group = ef_key_table_add(&groups->hashed, key);
  groups->count = groups->hashed.count;
  return group;
}

static inline uint64_t changes_among(const int64_t *cells) {
  uint32_t repeats = 0;
  for (uint32_t row = 0; row < COMPARED_AT_ONCE; row += 2) {
    repeats |= ef_pair_signs(ef_load_pair(cells + row) == ef_load_pair(cells + row - 1)) << row;
  }
  return repeats ^ ef_low_bits(COMPARED_AT_ONCE);
}

// Adds to a bitset the rows whose cell or null flag differs from the row before. The key is not constant.
static void mark_changes(const ef_vector *key, uint32_t rows, uint64_t *changes) {
  const int64_t *cells = &key->cells->integer;
  for (uint32_t row = 1; row < rows;) {
    bool is_whole = row % COMPARED_AT_ONCE == 0 && rows - row >= COMPARED_AT_ONCE;
    changes[row / 64] |= (is_whole ? changes_among(cells + row) : cells[row] != cells[row - 1]) << row % 64;
    row += is_whole ? COMPARED_AT_ONCE : 1;
  }
  const uint8_t *nulls = key->nulls;
  for (uint32_t row = 1; nulls != NULL && row < rows; row++) {
    changes[row / 64] |= (uint64_t)(nulls[row] != nulls[row - 1]) << row % 64;
  }
}

// Makes each row a range.
static void cut_everywhere(ef_row_groups *ranges, ef_arena *scratch) {
  ef_row_groups old = *ranges;
  uint32_t rows = ef_row_groups_rows(&old);
  uint32_t *bounds = EF_ARRAY(scratch, uint32_t, rows + 1);
  for (uint32_t row = 0; row <= rows; row++) {
    bounds[row] = row;
  }
  const uint32_t *users = old.ids != NULL ? ef_row_groups_ids_of_rows(&old, scratch) : NULL;
  *ranges = ef_row_groups_over(rows, users, bounds);
}

// Whether the key changes at most rows, judging by the first ones. Finding where it does not would then save nothing.
static bool changes_often(const ef_vector *key, uint32_t rows) {
  uint32_t sampled = ef_vector_is_constant(key) ? 0 : EF_MIN(rows, (uint32_t)SAMPLED_ROWS);
  uint32_t changes = 0;
  for (uint32_t row = 1; row < sampled; row++) {
    changes += key->cells[row].integer != key->cells[row - 1].integer;
  }
  return changes * 3 > sampled;
}

static bool is_given_by_ranges(const ef_groups *groups, const ef_row_groups *ranges, uint32_t index) {
  return index == groups->user_index && ranges->ids != NULL;
}

// Cuts the ranges wherever a key changes. Returns whether any key differs between rows of the batch.
static bool split(const ef_groups *groups, const ef_vector *keys, ef_row_groups *ranges, ef_arena *scratch) {
  uint32_t rows = ef_row_groups_rows(ranges);
  if (groups->user_index == UINT32_MAX && groups->hashed.width == 1 && changes_often(keys, rows)) {
    cut_everywhere(ranges, scratch);
    return true;
  }
  uint64_t *changes = NULL;
  for (uint32_t i = 0; i < groups->hashed.width; i++) {
    if (!is_given_by_ranges(groups, ranges, i) && !ef_vector_is_constant(&keys[i])) {
      changes = changes != NULL ? changes : ef_bitset_empty(scratch, rows);
      mark_changes(&keys[i], rows, changes);
    }
  }
  if (changes != NULL) {
    ef_row_groups_cut(ranges, changes, scratch);
  }
  return changes != NULL;
}

// Assigns the users that have a group, and lists the others in `unknown`. It does so without a branch, which would
// predict badly. Returns how many are unknown.
static uint32_t assign_known_users(const ef_groups *groups, const uint32_t *users, uint32_t count,
                                   uint32_t *restrict assigned, uint32_t *restrict unknown) {
  const uint32_t *first_groups = groups->first_groups;
  uint32_t first_user = groups->range.first;
  uint32_t unknown_count = 0;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t known = first_groups[users[i] - first_user];
    assigned[i] = known - 1;
    unknown[unknown_count] = i;
    unknown_count += known == 0;
  }
  return unknown_count;
}

static void assign_by_id(const uint32_t *users, uint32_t count, uint32_t first_user, uint32_t *restrict assigned) {
  for (uint32_t i = 0; i < count; i++) {
    assigned[i] = users[i] - first_user;
  }
}

// The users are distinct.
static void assign_by_user(ef_groups *groups, const uint32_t *users, uint32_t count, uint32_t *assigned,
                           ef_arena *scratch) {
  uint32_t first_new = groups->count;
  uint32_t *unknown = first_new > 0 ? EF_ARRAY(scratch, uint32_t, count) : NULL;
  uint32_t new_count = first_new > 0 ? assign_known_users(groups, users, count, assigned, unknown) : count;
  EF_RESERVE(groups->arena, groups->keys, new_count);
  ef_value *keys = groups->keys.items;
  uint32_t *first_groups = groups->first_groups;
  uint32_t first_user = groups->range.first;
  for (uint32_t i = 0; i < new_count; i++) {
    uint32_t range = unknown != NULL ? unknown[i] : i;
    keys[first_new + i] = ef_integer(users[range]);
    first_groups[users[range] - first_user] = first_new + i + 1;
    assigned[range] = first_new + i;
  }
  groups->count += new_count;
  groups->keys.count = groups->count;
}

// Cells with equal bits hold equal values, so recent keys need neither hashing nor comparing. Of pointers that is true
// only within a batch. Returns a power of two of entries.
static ef_recent_key *recent_keys(ef_groups *groups, uint32_t range_count, uint32_t *slots, ef_arena *scratch) {
  ef_type type = groups->hashed.types[0];
  bool is_pointer = type == EF_TYPE_TEXT || ef_is_array(type);
  uint32_t wanted = is_pointer ? EF_MIN(range_count, 4 * groups->count + 256) : 16 * groups->count + 64;
  for (*slots = 16; *slots < EF_MIN(wanted, (uint32_t)MOST_RECENT_KEYS);) {
    *slots *= 2;
  }
  // An entry that is in the wrong slot after growing is still true.
  return is_pointer ? EF_ZEROS(scratch, ef_recent_key, *slots) : EF_EXTEND(groups->arena, groups->recent, *slots);
}

static inline ef_recent_key *recent_entry(ef_recent_key *recent, uint32_t mask, int64_t bits) {
  return &recent[(uint32_t)((uint64_t)bits * UINT64_C(0x9e3779b97f4a7c15) >> 40) & mask];
}

// Assigns the cells from `at` on for as long as they are recent keys, and returns where it stopped.
static __attribute__((noinline)) uint32_t assign_recent(ef_recent_key *recent, uint32_t mask, const ef_cell *cells,
                                                        uint32_t at, uint32_t count, uint32_t *restrict assigned) {
  const ef_cell *cell = cells + at;
#pragma clang loop unroll_count(4)
  for (uint32_t *group = assigned + at; group < assigned + count; group++, cell++) {
    const ef_recent_key *entry = recent_entry(recent, mask, cell->integer);
    if (entry->bits != cell->integer || entry->group_plus_one == 0) break;
    *group = entry->group_plus_one - 1;
  }
  return (uint32_t)(cell - cells);
}

// The key has a value for each range.
static void assign_by_one_key(ef_groups *groups, ef_vector key, uint32_t count, uint32_t *assigned, ef_arena *scratch) {
  uint32_t slots = 0;
  ef_recent_key *recent = recent_keys(groups, count, &slots, scratch);
  for (uint32_t i = 0; i < count; i++) {
    if (key.nulls == NULL) i = assign_recent(recent, slots - 1, key.cells, i, count, assigned);
    if (i == count) break;
    if (ef_vector_is_null(&key, i)) {
      assigned[i] = ef_groups_add(groups, &EF_NULL);
      continue;
    }
    ef_value value = {.cell = key.cells[i]};
    ef_recent_key *entry = recent_entry(recent, slots - 1, value.cell.integer);
    if (entry->bits != value.cell.integer || entry->group_plus_one == 0) {
      *entry = (ef_recent_key){value.cell.integer, ef_groups_add(groups, &value) + 1};
    }
    assigned[i] = entry->group_plus_one - 1;
  }
}

// For texts that seldom repeat within a batch. Each loop leaves the cache misses of many texts free to overlap.
static void assign_by_text(ef_groups *groups, const ef_cell *texts, uint32_t count, uint32_t *restrict assigned) {
  ef_key_table table = groups->hashed;
  for (uint32_t i = 0; i < count; i++) {
    const ef_text *text = texts[i].text;
    assigned[i] = text != NULL ? ef_text_table_guess(&table, text) : EF_NO_KEY;
  }
  for (uint32_t i = 0; i < count; i++) {
    ef_value key = {.cell = texts[i]};
    key.is_null = key.cell.text == NULL;
    if (key.is_null || assigned[i] == EF_NO_KEY ||
        !ef_bytes_equal(ef_text_table_get(&groups->hashed, assigned[i])->bytes, key.cell.text->bytes)) {
      assigned[i] = ef_groups_add(groups, &key);
    }
  }
}

// A guess, for when there are many keys. It holds for a short batch, and for one whose first texts ascend in memory, as
// they do if they come from a dictionary once each.
static bool are_many_distinct_texts(const ef_groups *groups, const ef_vector *key, uint32_t rows) {
  bool are = groups->hashed.types[0] == EF_TYPE_TEXT && groups->count > MOST_CACHED_TEXTS;
  for (uint32_t row = 1; are && rows > MOST_CACHED_TEXTS && row < SAMPLED_ROWS; row++) {
    are = key->cells[row].integer > key->cells[row - 1].integer;
  }
  return are;
}

const uint32_t *ef_groups_add_all(ef_groups *groups, const ef_vector *keys, uint32_t count, ef_arena *scratch) {
  uint32_t *assigned = EF_ARRAY(scratch, uint32_t, count);
  if (ef_vector_is_constant(keys)) {
    ef_value key = ef_vector_get(keys, 0);
    for (uint32_t i = 0; i < count; i++) assigned[i] = i > 0 ? assigned[0] : ef_groups_add(groups, &key);
  } else if (are_many_distinct_texts(groups, keys, count)) {
    assign_by_text(groups, keys->cells, count, assigned);
  } else {
    assign_by_one_key(groups, *keys, count, assigned, scratch);
  }
  return assigned;
}

// ---- The user and one other key ----

// The keys of such groups, each part in every other item.
typedef struct {
  ef_value *users;
  ef_value *others;
} pair_keys;

static inline __attribute__((always_inline)) uint32_t take_first_groups(ef_groups *groups, pair_keys keys,
                                                                        ef_vector other, ef_row_groups ranges,
                                                                        uint32_t *restrict assigned,
                                                                        uint32_t *restrict strays) {
  uint32_t *first_groups = groups->first_groups;
  uint32_t first_user = groups->range.first;
  size_t group_count = groups->count;
  uint32_t *next_stray = strays;
  for (uint32_t i = 0; i < ranges.count; i++) {
    uint32_t user = ranges.ids[i];
    ef_value value = {other.cells[i], other.nulls != NULL && other.nulls[i]};
    keys.users[2 * group_count] = ef_integer(user);
    keys.others[2 * group_count] = value;
    size_t known = first_groups[user - first_user];
    group_count += known == 0;
    known = known != 0 ? known : group_count;
    first_groups[user - first_user] = (uint32_t)known;
    assigned[i] = (uint32_t)known - 1;
    const ef_value *first_key = &keys.others[2 * (known - 1)];
    *next_stray = i;
    next_stray += (first_key->cell.integer != value.cell.integer) | (first_key->is_null != value.is_null);
  }
  groups->count = (uint32_t)group_count;
  return (uint32_t)(next_stray - strays);
}

// Assigns each range to its user's first group, creating that if needed. Lists in `strays` the ranges whose value is
// not bitwise equal to that group's, and returns their number.
static __attribute__((noinline)) uint32_t assign_first_groups(ef_groups *groups, const pair_keys *keys,
                                                              const ef_vector *other, const ef_row_groups *ranges,
                                                              uint32_t *assigned, uint32_t *strays) {
  return other->nulls != NULL
             ? take_first_groups(groups, *keys, *other, *ranges, assigned, strays)
             : take_first_groups(groups, *keys, ef_vector_of(other->cells, NULL), *ranges, assigned, strays);
}

// With nothing else in the loop, the cache misses of reading texts overlap. `hashes` has those of the stray's value and
// of its first group's.
static __attribute__((noinline)) void hash_strays(ef_type type, const ef_value *firsts, ef_vector other,
                                                  const uint32_t *assigned, ef_index_list strays,
                                                  uint32_t *restrict hashes) {
  bool is_all_text = type == EF_TYPE_TEXT && other.nulls == NULL;
  for (size_t i = 0; i < strays.count && is_all_text; i++) {
    const ef_text *own = other.cells[strays.items[i]].text;
    const ef_text *first = firsts[2 * (size_t)assigned[strays.items[i]]].cell.text;
    hashes[2 * i] = own->hash;
    hashes[2 * i + 1] = first != NULL ? first->hash : 0;
  }
  for (size_t i = 0; i < strays.count && !is_all_text; i++) {
    hashes[2 * i] = ef_value_hash(type, ef_vector_get(&other, strays.items[i]));
    hashes[2 * i + 1] = ef_value_hash(type, firsts[2 * (size_t)assigned[strays.items[i]]]);
  }
}

// Room must be reserved, for the key and in the table.
static inline uint32_t add_later_pair(ef_groups *groups, pair_keys keys, ef_type type, uint32_t user, ef_value value,
                                      uint32_t hash) {
  uint32_t mask = groups->slot_count - 1;
  for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
    ef_group_slot *slot = &groups->slots[at];
    size_t group = slot->group_plus_one - 1;
    if (slot->group_plus_one == 0) {
      group = groups->count++;
      groups->later_count++;
      keys.users[2 * group] = ef_integer(user);
      keys.others[2 * group] = value;
      *slot = (ef_group_slot){hash, (uint32_t)group + 1};
      return (uint32_t)group;
    }
    if (slot->hash == hash && keys.users[2 * group].cell.integer == user &&
        ef_value_equal(type, keys.others[2 * group], value)) {
      return (uint32_t)group;
    }
  }
}

// As in a funnel by city. Most ranges have the first value that their user had.
ef_row_groups ef_groups_assign_pairs(ef_groups *groups, const ef_vector *values, const ef_row_groups *ranges,
                                     ef_arena *scratch) {
  ef_row_groups from = *ranges;
  ef_vector other = *values;
  uint32_t other_index = 1 - groups->user_index;
  ef_type type = groups->hashed.types[other_index];
  EF_RESERVE(groups->arena, groups->keys, 2 * ((uint64_t)from.count + 1));
  pair_keys keys = {groups->keys.items + groups->user_index, groups->keys.items + other_index};
  uint32_t *assigned = EF_ARRAY(scratch, uint32_t, from.count);
  ef_index_list strays = {.items = EF_ARRAY(scratch, uint32_t, from.count)};
  strays.count = assign_first_groups(groups, &keys, values, ranges, assigned, strays.items);

  uint32_t *hashes = EF_ARRAY(scratch, uint32_t, 2 * (uint64_t)strays.count);
  hash_strays(type, keys.others, other, assigned, strays, hashes);
  reserve_later_groups(groups, strays.count);
  for (size_t i = 0; i < strays.count; i++) {
    uint32_t range = strays.items[i];
    ef_value value = ef_vector_get(&other, range);
    uint32_t of_value = hashes[2 * i];
    // Equal texts of two segments are strays too.
    if (of_value == hashes[2 * i + 1] && ef_value_equal(type, keys.others[2 * (size_t)assigned[range]], value))
      continue;
    uint32_t of_user = ef_value_hash(EF_TYPE_USER, ef_integer(from.ids[range]));
    uint32_t hash = other_index == 0 ? join_hashes(of_value, of_user) : join_hashes(of_user, of_value);
    assigned[range] = add_later_pair(groups, keys, type, from.ids[range], value, hash);
  }
  groups->keys.count = 2 * groups->count;
  from.ids = assigned;
  return from;
}

// ---- Any keys ----

static void assign_each(ef_groups *groups, const ef_vector *keys, const ef_row_groups *ranges, uint32_t count,
                        uint32_t *assigned, ef_arena *scratch) {
  ef_value *key = EF_ARRAY(scratch, ef_value, groups->hashed.width);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t row = ef_range_start(ranges, i);
    for (uint32_t index = 0; index < groups->hashed.width; index++) {
      key[index] =
          is_given_by_ranges(groups, ranges, index) ? ef_integer(ranges->ids[i]) : ef_vector_get(&keys[index], row);
    }
    assigned[i] = ef_groups_add(groups, key);
  }
}

// The value in the first row of each range.
static ef_vector first_values(const ef_vector *vector, ef_row_groups ranges, ef_arena *scratch) {
  ef_vector from = *vector;
  if (ranges.count == ef_row_groups_rows(&ranges) && !ef_vector_is_constant(vector)) {
    return from;
  }
  ef_vector_builder values = ef_vector_begin(scratch, ranges.count);
  for (uint32_t i = 0; i < ranges.count; i++) {
    ef_vector_set(&values, i, ef_vector_get(&from, ef_range_start(&ranges, i)));
  }
  return ef_vector_end(&values);
}

ef_row_groups ef_groups_assign(ef_groups *groups, const ef_vector *keys, ef_row_groups *ranges, ef_arena *scratch) {
  bool varies = split(groups, keys, ranges, scratch);
  if (groups->hashed.width == 2 && groups->user_index != UINT32_MAX && ranges->ids != NULL) {
    ef_vector values = first_values(&keys[1 - groups->user_index], *ranges, scratch);
    return ef_groups_assign_pairs(groups, &values, ranges, scratch);
  }
  uint32_t count = ranges->count;
  ef_row_groups grouped = *ranges;
  if (varies && groups->hashed.width == 1) {
    ef_vector values = first_values(keys, *ranges, scratch);
    grouped.ids = ef_groups_add_all(groups, &values, count, scratch);
    return grouped;
  }
  uint32_t *assigned = EF_ARRAY(scratch, uint32_t, count);
  grouped.ids = assigned;
  if (groups->is_by_id) {
    grouped.has_distinct_ids = true;
    assign_by_id(ranges->ids, count, groups->range.first, assigned);
  } else if (groups->hashed.width == 1 && is_given_by_ranges(groups, ranges, 0)) {
    grouped.has_distinct_ids = true;
    assign_by_user(groups, ranges->ids, count, assigned, scratch);
  } else if (!varies && groups->user_index == UINT32_MAX) {
    assign_each(groups, keys, ranges, 1, assigned, scratch);
    for (uint32_t i = 1; i < count; i++) {
      assigned[i] = assigned[0];
    }
  } else {
    assign_each(groups, keys, ranges, count, assigned, scratch);
  }
  return grouped;
}
