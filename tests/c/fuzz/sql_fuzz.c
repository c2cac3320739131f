// The input is SQL text.
#include "fuzz/harness.h"

void fuzz_make_seeds(void) {
  fuzz_seed_queries(false);
}

void fuzz_one(ef_cursor input) {
  fuzz_query(ef_get(&input, input.left));
}
