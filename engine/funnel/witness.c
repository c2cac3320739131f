// Funnels narrow, so the last row of a group's deepest step mostly ends a chain. Tracing it back, a step at a time for
// all groups, reads each source once and in order, and hardly branches.
#include "funnel/witness.h"

#include "base/bitset.h"
#include "base/lanes.h"
#include "funnel/pieces.h"

// For each step and group there is a limit: the chain's row of the step before must be earlier than it.
// Less one, NO_ROWS wraps round to the latest time, so that a chain starts afresh below a step that the group lacks.
#define NO_ROWS INT64_MIN
// A row at either end of time may be taken for this too, which only leaves its group unproven.
#define BROKEN (INT64_MIN + 1)

enum {
  SEARCHED_AT_ONCE = 6
};

// The latest row from `start` up to `end` with a time of at most `bound`, or else one before `start`.
static inline int32_t search_by_rows(const int64_t *times, int32_t start, int32_t end, int64_t bound) {
  while (end > start && times[end - 1] > bound) {
    end--;
  }
  return end - 1;
}

// The same, but it reads and may return the SEARCHED_AT_ONCE rows before `start`.
static inline int32_t search_by_vectors(const int64_t *times, int32_t start, int32_t end, int64_t bound) {
  uint32_t passing = 0;
  do {
    end -= SEARCHED_AT_ONCE;
    passing = (1 << SEARCHED_AT_ONCE) - 1;
    for (uint32_t row = 0; row < SEARCHED_AT_ONCE; row += 2) {
      passing ^= ef_pair_signs(ef_load_pair(times + end + row) > bound) << row;
    }
    // One test, since whether there are more rows is far harder to predict than whether they are needed.
  } while ((int32_t)((passing - 1) & (uint32_t)(start - end)) < 0);
  return end + 30 - __builtin_clz(passing * 2 + 1);
}

static inline int64_t latest_allowed(int64_t limit) {
  return (int64_t)((uint64_t)limit - 1);
}

static inline int64_t raise_limit(int64_t limit, bool is_found, int64_t time, uint64_t slack) {
  int64_t offered = is_found ? (int64_t)((uint64_t)time + slack) : BROKEN;
  limit = EF_MAX(limit, BROKEN);
  return EF_MAX(limit, offered);
}

// `slack` is 1 if the step before may be at the same time.
static void trace_source(const ef_piece_source *source, const int64_t *later, int64_t *limits, uint64_t slack) {
  ef_piece_source from = *source;
  uint32_t i = 0;
  for (; i < from.count && from.starts[i] - from.base < SEARCHED_AT_ONCE; i++) {
    uint32_t group = from.groups[i];
    int32_t start = (int32_t)(from.starts[i] - from.base);
    int32_t row = search_by_rows(from.times, start, (int32_t)(from.ends[i] - from.base), latest_allowed(later[group]));
    limits[group] = raise_limit(limits[group], row >= start, from.times[EF_MAX(row, 0)], slack);
  }
  for (; i < from.count; i++) {
    uint32_t group = from.groups[i];
    int32_t start = (int32_t)(from.starts[i] - from.base);
    int32_t end = (int32_t)(from.ends[i] - from.base);
    int32_t row = search_by_vectors(from.times, start, end, latest_allowed(later[group]));
    limits[group] = raise_limit(limits[group], row >= start, from.times[row], slack);
  }
}

// Returns a row of limits for each step, and one more.
static const int64_t *trace_back(const ef_timelines *timelines, ef_arena *arena) {
  const ef_piece_source *sources = timelines->sources.items;
  uint64_t seen = 0;
  // Rows at rising times are distinct, so none fills two steps.
  bool needs_rise = timelines->rules->strict_increase;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    seen |= sources[i].steps;
    needs_rise |= ef_count_bits(sources[i].steps) > 1;
  }
  size_t groups = timelines->steps.count;
  uint32_t steps = ef_leading_steps(seen);
  int64_t *limits = EF_ARRAY(arena, int64_t, (uint64_t)groups * (steps + 1));
  for (size_t i = 0; i < groups * (steps + 1); i++) {
    limits[i] = NO_ROWS;
  }
  for (uint32_t step = steps; step-- > 0;) {
    for (uint32_t i = 0; i < timelines->sources.count; i++) {
      if (sources[i].steps >> step & 1) {
        trace_source(&sources[i], limits + (step + 1) * groups, limits + step * groups, !needs_rise);
      }
    }
  }
  return limits;
}

ef_index_list ef_witness_depths(const ef_timelines *timelines, uint8_t *depths, ef_arena *arena) {
  const int64_t *limits = trace_back(timelines, arena);
  const uint64_t *steps = timelines->steps.items;
  uint32_t count = timelines->steps.count;
  uint64_t window = timelines->rules->window;
  uint32_t *unproven = EF_ARRAY(arena, uint32_t, count);
  uint32_t unproven_count = 0;
  for (uint32_t group = 0; group < count; group++) {
    uint32_t depth = ef_leading_steps(steps[group]);
    int64_t start = limits[group];
    int64_t end = limits[(size_t)(depth - (depth > 0)) * count + group];
    depths[group] = (uint8_t)depth;
    unproven[unproven_count] = group;
    unproven_count += (start == BROKEN) | (ef_elapsed(start, end) >= window);
  }
  return (ef_index_list){.items = unproven, .count = unproven_count, .capacity = count};
}
