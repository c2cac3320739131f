#include "analysis/retention/activity.h"

#include "analysis/retention/retention.h"
#include "base/simd.h"

enum {
  LAST_BIT = 63 // it stands for all later periods too
};

typedef struct {
  ef_period_numbers *calendar;
  int64_t first_number; // of bit 0
  // The time at which each later bit's period starts. They are found only as far as they are needed.
  int64_t starts[LAST_BIT + 1];
  uint32_t start_count;
  uint32_t *row_bits; // for one batch
} activity;

static uint32_t bit_of(activity *self, int64_t time) {
  int64_t bit = ef_period_number(self->calendar, time) - self->first_number;
  return (uint32_t)EF_MIN(EF_MAX(bit, 0), LAST_BIT);
}

// The first time whose bit is this or a later one. There is such a time.
static int64_t start_of(activity *self, uint32_t bit) {
  uint64_t span_length = UINT64_C(1) << self->calendar->shift;
  for (; self->start_count <= bit; self->start_count++) {
    int64_t time = self->starts[self->start_count - 1];
    while (bit_of(self, time) < self->start_count && time < INT64_MAX) {
      time = ef_time_after(time, span_length);
    }
    self->starts[self->start_count] = ef_period_start(self->calendar, time);
  }
  return self->starts[bit];
}

// A row's bit is the first one, plus the starts of periods that it is at or after.
static __attribute__((noinline)) void find_bits_of_offsets(activity *self, ef_offsets offsets, uint32_t rows) {
  uint32_t greatest = 0;
#pragma clang loop interleave_count(4)
  for (uint32_t row = 0; row < rows; row++) {
    greatest = EF_MAX(greatest, offsets.items[row]);
  }
  uint32_t first_bit = bit_of(self, offsets.origin);
  uint32_t last_bit = bit_of(self, (int64_t)((uint64_t)offsets.origin + greatest));
  // Flipping the top bit lets lanes be compared as signed, which is one instruction.
  ef_i32x4 lasts[LAST_BIT];
  uint32_t count = 0;
  for (uint32_t bit = first_bit + 1; bit <= last_bit; bit++) {
    uint32_t last_before = (uint32_t)ef_elapsed(offsets.origin, start_of(self, bit)) - 1;
    lasts[count++] = (ef_i32x4){0} + (int32_t)(last_before ^ 0x80000000U);
  }
  for (uint32_t row = 0; row < rows; row += EF_READ_AHEAD) {
    ef_i32x4 low = (ef_i32x4)(ef_load_quad(offsets.items + row) ^ 0x80000000U);
    ef_i32x4 high = (ef_i32x4)(ef_load_quad(offsets.items + row + 4) ^ 0x80000000U);
    ef_i32x4 bits[2] = {(ef_i32x4){0} + (int32_t)first_bit, (ef_i32x4){0} + (int32_t)first_bit};
    for (uint32_t i = 0; i < count; i++) {
      bits[0] -= low > lasts[i];
      bits[1] -= high > lasts[i];
    }
    memcpy(self->row_bits + row, bits, sizeof bits);
  }
}

static inline __attribute__((always_inline)) void set_bits(const ef_found_rows *entries, ef_kept_batch batch,
                                                           const uint32_t *moves, const uint32_t *row_bits,
                                                           uint64_t *returns) {
  const uint32_t *entry = entries->of_user;
  const ef_found_row *rows = entries->rows;
#pragma clang loop unroll_count(4)
  for (uint32_t row = 0; row < batch.rows; row++) {
    entry += moves[row];
    returns[*entry] |= (uint64_t)(rows[*entry].time < ef_row_time(batch, row)) << row_bits[row];
  }
}

static __attribute__((noinline)) void add_batch(activity *self, const ef_found_rows *entries,
                                                const ef_kept_batch *batch, const uint32_t *moves, uint64_t *returns) {
  if (batch->times == NULL) {
    find_bits_of_offsets(self, batch->offsets, batch->rows);
    set_bits(entries, (ef_kept_batch){.rows = batch->rows, .offsets = batch->offsets}, moves, self->row_bits, returns);
    return;
  }
  for (uint32_t row = 0; row < batch->rows; row++) {
    self->row_bits[row] = bit_of(self, batch->times[row]);
  }
  set_bits(entries, *batch, moves, self->row_bits, returns);
}

bool ef_mark_activity(ef_batches *batches, const ef_found_rows *entries, const ef_entry_bounds *bounds,
                      uint64_t *returns) {
  const ef_retention *retention = batches->analysis->settings;
  if (ef_elapsed(bounds->first_number, bounds->last_number) + retention->periods > LAST_BIT) {
    return false;
  }
  uint32_t *row_bits = EF_ARRAY(&batches->execution->scratch, uint32_t, (uint64_t)batches->most_rows + EF_READ_AHEAD);
  activity self = {retention->calendar, bounds->first_number, {bounds->earliest}, 1, row_bits};
  for (const ef_kept_batch *batch = batches->list.items; batch < batches->list.items + batches->list.count; batch++) {
    if (ef_vector_is_constant(&batch->steps) && ef_may_match(batch, EF_RETURNS)) {
      add_batch(&self, entries, batch, ef_user_moves(batches, batch), returns);
    }
  }
  return true;
}
