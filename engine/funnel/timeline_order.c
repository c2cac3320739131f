// Merges a group's pieces into its timeline.
#include "base/bitset.h"
#include "funnel/pieces.h"

ef_value ef_event_field(const ef_timelines *timelines, const ef_event *event, uint32_t field) {
  return ef_vector_get(&timelines->sources.items[event->source].fields[field], event->row);
}

int ef_compare_tied_fields(ef_type type, ef_value a, ef_value b) {
  return a.is_null != b.is_null ? b.is_null - a.is_null : ef_value_compare(type, a, b);
}

static int compare_fields(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  int order = 0;
  for (uint32_t i = 0; i < timelines->field_count && order == 0; i++) {
    order = ef_compare_tied_fields(timelines->field_types[i], ef_event_field(timelines, a, i),
                                   ef_event_field(timelines, b, i));
  }
  return order;
}

static bool tie_precedes(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  if (a->steps == b->steps) {
    return compare_fields(timelines, a, b) < 0;
  }
  uint64_t a_lowest = a->steps & (0 - a->steps);
  uint64_t b_lowest = b->steps & (0 - b->steps);
  return a_lowest != b_lowest ? a_lowest < b_lowest : a->steps < b->steps;
}

static inline bool precedes(const ef_timelines *timelines, const ef_event *a, const ef_event *b) {
  return a->time != b->time ? a->time < b->time : tie_precedes(timelines, a, b);
}

static uint32_t streak_end(const ef_timelines *timelines, const ef_event *events, uint32_t first, uint32_t count) {
  uint32_t end = first + (first < count);
  while (end < count && !precedes(timelines, &events[end], &events[end - 1])) {
    end++;
  }
  return end;
}

// Merges the streaks that are in order already, two at a time. A few long pieces so take linear time.
static ef_event *sort_events(const ef_timelines *timelines, ef_event *from, ef_event *to, uint32_t count) {
  for (uint32_t middle = streak_end(timelines, from, 0, count); middle < count;
       middle = streak_end(timelines, from, 0, count)) {
    for (uint32_t left = 0, out = 0; out < count; middle = streak_end(timelines, from, left = out, count)) {
      uint32_t right = middle;
      uint32_t end = streak_end(timelines, from, middle, count);
      while (out < end) {
        bool takes_right = left == middle || (right < end && precedes(timelines, &from[right], &from[left]));
        to[out++] = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
      }
    }
    ef_event *merged = to;
    to = from;
    from = merged;
  }
  return from;
}

static uint64_t rank_of(const ef_timelines *timelines, const ef_event *event) {
  return (uint64_t)timelines->sources.items[event->source].positions[event->row] / 2;
}

// Positions count the user's rows up to each time. Where more lie between two times than were read, the others
// matched no step, and one such row, which sorts first at the later time, has the same effect as all of them.
// Such a row has no fields, so positions are never used together with them.
static uint32_t restore_unread_rows(const ef_timelines *timelines, const ef_event *from, uint32_t count, ef_event *to) {
  uint32_t out = 0;
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    while (end < count && from[end].time == from[first].time) {
      end++;
    }
    if (first > 0 && rank_of(timelines, &from[first]) - rank_of(timelines, &from[first - 1]) > end - first) {
      to[out++] = (ef_event){.time = from[first].time};
    }
    memcpy(to + out, from + first, (end - first) * sizeof *from);
    out += end - first;
  }
  return out;
}

static void link_pieces(ef_timelines *timelines) {
  EF_EXTEND(timelines->arena, timelines->last_pieces, timelines->steps.count);
  EF_EXTEND(timelines->arena, timelines->pieces, 1);
  for (; timelines->linked_sources < timelines->sources.count; timelines->linked_sources++) {
    ef_piece_source from = timelines->sources.items[timelines->linked_sources];
    EF_RESERVE(timelines->arena, timelines->pieces, from.count);
    for (uint32_t i = 0; i < from.count; i++) {
      uint32_t *last = &timelines->last_pieces.items[from.groups[i]];
      timelines->pieces.items[timelines->pieces.count] =
          (ef_piece){timelines->linked_sources, from.starts[i] - from.base, from.ends[i] - from.starts[i], *last};
      *last = timelines->pieces.count++;
    }
  }
}

ef_timeline ef_timelines_get(ef_timelines *timelines, uint32_t group) {
  if (timelines->linked_sources < timelines->sources.count || group >= timelines->last_pieces.count) {
    link_pieces(timelines);
  }
  const ef_piece *pieces = timelines->pieces.items;
  uint32_t last = timelines->last_pieces.items[group];
  uint32_t count = 0;
  for (uint32_t piece = last; piece != 0; piece = pieces[piece].previous) {
    count += pieces[piece].count;
  }
  bool has_positions =
      last != 0 && timelines->rules->keeps_all && timelines->sources.items[pieces[last].source].positions;
  uint64_t room = (uint64_t)count * (has_positions ? 2 : 1);
  EF_RESERVE(timelines->arena, timelines->events, room);
  EF_RESERVE(timelines->arena, timelines->spare_events, room);
  EF_RESERVE(timelines->arena, timelines->words, room);

  ef_event *next = timelines->events.items + count;
  for (uint32_t piece = last; piece != 0; piece = pieces[piece].previous) {
    const ef_piece_source *source = &timelines->sources.items[pieces[piece].source];
    for (uint32_t row = pieces[piece].first + pieces[piece].count; row-- > pieces[piece].first;) {
      *--next = (ef_event){source->times[row], source->steps, pieces[piece].source, row};
    }
  }
  ef_event *sorted = sort_events(timelines, next, timelines->spare_events.items, count);
  if (has_positions) {
    ef_event *other = sorted == next ? timelines->spare_events.items : next;
    count = restore_unread_rows(timelines, sorted, count, other);
    sorted = other;
  }
  return (ef_timeline){.events = sorted, .count = count, .scratch = (uint64_t *)timelines->words.items};
}
