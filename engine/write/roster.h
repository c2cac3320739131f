#ifndef EF_WRITE_ROSTER_H
#define EF_WRITE_ROSTER_H

#include "base/key_table.h"

// A user's number is their place in `keys`. It stands for them until the roster is resolved and they have an id.
struct ef_roster {
  ef_engine *engine;
  ef_arena arena;
  ef_key_table keys;
  const uint32_t *written; // the ids in segments, by number; NULL until resolved
  ef_index_list latest;    // the ids that the latest job found
  uint32_t first_new;      // latest ids from this one on are in no chunk yet
  uint32_t end_user;
};

#endif
