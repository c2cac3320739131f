#include "expr/evaluate.h"

#include "expr/functions.h"

enum {
  MEMO_SLOTS = 256
};

typedef struct {
  const ef_evaluator *evaluator;
  const ef_vector *columns; // if NULL, every column is `only_column`
  uint32_t row;
  ef_value only_column;
} row_scope;

static ef_value evaluate(const row_scope *scope, const ef_expr *expr);

// AND is decided by a false argument and OR by a true one. Short of that, a NULL leaves the outcome unknown.
static ef_value evaluate_logic(const row_scope *scope, const ef_expr *expr, bool decider) {
  bool is_unknown = false;
  for (uint32_t i = 0; i < expr->count; i++) {
    ef_value value = evaluate(scope, expr->args[i]);
    if (!value.is_null && (value.cell.integer != 0) == decider) {
      return ef_integer(decider);
    }
    is_unknown |= value.is_null;
  }
  return is_unknown ? EF_NULL : ef_integer(!decider);
}

static ef_value evaluate_case(const row_scope *scope, const ef_expr *expr) {
  for (uint32_t i = 0; i + 1 < expr->count; i += 2) {
    if (ef_is_true(evaluate(scope, expr->args[i]))) {
      return evaluate(scope, expr->args[i + 1]);
    }
  }
  return evaluate(scope, expr->args[expr->count - 1]);
}

static ef_value evaluate_coalesce(const row_scope *scope, const ef_expr *expr) {
  ef_value value = EF_NULL;
  for (uint32_t i = 0; i < expr->count && value.is_null; i++) {
    value = evaluate(scope, expr->args[i]);
  }
  return value;
}

static ef_value evaluate_steps(const row_scope *scope, const ef_expr *expr) {
  uint64_t mask = 0;
  for (uint32_t i = 0; i < expr->count; i++) {
    mask |= (uint64_t)ef_is_true(evaluate(scope, expr->args[i])) << i;
  }
  return ef_integer((int64_t)mask);
}

static ef_value evaluate_function(const row_scope *scope, const ef_expr *expr) {
  ef_value args[EF_MOST_OPERANDS];
  for (uint32_t i = 0; i < expr->count; i++) {
    args[i] = evaluate(scope, expr->args[i]);
    if (args[i].is_null) {
      return EF_NULL;
    }
  }
  return ef_apply(scope->evaluator, expr, args);
}

static ef_value evaluate(const row_scope *scope, const ef_expr *expr) {
  switch (expr->op) {
  case EF_OP_CONSTANT:
    return expr->value;
  case EF_OP_COLUMN:
    return scope->columns != NULL ? ef_vector_get(&scope->columns[expr->slot], scope->row) : scope->only_column;
  case EF_OP_AND:
  case EF_OP_OR:
    return evaluate_logic(scope, expr, expr->op == EF_OP_OR);
  case EF_OP_CASE:
    return evaluate_case(scope, expr);
  case EF_OP_COALESCE:
    return evaluate_coalesce(scope, expr);
  case EF_OP_IS_NULL:
    return ef_integer(evaluate(scope, expr->args[0]).is_null);
  case EF_OP_STEPS:
    return evaluate_steps(scope, expr);
  default:
    return evaluate_function(scope, expr);
  }
}

ef_value ef_evaluate(const ef_evaluator *evaluator, const ef_expr *expr, const ef_vector *columns, uint32_t row) {
  return evaluate(&(row_scope){.evaluator = evaluator, .columns = columns, .row = row}, expr);
}

ef_value ef_evaluate_with(const ef_evaluator *evaluator, const ef_expr *expr, ef_value only_column) {
  return evaluate(&(row_scope){.evaluator = evaluator, .only_column = only_column}, expr);
}

// Depths, event names and most properties repeat a few values, so results are remembered by the bits of the input.
static ef_vector evaluate_one_column(const ef_evaluator *evaluator, const ef_expr *expr, const ef_vector *column,
                                     uint32_t rows) {
  bool is_known[MEMO_SLOTS] = {0};
  ef_value inputs[MEMO_SLOTS];
  ef_value outputs[MEMO_SLOTS];
  ef_vector_builder results = ef_vector_begin(evaluator->arena, rows);
  for (uint32_t row = 0; row < rows; row++) {
    ef_value input = ef_vector_get(column, row);
    uint32_t slot = ef_mix((uint64_t)input.cell.integer - input.is_null) % MEMO_SLOTS;
    if (!is_known[slot] || inputs[slot].cell.integer != input.cell.integer || inputs[slot].is_null != input.is_null) {
      is_known[slot] = true;
      inputs[slot] = input;
      outputs[slot] = ef_evaluate_with(evaluator, expr, input);
    }
    ef_vector_set(&results, row, outputs[slot]);
  }
  return ef_vector_end(&results);
}

ef_vector ef_evaluate_all(const ef_evaluator *evaluator, const ef_expr *expr, const ef_vector *columns, uint32_t rows) {
  if (expr->op == EF_OP_COLUMN) {
    return columns[expr->slot];
  }
  if (expr->only_slot != EF_MANY_SLOTS) {
    if (expr->only_slot == EF_NO_SLOT || ef_vector_is_constant(&columns[expr->only_slot])) {
      return ef_constant_vector(evaluator->arena, ef_evaluate(evaluator, expr, columns, 0));
    }
    return evaluate_one_column(evaluator, expr, &columns[expr->only_slot], rows);
  }
  ef_vector_builder results = ef_vector_begin(evaluator->arena, rows);
  for (uint32_t row = 0; row < rows; row++) {
    ef_vector_set(&results, row, ef_evaluate(evaluator, expr, columns, row));
  }
  return ef_vector_end(&results);
}
