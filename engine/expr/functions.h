#ifndef EF_EXPR_FUNCTIONS_H
#define EF_EXPR_FUNCTIONS_H

#include "expr/evaluate.h"

enum {
  EF_MOST_OPERANDS = 4
};

// Computes one of the operations that are NULL if any argument is, on arguments that are not.
ef_value ef_apply(const ef_evaluator *evaluator, const ef_expr *expr, const ef_value *args);

#endif
