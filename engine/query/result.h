// The operator after a plan's last stage, which encodes the rows for the host.
#ifndef EF_QUERY_RESULT_H
#define EF_QUERY_RESULT_H

#include "operator/operator.h"

// It lives in the plan's arena.
ef_operator *ef_result_new(const ef_plan *plan, ef_execution *execution);

#endif
