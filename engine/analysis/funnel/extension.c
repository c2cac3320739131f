// Prepares a person's timeline by the extended rules, and splits it into subjects.
#include "analysis/funnel/extension.h"

#include "base/bitset.h"
#include "base/sort.h"
#include "job/engine.h"

static ef_value field_of(const ef_subject *subject, const ef_event *row, uint32_t field) {
  return ef_event_field(subject->visit->timelines, row, field);
}

// ---- Preparing a timeline ----

static uint64_t renumbered(const ef_extended_rules *rules, uint64_t steps) {
  uint64_t mask = 0;
  for (; steps != 0; steps &= steps - 1) {
    mask |= UINT64_C(1) << rules->numbers[ef_lowest_bit(steps)];
  }
  return mask;
}

// Returns those of the steps that have had their first time.
static uint64_t keep_first_times(ef_event *events, uint32_t count, uint64_t first_time_steps) {
  uint64_t seen = 0;
  for (uint32_t i = 0; i < count; i++) {
    events[i].steps &= ~seen;
    seen |= events[i].steps & first_time_steps;
  }
  return seen;
}

static void prepare(ef_subject *person) {
  const ef_extended_rules *rules = person->funnel->extended;
  bool has_optional_steps = person->visit->analysis->pattern.rules.steps > person->pattern->rules.steps;
  if (!has_optional_steps && rules->first_time_steps == 0 && rules->where_field == EF_NO_FIELD) {
    return;
  }
  ef_event *events = EF_ARRAY(person->arena, ef_event, person->timeline.count);
  uint32_t count = 0;
  for (uint32_t i = 0; i < person->timeline.count; i++) {
    events[count] = person->timeline.events[i];
    events[count].steps = renumbered(rules, events[count].steps);
    count += rules->where_field == EF_NO_FIELD || ef_is_true(field_of(person, &events[count], rules->where_field));
  }
  if (has_optional_steps) {
    ef_subject_sort_ties(person, events, count);
  }
  if (rules->first_time_steps != 0) {
    person->spent_steps = keep_first_times(events, count, rules->first_time_steps);
    ef_subject_sort_ties(person, events, count);
  }
  person->timeline.events = events;
  person->timeline.count = count;
}

// ---- First and last touch ----

static int compare_touches(const ef_breakdown *breakdown, const ef_value *a, const ef_value *b) {
  int order = 0;
  for (uint32_t i = 0; i < breakdown->width && order == 0; i++) {
    order = ef_value_compare(breakdown->types[i], a[i], b[i]);
  }
  return order;
}

void ef_subject_find_touches(ef_subject *subject) {
  const ef_funnel *funnel = subject->funnel;
  if (funnel->attribution != EF_BY_FIRST_TOUCH && funnel->attribution != EF_BY_LAST_TOUCH) {
    return;
  }
  ef_touches *touches = &subject->touches;
  ef_value least[EF_MAX_BREAKDOWN_WIDTH] = {0};
  for (uint32_t i = 0; i < subject->timeline.count; i++) {
    const ef_event *row = &subject->timeline.events[i];
    bool is_tied = touches->count > 0 && touches->items[touches->count - 1]->time == row->time;
    if (touches->count > 0 && !is_tied && funnel->attribution == EF_BY_FIRST_TOUCH) break;
    ef_value value[EF_MAX_BREAKDOWN_WIDTH];
    ef_subject_value(subject, row, value);
    if (ef_breakdown_is_null(&funnel->breakdown, value)) continue;
    if (is_tied && compare_touches(&funnel->breakdown, value, least) >= 0) continue;
    touches->count -= is_tied;
    EF_APPEND(subject->arena, *touches, row);
    memcpy(least, value, sizeof least);
  }
}

// For first touch there is only the one.
static const ef_event *touch_at(const ef_subject *subject, int64_t time) {
  uint32_t low = 0;
  for (uint32_t high = subject->touches.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (subject->touches.items[middle]->time <= time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low > 0 ? subject->touches.items[low - 1] : NULL;
}

// ---- Optional steps ----

static bool can_join(const ef_subject_chain *found, const ef_event *row) {
  const ef_subject *subject = found->subject;
  for (uint32_t step = 0; step < found->chain.depth; step++) {
    if (found->rows[step] == row) return false;
  }
  const ef_pattern *pattern = subject->pattern;
  for (uint32_t field = pattern->first_held; field < pattern->first_held + pattern->held_count; field++) {
    if (!ef_value_equal(subject->visit->timelines->field_types[field], field_of(subject, row, field),
                        field_of(subject, found->rows[0], field))) {
      return false;
    }
  }
  return true;
}

// Times decide, and not the order of tied rows, which is that of the required steps alone.
static const ef_event *find_optional_row(const ef_subject_chain *found, uint32_t step) {
  const ef_subject *subject = found->subject;
  const ef_rules *rules = &subject->pattern->rules;
  uint32_t before = subject->funnel->step_before[step];
  const ef_event *previous = found->rows[before];
  const ef_event *next = found->rows[before + 1];
  if (previous == NULL) {
    return NULL;
  }
  int64_t last_time = next != NULL ? next->time : ef_time_after(found->rows[0]->time, rules->window - 1);
  last_time = EF_MIN(last_time, ef_time_after(previous->time, subject->funnel->extended->limits[step]));
  const ef_event *row = previous;
  while (row > subject->timeline.events && row[-1].time == previous->time) row--;
  for (const ef_event *end = subject->timeline.events + subject->timeline.count; row < end && row->time <= last_time;
       row++) {
    bool is_tied = row->time == previous->time || (next != NULL && row->time == next->time);
    if ((row->steps >> step & 1) != 0 && !(is_tied && rules->strict_increase) && can_join(found, row)) return row;
  }
  return NULL;
}

static void fill_optional_steps(ef_subject_chain *found) {
  uint32_t end = found->subject->visit->analysis->pattern.rules.steps;
  for (uint32_t step = found->subject->pattern->rules.steps; step < end; step++) {
    found->rows[step] = find_optional_row(found, step);
  }
}

// ---- Experiments ----

static void note_chain(void *has_chain, const ef_subject_chain *chain) {
  (void)chain;
  *(bool *)has_chain = true;
}

static bool is_in_experiment(ef_subject person) {
  bool has_chain = false;
  person.pattern = person.funnel->experiment_pattern;
  ef_subject_chains(&person, note_chain, &has_chain);
  return has_chain;
}

// Returns whether the spec's `part` admits the person.
static bool find_variant(ef_subject *person) {
  const ef_extended_rules *rules = person->funnel->extended;
  ef_type type = person->visit->timelines->field_types[rules->variant_field];
  ef_value variant = EF_NULL;
  bool is_mixed = false;
  for (uint32_t i = 0; i < person->timeline.count && !is_mixed; i++) {
    ef_value value = field_of(person, &person->timeline.events[i], rules->variant_field);
    is_mixed = !value.is_null && !variant.is_null && !ef_value_equal(type, value, variant);
    variant = value.is_null ? variant : value;
  }
  person->variant[EF_VARIANT_IS_MIXED] = ef_integer(is_mixed);
  person->variant[EF_VARIANT_VALUE] = is_mixed ? EF_NULL : variant;
  if (rules->is_variant == NULL) {
    return true;
  }
  if (rules->wants_open) {
    return !is_in_experiment(*person);
  }
  person->pattern = person->funnel->experiment_pattern;
  return is_mixed == rules->wants_mixed &&
         ef_is_true(ef_evaluate_with(person->visit->evaluator, rules->is_variant, person->variant[EF_VARIANT_VALUE]));
}

// ---- Units ----

void ef_visit_sessions(const ef_subject *person, const ef_timeline *all) {
  uint64_t gap = person->funnel->extended->session_gap;
  uint64_t starting_steps = person->pattern->is_any_order ? UINT64_MAX : 1;
  const ef_event *next = person->timeline.events;
  const ef_event *end = next + person->timeline.count;
  ef_subject session = *person;
  for (uint32_t last = 0; last < all->count; last++, session.number++) {
    while (last + 1 < all->count && ef_elapsed(all->events[last].time, all->events[last + 1].time) <= gap) last++;
    uint64_t steps = 0;
    session.timeline.events = next;
    for (; next < end && next->time <= all->events[last].time; next++) steps |= next->steps;
    session.timeline.count = (uint32_t)(next - session.timeline.events);
    session.latest_deadline = ef_time_after(all->events[last].time, gap);
    if (session.timeline.count > 0 && ((steps & starting_steps) != 0 || person->funnel->lists_events)) {
      ef_subject_visit(session);
    }
  }
}

static int order_by_unit(const void *context, uint32_t a, uint32_t b) {
  const ef_subject *person = context;
  const ef_event *events = person->timeline.events;
  uint32_t field = person->funnel->unit_field;
  return ef_value_compare(person->funnel->unit_type, field_of(person, &events[a], field),
                          field_of(person, &events[b], field));
}

static void list_member(const ef_subject *own, const ef_value *account) {
  uint32_t number = ef_key_table_find(own->funnel->extended->accounts, account);
  if (number != EF_NO_KEY) {
    ef_visit_add_row(own->visit, number + 1, own->timeline.events->time, EF_NO_DEADLINE);
  }
}

static void visit_rows_of_value(const ef_subject *own, ef_value value) {
  const ef_extended_rules *rules = own->funnel->extended;
  if (rules->accounts != NULL) {
    list_member(own, &value);
  } else if (rules->counted == EF_COUNTS_SESSION_COLUMN) {
    if (!own->is_left_out || own->funnel->lists_events) ef_subject_visit(*own);
  } else if (!own->is_left_out &&
             (rules->is_unit == NULL || ef_is_true(ef_evaluate_with(own->visit->evaluator, rules->is_unit, value)))) {
    ef_accounts_add(own->visit->next, own);
  }
}

static void visit_values(const ef_subject *person) {
  uint32_t count = person->timeline.count;
  const uint32_t *order = ef_sorted_indexes(person->arena, count, order_by_unit, person);
  ef_event *events = EF_ARRAY(person->arena, ef_event, count);
  for (uint32_t i = 0; i < count; i++) {
    events[i] = person->timeline.events[order[i]];
  }
  ef_subject own = *person;
  for (uint32_t first = 0, end = 1; first < count; first = end++, own.number++) {
    while (end < count && order_by_unit(person, order[first], order[end]) == 0) end++;
    ef_value value = field_of(person, &events[first], person->funnel->unit_field);
    own.timeline.events = events + first;
    own.timeline.count = end - first;
    own.is_left_out = value.is_null;
    visit_rows_of_value(&own, value);
  }
}

// ---- A person ----

static void visit_prepared(ef_subject *person, const ef_timeline *all) {
  const ef_extended_rules *rules = person->funnel->extended;
  if (rules->variant_field != EF_NO_FIELD && !find_variant(person)) {
    if (!person->funnel->lists_events) return;
    person->is_left_out = true;
  }
  if (rules->counted != EF_COUNTS_ACCOUNTS) {
    ef_subject_find_touches(person);
  }
  if (rules->counted == EF_COUNTS_USERS) {
    ef_subject_visit(*person);
  } else if (rules->counted == EF_COUNTS_SESSIONS) {
    ef_visit_sessions(person, all);
  } else {
    visit_values(person);
  }
}

static void visit_person(ef_visit *visit) {
  const ef_funnel *funnel = visit->analysis->settings;
  if (!ef_funnel_may_enter(visit) && !funnel->lists_events && funnel->extended->counted != EF_COUNTS_ACCOUNTS) {
    return;
  }
  ef_arena arena = {0};
  ef_subject person = ef_subject_of_person(visit, &arena);
  ef_timeline all = person.timeline;
  prepare(&person);
  if (person.timeline.count > 0) {
    visit_prepared(&person, &all);
  }
  ef_arena_clear(&arena);
}

void ef_engine_add_funnel_extension(ef_engine *engine) {
  static const ef_funnel_extension extension = {ef_extension_bind, ef_plan_sessions, visit_person, touch_at,
                                                fill_optional_steps};
  engine->funnel_extension = &extension;
}
