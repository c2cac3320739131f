#include "analysis/retention/periods.h"

enum {
  LONGEST_SPAN_SECONDS = 20 * 3600,
  // The Gregorian calendar repeats after these.
  CYCLE_DAYS = 146097,
  CYCLE_MONTHS = 4800
};

// The most that ef_truncate_seconds takes.
#define MOST_SECONDS (INT64_C(1) << 62)

ef_period_numbers *ef_period_numbers_new(ef_arena *arena, ef_grain grain, ef_zone zone, ef_unit unit) {
  ef_period_numbers *periods = EF_NEW(arena, ef_period_numbers);
  periods->grain = grain;
  periods->zone = zone;
  periods->unit = unit;
  periods->shift = 63 - (uint32_t)__builtin_clzll((uint64_t)(LONGEST_SPAN_SECONDS * ef_unit_per_second(unit)));
  // Each entry must start with an id that does not belong in it.
  periods->spans[0].id = 1;
  return periods;
}

static int64_t number_of(const ef_period_numbers *periods, int64_t seconds) {
  const ef_zone *zone = &periods->zone;
  int64_t offset = zone->name.size > 0 ? zone->lookup(zone->name.data, zone->name.size, seconds) : 0;
  int64_t first_day = ef_truncate_day(ef_floor_divide(seconds + offset, EF_SECONDS_PER_DAY), periods->grain);
  if (periods->grain == EF_GRAIN_MONTH) {
    // No month starts more than a few days from where months of equal length would.
    return ef_floor_divide((first_day + 15) * CYCLE_MONTHS, CYCLE_DAYS);
  }
  return periods->grain == EF_GRAIN_WEEK ? ef_floor_divide(first_day, 7) : first_day;
}

void ef_period_numbers_fill(const ef_period_numbers *periods, int64_t id, ef_numbered_span *span) {
  uint64_t first = (uint64_t)id << periods->shift;
  const int64_t ends[2] = {(int64_t)first, (int64_t)(first + (UINT64_C(1) << periods->shift) - 1)};
  for (uint32_t i = 0; i < 2; i++) {
    int64_t seconds = ef_floor_divide(ends[i], ef_unit_per_second(periods->unit));
    seconds = EF_MAX(-MOST_SECONDS, EF_MIN(seconds, MOST_SECONDS));
    ef_nanos start = (ef_nanos)ef_truncate_seconds(seconds, periods->grain, &periods->zone) * EF_NANOS_PER_SECOND;
    span->numbers[i] = number_of(periods, seconds);
    span->starts[i] = ef_nanos_floor(start, periods->unit);
  }
  span->id = id;
  span->change = span->starts[1];
}

bool ef_period_numbers_cache(ef_period_numbers *periods, int64_t first, int64_t last) {
  bool suits = (last >> periods->shift) - (first >> periods->shift) < EF_NUMBERED_SPANS;
  int64_t number = INT64_MIN;
  for (int64_t id = first >> periods->shift; suits && id <= last >> periods->shift; id++) {
    const ef_numbered_span *span = ef_span_of(periods, (int64_t)((uint64_t)id << periods->shift));
    suits = number <= span->numbers[0] && span->numbers[0] <= span->numbers[1];
    number = span->numbers[1];
  }
  return suits;
}
