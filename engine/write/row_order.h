// Puts a table's rows in the order of a segment: by run, then user, then time.
#ifndef EF_WRITE_ROW_ORDER_H
#define EF_WRITE_ROW_ORDER_H

#include "write/table.h"

typedef struct {
  ef_index_list run_ends;
  const int64_t *positions;     // for each row: see run.h
  const uint32_t *sorted_users; // the user of each row, as if there were one run
} ef_row_order;

// The event column must hold raw values, so that rare events which share a run are neighbours in its statistics.
ef_row_order ef_order_rows(ef_table *table, const ef_schema *schema, ef_arena *arena);

#endif
