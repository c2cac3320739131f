#include "funnel/stamps.h"

#include "base/bitset.h"
#include "base/simd.h"
#include "base/sort.h"

enum {
  STAMP_BITS = 62,
  // So few that all their arrays stay in the CPU's cache.
  MOST_GROUPS = 2048
};

ef_stamp_scale ef_stamp_scale_for(const ef_timelines *timelines, uint64_t window) {
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    ef_timeline_source source = timelines->sources.items[i];
    if (source.offsets.items != NULL) {
      least = EF_MIN(least, source.offsets.origin);
      greatest = EF_MAX(greatest, ef_time_after(source.offsets.origin, EF_NO_OFFSET));
      continue;
    }
#pragma clang loop unroll(disable) vectorize(disable)
    for (uint32_t row = 0, end = ef_row_groups_rows(&source.ranges); row < end; row++) {
      least = EF_MIN(least, source.times[row]);
      greatest = EF_MAX(greatest, source.times[row]);
    }
  }
  // Times take the lower half of a group's stamps, and the upper half keeps the next group's away.
  uint32_t shift = 65 - (uint32_t)__builtin_clzll(ef_elapsed(least, greatest) | 1);
  if (shift >= STAMP_BITS) {
    return (ef_stamp_scale){0};
  }
  return (ef_stamp_scale){.origin = least,
                          .shift = shift,
                          .window = (int64_t)EF_MIN(window, UINT64_C(1) << (shift - 1)),
                          .most_groups = (uint32_t)EF_MIN(ef_low_bits(STAMP_BITS - shift), (uint64_t)MOST_GROUPS)};
}

// ---- Ranges ----

static ef_group_ranges sort_by_group(ef_group_ranges ranges, uint32_t group_count, ef_arena *arena) {
  uint32_t *places = EF_ZEROS(arena, uint32_t, (uint64_t)group_count + 4);
  for (const ef_group_range *range = ranges.next; range < ranges.end; range++) places[range->group + 1]++;
  ef_sum_in_place(places, group_count + 1);
  ef_group_range *sorted = EF_ARRAY(arena, ef_group_range, places[group_count]);
  for (const ef_group_range *range = ranges.next; range < ranges.end; range++) sorted[places[range->group]++] = *range;
  return (ef_group_ranges){sorted, sorted + places[group_count]};
}

ef_group_ranges ef_list_step_ranges(const ef_timelines *timelines, uint32_t step, const uint8_t *chosen,
                                    ef_arena *arena) {
  EF_LIST(ef_group_range) list = {0};
  EF_RESERVE(arena, list, 1);
  uint32_t previous = 0;
  uint32_t descents = 0; // its top bit is set if a group is less than the one before
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    const ef_timeline_source *source = &timelines->sources.items[i];
    if ((source->steps >> step & 1) == 0) continue;
    ef_row_groups from = source->ranges;
    EF_RESERVE(arena, list, from.count);
    ef_group_range *next = list.items + list.count;
    for (uint32_t range = 0; range < from.count; range++) {
      uint32_t group = from.ids[range];
      *next = (ef_group_range){group, ef_range_start(&from, range), ef_range_rows(&from, range), source};
      next += chosen[group];
      descents |= group - previous;
      previous = group;
    }
    list.count = (uint32_t)(next - list.items);
  }
  ef_group_ranges ranges = {list.items, list.items + list.count};
  return descents >> 31 != 0 ? sort_by_group(ranges, timelines->steps.count, arena) : ranges;
}

void ef_cut_step_ranges(ef_group_ranges *ranges, int64_t last_time) {
  ef_group_range *kept = ranges->next;
  for (const ef_group_range *range = ranges->next; range < ranges->end; range++) {
    *kept = *range;
    while (kept->count > 0 && ef_source_time(kept->source, kept->first + kept->count - 1) > last_time) kept->count--;
    kept += kept->count > 0;
  }
  ranges->end = kept;
}

// ---- Stamps ----
//
// Most ranges are short, so EF_READ_AHEAD rows are copied at once with no regard for the end. The next range overwrites
// what is too much.

static inline void add_to_four(int64_t *to, ef_u32x4 offsets, uint64_t base) {
  const ef_u32x4 zero = {0};
  ef_u64x2 pairs[] = {(ef_u64x2)__builtin_shufflevector(offsets, zero, 0, 4, 1, 5) + base,
                      (ef_u64x2)__builtin_shufflevector(offsets, zero, 2, 6, 3, 7) + base};
  memcpy(to, pairs, sizeof pairs);
}

// Returns whether the stamps ascend.
static __attribute__((noinline)) bool copy_times(ef_stamp_scale scale, ef_group_ranges ranges, int64_t *to) {
  int64_t descents = 0;
  for (const ef_group_range *at = ranges.next; at < ranges.end; at++) {
    ef_group_range range = *at;
    ef_offsets offsets = range.source->offsets;
    uint64_t base = ((uint64_t)(range.group - scale.first_group + 1) << scale.shift) - (uint64_t)scale.origin;
    uint32_t row = 0;
    if (offsets.items != NULL) {
      base += (uint64_t)offsets.origin;
#pragma clang loop unroll(disable)
      do {
        add_to_four(to + row, ef_load_quad(offsets.items + range.first + row), base);
        add_to_four(to + row + 4, ef_load_quad(offsets.items + range.first + row + 4), base);
      } while ((row += EF_READ_AHEAD) < range.count);
    }
#pragma clang loop unroll(disable) vectorize(disable)
    for (; row < range.count; row++) to[row] = (int64_t)(base + (uint64_t)range.source->times[range.first + row]);
    descents |= to[0] - to[-1];
    to += range.count;
  }
  return descents >= 0;
}

static void copy_labels(ef_group_ranges ranges, const ef_timeline_source *sources, const uint32_t *const *labels,
                        uint32_t *to) {
  for (const ef_group_range *range = ranges.next; range < ranges.end; to += range++->count) {
    const uint32_t *from = labels[range->source - sources] + range->first;
    uint32_t row = 0;
#pragma clang loop unroll(disable)
    do {
      memcpy(to + row, from + row, EF_READ_AHEAD * sizeof *to);
    } while ((row += EF_READ_AHEAD) < range->count);
  }
}

// A group's ranges may overlap in time, as when a step has two events.
static __attribute__((minsize)) void sort_rows(ef_stamped_rows rows, ef_arena *arena) {
  ef_keyed *sorted = EF_ARRAY(arena, ef_keyed, rows.count);
  for (uint32_t row = 0; row < rows.count; row++) sorted[row] = (ef_keyed){(uint64_t)rows.stamps[row], row};
  ef_sort_keyed(sorted, rows.count);
  const uint32_t *labels = ef_arena_copy(arena, rows.labels, rows.labels != NULL ? rows.count * sizeof *labels : 0);
  for (uint32_t row = 0; row < rows.count; row++) {
    rows.stamps[row] = (int64_t)sorted[row].key;
    if (rows.labels != NULL) rows.labels[row] = labels[sorted[row].item];
  }
}

ef_stamped_rows ef_stamp_rows(const ef_stamp_scale *scale, ef_group_ranges *ranges, const ef_timelines *timelines,
                              const uint32_t *const *labels, ef_arena *arena) {
  ef_group_ranges taken = {ranges->next, ranges->next};
  uint32_t count = 1;
  for (uint32_t end = scale->first_group + scale->most_groups; taken.end < ranges->end && taken.end->group < end;) {
    count += taken.end++->count;
  }
  ranges->next = taken.end;
  ef_stamped_rows rows = {count, EF_ARRAY(arena, int64_t, (uint64_t)count + EF_READ_AHEAD), NULL};
  if (labels != NULL) {
    rows.labels = EF_ARRAY(arena, uint32_t, (uint64_t)count + EF_READ_AHEAD);
    rows.labels[0] = 0;
    copy_labels(taken, timelines->sources.items, labels, rows.labels + 1);
  }
  rows.stamps[0] = 0;
  if (!copy_times(*scale, taken, rows.stamps + 1)) sort_rows(rows, arena);
  for (uint32_t i = 0; i < EF_READ_AHEAD; i++) rows.stamps[count + i] = INT64_MAX;
  return rows;
}
