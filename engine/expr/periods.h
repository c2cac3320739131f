// Remembers what a DATETRUNC of a column gave for each span of time. Computing it divides, and may ask the host about a
// time zone, which is far slower.
#ifndef EF_EXPR_PERIODS_H
#define EF_EXPR_PERIODS_H

#include "expr/evaluate.h"

enum {
  EF_SPAN_BITS = 13,
  EF_CACHED_SPANS = 1 << EF_SPAN_BITS
};

// Times that are all in one period.
typedef struct {
  int64_t start;
  uint64_t length; // 0 in an unused entry
  int64_t period;
  uint32_t number; // for the cache's user, who may note here what the period stands for. It starts as 0
} ef_period_span;

// Finds a time's entry by multiplying, which is quicker than dividing.
typedef struct {
  uint32_t shift;  // takes off the bits that a span's length makes of no account
  uint64_t factor; // then puts the span's number in the top bits
} ef_span_scale;

struct ef_periods {
  const ef_expr *truncation;
  int64_t span_length; // in the column's unit
  ef_span_scale scale;
  ef_period_span spans[EF_CACHED_SPANS];
};

// NULL unless the expression truncates a column to hours or longer periods, and the evaluator can keep a cache for it.
ef_periods *ef_periods_for(const ef_evaluator *evaluator, const ef_expr *expr);
ef_value ef_periods_compute(ef_periods *periods, const ef_evaluator *evaluator, int64_t time, ef_period_span *entry);

// It rounds up, so that a span's first time is in its entry. Its very last may be in the next, which only costs a miss.
static inline uint32_t ef_span_index(ef_span_scale scale, int64_t time) {
  uint64_t rounded = (uint64_t)((int64_t)((uint64_t)time - 1) >> scale.shift) + 1;
  return (uint32_t)(rounded * scale.factor >> (64 - EF_SPAN_BITS));
}

static inline ef_value ef_period_of(ef_periods *periods, const ef_evaluator *evaluator, int64_t time) {
  ef_period_span *entry = &periods->spans[ef_span_index(periods->scale, time)];
  return (uint64_t)time - (uint64_t)entry->start < entry->length ? ef_integer(entry->period)
                                                                 : ef_periods_compute(periods, evaluator, time, entry);
}

// The span that has the time, or NULL if not all of it is in one period. No row need have the time, so it cannot fail.
const ef_period_span *ef_period_span_of(ef_periods *periods, const ef_evaluator *evaluator, int64_t time);
ef_vector ef_periods_of(ef_periods *periods, const ef_evaluator *evaluator, const ef_vector *times, uint32_t rows);

#endif
