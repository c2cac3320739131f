// The state of paths: how many anchors have each whole path, which is held as the codes of its names.
#ifndef EF_ANALYSIS_PATHS_PATH_COUNTS_H
#define EF_ANALYSIS_PATHS_PATH_COUNTS_H

#include "analysis/paths/path_names.h"
#include "base/limits.h"
#include "operator/operator.h"

enum {
  EF_BLOCK_PATHS = 1024,
  EF_MOST_PATH_CODES = EF_MAX_PATH_DEPTH + 1
};

typedef struct {
  uint64_t anchors; // how many have the path
  uint32_t codes[]; // `width` of them
} ef_counted_path;

typedef struct {
  uint32_t width; // the codes of a path
  uint32_t path_bytes;
  ef_key_table names; // a name's number is its code
  uint32_t path_count;
  // One long list of paths would need a larger gap than a small heap has between its cached pages.
  EF_LIST(uint8_t *) blocks;
  // A power of two of them. Each is 0, or a path's number plus one, with its hash in the bits that no index has.
  ef_index_list slots;
} ef_path_counts;

static inline ef_counted_path *ef_path_at(const ef_path_counts *counts, uint32_t path) {
  uint8_t *block = counts->blocks.items[path / EF_BLOCK_PATHS];
  return (ef_counted_path *)(block + (size_t)(path % EF_BLOCK_PATHS) * counts->path_bytes);
}

// The gathering stage of paths, which replies with the report. Its settings are an ef_analysis. Rows are not pushed
// into it: a visit calls ef_count_path.
extern const ef_operator_kind ef_path_counts_operator;
ef_key_table *ef_counted_names(ef_operator *gatherer);
// For the bucket "other": counts a chain under its breakdown's value, selected or not, and returns the value's number.
uint32_t ef_count_value(ef_operator *gatherer, const ef_value *value);
// It takes one of those names' codes for each column, and for the bucket "other" that number after them.
void ef_count_path(ef_operator *gatherer, const uint32_t *codes);

#endif
