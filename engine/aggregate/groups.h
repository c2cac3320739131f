// Numbers the distinct keys of a GROUP BY.
#ifndef EF_AGGREGATE_GROUPS_H
#define EF_AGGREGATE_GROUPS_H

#include "base/key_table.h"
#include "base/row_groups.h"
#include "base/user_set.h"
#include "base/vector.h"

typedef struct {
  uint32_t first;
  uint32_t count;
} ef_user_range;

typedef struct ef_recent_key ef_recent_key;
typedef struct ef_group_slot ef_group_slot;

// If keys include a user, each user's first group is looked up by their id. Only their later groups are hashed, in a
// table that refers to `keys`; `hashed` then gives only the types.
typedef struct {
  ef_arena *arena;
  ef_key_table hashed;
  uint32_t count;
  EF_LIST(ef_recent_key) recent; // kept between batches, if the one key is not a pointer
  uint32_t user_index;           // of the user in a key. If it is UINT32_MAX, the fields below are unused
  ef_user_range range;
  bool is_by_id;          // see ef_groups_number_by_id
  uint32_t *first_groups; // for each user of the range: the group plus one, or 0
  ef_group_slot *slots;   // a power of two of them, at most half in use
  uint32_t slot_count;
  uint32_t later_count;
  EF_LIST(ef_value) keys;
} ef_groups;

// Keys that hold a user must be of `range`, and are borrowed. Others are copied.
ef_groups ef_groups_new(ef_arena *arena, const ef_type *types, uint32_t width, ef_user_range range);
// Gives each user of the range a group, in order. The user must be the whole key, and there must be no group yet. Such
// groups are only assigned, and their keys only read with ef_groups_user.
void ef_groups_number_by_id(ef_groups *groups);
uint32_t ef_groups_add(ef_groups *groups, const ef_value *key);
// The same for many keys of one part.
const uint32_t *ef_groups_add_all(ef_groups *groups, const ef_vector *keys, uint32_t count, ef_arena *scratch);

static inline const ef_value *ef_groups_key(const ef_groups *groups, uint32_t group) {
  const ef_value *keys = groups->user_index == UINT32_MAX ? groups->hashed.values.items : groups->keys.items;
  return keys + (size_t)group * groups->hashed.width;
}

// The user in a group's key.
static inline uint32_t ef_groups_user(const ef_groups *groups, uint32_t group) {
  return groups->is_by_id ? groups->range.first + group
                          : (uint32_t)ef_groups_key(groups, group)[groups->user_index].cell.integer;
}

// The groups whose key has one of these users, ascending.
ef_index_list ef_groups_of_users(const ef_groups *groups, const ef_user_set *users, ef_arena *arena);

// Finds the groups of a batch's rows. `ranges` lie end to end; their ids are users, or NULL if those are not known.
// With users, the user's key vector is not read. Cuts `ranges` wherever a key changes, and returns the same ranges with
// groups as their ids.
ef_row_groups ef_groups_assign(ef_groups *groups, const ef_vector *keys, ef_row_groups *ranges, ef_arena *scratch);
// The same where a key is the user and one other value, which is given for each range and is not constant.
ef_row_groups ef_groups_assign_pairs(ef_groups *groups, const ef_vector *values, const ef_row_groups *ranges,
                                     ef_arena *scratch);

#endif
