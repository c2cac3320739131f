// For an analysis that needs no timelines: it is given all the rows of a range of users, as the scan decoded them.
#ifndef EF_ANALYSIS_BATCHES_H
#define EF_ANALYSIS_BATCHES_H

#include "analysis/analysis.h"
#include "operator/operator.h"

// Some rows of one run. Each user's are together, in order of time.
typedef struct {
  uint32_t rows;
  ef_row_groups users;
  const int64_t *times; // NULL if the scan gave offsets
  ef_offsets offsets;
  ef_vector steps;
  const ef_vector *fields; // the analysis's; not set if the rows match only its `fieldless_steps`
} ef_kept_batch;

// It lives in the execution's scratch arena. Users are numbered from 0 within `execution->range`.
struct ef_batches {
  const ef_analysis *analysis;
  ef_execution *execution;
  ef_operator *next;
  EF_LIST(ef_kept_batch) list;
  uint32_t most_rows;   // of any batch
  uint32_t *user_moves; // for ef_user_moves
};

typedef struct {
  int64_t time;
  const ef_kept_batch *batch;
  uint32_t row;
} ef_found_row;

// Rows of a range's users, numbered from 1. Row 0 stands for none, and has the time INT64_MAX.
typedef struct {
  uint32_t end; // past the last number
  ef_found_row *rows;
  uint32_t *users;   // of each row
  uint32_t *of_user; // the number of each user's row, if none has several
} ef_found_rows;

// It takes a copy, so that a loop can see that its choice never changes.
static inline int64_t ef_row_time(ef_kept_batch batch, uint32_t row) {
  return batch.times != NULL ? batch.times[row] : ef_offsets_get(batch.offsets, row);
}

static inline bool ef_may_match(const ef_kept_batch *batch, uint64_t step) {
  return !ef_vector_is_constant(&batch->steps) || ((uint64_t)batch->steps.cells->integer & step) != 0;
}

static inline bool ef_row_matches(const ef_kept_batch *batch, uint32_t row, uint64_t step) {
  return ((uint64_t)ef_vector_cell(&batch->steps, row).integer & step) != 0;
}

static inline ef_value ef_found_field(const ef_found_row *found, uint32_t field) {
  return ef_vector_get(&found->batch->fields[field], found->row);
}

// By time, and then by the analysis's fields.
bool ef_found_precedes(const ef_batches *batches, const ef_found_row *a, const ef_found_row *b);
// Each user's earliest row that matches the step, which is a bit of the mask. If the analysis has no fields, only their
// times are set.
ef_found_rows ef_first_rows(const ef_batches *batches, uint64_t step);

// For each row, what to add to the user of the row before, starting from 0. A loop that sums these needs no branch
// where the user changes, which would predict badly. Valid until the next call.
const uint32_t *ef_user_moves(ef_batches *batches, const ef_kept_batch *batch);

// The rows of the analysis's table.
typedef struct {
  const ef_batches *batches;
  ef_vector_builder *columns;
  uint32_t count;
} ef_table_rows;

ef_table_rows ef_table_rows_begin(const ef_batches *batches, uint32_t most_rows);
// `own` has a value for each slot from EF_ROW_OWN on.
void ef_table_rows_add(ef_table_rows *rows, uint32_t user, int64_t time, const ef_value *own);
void ef_table_rows_end(const ef_table_rows *rows);

// The stage that keeps the batches of a range, and calls `visit_batches`. Its settings are an ef_analysis.
extern const ef_operator_kind ef_batches_operator;

#endif
