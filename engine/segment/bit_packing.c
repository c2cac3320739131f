#include "segment/bit_packing.h"

enum {
  LANES = 4,
  LANE_BITS = 32
};

typedef uint32_t lanes __attribute__((vector_size(16)));
typedef uint64_t wide_lanes __attribute__((vector_size(16)));

static uint32_t group_count(uint32_t count) {
  return (count + LANES - 1) / LANES;
}

uint32_t ef_lanes_size(uint32_t count, uint32_t width) {
  return (group_count(count) * width + LANE_BITS - 1) / LANE_BITS * (uint32_t)sizeof(lanes);
}

void ef_lanes_pack(const uint32_t *values, uint32_t count, uint32_t width, uint8_t *packed) {
  uint32_t words[EF_BLOCK_ROWS] = {0};
  for (uint32_t i = 0; i < count; i++) {
    uint32_t bit = i / LANES * width;
    uint32_t word = bit / LANE_BITS * LANES + i % LANES;
    uint32_t shift = bit % LANE_BITS;
    words[word] |= values[i] << shift;
    if (shift + width > LANE_BITS) {
      words[word + LANES] |= values[i] >> (LANE_BITS - shift);
    }
  }
  memcpy(packed, words, ef_lanes_size(count, width));
}

static inline lanes load(const uint8_t *packed, uint32_t index) {
  lanes loaded;
  memcpy(&loaded, packed + index * sizeof loaded, sizeof loaded);
  return loaded;
}

// `width` is not 0.
static inline lanes unpack_group(const uint8_t *packed, uint32_t group, uint32_t width) {
  uint32_t bit = group * width;
  uint32_t shift = bit % LANE_BITS;
  lanes values = load(packed, bit / LANE_BITS) >> shift;
  if (shift + width > LANE_BITS) {
    values |= load(packed, bit / LANE_BITS + 1) << (LANE_BITS - shift);
  }
  return values & (UINT32_MAX >> (LANE_BITS - width));
}

void ef_lanes_unpack(const uint8_t *packed, uint32_t count, uint32_t width, uint32_t *values) {
  if (width == 0) {
    memset(values, 0, count * sizeof *values);
    return;
  }
  for (uint32_t group = 0; group < group_count(count); group++) {
    lanes unpacked = unpack_group(packed, group, width);
    memcpy(values + (size_t)group * LANES, &unpacked, sizeof unpacked);
  }
}

void ef_lanes_unpack_wide(const uint8_t *packed, uint32_t count, uint32_t width, int64_t base, int64_t *values) {
  const lanes zero = {0};
  for (uint32_t group = 0; group < group_count(count); group++) {
    lanes narrow = width == 0 ? zero : unpack_group(packed, group, width);
    wide_lanes low = (wide_lanes)__builtin_shufflevector(narrow, zero, 0, 4, 1, 5) + (uint64_t)base;
    wide_lanes high = (wide_lanes)__builtin_shufflevector(narrow, zero, 2, 6, 3, 7) + (uint64_t)base;
    memcpy(values + (size_t)group * LANES, &low, sizeof low);
    memcpy(values + (size_t)group * LANES + 2, &high, sizeof high);
  }
}

void ef_lanes_in_range(const uint8_t *packed, uint32_t width, uint32_t low, uint32_t span,
                       uint64_t matches[EF_BLOCK_WORDS]) {
  uint32_t halves[EF_BLOCK_WORDS * 2];
  uint32_t group = 0;
  for (uint32_t half = 0; half < EF_COUNT_OF(halves); half++) {
    lanes bits = {0};
    lanes weights = {1, 2, 4, 8};
    for (uint32_t i = 0; i < LANE_BITS / LANES; i++) {
      bits |= (lanes)(unpack_group(packed, group++, width) - low <= span) & weights;
      weights <<= LANES;
    }
    halves[half] = bits[0] | bits[1] | bits[2] | bits[3];
  }
  memcpy(matches, halves, sizeof halves);
}
