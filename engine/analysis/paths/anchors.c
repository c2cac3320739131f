// Finds the anchors of paths, and the rows around each.
#include "analysis/paths/paths.h"
#include "analysis/visit.h"
#include "base/simd.h"

typedef EF_LIST(ef_nearby_row) nearby_rows;

// For the current range. Paths that go into a table are not counted, so their codes need not last.
static ef_path_names *names_for(const ef_analysis *analysis, ef_operator *next) {
  const ef_paths *paths = analysis->settings;
  ef_arena *scratch = &next->execution->scratch;
  ef_path_names *names = EF_NEW(scratch, ef_path_names);
  names->evaluator = &next->execution->evaluator;
  names->is_hidden = paths->is_hidden;
  if (analysis->table.count == 0) {
    names->table = ef_counted_names(next);
  } else {
    names->table = EF_NEW(scratch, ef_key_table);
    *names->table = ef_name_table_new(scratch, &paths->name_type);
  }
  return names;
}

// Zeroes the codes from `length` on. It takes four at a time, with no branch on the length.
static inline void end_path(uint32_t *codes, uint32_t length, uint32_t depth) {
  for (uint32_t first = 0; first < depth; first += 4) {
    ef_i32x4 columns = (ef_i32x4){0, 1, 2, 3} + (int32_t)first;
    ef_u32x4 kept = ef_load_quad(codes + first) & (ef_u32x4)(columns < (int32_t)length);
    memcpy(codes + first, &kept, sizeof kept);
  }
}

// ---- Each user's first row of a step ----

enum {
  // Few paths go further from their anchor than this many gaps for each column. Only for those are all rows looked at.
  GAPS_PER_COLUMN = 4
};

// The times of a user's that are wanted. Their bits are flipped if the path goes back, which reverses their order.
typedef struct {
  int64_t first; // the anchor's
  int64_t last;
  uint32_t last_range; // of those that may have such times, or 0
} wanted_times;

#define NO_TIMES ((wanted_times){INT64_MAX, INT64_MIN, 0})

// One user's rows in one batch.
typedef struct {
  const ef_kept_batch *batch;
  uint32_t first_row; // in the direction of the path
  uint32_t last_row;
  uint32_t previous; // the user's range before it in the list, or 0
} linked_range;

typedef struct {
  ef_batches *batches;
  const ef_paths *paths;
  ef_arena *scratch;
  int64_t flip;
  uint32_t move; // from a row to the next in the direction of the path. Going back, it wraps round
  ef_path_names *names;
  ef_found_rows anchors;
  wanted_times *wanted;         // for each anchor
  EF_LIST(linked_range) ranges; // range 0 stands for none
  nearby_rows own_rows;         // for one user
  ef_table_rows table;
} follower;

// Every range is written, and only the wanted ones are kept. That takes no branch.
static __attribute__((noinline)) void link_ranges(follower *self, const ef_kept_batch *batch) {
  EF_RESERVE(self->scratch, self->ranges, batch->users.count);
  follower own = *self;
  ef_kept_batch from = *batch;
  uint32_t first_user = self->batches->execution->range.first;
  for (uint32_t i = 0; i < from.users.count; i++) {
    wanted_times *wanted = &own.wanted[own.anchors.of_user[from.users.ids[i] - first_user]];
    uint32_t earliest = ef_range_start(&from.users, i);
    uint32_t latest = ef_range_end(&from.users, i) - 1;
    linked_range range = {batch, own.flip ? latest : earliest, own.flip ? earliest : latest, wanted->last_range};
    own.ranges.items[own.ranges.count] = range;
    uint32_t is_wanted = (uint32_t)((ef_row_time(from, range.last_row) ^ own.flip) >= wanted->first) &
                         (uint32_t)((ef_row_time(from, range.first_row) ^ own.flip) <= wanted->last);
    wanted->last_range = is_wanted ? own.ranges.count : range.previous;
    own.ranges.count += is_wanted;
  }
  self->ranges.count = own.ranges.count;
}

// The range's first row from the anchor's time on. It has one.
static inline uint32_t find_row(const follower *self, const linked_range *range, int64_t anchor) {
  uint32_t row = range->first_row;
  while ((ef_row_time(*range->batch, row) ^ self->flip) < anchor) row += self->move;
  return row;
}

// The quick way, if the user has one range, as most have in a merged run. Its rows are in order already, so it only
// fails if it meets two at one time.
static inline bool follow_range(const follower *self, const linked_range *range, int64_t anchor, ef_path *path) {
  const ef_paths *paths = self->paths;
  ef_kept_batch batch = {.times = range->batch->times, .offsets = range->batch->offsets};
  ef_vector names = range->batch->fields[paths->name_field];
  uint32_t row = find_row(self, range, anchor);
  path->previous = ef_name_code(self->names, ef_vector_get(&names, row));
  while (row != range->last_row) {
    row += self->move;
    uint64_t distance = ef_elapsed(anchor, ef_row_time(batch, row) ^ self->flip);
    if (distance == path->reached) return false;
    if (path->length == paths->depth || distance - path->reached > paths->gap) break;
    path->reached = distance;
    ef_path_meet(path, ef_name_code(self->names, ef_vector_get(&names, row)), paths->collapses);
  }
  return true;
}

static __attribute__((noinline)) ef_path follow_all_ranges(follower *self, uint32_t anchor, uint32_t *codes) {
  const wanted_times *wanted = &self->wanted[anchor];
  uint32_t name_field = self->paths->name_field;
  self->own_rows.count = 0;
  for (uint32_t at = wanted->last_range; at != 0; at = self->ranges.items[at].previous) {
    const linked_range *range = &self->ranges.items[at];
    for (uint32_t row = find_row(self, range, wanted->first); row != range->last_row + self->move; row += self->move) {
      int64_t time = ef_row_time(*range->batch, row) ^ self->flip;
      if (time > wanted->last) break;
      ef_nearby_row nearby = {ef_elapsed(wanted->first, time), &range->batch->fields[name_field], row};
      EF_APPEND(self->scratch, self->own_rows, nearby);
    }
  }
  ef_value name = ef_found_field(&self->anchors.rows[anchor], name_field);
  ef_surroundings around = {name, self->own_rows.items, self->own_rows.count};
  return ef_follow_path(self->paths, self->names, around, codes);
}

static __attribute__((noinline)) void list_path(follower *self, uint32_t anchor, const uint32_t *codes) {
  ef_value names[EF_MAX_PATH_DEPTH];
  for (uint32_t i = 0; i < self->paths->depth; i++) {
    names[i] = *ef_key_table_get(self->names->table, codes[i]);
  }
  ef_table_rows_add(&self->table, self->anchors.users[anchor], self->anchors.rows[anchor].time, names);
}

// False if rows past the reach, which is at least the gap, could change the path.
static bool follow_anchor(follower *self, uint32_t anchor, uint64_t reach, uint32_t *codes) {
  const ef_paths *paths = self->paths;
  const wanted_times *wanted = &self->wanted[anchor];
  const linked_range *range = &self->ranges.items[wanted->last_range];
  ef_path path = {.codes = codes};
  if (wanted->last_range == 0 || range->previous != 0 || !follow_range(self, range, wanted->first, &path)) {
    path = follow_all_ranges(self, anchor, codes);
  }
  if (reach < UINT64_MAX && path.reached > reach - paths->gap) {
    return false;
  }
  end_path(codes, path.length, paths->depth);
  if (self->batches->analysis->table.count > 0) {
    list_path(self, anchor, codes);
  } else {
    ef_count_path(self->batches->next, codes);
  }
  return true;
}

// Follows the listed anchors within a distance of each. It leaves in the list those that need a greater one.
static void follow_anchors(follower *self, ef_index_list *anchors, uint64_t reach) {
  for (uint32_t anchor = 0; anchor < self->anchors.end; anchor++) {
    self->wanted[anchor] = NO_TIMES;
  }
  for (uint32_t i = 0; i < anchors->count; i++) {
    int64_t time = self->anchors.rows[anchors->items[i]].time ^ self->flip;
    self->wanted[anchors->items[i]] = (wanted_times){time, ef_time_after(time, reach), 0};
  }
  self->ranges.count = 0;
  EF_EXTEND(self->scratch, self->ranges, 1);
  for (uint32_t i = 0; i < self->batches->list.count; i++) {
    const ef_kept_batch *batch = &self->batches->list.items[i];
    if (ef_row_matches(batch, 0, EF_MAY_BE_IN_PATH)) link_ranges(self, batch);
  }
  uint32_t left = 0;
  uint32_t codes[EF_MAX_PATH_DEPTH] = {0};
  for (uint32_t i = 0; i < anchors->count; i++) {
    if (!follow_anchor(self, anchors->items[i], reach, codes)) anchors->items[left++] = anchors->items[i];
  }
  anchors->count = left;
}

void ef_paths_visit_batches(ef_batches *batches) {
  const ef_paths *paths = batches->analysis->settings;
  ef_arena *scratch = &batches->execution->scratch;
  follower self = {.batches = batches,
                   .paths = paths,
                   .scratch = scratch,
                   .flip = paths->goes_back ? -1 : 0,
                   .move = paths->goes_back ? UINT32_MAX : 1,
                   .names = names_for(batches->analysis, batches->next),
                   .anchors = ef_first_rows(batches, EF_MAY_BE_ANCHOR)};
  self.wanted = EF_ARRAY(scratch, wanted_times, self.anchors.end);
  ef_index_list anchors = {.items = EF_ARRAY(scratch, uint32_t, self.anchors.end), .count = self.anchors.end - 1};
  for (uint32_t i = 0; i < anchors.count; i++) {
    anchors.items[i] = 1 + i;
  }
  self.table = ef_table_rows_begin(batches, batches->analysis->table.count > 0 ? anchors.count : 0);
  uint64_t gaps = (uint64_t)GAPS_PER_COLUMN * paths->depth;
  follow_anchors(&self, &anchors, paths->gap < UINT64_MAX / gaps ? paths->gap * gaps : UINT64_MAX);
  if (anchors.count > 0) {
    follow_anchors(&self, &anchors, UINT64_MAX);
  }
  ef_table_rows_end(&self.table);
}

// ---- The rows of a step in a funnel's chains ----

// What a visit keeps for a range of users.
typedef struct {
  ef_path_names *names;
  nearby_rows rows;
} chain_follower;

// Goes along a timeline from an anchor. Going back, the index wraps round at the end.
typedef struct {
  const ef_visit *visit;
  const ef_timeline *timeline;
  uint32_t anchor;
  uint32_t next;
  uint32_t move;
  uint64_t reached;
  nearby_rows *rows;
} walker;

// Lists rows until there are `enough`, and the next has another time. False if it stopped at a gap or at the end.
static bool list_rows(walker *self, uint64_t enough) {
  const ef_paths *paths = self->visit->analysis->settings;
  int64_t time = self->timeline->events[self->anchor].time;
  for (; self->next < self->timeline->count; self->next += self->move) {
    const ef_event *event = &self->timeline->events[self->next];
    uint64_t distance = paths->goes_back ? ef_elapsed(event->time, time) : ef_elapsed(time, event->time);
    if (distance - self->reached > paths->gap) return false;
    if (distance > self->reached && self->rows->count >= enough) return true;
    const ef_vector *fields = self->visit->timelines->sources.items[event->source].fields;
    if (self->next == self->anchor || paths->where_field == UINT32_MAX ||
        ef_is_true(ef_vector_get(&fields[paths->where_field], event->row))) {
      ef_nearby_row row = {distance, &fields[paths->name_field], event->row};
      EF_APPEND(self->visit->evaluator->arena, *self->rows, row);
      self->reached = distance;
    }
  }
  return false;
}

// A user may have many chains, so each looks at no more rows than its path needs.
static void follow_from(ef_visit *visit, const ef_timeline *timeline, uint32_t anchor, uint32_t *codes) {
  const ef_paths *paths = visit->analysis->settings;
  chain_follower *own = visit->own;
  walker self = {visit, timeline, anchor, anchor, paths->goes_back ? UINT32_MAX : 1, 0, &own->rows};
  self.rows->count = 0;
  const ef_event *events = timeline->events;
  while (self.next - self.move < timeline->count && events[self.next - self.move].time == events[anchor].time) {
    self.next -= self.move;
  }
  ef_value name = ef_event_field(visit->timelines, &events[anchor], paths->name_field);
  bool has_more = true;
  uint32_t length = 0;
  for (uint64_t enough = 2 * (uint64_t)paths->depth; has_more && length < paths->depth; enough *= 2) {
    has_more = list_rows(&self, enough);
    length = ef_follow_path(paths, own->names, (ef_surroundings){name, own->rows.items, own->rows.count}, codes).length;
  }
  end_path(codes, length, paths->depth);
}

static void add_chain(void *context, const ef_subject_chain *found) {
  ef_visit *visit = context;
  const ef_paths *paths = visit->analysis->settings;
  bool is_counted = visit->analysis->table.count == 0;
  ef_value value[EF_MAX_BREAKDOWN_WIDTH];
  uint32_t value_number = 0;
  if (paths->selection.is_other) {
    ef_subject_value(found->subject, ef_subject_value_row(found), value);
    if (is_counted) value_number = ef_count_value(visit->next, value);
  }
  if (!ef_chain_is_selected(&paths->selection, found)) {
    return;
  }
  const ef_timeline *timeline = &found->subject->timeline;
  const ef_event *anchor = found->rows[paths->selection.step - 1];
  uint32_t codes[EF_MOST_PATH_CODES] = {0};
  follow_from(visit, timeline, (uint32_t)(anchor - timeline->events), codes);
  if (is_counted) {
    codes[paths->depth] = value_number;
    ef_count_path(visit->next, codes);
    return;
  }
  const ef_key_table *names = ((chain_follower *)visit->own)->names->table;
  ef_visit_add_row(visit, 1, anchor->time, EF_NO_DEADLINE);
  for (uint32_t i = 0; i < visit->analysis->row_width - EF_ROW_OWN; i++) {
    ef_visit_set(visit, EF_ROW_OWN + i,
                 i < paths->depth ? *ef_key_table_get(names, codes[i]) : value[i - paths->depth]);
  }
}

void ef_paths_visit_subject(const ef_subject *subject) {
  ef_visit *visit = subject->visit;
  if (visit->own == NULL) {
    chain_follower own = {.names = names_for(visit->analysis, visit->next)};
    visit->own = ef_arena_copy(visit->evaluator->arena, &own, sizeof own);
  }
  ef_subject_chains(subject, add_chain, visit);
}
