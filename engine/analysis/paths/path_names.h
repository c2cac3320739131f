// Gives the names in paths codes, so that a long name, such as a URL, is stored once and never compared.
#ifndef EF_ANALYSIS_PATHS_PATH_NAMES_H
#define EF_ANALYSIS_PATHS_PATH_NAMES_H

#include "base/hash.h"
#include "base/key_table.h"
#include "expr/evaluate.h"

// The code of NULL, which fills a path after its end. Hidden names have it too.
#define EF_PATH_ENDED 0

enum {
  EF_RECENT_NAMES = 1024
};

// Within a range of users, cells with equal bits hold equal values. So most names are found without comparing them.
typedef struct {
  int64_t bits;
  uint32_t code;
  bool is_used;
} ef_recent_name;

// For one range of users.
typedef struct {
  ef_key_table *table; // a name's number is its code
  const ef_evaluator *evaluator;
  const ef_expr *is_hidden; // a test of a name, or NULL
  ef_recent_name recent[EF_RECENT_NAMES];
} ef_path_names;

// A table that has only NULL. It copies names, and borrows the type.
ef_key_table ef_name_table_new(ef_arena *arena, const ef_type *type);
void ef_find_name(const ef_path_names *names, int64_t bits, ef_recent_name *found);

static inline uint32_t ef_name_code(ef_path_names *names, ef_value name) {
  if (name.is_null) {
    return EF_PATH_ENDED;
  }
  ef_recent_name *recent = &names->recent[ef_mix((uint64_t)name.cell.integer) % EF_RECENT_NAMES];
  if (recent->bits != name.cell.integer || !recent->is_used) ef_find_name(names, name.cell.integer, recent);
  return recent->code;
}

#endif
