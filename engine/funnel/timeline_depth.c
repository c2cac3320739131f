// Hands a group's pieces to a kernel if one applies.
#include "base/bitset.h"
#include "base/limits.h"
#include "base/sort.h"
#include "funnel/kernels.h"
#include "funnel/pieces.h"

// Joins the pieces of the steps in `scattered`. Pieces arrive mostly in time order, so sorting is rarely needed.
static bool join_pieces(ef_timelines *timelines, uint32_t last, uint64_t scattered, ef_step_rows *steps) {
  const ef_piece *pieces = timelines->pieces.items;
  const ef_piece_source *sources = timelines->sources.items;
  bool has_positions = timelines->rules->keeps_all;
  uint32_t counts[EF_MAX_STEPS];
  for (uint64_t rest = scattered; rest != 0; rest &= rest - 1) {
    counts[ef_lowest_bit(rest)] = 0;
  }
  uint32_t total = 0;
  for (uint32_t piece = last; piece != 0; piece = pieces[piece].previous) {
    if ((sources[pieces[piece].source].steps & scattered) != 0) {
      counts[ef_lowest_bit(sources[pieces[piece].source].steps)] += pieces[piece].count;
      total += pieces[piece].count;
    }
  }
  EF_RESERVE(timelines->arena, timelines->words, (uint64_t)total * (has_positions ? 2 : 1));
  int64_t *space = timelines->words.items;
  for (uint64_t rest = scattered; rest != 0; rest &= rest - 1) {
    space += counts[ef_lowest_bit(rest)];
    steps[ef_lowest_bit(rest)] = (ef_step_rows){space, space, NULL};
  }
  uint64_t unsorted = 0;
  for (uint32_t piece = last; piece != 0; piece = pieces[piece].previous) {
    const ef_piece_source *source = &sources[pieces[piece].source];
    if ((source->steps & scattered) == 0) {
      continue;
    }
    ef_step_rows *step = &steps[ef_lowest_bit(source->steps)];
    int64_t *times = (int64_t *)step->times;
    uint32_t row = pieces[piece].first + pieces[piece].count;
    unsorted |= times < step->end && source->times[row - 1] > *times ? source->steps : 0;
    while (row-- > pieces[piece].first) {
      *--times = source->times[row];
      if (has_positions) {
        times[total] = source->positions[row];
      }
    }
    step->times = times;
    step->positions = has_positions ? times + total : NULL;
  }
  for (uint64_t rest = has_positions ? 0 : unsorted; rest != 0; rest &= rest - 1) {
    const ef_step_rows *step = &steps[ef_lowest_bit(rest)];
    ef_sort_integers((int64_t *)step->times, (uint32_t)(step->end - step->times));
  }
  return !has_positions || unsorted == 0;
}

// Lists the rows of the first `count` steps. False if some row matches two steps, or lacks a position that is needed.
static inline bool list_steps(ef_timelines *timelines, uint32_t last, uint32_t count, ef_step_rows *steps) {
  const ef_piece *pieces = timelines->pieces.items;
  bool needs_positions = timelines->rules->keeps_all;
  uint64_t listed = 0;
  uint64_t scattered = 0;
  for (const ef_piece *piece = &pieces[last]; piece != pieces; piece = &pieces[piece->previous]) {
    const ef_piece_source *source = &timelines->sources.items[piece->source];
    if (ef_count_bits(source->steps) != 1 || (needs_positions && source->positions == NULL)) {
      return false;
    }
    scattered |= listed & source->steps;
    listed |= source->steps;
    const int64_t *times = source->times + piece->first;
    steps[ef_lowest_bit(source->steps)] =
        (ef_step_rows){times, times + piece->count, needs_positions ? source->positions + piece->first : NULL};
  }
  scattered &= ef_low_bits(count);
  return scattered == 0 || join_pieces(timelines, last, scattered, steps);
}

uint32_t ef_timelines_depth(ef_timelines *timelines, uint32_t group) {
  const ef_rules *rules = timelines->rules;
  const ef_timeline_head *head = &timelines->heads.items[group];
  uint32_t deepest_possible = ef_leading_steps(head->steps);
  if (deepest_possible < 2) {
    return deepest_possible;
  }
  bool is_sequential = !rules->strict_order && !rules->strict_deduplication && rules->longest_step == UINT64_MAX;
  ef_step_rows steps[EF_MAX_STEPS];
  if ((is_sequential || rules->keeps_all) && list_steps(timelines, head->last_piece, deepest_possible, steps)) {
    if (is_sequential) {
      return ef_sequential_depth(rules, steps, deepest_possible);
    }
    uint32_t depth = 0;
    if (ef_adjacent_depth(rules, steps, deepest_possible, &depth)) {
      return depth;
    }
  }
  ef_timeline timeline = ef_timelines_get(timelines, group);
  return ef_match(rules, &timeline, 0).depth;
}
