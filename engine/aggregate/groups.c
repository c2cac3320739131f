#include "aggregate/groups.h"

#include "base/bitset.h"

enum {
  MOST_RECENT_KEYS = 1 << 15
};

ef_groups ef_groups_new(ef_arena *arena, const ef_type *types, uint32_t width, ef_user_range range) {
  ef_groups groups = {.arena = arena, .user_place = UINT32_MAX, .range = range};
  for (uint32_t i = 0; i < width; i++) {
    groups.user_place = types[i] == EF_TYPE_USER ? i : groups.user_place;
  }
  groups.hashed = ef_key_table_new(arena, types, width, groups.user_place == UINT32_MAX);
  if (groups.user_place != UINT32_MAX) {
    groups.first_groups = EF_ZEROS(arena, uint32_t, range.count);
  }
  return groups;
}

static inline uint32_t append_key(ef_groups *groups, const ef_value *key) {
  uint32_t width = groups->hashed.width;
  EF_RESERVE(groups->arena, groups->keys, width);
  for (uint32_t i = 0; i < width; i++) {
    groups->keys.items[groups->keys.count++] = key[i];
  }
  return groups->count++;
}

static uint32_t add_later_key(ef_groups *groups, const ef_value *key) {
  uint32_t number = ef_key_table_add(&groups->hashed, key);
  if (number == groups->hashed_groups.count) {
    EF_APPEND(groups->arena, groups->hashed_groups, append_key(groups, key));
  }
  return groups->hashed_groups.items[number];
}

static uint32_t add_user_key(ef_groups *groups, const ef_value *key) {
  uint32_t *first = &groups->first_groups[key[groups->user_place].cell.integer - groups->range.first];
  if (*first == 0) {
    *first = append_key(groups, key) + 1;
    return *first - 1;
  }
  const ef_value *held = groups->keys.items + (size_t)(*first - 1) * groups->hashed.width;
  for (uint32_t i = 0; i < groups->hashed.width; i++) {
    if (!ef_value_equal(groups->hashed.types[i], held[i], key[i])) {
      return add_later_key(groups, key);
    }
  }
  return *first - 1;
}

uint32_t ef_groups_add(ef_groups *groups, const ef_value *key) {
  if (groups->user_place != UINT32_MAX) {
    return add_user_key(groups, key);
  }
  uint32_t group = ef_key_table_add(&groups->hashed, key);
  groups->count = groups->hashed.count;
  return group;
}

static bool is_given_by_stretches(const ef_groups *groups, const ef_stretches *stretches, uint32_t place) {
  return place == groups->user_place && stretches->users != NULL;
}

// Returns whether any key differs between rows of the batch.
static bool split(const ef_groups *groups, const ef_vector *keys, ef_stretches *stretches, ef_arena *scratch) {
  uint64_t *changes = NULL;
  for (uint32_t i = 0; i < groups->hashed.width; i++) {
    if (!is_given_by_stretches(groups, stretches, i) && !ef_vector_is_constant(&keys[i])) {
      changes = changes != NULL ? changes : ef_bitset_empty(scratch, stretches->rows);
      ef_mark_changes(&keys[i], stretches->rows, changes);
    }
  }
  if (changes != NULL) {
    ef_stretches_cut(stretches, changes, scratch);
  }
  return changes != NULL;
}

// Whether a user is new cannot be predicted, so the new ones are listed without a branch. Returns how many.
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
    uint32_t stretch = unknown != NULL ? unknown[i] : i;
    keys[first_new + i] = ef_integer(users[stretch]);
    first_groups[users[stretch] - first_user] = first_new + i + 1;
    assigned[stretch] = first_new + i;
  }
  groups->count += new_count;
  groups->keys.count = groups->count;
}

// Within a batch, cells with equal bits hold equal values, so recent keys need neither hashing nor comparing.
static void assign_by_one_key(ef_groups *groups, const ef_vector *key, const ef_stretches *stretches,
                              uint32_t *assigned, ef_arena *scratch) {
  uint32_t slots = 16;
  while (slots < MOST_RECENT_KEYS && slots < stretches->grouping.count && slots < 4 * groups->count + 256) {
    slots *= 2;
  }
  uint32_t *recent_groups = EF_ZEROS(scratch, uint32_t, slots);
  int64_t *recent_bits = EF_ARRAY(scratch, int64_t, slots);
  for (uint32_t i = 0; i < stretches->grouping.count; i++) {
    ef_value value = ef_vector_get(key, ef_stretch_start(stretches, i));
    uint32_t slot = ef_mix((uint64_t)value.cell.integer) & (slots - 1);
    if (value.is_null) {
      assigned[i] = ef_groups_add(groups, &value);
      continue;
    }
    if (recent_groups[slot] == 0 || recent_bits[slot] != value.cell.integer) {
      recent_groups[slot] = ef_groups_add(groups, &value) + 1;
      recent_bits[slot] = value.cell.integer;
    }
    assigned[i] = recent_groups[slot] - 1;
  }
}

// Gives each stretch the first group of its user, which is made if need be. Returns how many it lists as `strays`:
// their other key does not have the same bits as that group's.
static uint32_t assign_first_groups(ef_groups *groups, ef_vector other, ef_stretches stretches,
                                    uint32_t *restrict assigned, uint32_t *restrict strays) {
  EF_RESERVE(groups->arena, groups->keys, 2 * ((uint64_t)stretches.grouping.count + 1));
  ef_value *users = groups->keys.items + groups->user_place;
  ef_value *others = groups->keys.items + (1 - groups->user_place);
  uint32_t *first_groups = groups->first_groups;
  uint32_t first_user = groups->range.first;
  uint32_t first_row = stretches.grouping.bounds[0];
  size_t group_count = groups->count;
  uint32_t stray_count = 0;
  for (uint32_t i = 0; i < stretches.grouping.count; i++) {
    uint32_t user = stretches.users[i];
    ef_value value = ef_vector_get(&other, stretches.grouping.bounds[i] - first_row);
    users[2 * group_count] = ef_integer(user);
    others[2 * group_count] = value;
    size_t known = first_groups[user - first_user];
    group_count += known == 0;
    known |= group_count & (0 - (size_t)(known == 0));
    first_groups[user - first_user] = (uint32_t)known;
    assigned[i] = (uint32_t)known - 1;
    const ef_value *held = &others[2 * (known - 1)];
    strays[stray_count] = i;
    stray_count += (held->cell.integer != value.cell.integer) | (held->is_null != value.is_null);
  }
  groups->count = (uint32_t)group_count;
  groups->keys.count = 2 * groups->count;
  return stray_count;
}

// The user and one other key, as in a funnel by city. Most stretches have the first value that their user had.
static void assign_by_user_and_key(ef_groups *groups, const ef_vector *keys, const ef_stretches *stretches,
                                   uint32_t *assigned, ef_arena *scratch) {
  uint32_t other_place = 1 - groups->user_place;
  uint32_t *strays = EF_ARRAY(scratch, uint32_t, stretches->grouping.count);
  uint32_t stray_count = assign_first_groups(groups, keys[other_place], *stretches, assigned, strays);
  for (uint32_t i = 0; i < stray_count; i++) {
    ef_value key[2];
    key[groups->user_place] = ef_integer(stretches->users[strays[i]]);
    key[other_place] = ef_vector_get(&keys[other_place], ef_stretch_start(stretches, strays[i]));
    assigned[strays[i]] = add_user_key(groups, key);
  }
}

static void assign_each(ef_groups *groups, const ef_vector *keys, const ef_stretches *stretches, uint32_t count,
                        uint32_t *assigned, ef_arena *scratch) {
  ef_value *key = EF_ARRAY(scratch, ef_value, groups->hashed.width);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t row = ef_stretch_start(stretches, i);
    for (uint32_t place = 0; place < groups->hashed.width; place++) {
      key[place] = is_given_by_stretches(groups, stretches, place) ? ef_integer(stretches->users[i])
                                                                   : ef_vector_get(&keys[place], row);
    }
    assigned[i] = ef_groups_add(groups, key);
  }
}

void ef_groups_assign(ef_groups *groups, const ef_vector *keys, ef_stretches *stretches, ef_arena *scratch) {
  bool varies = split(groups, keys, stretches, scratch);
  uint32_t count = stretches->grouping.count;
  uint32_t *assigned = EF_ARRAY(scratch, uint32_t, count);
  stretches->grouping.groups = assigned;
  if (groups->hashed.width == 1 && is_given_by_stretches(groups, stretches, 0)) {
    stretches->grouping.groups_are_distinct = true;
    assign_by_user(groups, stretches->users, count, assigned, scratch);
  } else if (groups->hashed.width == 2 && groups->user_place != UINT32_MAX && stretches->users != NULL) {
    assign_by_user_and_key(groups, keys, stretches, assigned, scratch);
  } else if (!varies && groups->user_place == UINT32_MAX) {
    assign_each(groups, keys, stretches, 1, assigned, scratch);
    for (uint32_t i = 1; i < count; i++) {
      assigned[i] = assigned[0];
    }
  } else if (groups->hashed.width == 1) {
    assign_by_one_key(groups, keys, stretches, assigned, scratch);
  } else {
    assign_each(groups, keys, stretches, count, assigned, scratch);
  }
}
