#include "operator/operator.h"

void ef_batch_fill_users(ef_execution *execution, ef_batch *batch) {
  if (batch->users.ids == NULL || batch->columns[execution->user_slot].cells != NULL) {
    return;
  }
  ef_cell *cells = EF_ARRAY(&execution->scratch, ef_cell, batch->rows);
  for (uint32_t i = 0, row = 0; i < batch->users.count; i++) {
    for (uint32_t end = ef_range_end(&batch->users, i); row < end; row++) {
      cells[row].integer = batch->users.ids[i];
    }
  }
  batch->columns[execution->user_slot] = ef_vector_of(cells, NULL);
}

ef_vector ef_batch_evaluate(ef_execution *execution, ef_batch *batch, const ef_expr *expr) {
  if (expr->only_slot == execution->user_slot || expr->only_slot == EF_MANY_SLOTS) {
    ef_batch_fill_users(execution, batch);
  }
  return ef_evaluate_all(&execution->evaluator, expr, batch->columns, batch->rows);
}

ef_batch ef_batch_pick(ef_execution *execution, const ef_batch *batch, uint32_t width, const ef_index_list *rows) {
  ef_batch picked = {.rows = rows->count, .columns = EF_ARRAY(&execution->scratch, ef_vector, width)};
  for (uint32_t i = 0; i < width; i++) {
    picked.columns[i] = ef_vector_pick(&batch->columns[i], rows->items, rows->count, &execution->scratch);
  }
  return picked;
}

ef_row_groups ef_batch_ranges(ef_execution *execution, const ef_batch *batch) {
  if (batch->users.ids != NULL) {
    return batch->users;
  }
  uint32_t bounds[] = {0, batch->rows};
  return ef_row_groups_over(1, NULL, ef_arena_copy(&execution->scratch, bounds, sizeof bounds));
}

ef_operator *ef_operator_new(ef_arena *arena, const ef_operator_kind *kind, ef_execution *execution) {
  ef_operator *made = ef_arena_take_zeroed(arena, kind->size);
  made->kind = kind;
  made->execution = execution;
  return made;
}

void ef_operator_push(ef_operator *target, ef_batch *batch) {
  if (batch->rows > 0 && !ef_failed(target->execution->evaluator.error)) {
    target->kind->push(target, batch);
  }
}

void ef_operators_end_users(ef_operator *first) {
  ef_operator *each = first;
  do {
    if (each->kind->end_users != NULL) {
      each->kind->end_users(each);
    }
    each = each->next;
  } while (each != NULL);
  ef_operators_release(first);
}

void ef_operators_release(ef_operator *first) {
  size_t bytes = first->arena.size;
  for (const ef_operator *each = first->next; each != NULL; each = each->next) {
    bytes += each->arena.size;
  }
  ef_arena_clear(&first->execution->scratch);
  ef_arena_clear(&first->execution->range_memory);
  ef_execution_check_memory(first->execution, bytes);
}

void ef_execution_check_memory(const ef_execution *execution, size_t bytes) {
  if (bytes > execution->memory_limit) {
    const char *advice = execution->plan->memory_advice;
    ef_set_error(execution->evaluator.error, EF_ERROR_LIMIT, EF_NO_POSITION,
                 "this query needs more than its memory limit of %u MiB for groups and results; %s, or raise the limit",
                 (unsigned)(execution->memory_limit >> 20),
                 advice != NULL ? advice : "filter or LIMIT its rows, group by the user");
  }
}
