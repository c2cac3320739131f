#include "scan/selection.h"

#include "base/sort.h"

enum {
  MADE_UP_SPAN_ROWS = 128 * EF_BLOCK_ROWS
};

const ef_spans *ef_spans_make_up(uint32_t rows, uint32_t first_user, ef_arena *arena) {
  uint32_t count = (rows + MADE_UP_SPAN_ROWS - 1) / MADE_UP_SPAN_ROWS;
  uint32_t *users = EF_ARRAY(arena, uint32_t, count);
  uint32_t *bounds = EF_ARRAY(arena, uint32_t, count + 1);
  for (uint32_t i = 0; i < count; i++) {
    users[i] = first_user + i;
    bounds[i] = i * MADE_UP_SPAN_ROWS;
  }
  bounds[count] = rows;
  return ef_arena_copy(arena, &(ef_spans){count, users, bounds, NULL}, sizeof(ef_spans));
}

// The number of members before each word of a set, and after the last.
static const uint32_t *count_before_words(const uint64_t *set, uint32_t words, ef_arena *arena) {
  uint32_t *before = EF_ARRAY(arena, uint32_t, words + 1);
  before[0] = 0;
  for (uint32_t word = 0, count = 0; word < words; word++) {
    before[word + 1] = count += ef_count_bits(set[word]);
  }
  return before;
}

// A span's new bound is the number of kept rows before its old one, which takes no branch to find.
static uint32_t narrow_spans(ef_spans all, const uint64_t *rows, const uint32_t *kept_before, uint32_t *restrict users,
                             uint32_t *restrict bounds) {
  uint32_t count = 0;
  for (uint32_t i = 0, start = 0; i < all.count; i++) {
    uint32_t bound = all.bounds[i + 1];
    uint32_t end = kept_before[bound / 64] + ef_count_bits(rows[bound / 64] << 1 << (63 - bound % 64));
    users[count] = all.users[i];
    bounds[count + 1] = end;
    count += end != start;
    start = end;
  }
  return count;
}

// The same from the other side, for fewer rows than there are spans.
static uint32_t find_spans(ef_spans all, const uint32_t *list, uint32_t kept_rows, uint32_t *restrict users,
                           uint32_t *restrict bounds) {
  uint32_t count = 0;
  for (uint32_t i = 0, previous = UINT32_MAX; i < kept_rows; i++) {
    uint32_t span = ef_span_of_row(all.starts, list[i]);
    users[count] = all.users[span];
    bounds[count] = i;
    count += span != previous;
    previous = span;
  }
  bounds[count] = kept_rows;
  return count;
}

void ef_stream_keep_rows(ef_stream *stream, const uint64_t *rows, ef_arena *arena) {
  ef_spans all = stream->spans;
  uint32_t row_count = all.bounds[all.count];
  ef_arena scratch = {0};
  const uint32_t *kept_before = count_before_words(rows, ef_bitset_words(row_count), &scratch);
  uint32_t kept_rows = kept_before[ef_bitset_words(row_count)];
  uint32_t most = EF_MIN(all.count, kept_rows) + 1;
  uint32_t *users = EF_ARRAY(arena, uint32_t, most);
  uint32_t *bounds = EF_ARRAY(arena, uint32_t, most + 1);
  uint32_t *list = EF_ARRAY(arena, uint32_t, kept_rows);
  ef_bitset_list(rows, 0, row_count, list);
  bounds[0] = 0;
  uint32_t count = all.starts != NULL && kept_rows < all.count ? find_spans(all, list, kept_rows, users, bounds)
                                                               : narrow_spans(all, rows, kept_before, users, bounds);
  ef_arena_clear(&scratch);
  stream->spans = (ef_spans){.count = count, .users = users, .bounds = bounds};
  stream->run_rows = list;
}

void ef_stream_sort_users(ef_stream *stream, ef_arena *arena) {
  ef_spans old = stream->spans;
  ef_keyed *order = EF_ARRAY(arena, ef_keyed, old.count);
  for (uint32_t i = 0; i < old.count; i++) {
    order[i] = (ef_keyed){old.users[i], i};
  }
  ef_sort_keyed(order, old.count);
  uint32_t *users = EF_ARRAY(arena, uint32_t, old.count);
  uint32_t *bounds = EF_ZEROS(arena, uint32_t, old.count + 1);
  uint32_t *list = EF_ARRAY(arena, uint32_t, old.bounds[old.count]);
  uint32_t row_count = 0;
  for (uint32_t i = 0; i < old.count; i++) {
    uint32_t span = order[i].item;
    for (uint32_t row = old.bounds[span]; row < old.bounds[span + 1]; row++) {
      list[row_count++] = stream->run_rows != NULL ? stream->run_rows[row] : row;
    }
    users[i] = old.users[span];
    bounds[i + 1] = row_count;
  }
  stream->spans = (ef_spans){old.count, users, bounds, NULL};
  stream->run_rows = list;
}
