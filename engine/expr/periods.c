#include "expr/periods.h"

#include "base/calendar.h"

enum {
  // In any zone, nearly all periods start on a quarter of an hour.
  QUARTER_SECONDS = 15 * 60,
  HOUR_SECONDS = 60 * 60,
  SAMPLED_DAY = 20089, // 2025-01-01
  MOST_CACHES = 4,
  // A scaled span is this many bits long, at most.
  SCALED_SPAN_BITS = 17
};

// Samples a day in winter and one in summer. A wrong guess changes no result: periods are only computed more often.
static bool starts_on_hours(ef_evaluator trial, const ef_expr *truncation, int64_t second) {
  ef_error error = {0};
  trial.error = &error;
  bool does = true;
  for (int64_t day = SAMPLED_DAY; day < SAMPLED_DAY + 365; day += 183) {
    ef_value period = ef_evaluate_with(&trial, truncation, ef_integer(day * EF_SECONDS_PER_DAY * second));
    does &= period.cell.integer % (HOUR_SECONDS * second) == 0;
  }
  return does;
}

// The longer the spans are, the more time the cache covers.
static int64_t span_length_for(const ef_evaluator *evaluator, const ef_expr *truncation) {
  int64_t second = ef_unit_per_second((ef_unit)truncation->args[1]->value.cell.integer);
  bool is_utc = truncation->args[3]->value.cell.text->bytes.size == 0;
  if (is_utc && truncation->args[2]->value.cell.integer >= EF_GRAIN_DAY) {
    return EF_SECONDS_PER_DAY * second;
  }
  return (starts_on_hours(*evaluator, truncation, second) ? HOUR_SECONDS : QUARTER_SECONDS) * second;
}

static ef_span_scale scale_for(int64_t span_length) {
  uint32_t width = 64 - (uint32_t)__builtin_clzll((uint64_t)span_length);
  uint32_t shift = width > SCALED_SPAN_BITS ? width - SCALED_SPAN_BITS : 0;
  double scaled_length = (double)span_length / (double)(UINT64_C(1) << shift);
  return (ef_span_scale){shift, (uint64_t)((double)(UINT64_C(1) << (64 - EF_SPAN_BITS)) / scaled_length) + 1};
}

ef_periods *ef_periods_for(const ef_evaluator *evaluator, const ef_expr *expr) {
  ef_period_caches *caches = evaluator->periods;
  if (caches == NULL || expr->op != EF_OP_DATE_TRUNC || expr->args[0]->op != EF_OP_COLUMN ||
      expr->args[2]->value.cell.integer < EF_GRAIN_HOUR) {
    return NULL;
  }
  for (uint32_t i = 0; i < caches->list.count; i++) {
    if (caches->list.items[i]->truncation == expr) return caches->list.items[i];
  }
  if (caches->list.count == MOST_CACHES) {
    return NULL;
  }
  ef_periods *made = EF_NEW(caches->arena, ef_periods);
  made->truncation = expr;
  made->span_length = span_length_for(evaluator, expr);
  made->scale = scale_for(made->span_length);
  EF_APPEND(caches->arena, caches->list, made);
  return made;
}

// No row need have this time, so an error here does not fail the query.
static bool is_in_period(const ef_periods *periods, ef_evaluator trial, int64_t time, ef_value period) {
  ef_error error = {0};
  trial.error = &error;
  ef_value found = ef_evaluate_with(&trial, periods->truncation, ef_integer(time));
  return !found.is_null && !period.is_null && found.cell.integer == period.cell.integer;
}

// Caches the time's span, if all of it is in one period.
__attribute__((noinline)) ef_value ef_periods_compute(ef_periods *periods, const ef_evaluator *evaluator, int64_t time,
                                                      ef_period_span *entry) {
  int64_t length = periods->span_length;
  ef_value period = ef_evaluate_with(evaluator, periods->truncation, ef_integer(time));
  if (time > INT64_MIN + length && time < INT64_MAX - length) {
    int64_t start = ef_floor_divide(time, length) * length;
    if (is_in_period(periods, *evaluator, start, period) &&
        is_in_period(periods, *evaluator, start + length - 1, period)) {
      *entry = (ef_period_span){start, (uint64_t)length, period.cell.integer, 0};
    }
  }
  return period;
}

const ef_period_span *ef_period_span_of(ef_periods *periods, const ef_evaluator *evaluator, int64_t time) {
  ef_period_span *entry = &periods->spans[ef_span_index(periods->scale, time)];
  if ((uint64_t)time - (uint64_t)entry->start >= entry->length) {
    ef_error error = {0};
    ef_evaluator trial = *evaluator;
    trial.error = &error;
    ef_periods_compute(periods, &trial, time, entry);
  }
  return (uint64_t)time - (uint64_t)entry->start < entry->length ? entry : NULL;
}

// Sets the periods from `row` on for as long as they are cached, and returns where it stopped.
static __attribute__((noinline)) uint32_t take_cached(const ef_periods *periods, const ef_cell *times, uint32_t row,
                                                      uint32_t rows, ef_cell *restrict cells) {
  ef_span_scale scale = periods->scale;
  const ef_cell *time = times + row;
#pragma clang loop unroll_count(4)
  for (ef_cell *cell = cells + row; cell < cells + rows; cell++, time++) {
    const ef_period_span *entry = &periods->spans[ef_span_index(scale, time->integer)];
    if ((uint64_t)time->integer - (uint64_t)entry->start >= entry->length) break;
    cell->integer = entry->period;
  }
  return (uint32_t)(time - times);
}

__attribute__((noinline)) ef_vector ef_periods_of(ef_periods *periods, const ef_evaluator *evaluator,
                                                  const ef_vector *times, uint32_t rows) {
  const ef_cell *from = times->cells;
  const uint8_t *nulls = times->nulls;
  ef_cell *cells = EF_ARRAY(evaluator->arena, ef_cell, rows);
  for (uint32_t row = 0; row < rows; row++) {
    if (nulls == NULL) row = take_cached(periods, from, row, rows, cells);
    if (row == rows) break;
    cells[row] = nulls != NULL && nulls[row] ? EF_NULL.cell : ef_period_of(periods, evaluator, from[row].integer).cell;
  }
  return ef_vector_of(cells, nulls);
}
