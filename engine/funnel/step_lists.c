#include "funnel/step_lists.h"

#include "base/bitset.h"
#include "funnel/pieces.h"

enum {
  // Most pieces are this short. Copying this many rows whatever their length is quicker than finding out.
  COPIED_AT_ONCE = 4,
  // Keeps the merging of pieces linear, however many go backwards.
  MOST_ROWS_MOVED = 256
};

typedef struct {
  const ef_timelines *timelines;
  ef_arena *arena;
  ef_step_lists *lists;
  EF_LIST(const ef_piece_source *) sources[EF_MAX_STEPS];
} lister;

static void sort_by_reach(const ef_timelines *timelines, ef_step_lists *lists) {
  uint32_t count = timelines->steps.count;
  uint32_t *restrict order = lists->order;
  uint8_t *restrict possible = lists->possible;
  uint32_t placed = 0;
  uint32_t deeper = count;
  for (uint32_t group = 0; group < count; group++) {
    uint32_t depth = ef_leading_steps(timelines->steps.items[group]);
    possible[group] = (uint8_t)depth;
    order[placed] = order[deeper - 1] = group;
    placed += depth < 2;
    deeper -= depth >= 2;
  }
  lists->shallow_count = placed;
  for (uint32_t depth = 2; placed < count && depth < timelines->rules->steps; depth++) {
    for (uint32_t i = placed; i < count; i++) {
      uint32_t group = order[i];
      order[i] = order[placed];
      order[placed] = group;
      placed += possible[group] == depth;
    }
  }
}

static void deal_source(lister *self, const ef_piece_source *source) {
  bool lacks_positions = self->timelines->rules->keeps_all && source->positions == NULL;
  bool tangles = lacks_positions || ef_count_bits(source->steps) > 1;
  for (uint32_t i = 0; tangles && i < source->count; i++) {
    self->lists->is_tangled[source->groups[i]] = true;
  }
  if (!tangles && source->steps != 0) {
    EF_APPEND(self->arena, self->sources[ef_lowest_bit(source->steps)], source);
  }
}

static ef_step_list list_in_place(const lister *self, const ef_piece_source *source) {
  ef_row_span *restrict spans = EF_ARRAY(self->arena, ef_row_span, self->timelines->steps.count);
  ef_piece_source from = *source;
  for (uint32_t i = 0; i < from.count; i++) {
    spans[from.groups[i]] = (ef_row_span){from.starts[i] - from.base, from.ends[i] - from.base};
  }
  ef_vector field = self->timelines->field_count > 0 ? from.fields[0] : ef_null_vector();
  return (ef_step_list){from.times, from.positions, field, spans};
}

// Gives each group an empty span, with room after it and for a sentinel before it. Returns the room in all.
static uint64_t lay_out(const lister *self, uint32_t step, ef_row_span *restrict spans) {
  for (uint32_t number = 0; number < self->sources[step].count; number++) {
    ef_piece_source from = *self->sources[step].items[number];
    for (uint32_t i = 0; i < from.count; i++) {
      spans[from.groups[i]].end += from.ends[i] - from.starts[i];
    }
  }
  uint64_t room = 1;
  for (uint32_t group = 0; group < self->timelines->steps.count; group++) {
    uint32_t rows = spans[group].end;
    spans[group] = (ef_row_span){(uint32_t)room, (uint32_t)room};
    room += rows + (rows > 0) * COPIED_AT_ONCE;
  }
  return room;
}

// `readable` is how many rows there are from `from` on.
static inline void copy_rows(int64_t *to, const int64_t *from, uint32_t count, uint32_t readable) {
  uint32_t row = 0;
  if (readable >= COPIED_AT_ONCE) {
    memcpy(to, from, COPIED_AT_ONCE * sizeof *to);
    row = COPIED_AT_ONCE;
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; row < count; row++) {
    to[row] = from[row];
  }
}

// Merges a piece into the span's times, which have room for it. False, with the times spoiled, if it lies far back.
static bool merge_piece(int64_t *times, ef_row_span span, const int64_t *piece, uint32_t count) {
  uint32_t held = span.end;
  while (count > 0 && span.end - held < MOST_ROWS_MOVED) {
    bool moves_held = held > span.start && times[held - 1] > piece[count - 1];
    times[held + count - 1] = moves_held ? times[held - 1] : piece[count - 1];
    held -= moves_held;
    count -= !moves_held;
  }
  return count == 0;
}

// Appends each piece's times to its group's span. Out of order, they can be merged only if they stand alone.
static void copy_times(const ef_piece_source *source, bool stand_alone, int64_t *times, ef_row_span *restrict spans,
                       bool *is_tangled) {
  ef_piece_source from = *source;
  for (uint32_t i = 0; i < from.count; i++) {
    ef_row_span span = spans[from.groups[i]];
    uint32_t first = from.starts[i] - from.base;
    uint32_t count = from.ends[i] - from.starts[i];
    const int64_t *piece = from.times + first;
    spans[from.groups[i]].end = span.end + count;
    if (times[span.end - 1] <= *piece) {
      copy_rows(times + span.end, piece, count, from.rows - first);
    } else if (!stand_alone || !merge_piece(times, span, piece, count)) {
      is_tangled[from.groups[i]] = true;
    }
  }
}

// `copied` counts the rows of each group that earlier sources gave.
static void copy_companions(const ef_piece_source *source, const ef_row_span *spans, int64_t *positions,
                            ef_vector_builder *field, uint32_t *copied) {
  ef_piece_source from = *source;
  for (uint32_t i = 0; i < from.count; i++) {
    uint32_t first = from.starts[i] - from.base;
    uint32_t count = from.ends[i] - from.starts[i];
    uint32_t to = spans[from.groups[i]].start + copied[from.groups[i]];
    copied[from.groups[i]] += count;
    if (positions != NULL) {
      copy_rows(positions + to, from.positions + first, count, from.rows - first);
    }
    for (uint32_t row = 0; field != NULL && row < count; row++) {
      ef_vector_set(field, to + row, ef_vector_get(from.fields, first + row));
    }
  }
}

static ef_step_list list_by_copying(const lister *self, uint32_t step) {
  uint32_t group_count = self->timelines->steps.count;
  ef_row_span *spans = EF_ZEROS(self->arena, ef_row_span, group_count);
  uint64_t room = lay_out(self, step, spans);
  int64_t *times = EF_ARRAY(self->arena, int64_t, room);
  for (uint32_t group = 0; group < group_count; group++) {
    times[spans[group].start - 1] = INT64_MIN;
  }
  bool has_field = self->timelines->field_count > 0;
  int64_t *positions = self->timelines->rules->keeps_all ? EF_ARRAY(self->arena, int64_t, room) : NULL;
  ef_vector_builder field = ef_vector_begin(self->arena, has_field ? (uint32_t)room : 0);
  uint32_t *copied = has_field || positions != NULL ? EF_ZEROS(self->arena, uint32_t, group_count) : NULL;
  for (uint32_t number = 0; number < self->sources[step].count; number++) {
    const ef_piece_source *source = self->sources[step].items[number];
    copy_times(source, copied == NULL, times, spans, self->lists->is_tangled);
    if (copied != NULL) {
      copy_companions(source, spans, positions, has_field ? &field : NULL, copied);
    }
  }
  return (ef_step_list){times, positions, ef_vector_end(&field), spans};
}

ef_step_lists *ef_step_lists_new(const ef_timelines *timelines, bool suits_kernels, ef_arena *arena) {
  uint32_t count = timelines->steps.count;
  ef_step_lists *lists = EF_NEW(arena, ef_step_lists);
  lists->possible = EF_ARRAY(arena, uint8_t, count);
  lists->order = EF_ARRAY(arena, uint32_t, count);
  lists->is_tangled = memset(EF_ARRAY(arena, bool, count), !suits_kernels, count);
  sort_by_reach(timelines, lists);
  lister self = {.timelines = timelines, .arena = arena, .lists = lists};
  for (uint32_t i = 0; i < timelines->sources.count && suits_kernels; i++) {
    deal_source(&self, &timelines->sources.items[i]);
  }
  for (uint32_t step = 0; step < timelines->rules->steps && self.sources[step].count > 0; step++) {
    const ef_piece_source *first = self.sources[step].items[0];
    bool is_in_place = self.sources[step].count == 1 && first->groups_are_distinct;
    lists->steps[step] = is_in_place ? list_in_place(&self, first) : list_by_copying(&self, step);
  }
  return lists;
}
