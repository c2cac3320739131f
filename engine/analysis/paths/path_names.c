#include "analysis/paths/path_names.h"

ef_key_table ef_name_table_new(ef_arena *arena, const ef_type *type) {
  ef_key_table table = ef_key_table_new(arena, type, 1, true);
  ef_key_table_add(&table, &EF_NULL);
  return table;
}

void ef_find_name(const ef_path_names *names, int64_t bits, ef_recent_name *found) {
  ef_value name = ef_integer(bits);
  bool is_hidden = names->is_hidden != NULL && ef_is_true(ef_evaluate_with(names->evaluator, names->is_hidden, name));
  *found = (ef_recent_name){bits, is_hidden ? EF_PATH_ENDED : ef_key_table_add(names->table, &name), true};
}
