// A run as one job reads it, under the rules in segment.h.
#ifndef EF_SEGMENT_RUN_H
#define EF_SEGMENT_RUN_H

#include "base/row_groups.h"
#include "base/vector.h"
#include "segment/packed.h"
#include "segment/segment.h"

// Finds a row's range in a run's row groups without a search. There is one for every 32 rows.
typedef struct {
  uint32_t bits;   // which of the 32 rows start a range
  uint32_t before; // how many earlier rows do
} ef_range_index;

static inline uint32_t ef_range_of_row(const ef_range_index *index, uint32_t row) {
  return index[row / 32].before + (uint32_t)__builtin_popcount(index[row / 32].bits << (31 - row % 32)) - 1;
}

typedef struct ef_run_values ef_run_values;

typedef struct {
  ef_segment *segment;
  const ef_run_head *head;
  // If set, the run stands for only its rows with one value of one column. Its statistics can be used, but not its
  // pages.
  const ef_run_column *narrowed;
  ef_page *users;
  ef_page *counts;
  ef_page *positions;
  ef_run_values *values; // for each of the head's columns
  bool is_counted;       // in the scan's statistics
  // Set by ef_run_row_groups.
  ef_row_groups row_groups;
  const ef_range_index *range_index;
} ef_run;

static inline ef_run ef_run_in(ef_segment *segment, const ef_run_head *head) {
  return (ef_run){.segment = segment, .head = head};
}

// NULL if the column is NULL in every row.
const ef_run_column *ef_run_statistics(const ef_run *run, uint32_t column);
// The value of a column whose statistics say that it is constant.
EF_MUST_USE ef_value ef_run_constant(const ef_run *run, uint32_t column, ef_arena *arena);

void ef_run_want_users(ef_run *run);
// The ids as they were written: the segment's remap is yet to be applied.
EF_MUST_USE const roaring_bitmap_t *ef_run_users(const ef_run *run);

void ef_run_want_row_groups(ef_run *run);
// Each user's rows, with the actual ids, which ascend unless the segment has a remap.
EF_MUST_USE const ef_row_groups *ef_run_row_groups(ef_run *run);

// The user column reads as ids. For a text column, the caller must also want the segment's dictionary.
void ef_run_want_column(ef_run *run, uint32_t column);
// Where the run holds the page of a column that is not constant, for a caller that derives it.
ef_page **ef_run_values_page(ef_run *run, uint32_t column);
// As ef_run_want_column, but only these rows may then be read. They ascend.
void ef_run_want_rows(ef_run *run, uint32_t column, const ef_rows *rows);
// Once the rows' values are in, marks the texts that they have in the segment's dictionary, if the column is text.
void ef_run_mark_texts(const ef_run *run, uint32_t column, const ef_rows *rows);
// The raw values of a column that is not constant.
EF_MUST_USE const ef_packed *ef_run_packed(const ef_run *run, uint32_t column);
// In the schema's type. Text is borrowed from the pages.
EF_MUST_USE ef_vector ef_run_read(ef_run *run, uint32_t column, const ef_rows *rows, ef_arena *arena);
// Whether ef_run_cut can read the column.
bool ef_run_can_cut(const ef_run *run, uint32_t column, const ef_rows *rows);
// Cuts the rows' ranges wherever the column changes, and reads it once for each range. It compares raw values, so no
// other row is turned into a value.
EF_MUST_USE ef_vector ef_run_cut(const ef_run *run, uint32_t column, const ef_rows *rows, ef_row_groups *ranges,
                                 ef_arena *arena);
// The time column, mostly with no copying. It gives none unless the run's times are close enough, and were read whole.
EF_MUST_USE ef_offsets ef_run_read_time_offsets(const ef_run *run, const ef_rows *rows, ef_arena *arena);

// A row's position is twice the number of its user's rows in the segment up to and at its time, plus 1 if another of
// them has the same time. It shows where rows of runs that were not read lie between those that were.
void ef_run_want_positions(ef_run *run);
EF_MUST_USE int64_t *ef_run_read_positions(const ef_run *run, const ef_rows *rows, ef_arena *arena);

// The users that have each value of a column in the run, with ids as they were written.
typedef struct {
  ef_run_column value; // what to narrow the run to
  const roaring_bitmap_t *users;
  uint32_t user_count;
} ef_index_entry;

typedef EF_LIST(ef_index_entry) ef_bitmap_index;

// `page` is the `index` page that the column's statistics name. The result lives in it.
EF_MUST_USE const ef_bitmap_index *ef_run_index(const ef_run *run, uint32_t column, ef_page *page);

#endif
