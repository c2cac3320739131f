#include "analysis/durations.h"

#include "base/calendar.h"
#include "base/sort.h"
#include "base/tagged.h"

enum {
  MOST_EXACT_TIMES = 4096,
  // Each doubling of the time has 2^7 buckets, so the middle of one is within 1/256 of all its times.
  BUCKET_BITS = 7,
  BUCKET_COUNT = (64 - BUCKET_BITS) << BUCKET_BITS,
  MINUTE = 60,
  HOUR = 60 * MINUTE,
  DAY = 24 * HOUR,
};

ef_durations ef_durations_new(ef_arena *arena, ef_unit unit) {
  static const int32_t seconds[EF_HISTOGRAM_BINS - 1] = {
      1,    2,        5,        10,        30,  MINUTE,  2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE,
      HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY,    14 * DAY,   30 * DAY,    90 * DAY};
  ef_durations durations = {.arena = arena};
  for (uint32_t i = 0; i < EF_HISTOGRAM_BINS; i++) {
    durations.bin_ends[i] = i < EF_COUNT_OF(seconds) ? seconds[i] * ef_unit_per_second(unit) : INT64_MAX;
  }
  for (uint32_t width = 1; width < EF_COUNT_OF(durations.first_bins); width++) {
    uint32_t bin = durations.first_bins[width - 1];
    durations.first_bins[width] = (uint8_t)(bin + (INT64_C(1) << (width - 1) >= durations.bin_ends[bin]));
  }
  return durations;
}

static uint32_t bucket_of(int64_t time) {
  uint32_t shift = 63 - BUCKET_BITS - (uint32_t)__builtin_clzll((uint64_t)time | 1 << BUCKET_BITS);
  return (shift << BUCKET_BITS) + (uint32_t)(time >> shift);
}

static int64_t middle_of(uint32_t bucket) {
  uint32_t shift = EF_MAX(bucket >> BUCKET_BITS, 1U) - 1;
  return ((int64_t)(bucket - (shift << BUCKET_BITS)) << shift) + (INT64_C(1) << shift) / 2;
}

static inline __attribute__((always_inline)) void add_to_bucket(ef_durations *durations, uint32_t bucket,
                                                                uint64_t count) {
  if (bucket >= durations->buckets.count) {
    EF_EXTEND(durations->arena, durations->buckets, bucket + 1);
  }
  durations->buckets.items[bucket] += count;
}

// The count must include this time already.
static inline __attribute__((always_inline)) void keep_time(ef_durations *durations, int64_t time) {
  if (durations->count <= MOST_EXACT_TIMES) {
    EF_APPEND(durations->arena, durations->times, time);
  } else {
    add_to_bucket(durations, bucket_of(time), 1);
  }
}

static inline void add_to_bin(ef_durations *durations, int64_t time) {
  uint32_t bin = durations->first_bins[63 - __builtin_clzll((uint64_t)time << 1 | 1)];
  durations->bins[EF_MIN(bin + (time >= durations->bin_ends[bin]), EF_HISTOGRAM_BINS - 1U)]++;
}

void ef_durations_add(ef_durations *durations, int64_t time) {
  add_to_bin(durations, time);
  durations->count++;
  ef_wide_add(&durations->sum, time);
  keep_time(durations, time);
}

void ef_durations_add_all(ef_durations *durations, const ef_cell *times, uint32_t count) {
  for (; count > 0 && durations->count < MOST_EXACT_TIMES; count--) {
    ef_durations_add(durations, times++->integer);
  }
  // `bits` bounds every time. That tells whether the sum can overflow, and how many buckets the loop below needs.
  uint64_t sum = 0;
  uint64_t bits = 0;
  for (uint32_t i = 0; i < count; i++) {
    sum += (uint64_t)times[i].integer;
    bits |= (uint64_t)times[i].integer;
  }
  for (; count > 0 && bits > UINT64_MAX / count; count--, times++) {
    ef_durations_add(durations, times->integer);
    sum -= (uint64_t)times->integer;
  }
  if (count == 0) {
    return;
  }
  add_to_bucket(durations, bucket_of((int64_t)bits), 0);
  uint64_t *buckets = durations->buckets.items;
#pragma clang loop unroll_count(2)
  for (uint32_t i = 0; i < count; i++) {
    add_to_bin(durations, times[i].integer);
    buckets[bucket_of(times[i].integer)]++;
  }
  while (buckets[durations->buckets.count - 1] == 0) durations->buckets.count--;
  ef_wide_merge(&durations->sum, (ef_wide_sum){.low = sum});
  durations->count += count;
}

// Once the times are too many, the first ones go into the buckets too.
static void drop_exact_times(ef_durations *durations) {
  while (durations->count > MOST_EXACT_TIMES && durations->times.count > 0) {
    keep_time(durations, durations->times.items[--durations->times.count]);
  }
}

void ef_durations_save(ef_durations *durations, ef_buffer *state) {
  drop_exact_times(durations);
  ef_put_wide(state, durations->sum);
  for (uint32_t i = 0; i < EF_HISTOGRAM_BINS; i++) {
    ef_put_varint(state, durations->bins[i]);
  }
  ef_put_varint(state, durations->times.count);
  for (uint32_t i = 0; i < durations->times.count; i++) {
    ef_put_varint(state, (uint64_t)durations->times.items[i]);
  }
  ef_put_varint(state, durations->buckets.count);
  for (uint32_t i = 0; i < durations->buckets.count; i++) {
    ef_put_varint(state, durations->buckets.items[i]);
  }
}

void ef_durations_load(ef_durations *durations, ef_cursor *state) {
  ef_wide_merge(&durations->sum, ef_get_wide(state));
  uint64_t unaccounted = 0;
  for (uint32_t i = 0; i < EF_HISTOGRAM_BINS; i++) {
    uint64_t count = ef_get_varint(state);
    durations->bins[i] += count;
    durations->count += count;
    unaccounted += count;
  }
  for (uint32_t left = ef_get_count(state); left > 0; left--, unaccounted--) {
    keep_time(durations, (int64_t)(ef_get_varint(state) & INT64_MAX));
  }
  uint32_t bucket_count = ef_get_bounded(state, BUCKET_COUNT);
  for (uint32_t i = 0; i < bucket_count; i++) {
    uint64_t count = ef_get_varint(state);
    add_to_bucket(durations, i, count);
    unaccounted -= count;
  }
  ef_expect(state, unaccounted == 0);
}

// By nearest rank.
static int64_t percentile(const ef_durations *durations, uint64_t percent) {
  uint64_t rank = EF_MAX((durations->count * percent + 99) / 100, 1);
  if (rank <= durations->times.count) {
    return durations->times.items[rank - 1];
  }
  uint32_t bucket = 0;
  for (; bucket + 1 < durations->buckets.count && durations->buckets.items[bucket] < rank; bucket++) {
    rank -= durations->buckets.items[bucket];
  }
  return middle_of(bucket);
}

// From the first bin that has a time to the last.
static void report_histogram(const ef_durations *durations, ef_buffer *reply) {
  uint32_t first = 0;
  uint32_t end = EF_HISTOGRAM_BINS;
  while (durations->bins[first] == 0) {
    first++;
  }
  while (durations->bins[end - 1] == 0) {
    end--;
  }
  ef_tag_list(reply, end - first);
  for (uint32_t bin = first; bin < end; bin++) {
    ef_tag_map(reply, 3);
    ef_tag_integer(ef_tag_key(reply, "from"), bin > 0 ? durations->bin_ends[bin - 1] : 0);
    ef_tag_value(ef_tag_key(reply, "to"), EF_TYPE_INTEGER,
                 bin + 1 < EF_HISTOGRAM_BINS ? ef_integer(durations->bin_ends[bin]) : EF_NULL);
    ef_tag_integer(ef_tag_key(reply, "count"), (int64_t)durations->bins[bin]);
  }
}

void ef_durations_report(ef_durations *durations, ef_buffer *reply) {
  if (durations->count == 0) {
    ef_tag_null(reply);
    return;
  }
  bool is_exact = durations->count <= MOST_EXACT_TIMES;
  drop_exact_times(durations);
  ef_sort_integers(durations->times.items, durations->times.count);
  ef_tag_map(reply, 6);
  ef_tag_integer(ef_tag_key(reply, "count"), (int64_t)durations->count);
  ef_tag_value(ef_tag_key(reply, "mean"), EF_TYPE_FLOAT,
               ef_real(ef_wide_real(durations->sum) / (double)durations->count));
  ef_tag_integer(ef_tag_key(reply, "median"), percentile(durations, 50));
  ef_tag_integer(ef_tag_key(reply, "p90"), percentile(durations, 90));
  ef_tag_value(ef_tag_key(reply, "relativeError"), EF_TYPE_FLOAT, ef_real(is_exact ? 0 : 1.0 / (2 << BUCKET_BITS)));
  report_histogram(durations, ef_tag_key(reply, "histogram"));
}
