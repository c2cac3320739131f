// Follows a path from its anchor. A few rows are simply sorted. Of many, a path takes only the nearest, so they are
// picked one by one, and sorted only if that goes on for long.
#include "analysis/paths/paths.h"
#include "base/simd.h"
#include "base/sort.h"

enum {
  MOST_PICKS = 16,
  FEW_ROWS = 32,
  DISTANCE_BITS = 26 // with an index among few rows, they make a positive int32
};

static ef_value name_of(const ef_nearby_row *row) {
  return ef_vector_get(row->names, row->row);
}

// Negative if, of two rows at one time, the path meets the one named `a` first.
static int compare_names(const ef_paths *paths, ef_value a, ef_value b) {
  int order = ef_compare_tied_fields(paths->name_type, a, b);
  return paths->goes_back ? -order : order;
}

typedef struct {
  const ef_paths *paths;
  const ef_nearby_row *rows;
} sorting;

static int compare_rows(const void *context, uint32_t a, uint32_t b) {
  const sorting *self = context;
  if (self->rows[a].distance != self->rows[b].distance) {
    return self->rows[a].distance < self->rows[b].distance ? -1 : 1;
  }
  return compare_names(self->paths, name_of(&self->rows[a]), name_of(&self->rows[b]));
}

static __attribute__((noinline)) void sort_rows(const ef_paths *paths, ef_nearby_row *rows, uint32_t count) {
  ef_arena scratch = {0};
  sorting self = {paths, ef_arena_copy(&scratch, rows, count * sizeof *rows)};
  const uint32_t *order = ef_sorted_indexes(&scratch, count, compare_rows, &self);
  for (uint32_t i = 0; i < count; i++) {
    rows[i] = self.rows[order[i]];
  }
  ef_arena_clear(&scratch);
}

// A row's place is the number of rows that are nearer, which is counted without a branch. Distances are cut to their
// high bits to fit a lane, so a last pass mends the order of those that then look alike.
static void sort_few_rows(const ef_paths *paths, const ef_nearby_row *rows, uint32_t count, ef_nearby_row *sorted) {
  uint64_t any_bits = 1;
  for (uint32_t i = 0; i < count; i++) {
    any_bits |= rows[i].distance;
  }
  uint32_t width = 64 - (uint32_t)__builtin_clzll(any_bits);
  uint32_t cut = width > DISTANCE_BITS ? width - DISTANCE_BITS : 0;
  uint32_t keys[FEW_ROWS] = {0};
  uint32_t places[FEW_ROWS];
  for (uint32_t i = 0; i < count; i++) {
    keys[i] = (uint32_t)(rows[i].distance >> cut) * FEW_ROWS + i;
  }
  for (uint32_t first = 0; first < count; first += 8) {
    ef_i32x4 low = (ef_i32x4)ef_load_quad(keys + first);
    ef_i32x4 high = (ef_i32x4)ef_load_quad(keys + first + 4);
    ef_i32x4 nearer[2] = {{0}, {0}};
    for (uint32_t i = 0; i < count; i++) {
      nearer[0] -= low > (int32_t)keys[i];
      nearer[1] -= high > (int32_t)keys[i];
    }
    memcpy(places + first, nearer, sizeof nearer);
  }
  for (uint32_t i = 0; i < count; i++) {
    sorted[places[i]] = rows[i];
  }
  for (uint32_t i = 1; i < count; i++) {
    for (uint32_t at = i; at > 0 && sorted[at].distance <= sorted[at - 1].distance &&
                          compare_rows(&(sorting){paths, sorted}, at, at - 1) < 0;
         at--) {
      ef_nearby_row nearer = sorted[at];
      sorted[at] = sorted[at - 1];
      sorted[at - 1] = nearer;
    }
  }
}

// Moves the nearest row to the front. Ties are rare, so the first loop only notes whether there might be one.
static void pick_nearest(const ef_paths *paths, ef_nearby_row *rows, uint32_t count) {
  uint32_t nearest = 0;
  uint64_t least = rows[0].distance;
  bool has_tie = false;
  for (uint32_t i = 1; i < count; i++) {
    uint64_t distance = rows[i].distance;
    has_tie |= distance == least;
    nearest = distance < least ? i : nearest;
    least = EF_MIN(distance, least);
  }
  for (uint32_t i = nearest + 1; has_tie && i < count; i++) {
    if (compare_rows(&(sorting){paths, rows}, i, nearest) < 0) nearest = i;
  }
  ef_nearby_row picked = rows[nearest];
  rows[nearest] = rows[0];
  rows[0] = picked;
}

// For a row at the anchor's time. Of the rows that also have its name, the anchor is the first in the timeline.
static bool is_past_anchor(const ef_paths *paths, ef_value name, ef_value anchor, bool *has_met_anchor) {
  int order = ef_value_equal(paths->name_type, name, anchor) ? 0 : compare_names(paths, name, anchor);
  bool is_past = order > 0 || (order == 0 && *has_met_anchor && !paths->goes_back);
  *has_met_anchor |= order == 0;
  return is_past;
}

ef_path ef_follow_path(const ef_paths *paths, ef_path_names *names, ef_surroundings around, uint32_t *codes) {
  ef_nearby_row sorted[FEW_ROWS];
  bool has_many = around.count > FEW_ROWS;
  if (!has_many) {
    sort_few_rows(paths, around.rows, around.count, sorted);
    around.rows = sorted;
  }
  ef_path path = {.codes = codes, .previous = ef_name_code(names, around.name)};
  bool has_met_anchor = false;
  for (uint32_t i = 0; i < around.count && path.length < paths->depth; i++) {
    ef_nearby_row *row = &around.rows[i];
    if (has_many && i < MOST_PICKS) {
      pick_nearest(paths, row, around.count - i);
    } else if (has_many && i == MOST_PICKS) {
      sort_rows(paths, row, around.count - i);
    }
    if (row->distance - path.reached > paths->gap) break;
    path.reached = row->distance;
    if (path.reached > 0 || is_past_anchor(paths, name_of(row), around.name, &has_met_anchor)) {
      ef_path_meet(&path, ef_name_code(names, name_of(row)), paths->collapses);
    }
  }
  return path;
}
