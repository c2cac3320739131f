#include "analysis/lanes.h"

#include "base/bitset.h"
#include "base/sort.h"

typedef struct {
  const ef_funnel *funnel;
  const ef_timelines *timelines;
  ef_timeline whole;
  ef_arena *arena;
} splitter;

static void apply_entry_range(splitter *self) {
  const ef_funnel *funnel = self->funnel;
  ef_timeline *whole = &self->whole;
  if (whole->events[0].time >= funnel->first_entry && whole->events[whole->count - 1].time <= funnel->last_entry) {
    return;
  }
  ef_event *events = ef_arena_copy(self->arena, whole->events, whole->count * sizeof *events);
  for (uint32_t i = 0; i < whole->count; i++) {
    events[i].steps &= ~(uint64_t)(events[i].time < funnel->first_entry || events[i].time > funnel->last_entry);
  }
  whole->events = events;
}

// An exclusion bars the step that shares its time, and spares the one before if that does. So it acts before them all.
static void apply_exclusions(splitter *self) {
  const ef_event *events = self->whole.events;
  uint64_t *ends = EF_ZEROS(self->arena, uint64_t, self->whole.count);
  for (uint32_t i = 0, first_at_time = 0; i < self->whole.count; i++) {
    first_at_time = events[i].time == events[first_at_time].time ? first_at_time : i;
    ef_value mask = ef_event_field(self->timelines, &events[i], self->funnel->first_shown - 1);
    for (uint64_t rest = (uint64_t)mask.cell.integer; rest != 0; rest &= rest - 1) {
      ends[first_at_time] |= self->funnel->excluded_depths[ef_lowest_bit(rest)];
    }
  }
  self->whole.ends_before = ends;
}

static int order_by_held_values(const void *context, uint32_t a, uint32_t b) {
  const splitter *self = context;
  int order = 0;
  for (uint32_t i = self->funnel->first_held; i < self->funnel->first_held + self->funnel->held_count && order == 0;
       i++) {
    order =
        ef_value_compare(self->timelines->field_types[i], ef_event_field(self->timelines, &self->whole.events[a], i),
                         ef_event_field(self->timelines, &self->whole.events[b], i));
  }
  return order;
}

static bool can_be_in_chain(const splitter *self, const ef_event *event) {
  bool can = event->steps != 0;
  for (uint32_t i = 0; i < self->funnel->held_count; i++) {
    can = can && !ef_event_field(self->timelines, event, self->funnel->first_held + i).is_null;
  }
  return can;
}

// What ends attempts between the event at `after` and that at `place`. `ended_at` has where each depth last ended.
static uint64_t ends_between(const splitter *self, const uint32_t *ended_at, uint32_t after, uint32_t place) {
  uint64_t ends = self->funnel->rules.strict_order && place != after + 1 ? UINT64_MAX : 0;
  for (uint32_t depth = 0; depth < self->funnel->rules.steps && self->whole.ends_before != NULL; depth++) {
    ends |= (uint64_t)(ended_at[depth] > after) << depth;
  }
  return ends;
}

// `ends` is what the lanes' own ends_before point into.
static void carry_ends(const splitter *self, ef_lanes *lanes, uint64_t *ends) {
  uint32_t ended_at[EF_MAX_STEPS] = {0};
  uint32_t *passed = EF_ZEROS(self->arena, uint32_t, lanes->count);
  for (uint32_t place = 0; place < self->whole.count; place++) {
    for (uint64_t rest = self->whole.ends_before != NULL ? self->whole.ends_before[place] : 0; rest != 0;
         rest &= rest - 1) {
      ended_at[ef_lowest_bit(rest)] = place;
    }
    uint32_t number = lanes->lane_of[place];
    if (number != UINT32_MAX && passed[number]++ > 0) {
      const ef_lane *lane = &lanes->items[number];
      uint32_t event = passed[number] - 1;
      ends[lane->timeline.ends_before - ends + event] = ends_between(self, ended_at, lane->places[event - 1], place);
    }
  }
  for (ef_lane *lane = lanes->items; lane < lanes->items + lanes->count; lane++) {
    lane->timeline.ends_after = ends_between(self, ended_at, lane->places[lane->timeline.count - 1], self->whole.count);
  }
}

static ef_lanes split(const splitter *self) {
  uint32_t count = self->whole.count;
  uint32_t *places = ef_sorted_indexes(self->arena, count, order_by_held_values, self);
  uint32_t *lane_of = memset(EF_ARRAY(self->arena, uint32_t, count), 0xff, count * sizeof *lane_of);
  ef_event *events = EF_ARRAY(self->arena, ef_event, count);
  uint64_t *ends = EF_ZEROS(self->arena, uint64_t, count);
  ef_lanes lanes = {EF_ARRAY(self->arena, ef_lane, count), 0, lane_of};
  for (uint32_t i = 0, kept = 0; i < count; i++) {
    uint32_t place = places[i];
    if (!can_be_in_chain(self, &self->whole.events[place])) {
      continue;
    }
    if (kept == 0 || order_by_held_values(self, places[kept - 1], place) != 0) {
      ef_timeline timeline = {
          .events = events + kept, .scratch = self->whole.scratch + kept, .ends_before = ends + kept};
      lanes.items[lanes.count++] = (ef_lane){timeline, places + kept};
    }
    lanes.items[lanes.count - 1].timeline.count++;
    lane_of[place] = lanes.count - 1;
    events[kept] = self->whole.events[place];
    places[kept++] = place;
  }
  carry_ends(self, &lanes, ends);
  return lanes;
}

ef_lanes ef_lanes_new(const ef_funnel *funnel, const ef_timelines *timelines, ef_timeline whole, ef_lane *only,
                      ef_arena *arena) {
  splitter self = {funnel, timelines, whole, arena};
  if (!funnel->is_any_order) {
    apply_entry_range(&self);
  }
  if (funnel->exclusion_count > 0) {
    apply_exclusions(&self);
  }
  if (funnel->held_count > 0) {
    return split(&self);
  }
  *only = (ef_lane){self.whole, NULL};
  return (ef_lanes){only, 1, NULL};
}
