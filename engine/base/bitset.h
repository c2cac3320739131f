// Dense sets of row numbers. A set is padded with zeros to whole blocks, plus a word, so loops need no tail.
#ifndef EF_BASE_BITSET_H
#define EF_BASE_BITSET_H

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"
#include "edgefunnel.h"

enum {
  EF_BLOCK_ROWS = 256,
  EF_BLOCK_WORDS = EF_BLOCK_ROWS / 64
};

static inline uint32_t ef_block_count(uint32_t rows) {
  return (rows + EF_BLOCK_ROWS - 1) / EF_BLOCK_ROWS;
}

static inline uint32_t ef_bitset_words(uint32_t rows) {
  return ef_block_count(rows) * EF_BLOCK_WORDS + 1;
}

// The lowest `count` bits, for a count up to 64.
static inline uint64_t ef_low_bits(uint32_t count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint32_t ef_lowest_bit(uint64_t bits) {
  return (uint32_t)__builtin_ctzll(bits);
}

static inline uint32_t ef_highest_bit(uint64_t bits) {
  return 63 - (uint32_t)__builtin_clzll(bits);
}

static inline uint32_t ef_count_bits(uint64_t bits) {
  return (uint32_t)__builtin_popcountll(bits);
}

// How many bits are set from bit 0 on, without a gap.
static inline uint32_t ef_leading_steps(uint64_t bits) {
  return bits == UINT64_MAX ? 64 : ef_lowest_bit(~bits);
}

static inline uint64_t *ef_bitset_empty(ef_arena *arena, uint32_t rows) {
  return EF_ZEROS(arena, uint64_t, ef_bitset_words(rows));
}

static inline uint64_t *ef_bitset_full(ef_arena *arena, uint32_t rows) {
  uint64_t *bits = ef_bitset_empty(arena, rows);
  memset(bits, 0xff, (size_t)(rows / 64) * sizeof *bits);
  bits[rows / 64] = ef_low_bits(rows % 64);
  return bits;
}

static inline uint64_t *ef_bitset_copy(ef_arena *arena, const uint64_t *bits, uint32_t rows) {
  return ef_arena_copy(arena, bits, ef_bitset_words(rows) * sizeof *bits);
}

// Bit n is bit n % 8 of byte n / 8.
static inline uint64_t *ef_bitset_of_bytes(ef_arena *arena, ef_bytes bytes) {
  uint64_t *bits = ef_bitset_empty(arena, bytes.size * 8);
  return bytes.size > 0 ? memcpy(bits, bytes.data, bytes.size) : bits;
}

static inline bool ef_bitset_has(const uint64_t *bits, uint32_t row) {
  return (bits[row / 64] >> (row % 64)) & 1;
}

static inline void ef_bitset_add(uint64_t *bits, uint32_t row) {
  bits[row / 64] |= UINT64_C(1) << (row % 64);
}

static inline void ef_bitset_remove(uint64_t *bits, uint32_t row) {
  bits[row / 64] &= ~(UINT64_C(1) << (row % 64));
}

static inline uint32_t ef_bitset_count(const uint64_t *bits, uint32_t rows) {
  uint32_t count = 0;
  for (uint32_t word = 0; word < ef_bitset_words(rows); word++) {
    count += ef_count_bits(bits[word]);
  }
  return count;
}

// Writes the members in [first, end) to `rows`, and returns how many there are.
static inline uint32_t ef_bitset_list(const uint64_t *bits, uint32_t first, uint32_t end, uint32_t *rows) {
  uint32_t count = 0;
  for (uint32_t base = first / 64 * 64; base < end; base += 64) {
    uint64_t word = bits[base / 64] & ef_low_bits(end - base) & ~ef_low_bits(first > base ? first - base : 0);
    for (; word != 0; word &= word - 1) {
      rows[count++] = base + ef_lowest_bit(word);
    }
  }
  return count;
}

#endif
