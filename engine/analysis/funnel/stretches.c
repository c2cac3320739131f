// Each row of a later step looks back, a step at a time, for the latest labelled row that leads to it. That row's
// stretch has reached the later step, and so have the stretches before it, as far back as the window goes.
#include "analysis/funnel/stretches.h"

#include "base/simd.h"

typedef struct {
  ef_stretches found;
  uint32_t *befores; // for each stretch, the row before it
  uint32_t *of_rows; // for each row, its stretch
} follower;

static __attribute__((noinline)) follower cut(const ef_stamped_steps *self, ef_stamped_rows rows,
                                              const uint32_t *labels) {
  follower own = {.befores = EF_ARRAY(self->arena, uint32_t, (uint64_t)rows.count + 1),
                  .of_rows = EF_ARRAY(self->arena, uint32_t, (uint64_t)rows.count + 4)};
  // A group's number fits in 32 bits.
  uint32_t shift = self->scale.shift;
  own.of_rows[0] = 0;
  for (uint32_t row = 1; row < rows.count; row += 4) {
    const int64_t *at = rows.stamps + row;
    ef_u32x4 moves = __builtin_shufflevector(
        (ef_u32x4)((ef_u64x2)(ef_load_pair(at) ^ ef_load_pair(at - 1)) >> shift),
        (ef_u32x4)((ef_u64x2)(ef_load_pair(at + 2) ^ ef_load_pair(at + 1)) >> shift), 0, 2, 4, 6);
    ef_i32x4 is_first = (ef_i32x4)((moves | (ef_load_quad(labels + row) ^ ef_load_quad(labels + row - 1))) == 0) + 1;
    memcpy(own.of_rows + row, &is_first, sizeof is_first);
  }
  ef_sum_in_place(own.of_rows, rows.count);
  own.befores[0] = 0;
#pragma clang loop unroll_count(4)
  for (uint32_t row = 0; row < rows.count; row++) own.befores[own.of_rows[row] + 1] = row;
  own.found.count = own.of_rows[rows.count - 1] + 1;
  return own;
}

static inline void reach(ef_stretches found, uint32_t stretch, uint32_t step, uint32_t row) {
  found.depths[stretch] = (uint8_t)(step + 1);
  found.rows[stretch] = row;
}

// How many of the next EF_READ_AHEAD stamps are at most `bound`.
static inline uint32_t count_up_to(const int64_t *stamps, int64_t bound) {
  uint32_t later = ef_pair_signs(bound - ef_load_pair(stamps)) | ef_pair_signs(bound - ef_load_pair(stamps + 2)) << 2 |
                   ef_pair_signs(bound - ef_load_pair(stamps + 4)) << 4 |
                   ef_pair_signs(bound - ef_load_pair(stamps + 6)) << 6;
  return EF_READ_AHEAD - (uint32_t)__builtin_popcount(later);
}

// The last of the rows from `row` on whose stamp is at most `bound`. It is `row` if the next is not.
static inline uint32_t last_up_to(const int64_t *stamps, uint32_t row, int64_t bound) {
  while (stamps[row + EF_READ_AHEAD] <= bound) row += EF_READ_AHEAD;
  return row + count_up_to(stamps + row + 1, bound);
}

// For each row of a step, the latest row of the step before that it can follow, or that row's item of `carried` if that
// is not NULL. The row may be an earlier person's, and is then outside every window.
static __attribute__((noinline)) const uint32_t *look_back(const ef_stamped_steps *self, uint32_t step,
                                                           const uint32_t *carried) {
  ef_stamped_rows rows = self->steps[step];
  const int64_t *earlier = self->steps[step - 1].stamps;
  int64_t rise = self->rules->strict_increase;
  uint32_t *latests = EF_ARRAY(self->arena, uint32_t, rows.count);
  latests[0] = 0;
  // Each search starts where the one before ended, so it takes the two halves in turn to have two under way.
  uint32_t half = rows.count / 2;
  uint32_t second = last_up_to(earlier, 0, rows.stamps[half] - rise);
  for (uint32_t i = 1, first = 0; i <= half; i++) {
    first = last_up_to(earlier, first, rows.stamps[i] - rise);
    latests[i] = carried != NULL ? carried[first] : first;
    uint32_t other = rows.count - 1 - half + i;
    second = last_up_to(earlier, second, rows.stamps[other] - rise);
    latests[other] = carried != NULL ? carried[second] : second;
  }
  return latests;
}

// A row of a later step whose window goes back past a stretch. The stretches before `done` have had all that the step
// can give them, as an earlier row's window goes further back.
typedef struct {
  uint32_t stretch;
  uint32_t done;
  int64_t too_early;
} long_reach;

static inline bool goes_further(follower own, long_reach from) {
  return (own.found.starts[own.befores[from.stretch]] > from.too_early) & (from.stretch > from.done);
}

// `latests` has the latest labelled row that leads to each row of the step. Steps come in order and so do their rows,
// so what is noted last is the deepest and the latest.
static __attribute__((noinline)) void reach_step(const ef_stamped_steps *self, follower own, uint32_t step,
                                                 const uint32_t *latests) {
  ef_stamped_rows rows = self->steps[step];
  int64_t window = self->scale.window;
  long_reach *longer = EF_ARRAY(self->arena, long_reach, rows.count);
  long_reach *end = longer;
  for (uint32_t i = 1, done = 0; i < rows.count; i++) {
    uint32_t row = latests[i];
    long_reach from = {own.of_rows[row], done, rows.stamps[i] - window};
    reach(own.found, from.stretch & (0 - (uint32_t)(own.found.starts[row] > from.too_early)), step, row);
    *end = from;
    end += goes_further(own, from);
    done = from.stretch;
  }
  // Each round goes one stretch back, so no branch depends on how far a row's window goes.
  while (end > longer) {
    long_reach *kept = longer;
    for (const long_reach *at = longer; at < end; at++) {
      long_reach from = {at->stretch - 1, at->done, at->too_early};
      reach(own.found, from.stretch, step, own.befores[from.stretch + 1]);
      *kept = from;
      kept += goes_further(own, from);
    }
    end = kept;
  }
}

// For a later step than the first: finds its rows' starts, and which of them are within the window of theirs.
static __attribute__((minsize)) void reach_labelled_step(const ef_stamped_steps *self, uint32_t step, follower *own) {
  const uint32_t *latest = NULL;
  for (uint32_t later = 1; later <= step; later++) latest = look_back(self, later, latest);
  ef_stamped_rows rows = self->steps[step];
  int64_t *starts = EF_ARRAY(self->arena, int64_t, rows.count);
  for (uint32_t row = 0; row < rows.count; row++) {
    starts[row] = self->steps[0].stamps[latest[row]];
    if (rows.stamps[row] - starts[row] < self->scale.window) reach(own->found, own->of_rows[row], step, row);
  }
  own->found.starts = starts;
}

ef_stretches ef_follow_stretches(const ef_stamped_steps *rows, uint32_t step, const uint32_t *labels, uint32_t depth) {
  follower own = cut(rows, rows->steps[step], labels);
  own.found.depths = memset(EF_ARRAY(rows->arena, uint8_t, own.found.count), step == 0, own.found.count);
  own.found.rows = ef_arena_copy(rows->arena, own.befores + 1, own.found.count * sizeof *own.befores);
  own.found.starts = rows->steps[0].stamps;
  if (step > 0) reach_labelled_step(rows, step, &own);
  const uint32_t *latest = NULL;
  for (uint32_t later = step + 1; later < depth; later++) {
    latest = look_back(rows, later, latest);
    reach_step(rows, own, later, latest);
  }
  return own.found;
}
