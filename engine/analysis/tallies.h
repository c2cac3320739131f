// The state of every analysis: counts of its rows by key and cell, and distributions of durations.
#ifndef EF_ANALYSIS_TALLIES_H
#define EF_ANALYSIS_TALLIES_H

#include "analysis/analysis.h"
#include "analysis/durations.h"
#include "base/float_sum.h"
#include "operator/operator.h"

typedef struct {
  uint64_t rows;
  uint64_t pending; // how many of the rows are pending; set only for the report
} ef_tally_cell;

// It is exact, so the order of adding does not matter. A column fills one of the two.
typedef struct {
  ef_wide_sum integers;
  ef_float_sum floats;
} ef_tally_sum;

// A count in a direct tally that may be pending.
typedef struct {
  int64_t deadline;
  uint32_t cell;
} ef_open_count;

typedef struct {
  ef_groups keys;
  uint32_t cells_per_key;
  EF_LIST(ef_tally_cell) cells;
  EF_LIST(ef_tally_sum) sums; // `sums_per_key` for each key, as far as any has been added to
  EF_LIST(ef_open_count) open;
} ef_tally;

// As many of each as the ef_analysis says. The direct tallies follow the others.
struct ef_tallies {
  ef_tally *items;
  ef_durations *durations;
};

// Borrows the types.
ef_tally ef_tally_new(ef_arena *arena, const ef_type *types, uint32_t width, uint32_t cells_per_key);
// Adds the key if it is new, and returns its number.
uint32_t ef_tally_add_key(ef_tally *tally, const ef_value *key);
// The same for many keys of one part.
const uint32_t *ef_tally_add_keys(ef_tally *tally, const ef_vector *keys, uint32_t count, ef_arena *scratch);

static inline ef_tally_cell *ef_tally_cells(const ef_tally *tally, uint32_t key) {
  return tally->cells.items + (size_t)key * tally->cells_per_key;
}

// The keys' numbers, ascending by their values, with NULL last.
const uint32_t *ef_tally_order_by_key(const ef_tally *tally, ef_arena *arena);
// The same, but those with the most rows come first.
const uint32_t *ef_tally_order_by_size(const ef_tally *tally, ef_arena *arena);

// The gathering stage of an analysis, which replies with its report. Its settings are an ef_analysis.
extern const ef_operator_kind ef_tally_operator;
ef_tallies *ef_tallies_of(ef_operator *tally_operator);
// Counts one in a direct tally. `cell`, `time` and `deadline` are as in a row.
void ef_tallies_count(ef_tallies *tallies, uint32_t tally, uint32_t key, uint32_t cell, int64_t time, int64_t deadline);
// These three fail the query if a sum of floats overflows. NULL adds nothing.
void ef_tallies_add_to_sum(ef_tallies *tallies, uint32_t tally, uint32_t key, uint32_t sum, ef_type type,
                           ef_value value);
// Adds all of a key's sums to `into`, or with a `sign` of -1 takes them out.
void ef_tallies_merge_sums(ef_tallies *tallies, uint32_t tally, uint32_t key, int sign, ef_tally_sum *into);
// Appends a number. A sum of integers is rounded only if it is past 64 bits.
void ef_tallies_tag_sum(ef_tallies *tallies, const ef_tally_sum *sum, ef_type type, ef_buffer *reply);
// No row with a deadline up to this time is pending.
int64_t ef_tallies_settled_time(ef_operator *tally_operator);

#endif
