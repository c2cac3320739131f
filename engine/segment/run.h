// A run as one job reads it, under the rules in segment.h.
#ifndef EF_SEGMENT_RUN_H
#define EF_SEGMENT_RUN_H

#include "base/vector.h"
#include "segment/packed.h"
#include "segment/segment.h"

// Which of 32 rows start a span, and how many rows before them do.
typedef struct {
  uint32_t bits;
  uint32_t before;
} ef_span_starts;

static inline uint32_t ef_span_of_row(const ef_span_starts *starts, uint32_t row) {
  return starts[row / 32].before + (uint32_t)__builtin_popcount(starts[row / 32].bits << (31 - row % 32)) - 1;
}

// Whose rows are where: users[i] has the rows from bounds[i] up to bounds[i + 1].
typedef struct {
  uint32_t count;
  const uint32_t *users;
  const uint32_t *bounds;
  const ef_span_starts *starts; // only those of a whole run have these
} ef_spans;

typedef struct {
  ef_segment *segment;
  const ef_run_head *head;
  // Narrows the run to its rows with one value of one column. Such a run can be judged, but not read.
  const ef_run_column *narrowed;
  ef_page *users;
  ef_page *counts;
  ef_page *positions;
  ef_page **values; // for each of the head's columns
  ef_spans spans;
} ef_run;

static inline ef_run ef_run_in(ef_segment *segment, const ef_run_head *head) {
  return (ef_run){.segment = segment, .head = head};
}

// NULL if the column is NULL in every row.
const ef_run_column *ef_run_statistics(const ef_run *run, uint32_t column);
// The value of a column whose statistics say that it is constant.
ef_value ef_run_constant(const ef_run *run, uint32_t column, ef_arena *arena);

void ef_run_want_users(ef_run *run);
// The ids as they were written: the segment's remap is yet to be applied.
const roaring_bitmap_t *ef_run_users(const ef_run *run);

void ef_run_want_spans(ef_run *run);
// With the actual ids, which ascend unless the segment has a remap.
const ef_spans *ef_run_spans(ef_run *run);

// Takes the user column too, which reads as ids. The dictionary of a text column must be wanted from the segment.
void ef_run_want_column(ef_run *run, uint32_t column);
// The raw values of a column that is not constant.
const ef_packed *ef_run_packed(const ef_run *run, uint32_t column);
// In the schema's type. Text is borrowed from the pages.
ef_vector ef_run_read(ef_run *run, uint32_t column, const ef_rows *rows, ef_arena *arena);

// A row's position is twice the number of its user's rows in the segment up to and at its time, plus 1 if another of
// them has the same time. It shows where rows of runs that were not read lie between those that were.
void ef_run_want_positions(ef_run *run);
int64_t *ef_run_read_positions(const ef_run *run, const ef_rows *rows, ef_arena *arena);

// The users that have each value of a column in the run, with ids as they were written.
typedef struct {
  ef_run_column value; // what to narrow the run to
  const roaring_bitmap_t *users;
} ef_index_entry;

typedef EF_LIST(ef_index_entry) ef_bitmap_index;

// `page` is the one at the place that the column's statistics give. The result lives in it.
const ef_bitmap_index *ef_run_index(const ef_run *run, uint32_t column, ef_page *page);

#endif
