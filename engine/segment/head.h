// A segment's head: what its columns hold and where its pages are. docs/format.md has the bytes.
//
// Pages store every value as an integer, its "raw" form: a boolean as 0 or 1, text as its code (its index in the
// segment's dictionary for that column), a float by ef_raw_of_float. Raw order is the order of the values.
#ifndef EF_SEGMENT_HEAD_H
#define EF_SEGMENT_HEAD_H

#include "segment/subpages.h"

enum {
  EF_MAX_FLOAT_SCALE = 9,
  // The scale of floats that are not short decimals.
  EF_FLOAT_BITS = 255,
};

typedef struct {
  uint32_t column; // its index in the schema
  ef_type type;    // the schema's may since have been widened
  uint8_t float_scale;
  uint32_t text_count;
  ef_extent dictionary;       // if it is too large for the head
  ef_subpage_table *subpages; // of that page, if it is divided
  ef_bytes head_texts;        // if it is in the head
  const ef_text *texts;       // made from head_texts on first use
  ef_extent own_head;         // if the segment's head leaves the column out of its runs
  uint32_t first_offset;      // of the pages that its own head lists
} ef_stored_column;

// A run's part of a column. A run lists only the columns that it has a value for.
typedef struct {
  uint32_t column;
  uint32_t nulls;
  int64_t least;
  int64_t greatest;
  ef_extent values; // none if every row has the same value
  ef_extent index;
  const ef_subpage_table *subpages; // of `values`, if that is divided
} ef_run_column;

// Rows that share an event name, or some rare names, in the order of user and then time.
typedef struct {
  uint32_t rows;
  uint32_t user_count;
  ef_extent users;
  ef_extent counts;
  ef_extent positions;
  uint32_t column_count;
  const ef_run_column *columns;
  // A bit for each of those whose index in the schema is below 64, or 0. Whoever changes `columns` must keep it so.
  uint64_t low_columns;
} ef_run_head;

typedef struct {
  uint32_t column_count;
  ef_stored_column *columns;
  ef_run_head summary; // all rows as if they were one run, with no values or positions
  uint32_t run_count;
  const ef_run_head *runs;
} ef_segment_head;

// The result lives in the page. NULL if it is malformed.
EF_MUST_USE const ef_segment_head *ef_page_segment_head(ef_page *page, ef_error *error);

// A column's own head: its part of each run that has a value for it.
typedef struct {
  uint32_t count;
  const uint32_t *runs; // ascending
  const ef_run_column *parts;
} ef_column_head;

// `page` is the column's `own_head`. The result lives in it, and is NULL if it is malformed.
EF_MUST_USE const ef_column_head *ef_page_column_head(ef_page *page, const ef_segment_head *head,
                                                      const ef_stored_column *stored, ef_error *error);

// Both are NULL for a column that is all NULL there. For a column with its own head, see ef_segment_want_columns.
ef_stored_column *ef_head_column(const ef_segment_head *head, uint32_t column);
const ef_run_column *ef_run_head_column(const ef_run_head *run, uint32_t column);

static inline bool ef_run_column_is_constant(const ef_run_column *column) {
  return column == NULL || (column->nulls == 0 && column->least == column->greatest);
}

// False if the float cannot be stored at that scale.
EF_MUST_USE bool ef_raw_of_float(double real, uint8_t scale, int64_t *raw);
double ef_float_of_raw(int64_t raw, uint8_t scale);

#endif
