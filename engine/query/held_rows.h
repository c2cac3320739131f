// Rows from some of a shard's segments, held until the rest have come, since the plan needs each user's rows together.
// They are what the scan would have pushed: filtered, with their steps found, and only the columns that are needed.
#ifndef EF_QUERY_HELD_ROWS_H
#define EF_QUERY_HELD_ROWS_H

#include "scan/walk.h"

typedef struct ef_held_rows ef_held_rows;

// It lives in the plan's arena, but for the rows.
ef_held_rows *ef_held_rows_new(const ef_plan *plan, ef_execution *execution);
void ef_held_rows_clear(ef_held_rows *held);
// Holds what is pushed into it as rows of the shard.
ef_operator *ef_held_rows_operator(ef_held_rows *held, uint32_t shard);
// Moves the shard's rows into a walk. False if they are malformed.
bool ef_held_rows_take(ef_held_rows *held, uint32_t shard, ef_walk *walk);
bool ef_held_rows_check_none(const ef_held_rows *held, ef_error *error);

void ef_held_rows_save(const ef_held_rows *held, ef_buffer *state);
void ef_held_rows_load(ef_held_rows *held, ef_cursor *state);

#endif
