#include "funnel/timelines.h"

#include "base/bitset.h"
#include "funnel/pieces.h"

enum {
  RECENT_SOURCES = 16
};

void ef_timelines_extend(ef_timelines *timelines, uint32_t count) {
  EF_EXTEND(timelines->arena, timelines->heads, count);
  EF_EXTEND(timelines->arena, timelines->pieces, 1);
}

// Room for the piece must have been reserved.
static inline void link_piece(ef_timelines *timelines, uint32_t group, uint64_t steps, ef_piece piece) {
  ef_timeline_head *head = &timelines->heads.items[group];
  piece.previous = head->last_piece;
  head->last_piece = timelines->pieces.count++;
  head->steps |= steps;
  timelines->pieces.items[head->last_piece] = piece;
}

static ef_vector copy_vector(ef_arena *arena, ef_type type, const ef_vector *vector, uint32_t rows) {
  ef_vector_builder copy = ef_vector_begin(arena, rows);
  for (uint32_t row = 0; row < rows; row++) {
    ef_vector_set(&copy, row, ef_value_copy(arena, type, ef_vector_get(vector, row)));
  }
  return ef_vector_end(&copy);
}

static ef_piece_source keep_rows(ef_timelines *timelines, const ef_timeline_rows *rows) {
  ef_piece_source source = {.times = &rows->times.cells->integer, .positions = rows->positions};
  if (timelines->copies || ef_vector_is_constant(&rows->times)) {
    int64_t *times = EF_ARRAY(timelines->arena, int64_t, rows->count);
    for (uint32_t row = 0; row < rows->count; row++) {
      times[row] = ef_vector_cell(&rows->times, row).integer;
    }
    source.times = times;
  }
  ef_vector *fields = EF_ARRAY(timelines->arena, ef_vector, timelines->field_count);
  for (uint32_t i = 0; i < timelines->field_count; i++) {
    fields[i] = timelines->copies
                    ? copy_vector(timelines->arena, timelines->field_types[i], &rows->fields[i], rows->count)
                    : rows->fields[i];
  }
  source.fields = fields;
  return source;
}

static void add_whole_stretches(ef_timelines *timelines, ef_piece_source source, const ef_grouping *grouping) {
  uint32_t number = timelines->sources.count;
  EF_APPEND(timelines->arena, timelines->sources, source);
  EF_RESERVE(timelines->arena, timelines->pieces, grouping->count);
  const uint32_t *bounds = grouping->bounds;
  const uint32_t *groups = grouping->groups;
  ef_timeline_head *heads = timelines->heads.items;
  ef_piece *pieces = timelines->pieces.items;
  uint32_t first_piece = timelines->pieces.count;
  for (uint32_t i = 0, count = grouping->count, base = bounds[0]; i < count; i++) {
    ef_timeline_head *head = &heads[groups[i]];
    pieces[first_piece + i] = (ef_piece){number, bounds[i] - base, bounds[i + 1] - bounds[i], head->last_piece};
    *head = (ef_timeline_head){head->steps | source.steps, first_piece + i};
  }
  timelines->pieces.count += grouping->count;
}

// A batch has few distinct masks, so its pieces mostly find their source among the last ones added.
static uint32_t source_number(ef_timelines *timelines, uint32_t batch_start, ef_piece_source source) {
  uint32_t count = timelines->sources.count;
  for (uint32_t i = count; i > batch_start && count - i < RECENT_SOURCES; i--) {
    if (timelines->sources.items[i - 1].steps == source.steps) {
      return i - 1;
    }
  }
  EF_APPEND(timelines->arena, timelines->sources, source);
  return count;
}

static void add_split_stretches(ef_timelines *timelines, ef_piece_source source, const ef_timeline_rows *rows,
                                const ef_grouping *grouping) {
  uint32_t batch_start = timelines->sources.count;
  EF_RESERVE(timelines->arena, timelines->pieces, rows->count);
  uint32_t row = 0;
  for (uint32_t i = 0; i < grouping->count; i++) {
    uint32_t end = grouping->bounds[i + 1] - grouping->bounds[0];
    while (row < end) {
      uint32_t first = row++;
      int64_t steps = ef_vector_cell(&rows->steps, first).integer;
      if (ef_vector_is_null(&rows->times, first) || (steps == 0 && !timelines->rules->keeps_all)) {
        continue;
      }
      while (row < end && ef_vector_cell(&rows->steps, row).integer == steps && !ef_vector_is_null(&rows->times, row) &&
             source.times[row - 1] <= source.times[row]) {
        row++;
      }
      source.steps = (uint64_t)steps & ef_low_bits(timelines->rules->steps);
      ef_piece piece = {.source = source_number(timelines, batch_start, source), .first = first, .count = row - first};
      link_piece(timelines, grouping->groups[i], source.steps, piece);
    }
  }
}

void ef_timelines_add(ef_timelines *timelines, const ef_timeline_rows *rows, const ef_grouping *grouping) {
  bool is_uniform = ef_vector_is_constant(&rows->steps);
  uint64_t steps = (uint64_t)ef_vector_cell(&rows->steps, 0).integer & ef_low_bits(timelines->rules->steps);
  bool lacks_times = ef_vector_is_constant(&rows->times) && ef_vector_is_null(&rows->times, 0);
  if (lacks_times || (is_uniform && steps == 0 && !timelines->rules->keeps_all)) {
    return;
  }
  ef_piece_source source = keep_rows(timelines, rows);
  if (is_uniform && rows->times_ascend && rows->times.nulls == NULL) {
    source.steps = steps;
    add_whole_stretches(timelines, source, grouping);
  } else {
    add_split_stretches(timelines, source, rows, grouping);
  }
}

void ef_timelines_save(ef_timelines *timelines, uint32_t group, ef_buffer *state) {
  ef_timeline timeline = ef_timelines_get(timelines, group);
  ef_put_varint(state, timeline.count);
  for (uint32_t i = 0; i < timeline.count; i++) {
    const ef_event *event = &timeline.events[i];
    ef_put_varint(state, ef_elapsed(i > 0 ? event[-1].time : 0, event->time));
    ef_put_varint(state, event->steps);
    for (uint32_t field = 0; field < timelines->field_count; field++) {
      ef_put_value(state, timelines->field_types[field], ef_event_field(timelines, event, field));
    }
  }
}

void ef_timelines_load(ef_timelines *timelines, uint32_t group, ef_cursor *state) {
  uint32_t count = ef_get_count(state);
  ef_arena scratch = {0};
  ef_cell *times = EF_ARRAY(&scratch, ef_cell, count);
  ef_cell *steps = EF_ARRAY(&scratch, ef_cell, count);
  ef_vector_builder *builders = EF_ARRAY(&scratch, ef_vector_builder, timelines->field_count);
  ef_vector *fields = EF_ARRAY(&scratch, ef_vector, timelines->field_count);
  for (uint32_t field = 0; field < timelines->field_count; field++) {
    builders[field] = ef_vector_begin(&scratch, count);
    fields[field] = ef_vector_of(builders[field].cells, builders[field].nulls);
  }
  uint64_t time = 0;
  for (uint32_t row = 0; row < count; row++) {
    time += ef_get_varint(state);
    times[row].integer = (int64_t)time;
    steps[row].integer = (int64_t)ef_get_varint(state);
    for (uint32_t field = 0; field < timelines->field_count; field++) {
      ef_vector_set(&builders[field], row, ef_get_value(state, &scratch, timelines->field_types[field]));
    }
  }
  if (count > 0) {
    ef_timeline_rows rows = {count, ef_vector_of(times, NULL), ef_vector_of(steps, NULL), .fields = fields};
    ef_timelines_add(timelines, &rows, &(ef_grouping){1, &group, (uint32_t[]){0, count}});
  }
  ef_arena_clear(&scratch);
}
