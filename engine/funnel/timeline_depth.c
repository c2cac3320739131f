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

bool ef_timelines_list_steps(ef_timelines *timelines, uint32_t group, uint32_t count, ef_step_rows *steps) {
  uint32_t last = timelines->heads.items[group].last_piece;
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

// `possible` is at least 2.
static inline uint32_t find_depth(ef_timelines *timelines, uint32_t group, uint32_t possible) {
  const ef_rules *rules = timelines->rules;
  bool is_sequential = ef_rules_are_sequential(rules);
  ef_step_rows steps[EF_MAX_STEPS];
  if ((is_sequential || rules->keeps_all) && ef_timelines_list_steps(timelines, group, possible, steps)) {
    if (is_sequential) {
      return ef_sequential_depth(rules, steps, possible);
    }
    uint32_t depth = 0;
    if (ef_adjacent_depth(rules, steps, possible, &depth)) {
      return depth;
    }
  }
  ef_timeline timeline = ef_timelines_get(timelines, group);
  return ef_match(rules, &timeline, 0).depth;
}

uint32_t ef_timelines_depth(ef_timelines *timelines, uint32_t group) {
  uint32_t possible = ef_leading_steps(timelines->heads.items[group].steps);
  return possible < 2 ? possible : find_depth(timelines, group, possible);
}

ef_groups_by_reach ef_timelines_by_reach(const ef_timelines *timelines, uint32_t first, uint32_t count,
                                         ef_arena *arena) {
  ef_groups_by_reach sorted = {EF_ARRAY(arena, uint8_t, count), EF_ARRAY(arena, uint32_t, count), 0};
  uint32_t starts[EF_MAX_STEPS + 2] = {0};
  for (uint32_t i = 0; i < count; i++) {
    sorted.possible[i] = (uint8_t)ef_leading_steps(timelines->heads.items[first + i].steps);
    starts[sorted.possible[i] + 1]++;
  }
  for (uint32_t depth = 1; depth <= EF_MAX_STEPS; depth++) {
    starts[depth] += starts[depth - 1];
  }
  sorted.shallow_count = starts[2];
  for (uint32_t i = 0; i < count; i++) {
    sorted.order[starts[sorted.possible[i]]++] = i;
  }
  return sorted;
}

const uint8_t *ef_timelines_depths(ef_timelines *timelines, uint32_t first, uint32_t count, ef_arena *arena) {
  ef_groups_by_reach sorted = ef_timelines_by_reach(timelines, first, count, arena);
  uint8_t *depths = sorted.possible;
  for (uint32_t i = sorted.shallow_count; i < count; i++) {
    uint32_t index = sorted.order[i];
    depths[index] = (uint8_t)find_depth(timelines, first + index, depths[index]);
  }
  return depths;
}
