#ifndef EF_AGGREGATE_COMPLETIONS_H
#define EF_AGGREGATE_COMPLETIONS_H

#include "funnel/timelines.h"
#include "plan/plan.h"

// One group's result of FunnelCompleteCount, FunnelStepDurationStats or FunnelEventsFunctionEval.
ef_value ef_describe_completions(const ef_call *call, ef_timelines *timelines, uint32_t group, ef_arena *arena);

#endif
