// What goes with getting from one step of a funnel to the next. docs/drivers.md has the rules.
//
// Its spec is a funnel's, with {step, lookback, columns, own}. `own` is a step that has the events of all the others.
// `step` counts only the required steps.
//
// Its report is {total: {users, converted}, open, candidates: [{column, value, users, converted}...], untested,
// lookback, asOf}. `column` is an index in `columns`, or null for an event. Candidates with too few users on a side are
// only counted.
//
// Its table "anchors" has a row for each user who counts: user, id, time and converted. With the setting `event`,
// has_event says whether they had it. With `column`, an index, value is that column's.
#include "analysis/funnel/subjects.h"
#include "analysis/spec.h"
#include "analysis/tallies.h"
#include "base/bitset.h"

typedef struct {
  ef_funnel funnel; // it comes first, as subjects.h needs
  ef_pattern cut;   // the funnel's pattern, with the steps up to the anchor's
  uint64_t lookback;
  // The fields: these columns, and then the event's name, which is NULL for the steps' own.
  uint32_t first_column;
  uint32_t column_count;
  // The table's settings.
  const ef_expr *is_listed_event;
  uint32_t listed_column; // or `column_count`
  bool lists_open;        // in place of the others
} drivers;

enum {
  FEWEST_ON_A_SIDE = 25
};

// There is a tally for each column, and then one of events, in which NULL stands for all users.
enum {
  STOPPED,
  CONVERTED,
  STILL_OPEN,
  CELL_COUNT
};

enum {
  ANCHOR_CONVERTED = EF_ROW_OWN,
  ANCHOR_HAS_EVENT,
  ANCHOR_VALUE,
  ANCHOR_WIDTH
};

// ---- Bind ----

static void bind_candidates(ef_spec_reader *self, ef_analysis *analysis, drivers *settings) {
  ef_binder *binder = self->binder;
  const ef_tagged *columns = ef_spec_enter(self, self->spec, "columns");
  settings->first_column = analysis->fields.count;
  if (ef_spec_require(self, columns->count <= EF_MAX_DRIVER_COLUMNS, "there can be 32 at most")) {
    settings->column_count = columns->count;
  }
  for (uint32_t i = 0; i < settings->column_count; i++) {
    ef_spec_enter_item(self, "columns", i, "");
    EF_APPEND(binder->arena, analysis->fields, ef_spec_column(self, &columns->items[i]));
  }
  uint32_t column = binder->plan->schema->event_column;
  const ef_expr *name = ef_bind_nothing(binder);
  if (column != EF_NO_COLUMN) {
    name = ef_as_value(binder, binder->table.items[column].value);
  }
  if (ef_tagged_field(self->spec, "own")->tag != EF_TAG_NULL) {
    const ef_expr *choice[] = {ef_spec_row_match(self, "own"), ef_bind_nothing(binder), name};
    name = ef_expr_new(binder->arena, EF_OP_CASE, name->type, choice, EF_COUNT_OF(choice));
  }
  EF_APPEND(binder->arena, analysis->fields, name);
}

static void plan_scan(ef_analysis *analysis, const drivers *settings, ef_binder *binder) {
  const ef_pattern *pattern = &analysis->pattern;
  bool reads_all_before =
      settings->funnel.reads_earlier_rows || ef_elapsed(INT64_MIN, pattern->first_entry) <= settings->lookback;
  int64_t first = reads_all_before ? INT64_MIN : (int64_t)((uint64_t)pattern->first_entry - settings->lookback);
  int64_t last = ef_time_after(pattern->last_entry, pattern->rules.window - 1);
  ef_scan_plan *scan = &binder->plan->scan;
  scan->where = ef_analysis_between(analysis, binder, scan->where, first,
                                    analysis->has_as_of ? EF_MIN(last, analysis->as_of) : last);
  scan->unmatched_rows = EF_UNMATCHED_READ;
  analysis->needs_events = true;
  // To leave that for the report, a state would have to keep every candidate of each user whose attempt may be open.
  analysis->follows_newest_time = !analysis->has_as_of;
}

static ef_type type_of_field(const ef_analysis *analysis, uint32_t candidate_field) {
  return analysis->fields.items[((const drivers *)analysis->settings)->first_column + candidate_field]->type;
}

static void make_table(ef_analysis *analysis, drivers *settings, ef_binder *binder, const ef_tagged *table) {
  ef_arena *arena = binder->arena;
  const ef_tagged *column = ef_tagged_field(table, "column");
  uint64_t index = column->tag == EF_TAG_INTEGER ? (uint64_t)column->number.integer : UINT64_MAX;
  settings->listed_column = (uint32_t)EF_MIN(index, settings->column_count);
  settings->lists_open = ef_tagged_field(table, "open")->tag == EF_TAG_TRUE;
  const ef_tagged *event = ef_tagged_field(table, "event");
  if (event->tag != EF_TAG_NULL) {
    const ef_expr *name = ef_expr_column(arena, type_of_field(analysis, settings->column_count), EF_UNIT_NONE, 0);
    const ef_expr *wanted = ef_bind_parameter(binder, event, EF_NO_POSITION);
    settings->is_listed_event = ef_bind_comparison(binder, EF_OP_EQUAL, name, wanted, EF_NO_POSITION);
  }
  ef_analysis_name_users(analysis, arena);
  ef_analysis_name_slot(analysis, arena, "time", EF_TYPE_INTEGER, EF_ROW_TIME);
  ef_analysis_name_slot(analysis, arena, "converted", EF_TYPE_BOOLEAN, ANCHOR_CONVERTED);
  ef_analysis_name_slot(analysis, arena, "has_event", EF_TYPE_BOOLEAN, ANCHOR_HAS_EVENT);
  ef_analysis_name_slot(analysis, arena, "value", type_of_field(analysis, settings->listed_column), ANCHOR_VALUE);
}

static void visit_subject(const ef_subject *subject);

static void bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table) {
  drivers *settings = EF_NEW(binder->arena, drivers);
  analysis->settings = settings;
  if (!ef_funnel_bind_spec(&settings->funnel, analysis, binder, spec)) {
    return;
  }
  settings->funnel.visit_subject = visit_subject;
  const ef_pattern *pattern = settings->funnel.pattern;
  ef_spec_reader reader = {.binder = binder, .spec = spec, .unit = analysis->time->unit};
  ef_spec_require(&reader, ef_spec_enter(&reader, spec, "unit")->tag == EF_TAG_NULL, "drivers compare users");
  settings->cut = *pattern;
  settings->cut.rules.steps =
      ef_spec_number(&reader, ef_spec_enter(&reader, spec, "step"), 1, pattern->rules.steps - 1);
  ef_spec_require(&reader, !pattern->is_any_order && !pattern->counts_attempts, "it needs users' steps in order");
  const ef_tagged *lookback = ef_spec_enter(&reader, spec, "lookback");
  settings->lookback = lookback->tag == EF_TAG_NULL ? pattern->rules.window : ef_spec_duration(&reader, lookback, true);
  bind_candidates(&reader, analysis, settings);
  if (!ef_spec_end(&reader)) {
    return;
  }
  plan_scan(analysis, settings, binder);
  analysis->row_width = ANCHOR_WIDTH;
  analysis->cells_per_key = CELL_COUNT;
  if (ef_bytes_equal(ef_tagged_field(table, "name")->bytes, ef_string("anchors"))) {
    make_table(analysis, settings, binder, table);
  }
  for (uint32_t i = 0; i <= settings->column_count; i++) {
    ef_type type = type_of_field(analysis, i);
    ef_analysis_add_tally(analysis, binder->arena, ANCHOR_VALUE, &type, 1);
  }
}

// ---- Whether a chain goes on ----

// A user's chain up to the anchor.
typedef struct {
  ef_visit *visit;
  const drivers *settings;
  const ef_event *anchor;
  const ef_event *first; // of the timeline
  const ef_event *end;
  int64_t deadline; // the latest time for the next step
} attempt;

static ef_value field_of(const attempt *self, const ef_event *event, uint32_t field) {
  return ef_event_field(self->visit->timelines, event, field);
}

static bool is_exclusion(const attempt *self, const ef_event *event) {
  const ef_pattern *cut = &self->settings->cut;
  uint64_t matched = cut->exclusion_count > 0 ? (uint64_t)field_of(self, event, cut->exclusions_field).cell.integer : 0;
  uint64_t depths = 0;
  for (uint32_t i = 0; i < cut->exclusion_count; i++) {
    depths |= (matched >> i & 1) != 0 ? cut->excluded_depths[i] : 0;
  }
  return (depths >> (cut->rules.steps - 1) & 1) != 0 && event->time > self->anchor->time;
}

static bool is_next_step(const attempt *self, const ef_event *event) {
  const ef_pattern *cut = &self->settings->cut;
  bool is = (event->steps >> cut->rules.steps & 1) != 0;
  for (uint32_t field = cut->first_held; is && field < cut->first_held + cut->held_count; field++) {
    is = ef_value_equal(self->visit->timelines->field_types[field], field_of(self, event, field),
                        field_of(self, self->anchor, field));
  }
  return is;
}

static bool can_be_extended(const attempt *self) {
  const ef_rules *rules = &self->settings->cut.rules;
  const ef_event *next = self->anchor + 1;
  for (; next < self->end && next->time <= self->deadline; next++) {
    bool fills = is_next_step(self, next);
    if (fills && (!rules->strict_increase || next->time > self->anchor->time)) break;
    if (!fills && rules->strict_order) return false;
  }
  if (next == self->end || next->time > self->deadline) {
    return false;
  }
  // An exclusion acts before all the rows at its time.
  for (const ef_event *event = self->anchor + 1; event < self->end && event->time <= next->time; event++) {
    if (is_exclusion(self, event)) return false;
  }
  return true;
}

// ---- Visit ----

// Moves to the next earlier event of the lookback that is a candidate, and gives its name. False if there is none.
static bool look_back(const attempt *self, const ef_event **event, ef_value *name) {
  while (*event > self->first && ef_elapsed((*event)[-1].time, self->anchor->time) < self->settings->lookback) {
    --*event;
    *name = field_of(self, *event, self->settings->first_column + self->settings->column_count);
    if ((*event)->steps == 0 && !name->is_null) return true;
  }
  return false;
}

static const ef_event *end_of_lookback(const attempt *self) {
  const ef_event *end = self->anchor;
  while (end < self->end && end->time == self->anchor->time) {
    end++;
  }
  return end;
}

static void count_under(ef_tally *tally, uint32_t key, uint32_t cell) {
  ef_tally_cells(tally, key)[cell].rows++;
}

static void count_candidates(const attempt *self, uint32_t cell) {
  ef_visit *visit = self->visit;
  const drivers *settings = self->settings;
  ef_tally *tallies = ef_tallies_of(visit->next)->items;
  ef_tally *events = &tallies[settings->column_count];
  count_under(events, ef_tally_add_key(events, &EF_NULL), cell);
  if (cell == STILL_OPEN) {
    return;
  }
  for (uint32_t i = 0; i < settings->column_count; i++) {
    ef_value value = field_of(self, self->anchor, settings->first_column + i);
    if (!value.is_null) count_under(&tallies[i], ef_tally_add_key(&tallies[i], &value), cell);
  }
  if (visit->own == NULL) {
    visit->own = EF_NEW(visit->evaluator->arena, ef_index_list);
  }
  ef_index_list *last_persons = visit->own; // for each event's key, the last who had it, plus one
  ef_value name;
  for (const ef_event *event = end_of_lookback(self); look_back(self, &event, &name);) {
    uint32_t key = ef_tally_add_key(events, &name);
    uint32_t *last_person = &EF_EXTEND(visit->evaluator->arena, *last_persons, key + 1)[key];
    if (*last_person != visit->person + 1) count_under(events, key, cell);
    *last_person = visit->person + 1;
  }
}

static void list_anchor(const attempt *self, bool converts) {
  ef_visit *visit = self->visit;
  const drivers *settings = self->settings;
  bool has_event = false;
  ef_value name;
  const ef_event *event = end_of_lookback(self);
  while (settings->is_listed_event != NULL && !has_event && look_back(self, &event, &name)) {
    has_event = ef_is_true(ef_evaluate_with(visit->evaluator, settings->is_listed_event, name));
  }
  ef_visit_add_row(visit, 1, self->anchor->time, EF_NO_DEADLINE);
  ef_visit_set(visit, ANCHOR_CONVERTED, ef_integer(converts));
  ef_visit_set(visit, ANCHOR_HAS_EVENT, ef_integer(has_event));
  ef_visit_set(visit, ANCHOR_VALUE, field_of(self, self->anchor, settings->first_column + settings->listed_column));
}

static void add_chain(void *context, const ef_chain *chain) {
  const ef_subject *subject = context;
  ef_visit *visit = subject->visit;
  const drivers *settings = visit->analysis->settings;
  const ef_rules *rules = &settings->cut.rules;
  if (chain->depth < rules->steps) {
    return;
  }
  const ef_timeline *timeline = &subject->timeline;
  const ef_event *anchor = &timeline->events[chain->events[rules->steps - 1]];
  int64_t deadline = EF_MIN(ef_time_after(*chain->times[0], rules->window - 1),
                            ef_time_after(anchor->time, ef_step_limit(rules, rules->steps)));
  attempt self = {visit, settings, anchor, timeline->events, timeline->events + timeline->count, deadline};
  // Those who convert early would otherwise be counted before those who drop at the same time.
  uint32_t cell = deadline > visit->analysis->as_of ? STILL_OPEN : can_be_extended(&self) ? CONVERTED : STOPPED;
  if (visit->analysis->table.count == 0) {
    count_candidates(&self, cell);
  } else if ((cell == STILL_OPEN) == settings->lists_open) {
    list_anchor(&self, cell == CONVERTED);
  }
}

// The timelines have all the funnel's steps, so that rows at one time are in the same order as for the funnel.
static void visit_subject(const ef_subject *subject) {
  ef_visit *visit = subject->visit;
  const drivers *settings = visit->analysis->settings;
  ef_search_chains_in(visit->search, visit->person, &settings->cut, subject->timeline, add_chain, (void *)subject);
}

static void visit_person(ef_visit *visit) {
  const drivers *settings = visit->analysis->settings;
  uint64_t needed = ef_low_bits(settings->cut.rules.steps);
  // These masks are in the spec's order, which optional steps make another.
  if (settings->funnel.extension != NULL || (visit->timelines->steps.items[visit->person] & needed) == needed) {
    ef_funnel_visit_subjects(visit);
  }
}

// ---- Report ----

static uint64_t users_in(const ef_tally_cell *cells) {
  return cells[STOPPED].rows + cells[CONVERTED].rows;
}

// Appends two entries to a map.
static void put_share(const ef_tally_cell *cells, ef_buffer *reply) {
  ef_tag_integer(ef_tag_key(reply, "users"), (int64_t)users_in(cells));
  ef_tag_integer(ef_tag_key(reply, "converted"), (int64_t)cells[CONVERTED].rows);
}

// Appends two entries to a map.
static void put_candidates(const drivers *settings, const ef_tallies *tallies, uint64_t total, ef_buffer *reply) {
  ef_buffer candidates = {.arena = reply->arena};
  uint32_t tested = 0;
  uint32_t untested = 0;
  for (uint32_t column = 0; column <= settings->column_count; column++) {
    const ef_tally *tally = &tallies->items[column];
    const uint32_t *order = ef_tally_order_by_key(tally, reply->arena);
    for (uint32_t i = 0; i < tally->keys.count; i++) {
      ef_value value = *ef_groups_key(&tally->keys, order[i]);
      uint64_t users = users_in(ef_tally_cells(tally, order[i]));
      if (value.is_null || users < FEWEST_ON_A_SIDE || total - users < FEWEST_ON_A_SIDE) {
        untested += !value.is_null;
        continue;
      }
      tested++;
      ef_tag_map(&candidates, 4);
      ef_value index = column < settings->column_count ? ef_integer(column) : EF_NULL;
      ef_tag_value(ef_tag_key(&candidates, "column"), EF_TYPE_INTEGER, index);
      ef_tag_value(ef_tag_key(&candidates, "value"), *tally->keys.hashed.types, value);
      put_share(ef_tally_cells(tally, order[i]), &candidates);
    }
  }
  ef_tag_list(ef_tag_key(reply, "candidates"), tested);
  ef_put(reply, candidates.items, candidates.count);
  ef_tag_integer(ef_tag_key(reply, "untested"), untested);
}

static void report(const ef_analysis *analysis, ef_tallies *tallies, ef_buffer *reply) {
  const drivers *settings = analysis->settings;
  ef_tally *events = &tallies->items[settings->column_count];
  uint32_t everyone = ef_tally_add_key(events, &EF_NULL);
  const ef_tally_cell *total = ef_tally_cells(events, everyone);
  ef_tag_map(reply, 6);
  ef_tag_map(ef_tag_key(reply, "total"), 2);
  put_share(total, reply);
  ef_tag_integer(ef_tag_key(reply, "open"), (int64_t)total[STILL_OPEN].rows);
  put_candidates(settings, tallies, users_in(total), reply);
  ef_tag_integer(ef_tag_key(reply, "lookback"), (int64_t)settings->lookback);
  ef_tag_integer(ef_tag_key(reply, "asOf"), analysis->as_of);
}

const ef_analysis_kind ef_drivers_analysis = {.name = "drivers", .bind = bind, .visit = visit_person, .report = report};
