#include "aggregate/stretches.h"

#include "base/bitset.h"
#include "base/lanes.h"

enum {
  COMPARED_AT_ONCE = 16
};

static inline uint64_t changes_among(const int64_t *cells) {
  uint32_t repeats = 0;
  for (uint32_t row = 0; row < COMPARED_AT_ONCE; row += 2) {
    repeats |= ef_pair_signs(ef_load_pair(cells + row) == ef_load_pair(cells + row - 1)) << row;
  }
  return repeats ^ ef_low_bits(COMPARED_AT_ONCE);
}

void ef_mark_changes(const ef_vector *key, uint32_t rows, uint64_t *changes) {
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

// A key mostly changes with the user, so few cuts fall inside a stretch.
void ef_stretches_cut(ef_stretches *stretches, uint64_t *changes, ef_arena *scratch) {
  ef_stretches old = *stretches;
  uint32_t first_row = old.grouping.bounds[0];
  for (uint32_t i = 0; i < old.grouping.count; i++) {
    ef_bitset_remove(changes, old.grouping.bounds[i] - first_row);
  }
  uint32_t *cuts = EF_ARRAY(scratch, uint32_t, old.rows + 1);
  uint32_t cut_count = ef_bitset_list(changes, 0, old.rows, cuts);
  if (cut_count == 0) {
    return;
  }
  cuts[cut_count] = UINT32_MAX;
  uint32_t *bounds = EF_ARRAY(scratch, uint32_t, old.grouping.count + cut_count + 1);
  uint32_t *users = EF_ARRAY(scratch, uint32_t, old.grouping.count + cut_count);
  uint32_t count = 0;
  for (uint32_t i = 0; i < old.grouping.count; i++) {
    uint32_t user = old.users != NULL ? old.users[i] : 0;
    users[count] = user;
    bounds[count++] = old.grouping.bounds[i] - first_row;
    for (uint32_t end = old.grouping.bounds[i + 1] - first_row; *cuts < end; cuts++) {
      users[count] = user;
      bounds[count++] = *cuts;
    }
  }
  bounds[count] = old.rows;
  stretches->grouping = (ef_grouping){.count = count, .bounds = bounds};
  stretches->users = old.users != NULL ? users : NULL;
}
