#include "analysis/funnel/placed_rows.h"

#include "base/bitset.h"
#include "base/simd.h"

// The sources of one segment.
typedef struct {
  ef_arena *arena;
  const ef_timeline_source *first;
  const ef_timeline_source *end;
  uint32_t person_count;
  uint32_t *bases;        // for each person, what to add to a row's rank to get its place
  ef_index_list places;   // room for those of one source
  EF_LIST(uint8_t) flags; // for place_step
} placer;

// The places of a source's rows. `rows` is NULL if those lie end to end.
typedef struct {
  uint32_t count;
  uint32_t *places;
  uint32_t *rows;
} row_places;

static inline uint32_t rank_of(int64_t position) {
  return (uint32_t)position / 2;
}

// Only a damaged page has a rank that is past the last place. Such a row is put at one that exists.
static __attribute__((noinline)) row_places find_places(placer *self, const ef_timeline_source *source,
                                                        uint32_t last_place) {
  ef_row_groups ranges = source->ranges;
  const int64_t *positions = source->positions;
  uint32_t rows = ef_row_groups_rows(&ranges);
  self->places.count = 0;
  row_places found = {.places = EF_EXTEND(self->arena, self->places, (uint64_t)rows + 4)};
  uint32_t *restrict places = found.places;
  if (ranges.ends != ranges.starts + 1) {
    found.rows = EF_ARRAY(self->arena, uint32_t, rows);
    for (uint32_t i = 0; i < ranges.count; i++) {
#pragma clang loop vectorize(disable)
      for (uint32_t row = ef_range_start(&ranges, i); row < ef_range_end(&ranges, i); row++) {
        places[found.count] = EF_MIN(self->bases[ranges.ids[i]] + rank_of(positions[row]), last_place);
        found.rows[found.count++] = row;
      }
    }
    return found;
  }
  // Summing the differences between bases spreads them over the rows with no branch.
  const uint32_t *bases = self->bases;
#pragma clang loop unroll_count(4)
  for (uint32_t i = 0, before = 0; i < ranges.count; i++) {
    uint32_t base = bases[ranges.ids[i]];
    places[ef_range_start(&ranges, i)] = base - before;
    before = base;
  }
  ef_sum_in_place(places, rows);
  for (uint32_t row = 0; row < rows; row += 4) {
    ef_u32x4 quad = __builtin_shufflevector((ef_u32x4)ef_load_pair(positions + row),
                                            (ef_u32x4)ef_load_pair(positions + row + 2), 0, 2, 4, 6);
    quad = ef_load_quad(places + row) + quad / 2;
    quad &= (ef_u32x4)(quad <= last_place);
    memcpy(places + row, &quad, sizeof quad);
  }
  found.count = rows;
  return found;
}

// For a segment with no merged run. Each person gets the places from their least rank to their greatest. False if the
// rows are too few to fill those, as when a row filter hides some.
static bool lay_out_persons(const placer *self, ef_placed_rows *placed) {
  uint32_t *least = memset(self->bases, UINT8_MAX, self->person_count * sizeof *least);
  uint32_t *greatest = EF_ZEROS(self->arena, uint32_t, self->person_count);
  uint64_t rows = 0;
  for (const ef_timeline_source *source = self->first; source < self->end; source++) {
    ef_row_groups ranges = source->ranges;
    const int64_t *positions = source->positions;
    for (uint32_t i = 0; i < ranges.count; i++) {
      uint32_t person = ranges.ids[i];
      least[person] = EF_MIN(least[person], rank_of(positions[ef_range_start(&ranges, i)]));
      greatest[person] = EF_MAX(greatest[person], rank_of(positions[ef_range_end(&ranges, i) - 1]));
    }
    rows += ef_row_groups_rows(&ranges);
  }
  uint32_t *persons = EF_ARRAY(self->arena, uint32_t, self->person_count);
  uint32_t *bounds = EF_ARRAY(self->arena, uint32_t, (uint64_t)self->person_count + 1);
  uint32_t count = 0;
  uint64_t place = 0;
  for (uint32_t person = 0; person < self->person_count; person++) {
    if (least[person] > greatest[person]) continue;
    persons[count] = person;
    bounds[count++] = (uint32_t)place;
    place += greatest[person] - least[person] + 1;
    self->bases[person] = bounds[count - 1] - least[person];
  }
  bounds[count] = (uint32_t)place;
  placed->all.ranges = ef_row_groups_over(count, persons, bounds);
  return place > 0 && place <= rows;
}

static __attribute__((noinline)) void place_times(ef_timeline_source source, row_places own, int64_t *restrict times,
                                                  uint8_t *restrict is_taken) {
  for (uint32_t i = 0; i < own.count; i++) {
    times[own.places[i]] = ef_source_time(&source, own.rows != NULL ? own.rows[i] : i);
    is_taken[own.places[i]] = 1;
  }
}

// Going through bytes keeps each store from waiting for the one before. `flags` are zeros, and are left so.
static __attribute__((noinline)) void place_step(row_places own, uint8_t *restrict flags, uint32_t count,
                                                 uint64_t *restrict step) {
#pragma clang loop unroll_count(4)
  for (uint32_t i = 0; i < own.count; i++) flags[own.places[i]] = UINT8_MAX;
  for (uint32_t word = 0; word < (count + 63) / 64; word++) {
    step[word] |= ef_signs_of_64_bytes(flags + (size_t)word * 64);
  }
  memset(flags, 0, count);
}

// The places that tied rows left empty have their time too.
static void fill_empty_places(int64_t *times, const uint8_t *is_taken, uint32_t count) {
  for (uint32_t word = (count + 63) / 64; word-- > 0;) {
    uint64_t empty = ef_equals_of_64_bytes(is_taken + (size_t)word * 64, 0) & ef_low_bits(count - word * 64);
    while (empty != 0) {
      uint32_t bit = ef_highest_bit(empty);
      times[word * 64 + bit] = times[word * 64 + bit + 1];
      empty ^= UINT64_C(1) << bit;
    }
  }
}

static bool place_segment(placer *self, uint32_t step_count, ef_placed_rows *placed) {
  int64_t *times = NULL;
  if (self->first->positions == NULL) { // it is the merged run
    placed->all = *self->first++;
    ef_row_groups persons = placed->all.ranges;
    for (uint32_t i = 0; i < persons.count; i++) self->bases[persons.ids[i]] = ef_range_start(&persons, i) - 1;
  } else if (lay_out_persons(self, placed)) {
    uint64_t room = (uint64_t)ef_row_groups_rows(&placed->all.ranges) + EF_READ_AHEAD;
    placed->all.times = times = EF_ARRAY(self->arena, int64_t, room);
  } else {
    return false;
  }
  placed->count = ef_row_groups_rows(&placed->all.ranges);
  size_t words = ef_bitset_words(placed->count);
  uint64_t *steps = EF_ZEROS(self->arena, uint64_t, (uint64_t)words * step_count);
  for (uint32_t step = 0; step < step_count; step++) placed->steps[step] = steps + step * words;
  uint8_t *flags = EF_EXTEND(self->arena, self->flags, (uint64_t)placed->count + 64);
  uint8_t *is_taken = times != NULL ? EF_ZEROS(self->arena, uint8_t, (uint64_t)placed->count + 64) : NULL;
  for (const ef_timeline_source *source = self->first; source < self->end; source++) {
    row_places own = find_places(self, source, placed->count - 1);
    if (source->steps != 0) place_step(own, flags, placed->count, placed->steps[ef_lowest_bit(source->steps)]);
    if (times != NULL) place_times(*source, own, times, is_taken);
  }
  if (times != NULL) fill_empty_places(times, is_taken, placed->count);
  return true;
}

ef_placed_segments ef_place_rows(const ef_timelines *timelines) {
  const ef_timeline_source *end = timelines->sources.items + timelines->sources.count;
  placer self = {.arena = timelines->arena, .end = timelines->sources.items, .person_count = timelines->steps.count};
  self.bases = EF_ZEROS(self.arena, uint32_t, self.person_count);
  ef_placed_segments segments = {0};
  for (self.first = self.end; self.first < end; self.first = self.end) {
    while (self.end < end && self.end->segment == self.first->segment) self.end++;
    EF_EXTEND(self.arena, segments, segments.count + 1);
    if (!place_segment(&self, timelines->step_count, &segments.items[segments.count - 1])) {
      return (ef_placed_segments){0};
    }
  }
  return segments;
}
