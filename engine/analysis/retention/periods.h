// Numbers the days, weeks or months of a time zone, so that two numbers differ by the periods between them.
//
// Asking the host about a zone is slow, so time is cut into spans, each shorter than any period, and what is found for
// a span is cached.
#ifndef EF_ANALYSIS_RETENTION_PERIODS_H
#define EF_ANALYSIS_RETENTION_PERIODS_H

#include "base/arena.h"
#include "base/calendar.h"

enum {
  // Over four years of them.
  EF_NUMBERED_SPANS = 4096
};

typedef struct {
  int64_t id;     // any of its times, shifted right
  int64_t change; // the time from which the second of each pair holds
  int64_t numbers[2];
  int64_t starts[2];
} ef_numbered_span;

typedef struct {
  ef_grain grain;
  ef_zone zone;
  ef_unit unit;
  uint32_t shift;
  ef_numbered_span spans[EF_NUMBERED_SPANS];
} ef_period_numbers;

ef_period_numbers *ef_period_numbers_new(ef_arena *arena, ef_grain grain, ef_zone zone, ef_unit unit);
void ef_period_numbers_fill(const ef_period_numbers *periods, int64_t id, ef_numbered_span *span);

static inline const ef_numbered_span *ef_span_of(ef_period_numbers *periods, int64_t time) {
  int64_t id = time >> periods->shift;
  ef_numbered_span *span = &periods->spans[(uint32_t)id % EF_NUMBERED_SPANS];
  if (span->id != id) ef_period_numbers_fill(periods, id, span);
  return span;
}

static inline int64_t ef_period_number(ef_period_numbers *periods, int64_t time) {
  const ef_numbered_span *span = ef_span_of(periods, time);
  return span->numbers[time >= span->change];
}

// Caches the spans of a range of times, so that ef_cached_period_number serves for those. False if there is no room for
// all, or a number falls, as where clocks go back across midnight.
EF_MUST_USE bool ef_period_numbers_cache(ef_period_numbers *periods, int64_t first, int64_t last);

static inline int64_t ef_cached_period_number(const ef_period_numbers *periods, int64_t time) {
  const ef_numbered_span *span = &periods->spans[(uint32_t)(time >> periods->shift) % EF_NUMBERED_SPANS];
  return span->numbers[time >= span->change];
}

static inline int64_t ef_period_start(ef_period_numbers *periods, int64_t time) {
  const ef_numbered_span *span = ef_span_of(periods, time);
  return span->starts[time >= span->change];
}

#endif
