// The quick way to a funnel by sessions, where a row matters only by its time and its one step. Steps and the ends of
// sessions are bitsets of places, and one addition finds the next row of a step in all the sessions of 64 places.
//
// That gives each session's chain from its first start, through the first row of each step. None is deeper or earlier.
// The few sessions for which that does not settle it are set aside for the plain way, which is in extension.c.
#include "analysis/funnel/extension.h"
#include "analysis/funnel/placed_rows.h"
#include "analysis/tallies.h"
#include "base/bitset.h"
#include "base/simd.h"
#include "base/sort.h"
#include "funnel/kernels.h"
#include "scan/merged_reads.h"

enum {
  CHAINS_AT_ONCE = 1024
};

// The sessions of one segment, as if there were no other.
typedef struct {
  ef_placed_rows rows;
  uint64_t *ends;     // the last place of each
  int64_t first_open; // none that starts before this time can have a pending chain
} sessions;

// For a range of persons.
typedef struct {
  ef_visit *visit;
  ef_arena *arena;
  const ef_pattern *pattern;
  uint64_t gap;
  ef_cell *room; // for the times of some chains
  // The rows that are set aside.
  EF_LIST(ef_cell) times;
  EF_LIST(ef_cell) steps;
  ef_index_list persons; // of each range
  ef_index_list bounds;
} counter;

// There must be such a member.
static inline uint32_t first_member_from(const uint64_t *bits, uint32_t place) {
  uint32_t word = place / 64;
  uint64_t left = bits[word] & UINT64_MAX << place % 64;
  while (left == 0) left = bits[++word];
  return word * 64 + ef_lowest_bit(left);
}

static inline uint32_t last_member_up_to(const uint64_t *bits, uint32_t place) {
  uint32_t word = place / 64;
  uint64_t left = bits[word] & UINT64_MAX >> (63 - place % 64);
  while (left == 0) left = bits[--word];
  return word * 64 + ef_highest_bit(left);
}

// ---- Where sessions end ----

static uint32_t first_place_of_session(const sessions *own, uint32_t place) {
  while (place > 0 && !ef_bitset_has(own->ends, place - 1)) place--;
  return place;
}

// A bit for each of 8 places whose next is more than the gap later.
static inline uint32_t long_gaps(const ef_timeline_source *all, uint32_t place, uint64_t gap) {
  if (all->offsets.items != NULL) {
    const uint32_t *at = all->offsets.items + place;
    uint32_t longest = (uint32_t)EF_MIN(gap, (uint64_t)UINT32_MAX);
    return ef_quad_signs((ef_i32x4)(ef_load_quad(at + 1) - ef_load_quad(at) > longest)) |
           ef_quad_signs((ef_i32x4)(ef_load_quad(at + 5) - ef_load_quad(at + 4) > longest)) << 4;
  }
  uint32_t bits = 0;
#pragma clang loop unroll(full)
  for (uint32_t i = 0; i < 8; i += 2) {
    // With the top bits turned over, signed numbers compare as unsigned ones do, which no instruction does itself.
    ef_u64x2 gaps = (ef_u64x2)ef_load_pair(all->times + place + i + 1) - (ef_u64x2)ef_load_pair(all->times + place + i);
    bits |= ef_pair_signs((ef_i64x2)(gaps ^ (uint64_t)INT64_MIN) > (int64_t)(gap ^ (uint64_t)INT64_MIN)) << i;
  }
  return bits;
}

// A session that ends before this time has its deadline before the settled time, which only ever gets later.
static int64_t first_open_end(const counter *self) {
  return ef_first_unsettled_start(self->gap + 1, ef_tallies_settled_time(self->visit->next));
}

// Past the last place there may be a few more ends, of no session.
static __attribute__((noinline)) sessions split(const counter *self, const ef_placed_rows *rows) {
  sessions own = {*rows, ef_bitset_empty(self->arena, rows->count), INT64_MAX};
  ef_timeline_source all = rows->all;
  uint64_t gap = self->gap;
  uint8_t *restrict bytes = (uint8_t *)own.ends;
#pragma clang loop unroll_count(2)
  for (uint32_t i = 0, count = (rows->count + 7) / 8; i < count; i++) bytes[i] = (uint8_t)long_gaps(&all, i * 8, gap);
  int64_t open_end = first_open_end(self);
  for (uint32_t i = 0; i < all.ranges.count; i++) {
    uint32_t at = ef_range_end(&all.ranges, i) - 1;
    bytes[at / 8] |= (uint8_t)(1 << at % 8);
    if (ef_source_time(&all, at) < open_end) continue;
    while (at > ef_range_start(&all.ranges, i) && ef_source_time(&all, at - 1) >= open_end) at--;
    own.first_open = EF_MIN(own.first_open, ef_source_time(&all, first_place_of_session(&own, at)));
  }
  return own;
}

// ---- Setting sessions aside ----

static void add_row_aside(counter *self, int64_t time, uint64_t steps) {
  EF_APPEND(self->arena, self->times, ef_integer(time).cell);
  EF_APPEND(self->arena, self->steps, ef_integer((int64_t)steps).cell);
}

// Moves the session that has the place out of the steps' bitsets, and returns its first place.
static __attribute__((noinline, minsize)) uint32_t set_aside(counter *self, const sessions *own, uint32_t place) {
  const ef_timeline_source *all = &own->rows.all;
  uint32_t first = first_place_of_session(own, place);
  for (uint32_t at = first, last = first_member_from(own->ends, place); at <= last; at++) {
    uint32_t rows_before = self->times.count;
    for (uint32_t step = 0; step < self->pattern->rules.steps; step++) {
      if (!ef_bitset_has(own->rows.steps[step], at)) continue;
      ef_bitset_remove(own->rows.steps[step], at);
      add_row_aside(self, ef_source_time(all, at), UINT64_C(1) << step);
    }
    // A row of no step still holds the session together.
    if (self->times.count == rows_before) add_row_aside(self, ef_source_time(all, at), 0);
  }
  uint32_t range = ef_lower_bound(all->ranges.ends, all->ranges.count, all->ranges.base + first + 1);
  EF_APPEND(self->arena, self->persons, all->ranges.ids[range]);
  EF_APPEND(self->arena, self->bounds, self->times.count);
  return first;
}

// Whether a time is at most the gap after another, or before it.
static inline bool is_within(int64_t other, int64_t time, uint64_t gap) {
  return (time <= other) | (ef_elapsed(other, time) <= gap);
}

// Sets aside the sessions that start within the gap of a person's latest row in the segments before, and flags those
// persons.
static __attribute__((noinline)) void set_aside_continued(counter *self, const sessions *segments, uint32_t count,
                                                          bool *continues) {
  uint32_t person_count = self->visit->timelines->steps.count;
  int64_t *latest = EF_ARRAY(self->arena, int64_t, person_count);
  for (uint32_t person = 0; person < person_count; person++) latest[person] = INT64_MIN;
  uint64_t gap = self->gap;
  for (const sessions *own = segments; own < segments + count; own++) {
    ef_timeline_source all = own->rows.all;
    for (uint32_t i = 0; i < all.ranges.count; i++) {
      uint32_t person = all.ranges.ids[i];
      int64_t before = latest[person];
      uint32_t end = ef_range_end(&all.ranges, i);
      latest[person] = ef_source_time(&all, end - 1);
      uint32_t at = ef_range_start(&all.ranges, i);
      while (at < end && is_within(before, ef_source_time(&all, at), gap)) {
        continues[person] = true;
        latest[person] = EF_MAX(latest[person], before);
        set_aside(self, own, at);
        at = first_member_from(own->ends, at) + 1;
      }
    }
  }
}

// And their sessions that end within the gap of their earliest row in the segments after.
static __attribute__((noinline)) void set_aside_unfinished(counter *self, const sessions *segments, uint32_t count,
                                                           const bool *continues) {
  uint32_t person_count = self->visit->timelines->steps.count;
  int64_t *earliest = EF_ARRAY(self->arena, int64_t, person_count);
  for (uint32_t person = 0; person < person_count; person++) earliest[person] = INT64_MAX;
  for (uint32_t left = count; left-- > 0;) {
    ef_timeline_source all = segments[left].rows.all;
    for (uint32_t i = 0; i < all.ranges.count; i++) {
      if (!continues[all.ranges.ids[i]]) continue;
      int64_t *after = &earliest[all.ranges.ids[i]];
      uint32_t start = ef_range_start(&all.ranges, i);
      uint32_t end = ef_range_end(&all.ranges, i);
      while (end > start && is_within(ef_source_time(&all, end - 1), *after, self->gap)) {
        end = set_aside(self, &segments[left], end - 1);
      }
      *after = EF_MIN(*after, ef_source_time(&all, start));
    }
  }
}

static __attribute__((minsize)) void count_set_aside(const counter *self, uint32_t person_count) {
  ef_timelines timelines = {.arena = self->arena, .step_count = self->pattern->rules.steps, .keeps_unmatched = true};
  ef_timelines_extend(&timelines, person_count);
  ef_timeline_rows rows = {.count = self->times.count,
                           .times = ef_vector_of(self->times.items, NULL),
                           .steps = ef_vector_of(self->steps.items, NULL)};
  ef_row_groups ranges = ef_row_groups_over(self->persons.count, self->persons.items, self->bounds.items);
  ef_timelines_add(&timelines, &rows, &ranges);
  const ef_funnel *funnel = self->visit->analysis->settings;
  for (uint32_t i = 0; i < ranges.count; i++) {
    uint32_t person = self->visit->person = ranges.ids[i];
    if ((timelines.steps.items[person] & 1) == 0) continue;
    timelines.steps.items[person] = 0; // a person may have several ranges
    ef_subject subject = {.visit = self->visit, .funnel = funnel, .arena = self->arena, .pattern = funnel->pattern};
    subject.timeline = ef_timelines_get(&timelines, person);
    ef_visit_sessions(&subject, &subject.timeline);
  }
}

// ---- Chains ----

// `from` has at most one place of each session. This finds the session's first place of `step` from there on, or after
// there if `rise` is 1. A bit is added at that place, and its carry runs on to a place of the step or the session's
// end.
static __attribute__((noinline)) uint64_t *find_next(const sessions *own, const uint64_t *from, uint64_t rise,
                                                     const uint64_t *step, ef_arena *arena) {
  const uint64_t *ends = own->ends;
  uint64_t *restrict found = ef_bitset_empty(arena, own->rows.count);
  uint64_t carry = from == NULL; // with no `from`, it looks from each session's first place
  for (uint32_t word = 0, words = (own->rows.count + 63) / 64; word < words; word++) {
    uint64_t moving = from == NULL ? ends[word] : from[word] & ~(ends[word] & (0 - rise));
    uint64_t passed = ~(step[word] | ends[word]);
    uint64_t sum = passed + (moving << rise | carry);
    found[word] = sum & step[word];
    carry = (sum < passed) | (moving >> 63 & rise);
  }
  return found;
}

// Moves each place back to the one that fills the step before, and takes that out of `filled`.
static __attribute__((noinline)) void step_back(uint32_t *places, uint32_t count, uint64_t *restrict filled) {
  for (uint32_t i = 0; i < count; i++) {
    places[i] = last_member_up_to(filled, places[i]);
    ef_bitset_remove(filled, places[i]);
  }
}

static __attribute__((noinline)) void read_times(const sessions *own, const uint32_t *places, uint32_t count,
                                                 ef_cell *restrict times) {
  ef_offsets offsets = own->rows.all.offsets;
  if (offsets.items == NULL) {
    for (uint32_t i = 0; i < count; i++) times[i].integer = own->rows.all.times[places[i]];
    return;
  }
#pragma clang loop unroll_count(4)
  for (uint32_t i = 0; i < count; i++) times[i].integer = ef_offsets_get(offsets, places[i]);
}

// Whether to count the chain as it is. It is left out if it starts too late, and its session is set aside if the chain
// outlasts the window or may be pending.
static __attribute__((noinline)) bool is_settled(counter *self, const sessions *own, uint32_t place,
                                                 const ef_chains *chains, uint32_t index) {
  const ef_rules *rules = &self->pattern->rules;
  int64_t start = chains->times[0][index].integer;
  if (start > self->pattern->last_entry) {
    return false;
  }
  bool is_open = ef_source_time(&own->rows.all, first_member_from(own->ends, place)) >= first_open_end(self);
  bool is_long = ef_elapsed(start, chains->times[chains->depth - 1][index].integer) >= rules->window;
  if (is_long || (is_open && chains->depth < rules->steps)) {
    set_aside(self, own, place);
    return false;
  }
  return true;
}

// `places` are those of the chains' starts.
static __attribute__((noinline)) void keep_settled(counter *self, const sessions *own, const uint32_t *places,
                                                   ef_chains *chains) {
  const ef_cell *starts = chains->times[0];
  const ef_cell *ends = chains->times[chains->depth - 1];
  uint64_t window = self->pattern->rules.window;
  int64_t first_doubtful = EF_MIN(own->first_open, self->pattern->last_entry);
  for (uint32_t i = chains->count; i-- > 0;) {
    bool is_sure = starts[i].integer < first_doubtful && ef_elapsed(starts[i].integer, ends[i].integer) < window;
    if (is_sure || is_settled(self, own, places[i], chains, i)) continue;
    chains->count--;
    for (uint32_t step = 0; step < chains->depth; step++) chains->times[step][i] = chains->times[step][chains->count];
  }
}

// Lists a word's members, and returns their number. It writes four at a time, so that few branches depend on that
// number. So `places` needs room for four more.
static inline uint32_t list_word(uint64_t bits, uint32_t base, uint32_t *places) {
  uint32_t count = ef_count_bits(bits);
  do {
#pragma clang loop unroll(full)
    for (uint32_t i = 0; i < 4; i++, bits &= bits - 1) *places++ = base + ef_lowest_bit(bits | UINT64_C(1) << 63);
  } while (bits != 0);
  return count;
}

// The deepest come first, so the places that are left of a step are where chains end.
static void count_chains(counter *self, const sessions *own) {
  const ef_rules *rules = &self->pattern->rules;
  uint64_t *filled[EF_MAX_STEPS];
  ef_chains chains = {0};
  for (uint32_t step = 0; step < rules->steps; step++) {
    filled[step] = find_next(own, step > 0 ? filled[step - 1] : NULL, step == 0 || rules->strict_increase,
                             own->rows.steps[step], self->arena);
    chains.times[step] = self->room + (size_t)step * CHAINS_AT_ONCE;
  }
  uint32_t places[CHAINS_AT_ONCE + 4];
  for (chains.depth = rules->steps; chains.depth > 0; chains.depth--) {
    const uint64_t *ends = filled[chains.depth - 1];
    for (uint32_t word = 0, words = (own->rows.count + 63) / 64; word < words;) {
      uint32_t count = 0;
      for (; word < words && count <= CHAINS_AT_ONCE - 64; word++) {
        count += list_word(ends[word], word * 64, places + count);
      }
      for (uint32_t step = chains.depth; step-- > 0;) {
        read_times(own, places, count, chains.times[step]);
        if (step > 0) step_back(places, count, filled[step - 1]);
      }
      chains.count = count;
      keep_settled(self, own, places, &chains);
      if (chains.count > 0) ef_visit_add_chains(self->visit, &chains);
    }
  }
}

// ---- A range of persons ----

// A row that matches two steps must not fill both, which only a timeline can see to. It returns NULL if no person has
// such a row, and otherwise flags them.
static __attribute__((minsize)) const bool *find_sharing_persons(const ef_timelines *timelines) {
  bool *shares = NULL;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    const ef_timeline_source *source = &timelines->sources.items[i];
    if (ef_count_bits(source->steps) < 2) continue;
    shares = shares != NULL ? shares : EF_ZEROS(timelines->arena, bool, timelines->steps.count);
    for (uint32_t range = 0; range < source->ranges.count; range++) shares[source->ranges.ids[range]] = true;
  }
  return shares;
}

static __attribute__((minsize)) void remove_starts(const ef_placed_rows *rows, const bool *persons) {
  const ef_row_groups *ranges = &rows->all.ranges;
  for (uint32_t i = 0; i < ranges->count; i++) {
    for (uint32_t at = ef_range_start(ranges, i); persons[ranges->ids[i]] && at < ef_range_end(ranges, i); at++) {
      ef_bitset_remove(rows->steps[0], at);
    }
  }
}

static void count_placed(ef_visit *visit, ef_placed_segments placed, const bool *left_out) {
  const ef_funnel *funnel = visit->analysis->settings;
  counter self = {.visit = visit,
                  .arena = visit->timelines->arena,
                  .pattern = &visit->analysis->pattern,
                  .gap = funnel->extended->session_gap};
  self.room = EF_ARRAY(self.arena, ef_cell, (uint64_t)self.pattern->rules.steps * CHAINS_AT_ONCE);
  EF_EXTEND(self.arena, self.bounds, 1);
  sessions *segments = EF_ARRAY(self.arena, sessions, placed.count);
  for (uint32_t i = 0; i < placed.count; i++) {
    segments[i] = split(&self, &placed.items[i]);
    if (left_out != NULL) remove_starts(&placed.items[i], left_out);
  }
  uint32_t person_count = visit->timelines->steps.count;
  if (placed.count > 1) {
    bool *continues = EF_ZEROS(self.arena, bool, person_count);
    set_aside_continued(&self, segments, placed.count, continues);
    set_aside_unfinished(&self, segments, placed.count, continues);
  }
  // The latest come first, since their chains show that the sessions of the others are closed.
  for (uint32_t i = placed.count; i-- > 0;) count_chains(&self, &segments[i]);
  if (self.persons.count > 0) count_set_aside(&self, person_count);
}

static bool count_range(ef_visit *visit) {
  const ef_timelines *timelines = visit->timelines;
  bool has_positions = false;
  for (uint32_t i = 0; i < timelines->sources.count; i++) {
    has_positions |= timelines->sources.items[i].positions != NULL;
  }
  ef_placed_segments placed = has_positions ? ef_place_rows(timelines) : (ef_placed_segments){0};
  // These positions count within a segment, so timelines must not go by them.
  for (uint32_t i = 0; i < timelines->sources.count; i++) timelines->sources.items[i].positions = NULL;
  if (placed.count == 0) {
    return false;
  }
  const bool *shares = find_sharing_persons(timelines);
  count_placed(visit, placed, shares);
  for (visit->person = 0; shares != NULL && visit->person < timelines->steps.count; visit->person++) {
    if (shares[visit->person]) visit->analysis->kind->visit(visit);
  }
  return true;
}

void ef_plan_sessions(ef_analysis *analysis, ef_scan_plan *scan) {
  static const ef_merged_steps placed = {.choose_reads = ef_choose_placed_reads};
  const ef_funnel *funnel = analysis->settings;
  const ef_pattern *pattern = &analysis->pattern;
  bool needs_only_times = analysis->fields.count == 0 && funnel->sums.count == 0 && !funnel->splits_periods &&
                          !funnel->part.has_period && funnel->extended->first_time_steps == 0;
  if (funnel->extended->counted == EF_COUNTS_SESSIONS && needs_only_times && ef_rules_are_sequential(&pattern->rules) &&
      !pattern->is_any_order && !pattern->counts_attempts) {
    analysis->visit_range = count_range;
    scan->merged_steps = &placed;
    scan->ignores_unmatched_users = true;
  }
}
