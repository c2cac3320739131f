// The distribution of the times that one step took, in bounded memory. No result depends on the order of adding.
#ifndef EF_ANALYSIS_DURATIONS_H
#define EF_ANALYSIS_DURATIONS_H

#include "base/value.h"
#include "base/wide_sum.h"

enum {
  EF_HISTOGRAM_BINS = 21
};

typedef struct {
  ef_arena *arena;
  int64_t bin_ends[EF_HISTOGRAM_BINS];
  // Indexed by a time's width in bits. Each bin ends at least twice as late as the one before, so the time is in this
  // bin or the next.
  uint8_t first_bins[64];
  uint64_t count;
  ef_wide_sum sum;
  uint64_t bins[EF_HISTOGRAM_BINS];
  // Quantiles come from the times themselves while they are few, and after that from counts in narrow buckets.
  EF_LIST(int64_t) times;
  EF_LIST(uint64_t) buckets;
} ef_durations;

ef_durations ef_durations_new(ef_arena *arena, ef_unit unit);
// `time` is not negative.
void ef_durations_add(ef_durations *durations, int64_t time);
void ef_durations_add_all(ef_durations *durations, const ef_cell *times, uint32_t count);
void ef_durations_save(ef_durations *durations, ef_buffer *state);
void ef_durations_load(ef_durations *durations, ef_cursor *state);
// Appends a report's `time`: see funnel/funnel.h.
void ef_durations_report(ef_durations *durations, ef_buffer *reply);

#endif
