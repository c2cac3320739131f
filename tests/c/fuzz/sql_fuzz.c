// The input is SQL text.
#include "fuzz/harness.h"

void fuzz_make_seeds(void) {
  for (uint32_t i = 0; i < SAMPLE_QUERY_COUNT; i++) fuzz_seed(ef_string(SAMPLE_QUERIES[i]));
}

void fuzz_one(ef_cursor input) {
  fuzz_query(sql_query, ef_get(&input, input.left));
}
