// An operator executes one stage of a plan: batches are pushed into it, and it pushes its own into the next.
#ifndef EF_OPERATOR_OPERATOR_H
#define EF_OPERATOR_OPERATOR_H

#include "aggregate/groups.h"
#include "base/offsets.h"
#include "base/user_set.h"
#include "expr/evaluate.h"
#include "plan/plan.h"

// What the operators of one query share.
typedef struct {
  ef_arena scratch;       // holds batches, and is cleared after each range of users
  ef_arena range_memory;  // the same, for what must outlast a batch if the plan `frees_batches`
  ef_evaluator evaluator; // its arena is the scratch
  ef_period_caches periods;
  ef_user_range range;
  // Whether most of the range's users have rows, and none matters who has no step. A stage may then give each id a
  // group, which is quicker than numbering those that turn up, and ignore the groups that have no step.
  bool is_range_dense;
  // For each user of the range, the rows that they have in the shard, read or not. It is valid in `end_users` if the
  // plan has `counts_user_rows`, and NULL if the batches had no positions.
  const uint64_t *row_counts;
  // If not NULL, the scan may also have pushed rows of other users than these. See `can_drop_users`.
  const ef_user_set *admitted;
  uint32_t user_slot;
  size_t memory_limit;
  const ef_plan *plan;
} ef_execution;

// Never empty. Its vectors are valid until the range ends, unless the plan `frees_batches`, but the `columns` array
// only during the call.
typedef struct {
  uint32_t rows;
  ef_vector *columns;
  // Only the scan's batches know each row's user; in others `users.ids` is NULL. Each user's rows are in time
  // order. The user's vector has no cells until ef_batch_evaluate needs it.
  ef_row_groups users;
  const int64_t *positions;
  const void *segment; // only tells which batches are of one segment
  // If it has items, they stand in for the time column, and all rows match the same steps. See `takes_time_offsets`.
  ef_offsets time_offsets;
  // If it has cells, it stands in for the plan's `range_column`, with one value for each range of `users`. A user may
  // then have several ranges.
  ef_vector range_values;
  ef_numbered_texts *texts; // of the plan's `numbered_text`, if that comes from a dictionary; or NULL
  const uint32_t *weights;  // how many rows each stands for, or NULL. See `counted_column` and `counts_results`
} ef_batch;

ef_vector ef_batch_evaluate(ef_execution *execution, ef_batch *batch, const ef_expr *expr);
// Fills in the user's vector, if the batch has `users`.
void ef_batch_fill_users(ef_execution *execution, ef_batch *batch);
// The listed rows of a batch of `width` columns, without their users.
ef_batch ef_batch_pick(ef_execution *execution, const ef_batch *batch, uint32_t width, const ef_index_list *rows);
// The batch's `users`, or else all its rows as one range with no id.
ef_row_groups ef_batch_ranges(ef_execution *execution, const ef_batch *batch);

typedef struct ef_operator ef_operator;

// Only `push` is needed. Operators that can gather a query's state have `finish`, `save` and `load`.
struct ef_operator_kind {
  size_t size;
  void (*push)(ef_operator *self, ef_batch *batch);
  // All rows of the range's users are in.
  void (*end_users)(ef_operator *self);
  // All rows are in. It may clear the scratch arena between the batches that it pushes.
  void (*finish)(ef_operator *self);
  void (*save)(ef_operator *self, ef_buffer *state);
  void (*load)(ef_operator *self, ef_cursor *state);
  // The last operator appends the query's result, in place of `finish`.
  void (*reply)(ef_operator *self, ef_buffer *reply);
};

// Each kind is a struct that starts with this one. Its other fields start as zeros.
struct ef_operator {
  const ef_operator_kind *kind;
  ef_execution *execution;
  const ef_stage *stage;
  ef_operator *next;
  ef_arena arena; // what it keeps between ranges; its owner clears it
};

ef_operator *ef_operator_new(ef_arena *arena, const ef_operator_kind *kind, ef_execution *execution);
// Does nothing with an empty batch, or after an error.
void ef_operator_push(ef_operator *target, ef_batch *batch);
// Ends the range for an operator and all after it, then calls ef_operators_release.
void ef_operators_end_users(ef_operator *first);
// Clears the execution's arenas, and fails the query if an operator and those after it hold too much.
void ef_operators_release(ef_operator *first);
// Fails the query if `bytes` is past its memory limit.
void ef_execution_check_memory(const ef_execution *execution, size_t bytes);

enum {
  // The most rows in a batch that `finish` pushes.
  EF_OUTPUT_ROWS = 4096
};

extern const ef_operator_kind ef_filter_operator;
extern const ef_operator_kind ef_sort_operator;

#endif
