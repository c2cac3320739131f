// Binds a funnel's spec, decides what it scans, and names the columns of its tables.
#include <stdio.h>

#include "analysis/funnel/counting.h"
#include "analysis/funnel/tables.h"
#include "base/bitset.h"

// ---- The spec ----

static void bind_steps(ef_spec_reader *self, ef_analysis *analysis) {
  ef_pattern *pattern = &analysis->pattern;
  const ef_tagged *list = ef_spec_enter(self, self->spec, "steps");
  ef_spec_require(self, list->count > 0, "a funnel has 1 to 64 steps");
  const ef_expr *steps = ef_spec_row_matches(self, list, "steps");
  pattern->rules.steps = steps->count;
  analysis->steps = ef_plan_scan_steps(self->binder->plan, steps, true);
  for (uint32_t a = 0; a < steps->count; a++) {
    for (uint32_t b = 0; b < steps->count; b++) {
      pattern->identical_steps[a] |= (uint64_t)ef_expr_equal(steps->args[a], steps->args[b]) << b;
    }
  }
}

static void bind_step_limits(ef_spec_reader *self, ef_pattern *pattern) {
  const ef_tagged *list = ef_tagged_field(self->spec, "steps");
  uint64_t *limits = EF_ARRAY(self->binder->arena, uint64_t, pattern->rules.steps);
  for (uint32_t i = 0; i < pattern->rules.steps; i++) {
    const ef_tagged *within = ef_tagged_field(&list->items[i], "within");
    limits[i] = pattern->rules.longest_step;
    if (within->tag != EF_TAG_NULL) {
      ef_spec_enter_item(self, "steps", i, ".within");
      limits[i] = ef_spec_duration(self, within, false);
      pattern->rules.step_limits = limits;
    }
  }
}

static void bind_rules(ef_spec_reader *self, ef_analysis *analysis) {
  ef_pattern *pattern = &analysis->pattern;
  ef_rules *rules = &pattern->rules;
  rules->window = ef_spec_duration(self, ef_spec_enter(self, self->spec, "window"), true);
  ef_bytes order = ef_spec_enter(self, self->spec, "order")->bytes;
  pattern->is_any_order = ef_bytes_equal(order, ef_string("any"));
  rules->strict_order = rules->keeps_all = ef_bytes_equal(order, ef_string("strict"));
  const ef_tagged *longest = ef_spec_enter(self, self->spec, "maxStepDuration");
  ef_spec_require(self, longest->tag == EF_TAG_NULL || !pattern->is_any_order, "it has no meaning with order \"any\"");
  rules->longest_step = longest->tag == EF_TAG_NULL ? UINT64_MAX : ef_spec_duration(self, longest, false);
  rules->strict_increase = ef_tagged_field(self->spec, "strictIncrease")->tag == EF_TAG_TRUE;
  pattern->counts_attempts = ef_bytes_equal(ef_tagged_field(self->spec, "count")->bytes, ef_string("attempts"));
  bind_step_limits(self, pattern);
}

static void bind_exclusions(ef_spec_reader *self, ef_analysis *analysis) {
  ef_pattern *pattern = &analysis->pattern;
  const ef_tagged *list = ef_spec_enter(self, self->spec, "exclude");
  if (list->count == 0 || !ef_spec_require(self, !pattern->is_any_order, "it has no meaning with order \"any\"") ||
      !ef_spec_require(self, pattern->rules.steps > 1, "it has no meaning with one step")) {
    return;
  }
  const ef_expr *exclusions = ef_spec_row_matches(self, list, "exclude");
  pattern->exclusion_count = exclusions->count;
  pattern->exclusions_field = analysis->fields.count;
  for (uint32_t i = 0; i < exclusions->count; i++) {
    ef_spec_enter_item(self, "exclude", i, ".after");
    uint32_t after = ef_spec_number(self, ef_tagged_field(&list->items[i], "after"), 1, pattern->rules.steps - 1);
    ef_spec_enter_item(self, "exclude", i, ".before");
    uint32_t before = ef_spec_number(self, ef_tagged_field(&list->items[i], "before"), after + 1, pattern->rules.steps);
    pattern->excluded_depths[i] = ef_low_bits(before - 1) & ~ef_low_bits(after - 1);
  }
  EF_APPEND(self->binder->arena, analysis->fields, ef_plan_scan_steps(self->binder->plan, exclusions, false));
}

static ef_attribution attribution_of(const ef_tagged *map) {
  static const char *const names[] = {
      [EF_BY_EACH_VALUE] = "each", [EF_BY_FIRST_TOUCH] = "first", [EF_BY_LAST_TOUCH] = "last"};
  ef_attribution attribution = EF_BY_LAST_TOUCH;
  ef_bytes name = ef_tagged_field(map, "attribution")->bytes;
  while (attribution != EF_BY_CHAIN && !ef_bytes_equal(name, ef_string(names[attribution]))) attribution--;
  return attribution;
}

static void bind_fields(ef_spec_reader *self, ef_analysis *analysis, ef_funnel *funnel) {
  ef_pattern *pattern = &analysis->pattern;
  funnel->breakdown = ef_spec_breakdown(self, analysis);
  if (funnel->breakdown.width > 0) {
    const ef_tagged *breakdown = ef_tagged_field(self->spec, "breakdown");
    const ef_tagged *step = ef_spec_enter(self, breakdown, "breakdown.step");
    funnel->breakdown_step = ef_spec_number(self, step, 1, EF_MAX(pattern->rules.steps, 1U));
    funnel->attribution = attribution_of(breakdown);
  }
  const ef_tagged *held = ef_tagged_field(self->spec, "holdConstant");
  pattern->first_held = analysis->fields.count;
  pattern->held_count = held->count;
  for (uint32_t i = 0; i < held->count; i++) {
    ef_spec_enter_item(self, "holdConstant", i, "");
    EF_APPEND(self->binder->arena, analysis->fields, ef_spec_column(self, &held->items[i]));
  }
  bind_exclusions(self, analysis);
}

static const ef_expr *integer_if(const ef_binder *binder, bool is_set, int64_t integer) {
  return ef_expr_constant(binder->arena, EF_TYPE_INTEGER, is_set ? ef_integer(integer) : EF_NULL);
}

// The period of the instant `by` after a bound, or NULL if that is the earliest or latest time, and so bounds nothing.
static ef_value period_past(ef_binder *binder, const ef_expr *period, int64_t bound, int by) {
  ef_evaluator evaluator = {.arena = binder->arena, .error = binder->error, .zones = binder->zones};
  bool is_set = bound > INT64_MIN && bound < INT64_MAX && !ef_failed(binder->error);
  return is_set ? ef_evaluate_with(&evaluator, period, ef_integer(bound + by)) : EF_NULL;
}

static void bind_trend(ef_spec_reader *self, ef_analysis *analysis, ef_funnel *funnel) {
  const ef_tagged *trend = ef_tagged_field(self->spec, "trend");
  if (trend->tag == EF_TAG_NULL) {
    return;
  }
  ef_grain grain = EF_GRAIN_DAY;
  ef_bytes interval = ef_spec_enter(self, trend, "trend.interval")->bytes;
  ef_spec_require(self, interval.size > 0 && ef_parse_grain(interval, &grain), "expected hour, day, week or month");
  ef_bytes name = ef_spec_zone(self, ef_spec_enter(self, trend, "trend.timeZone"));
  const ef_expr *time = analysis->time;
  analysis->period = ef_date_trunc_new(self->binder->arena, time, time->unit, grain, name);
  funnel->splits_periods = attribution_of(trend) == EF_BY_EACH_VALUE;
  if (funnel->splits_periods) {
    funnel->cut_periods[0] = period_past(self->binder, analysis->period, analysis->pattern.first_entry, -1);
    funnel->cut_periods[1] = period_past(self->binder, analysis->period, analysis->pattern.last_entry, 1);
    funnel->cut_periods[2] = period_past(self->binder, analysis->period, analysis->as_of, 1);
  }
}

const ef_expr *ef_funnel_bind_test(ef_binder *binder, ef_type type, const ef_tagged *value) {
  const ef_expr *column = ef_expr_column(binder->arena, type, EF_UNIT_NONE, 0);
  if (value->tag == EF_TAG_NULL) {
    return ef_expr_new(binder->arena, EF_OP_IS_NULL, EF_TYPE_BOOLEAN, &column, 1);
  }
  const ef_expr *wanted = ef_bind_parameter(binder, value, EF_NO_POSITION);
  return ef_bind_comparison(binder, EF_OP_EQUAL, column, wanted, EF_NO_POSITION);
}

static void bind_part(ef_spec_reader *self, const ef_analysis *analysis, ef_funnel *funnel) {
  const ef_tagged *part = ef_tagged_field(self->spec, "part");
  const ef_tagged *value = ef_spec_enter(self, part, "bucket.value");
  for (uint32_t i = 0; i < funnel->breakdown.width && value->count == funnel->breakdown.width; i++) {
    funnel->part.is_value[i] = ef_funnel_bind_test(self->binder, funnel->breakdown.types[i], &value->items[i]);
  }
  const ef_tagged *period = ef_tagged_field(part, "period");
  funnel->part.has_period = period->tag == EF_TAG_INTEGER && analysis->period != NULL;
  funnel->part.period = period->number.integer;
  funnel->uses_subjects |= part->tag != EF_TAG_NULL;
}

static bool has_any(const ef_tagged *map, const char *const *names) {
  while (*names != NULL && ef_tagged_field(map, *names)->tag == EF_TAG_NULL) names++;
  return *names != NULL;
}

static void bind_extension(ef_spec_reader *self, ef_analysis *analysis, ef_funnel *funnel) {
  static const char *const of_spec[] = {"unit", "experiment", NULL};
  static const char *const of_step[] = {"firstTime", "optional", "sum", NULL};
  bool is_needed = has_any(self->spec, of_spec) || funnel->attribution == EF_BY_FIRST_TOUCH ||
                   funnel->attribution == EF_BY_LAST_TOUCH;
  for (uint32_t i = 0; i < analysis->pattern.rules.steps; i++) {
    is_needed |= has_any(&ef_tagged_field(self->spec, "steps")->items[i], of_step);
  }
  if (!is_needed) return;
  if (analysis->funnel_extension == NULL) {
    ef_set_error(self->binder->error, EF_ERROR_NOT_IN_CORE, EF_NO_POSITION, "the core lacks a rule of this funnel");
  } else if (!ef_failed(self->binder->error)) {
    funnel->extension = analysis->funnel_extension;
    funnel->extension->bind(self, analysis, funnel);
  }
}

bool ef_funnel_bind_spec(ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec) {
  ef_spec_reader reader = {.binder = binder, .spec = spec, .unit = analysis->time->unit};
  analysis->pattern = ef_pattern_of((ef_rules){0});
  bind_steps(&reader, analysis);
  bind_rules(&reader, analysis);
  ef_spec_range(&reader, analysis);
  binder->plan->scan.where = ef_spec_condition(&reader, ef_spec_enter(&reader, spec, "where"));
  bind_fields(&reader, analysis, funnel);
  bind_trend(&reader, analysis, funnel);
  funnel->pattern = &analysis->pattern;
  bind_extension(&reader, analysis, funnel);
  funnel->counted_fields = analysis->fields.count;
  // The search's own chains give only one field.
  funnel->uses_subjects = funnel->extension != NULL || funnel->breakdown.width > 1;
  bind_part(&reader, analysis, funnel);
  return ef_spec_end(&reader);
}

// ---- The scan ----

static const ef_expr *compare_time(ef_binder *binder, const ef_expr *time, ef_op op, int64_t bound) {
  return ef_bind_comparison(binder, op, time, integer_if(binder, true, bound), EF_NO_POSITION);
}

static void bound_time(const ef_analysis *analysis, ef_binder *binder, ef_op op, int64_t bound) {
  ef_scan_plan *scan = &binder->plan->scan;
  scan->where = ef_expr_and(binder->arena, compare_time(binder, analysis->time, op, bound), scan->where);
}

ef_type ef_funnel_want_next_event(ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder, uint32_t step) {
  uint32_t column = binder->plan->schema->event_column;
  const ef_expr *name = column != EF_NO_COLUMN ? binder->table.items[column].value : ef_bind_nothing(binder);
  funnel->next_step = step;
  funnel->next_field = analysis->fields.count;
  EF_APPEND(binder->arena, analysis->fields, name);
  return name->type;
}

// No chain has a row before the first entry, or past the window of the last, so few funnels read those.
void ef_funnel_plan_scan(const ef_funnel *funnel, ef_analysis *analysis, ef_binder *binder) {
  const ef_pattern *pattern = &analysis->pattern;
  bool shows_rows = funnel->lists_events || funnel->next_step > 0;
  analysis->needs_events = shows_rows || funnel->uses_subjects;
  // In strict order an unmatched row ends attempts. Positions show where such rows lie, so they need not be read. But
  // positions give no fields, and they count the rows that `where` or `asOf` leaves out.
  ef_scan_plan *scan = &binder->plan->scan;
  bool needs_every_rows_fields = analysis->needs_events || pattern->exclusion_count > 0 || pattern->held_count > 0;
  bool keeps_whole_users = (scan->where == NULL || ef_expr_tests_profiles(scan->where)) && !analysis->has_as_of;
  bool uses_positions = pattern->rules.strict_order && !needs_every_rows_fields && keeps_whole_users;
  bool reads_unmatched = shows_rows || funnel->reads_every_row || (pattern->rules.strict_order && !uses_positions);
  scan->unmatched_rows = reads_unmatched ? EF_UNMATCHED_READ : EF_UNMATCHED_SKIPPED;
  scan->keeps_all = uses_positions;
  scan->counts_user_rows = uses_positions;

  if (analysis->visit_range != NULL && funnel->attribution == EF_BY_EACH_VALUE) {
    const ef_expr *value = analysis->fields.items[0];
    scan->numbered_text = value->op == EF_OP_COLUMN && value->type == EF_TYPE_TEXT ? value : NULL;
  }

  if (analysis->has_as_of) {
    bound_time(analysis, binder, EF_OP_LESS_EQUAL, analysis->as_of);
  }
  if (pattern->first_entry > INT64_MIN && !funnel->lists_events && !funnel->reads_earlier_rows) {
    bound_time(analysis, binder, EF_OP_GREATER_EQUAL, pattern->first_entry);
  }
  if (pattern->last_entry < INT64_MAX && !shows_rows && !funnel->reads_later_rows) {
    bound_time(analysis, binder, EF_OP_LESS_EQUAL, ef_time_after(pattern->last_entry, pattern->rules.window - 1));
  }
}

// ---- The tables ----

typedef struct {
  ef_binder *binder;
  ef_analysis *analysis;
  ef_funnel *funnel;
} table_maker;

static void add_named(const table_maker *self, const char *name, const ef_expr *value) {
  EF_APPEND(self->binder->arena, self->analysis->table, (ef_named_value){ef_string(name), value});
}

static void name_slot(const table_maker *self, const char *name, ef_type type, uint32_t slot) {
  add_named(self, name, ef_expr_column(self->binder->arena, type, EF_UNIT_NONE, slot));
}

static const ef_expr *time_slot(const table_maker *self, uint32_t slot) {
  return ef_expr_column(self->binder->arena, EF_TYPE_INTEGER, self->analysis->time->unit, slot);
}

static const ef_expr *is_pending(const table_maker *self) {
  return compare_time(self->binder, time_slot(self, EF_ROW_DEADLINE), EF_OP_GREATER, self->analysis->as_of);
}

static void name_setting(const table_maker *self, const char *name, bool is_set, int64_t integer) {
  add_named(self, name, integer_if(self->binder, is_set, integer));
}

static void name_settings(const table_maker *self) {
  const ef_pattern *pattern = &self->analysis->pattern;
  const ef_rules *rules = &pattern->rules;
  bool has_end = pattern->last_entry < INT64_MAX;
  name_setting(self, "$window", true, (int64_t)rules->window);
  name_setting(self, "$max_step_duration", rules->longest_step != UINT64_MAX, (int64_t)rules->longest_step);
  name_setting(self, "$from", pattern->first_entry > INT64_MIN, pattern->first_entry);
  name_setting(self, "$to", has_end, pattern->last_entry + has_end);
  name_setting(self, "$as_of", true, self->analysis->as_of);
}

static uint32_t step_at(const table_maker *self, const ef_tagged *table, const char *key) {
  return (uint32_t)EF_MIN((uint64_t)ef_tagged_field(table, key)->number.integer, self->analysis->pattern.rules.steps);
}

static void name_user(const table_maker *self) {
  name_slot(self, "user", EF_TYPE_USER, EF_ROW_USER);
  name_slot(self, "id", EF_TYPE_INTEGER, EF_ROW_USER);
}

static void make_chains_table(const table_maker *self, const ef_tagged *table) {
  ef_funnel *funnel = self->funnel;
  uint32_t next_step = step_at(self, table, "nextAfter");
  ef_type name_type =
      next_step > 0 ? ef_funnel_want_next_event(funnel, self->analysis, self->binder, next_step) : EF_TYPE_NULL;
  uint32_t timed_from = step_at(self, table, "timedFrom");
  uint32_t timed_to = step_at(self, table, "timedTo");
  if (timed_from > 0 && timed_to > 0 && (timed_from < timed_to || funnel->uses_subjects)) {
    funnel->timed_from = timed_from;
    funnel->timed_to = timed_to;
  }
  funnel->filled_step = step_at(self, table, "filled");
  funnel->visit_subject = ef_funnel_list_chains;
  if (self->analysis->regrouping == NULL) {
    name_user(self);
  }
  name_slot(self, "depth", EF_TYPE_INTEGER, EF_ROW_CELL);
  add_named(self, "pending", is_pending(self));
  add_named(self, "start", time_slot(self, EF_ROW_TIME));
  name_slot(self, "unit", funnel->unit_type, EF_CHAIN_UNIT);
  ef_breakdown_name_slots(&funnel->breakdown, self->analysis, self->binder->arena, EF_CHAIN_VALUE);
  add_named(self, "period", time_slot(self, EF_CHAIN_PERIOD));
  name_slot(self, "has_next", EF_TYPE_BOOLEAN, EF_CHAIN_HAS_NEXT);
  name_slot(self, "next_event", name_type, EF_CHAIN_NEXT_EVENT);
  name_slot(self, "elapsed", EF_TYPE_INTEGER, EF_CHAIN_ELAPSED);
  name_settings(self);
}

static void show_column(const table_maker *self, uint32_t column) {
  ef_analysis *analysis = self->analysis;
  ef_named_value named = self->binder->table.items[column];
  const ef_expr *value = ef_as_value(self->binder, named.value);
  named.value = ef_expr_column(self->binder->arena, value->type, value->unit, EF_EVENT_FIELDS + analysis->fields.count);
  EF_APPEND(self->binder->arena, analysis->fields, value);
  analysis->table.items[column] = named;
}

// The table has the user's key and not the user, so a profile column can be named only if it is a field already.
static void name_profile_fields(const table_maker *self) {
  const ef_schema *profiles = self->binder->plan->schema->profiles;
  for (uint32_t i = 0; i < self->analysis->fields.count; i++) {
    const ef_expr *field = self->analysis->fields.items[i];
    if (field->op != EF_OP_PROFILE) continue;
    ef_named_value named = {profiles->columns[ef_expr_profile_column(field)].name,
                            ef_expr_column(self->binder->arena, field->type, field->unit, EF_EVENT_FIELDS + i)};
    EF_APPEND(self->binder->arena, self->analysis->table, named);
  }
}

static void name_step_limits(const table_maker *self) {
  const ef_rules *rules = &self->analysis->pattern.rules;
  for (uint32_t step = 0; step < rules->steps; step++) {
    char name[sizeof "$limit4294967295"];
    (void)snprintf(name, sizeof name, "$limit%u", step + 1);
    uint64_t limit = ef_step_limit(rules, step);
    name_setting(self, ef_arena_copy(self->binder->arena, name, sizeof name), limit != UINT64_MAX, (int64_t)limit);
  }
}

// The event's name is the first of the fields shown, so that tied rows are in the same order as for a next event.
static void make_events_table(const table_maker *self) {
  ef_analysis *analysis = self->analysis;
  const ef_schema *schema = self->binder->plan->schema;
  self->funnel->lists_events = true;
  self->funnel->uses_subjects = true;
  self->funnel->visit_subject = ef_funnel_list_events;
  EF_EXTEND(self->binder->arena, analysis->table, schema->column_count);
  if (schema->event_column != EF_NO_COLUMN) {
    show_column(self, schema->event_column);
  }
  for (uint32_t column = 0; column < schema->column_count; column++) {
    if (column != schema->event_column) {
      show_column(self, column);
    }
  }
  name_slot(self, "$matches", EF_TYPE_INTEGER, EF_EVENT_FIELDS + analysis->fields.count);
  EF_APPEND(self->binder->arena, analysis->fields, analysis->steps);
  analysis->row_width = EF_EVENT_FIELDS + analysis->fields.count;
  name_slot(self, "$subject", EF_TYPE_INTEGER, EF_EVENT_SUBJECT);
  name_slot(self, "$can_start", EF_TYPE_BOOLEAN, EF_EVENT_CAN_START);
  name_slot(self, "$index", EF_TYPE_INTEGER, EF_EVENT_INDEX);
  name_slot(self, "$steps", EF_TYPE_INTEGER, EF_EVENT_STEPS);
  if (analysis->pattern.exclusion_count > 0) {
    name_slot(self, "$exclusions", EF_TYPE_INTEGER, EF_EVENT_FIELDS + analysis->pattern.exclusions_field);
  } else {
    name_setting(self, "$exclusions", true, 0);
  }
  name_slot(self, "$chain", EF_TYPE_INTEGER, EF_EVENT_CHAIN);
  name_slot(self, "$filled", EF_TYPE_INTEGER, EF_ROW_CELL);
  add_named(self, "$pending", is_pending(self));
  name_settings(self);
  name_step_limits(self);
  name_profile_fields(self);
}

static void add_direct_tally(ef_analysis *analysis, ef_arena *arena, const ef_type *types, uint32_t width) {
  EF_APPEND(arena, analysis->direct_tallies,
            (ef_tally_key){0, width, ef_arena_copy(arena, types, width * sizeof *types)});
}

static void add_tallies(ef_funnel *funnel, ef_analysis *analysis, ef_arena *arena) {
  const ef_type *value_types = funnel->breakdown.types;
  uint32_t value_width = EF_MAX(funnel->breakdown.width, 1U);
  ef_type period_type = analysis->period != NULL ? EF_TYPE_INTEGER : EF_TYPE_NULL;
  ef_analysis_add_tally(analysis, arena, EF_CHAIN_VALUE, value_types, value_width);
  ef_analysis_add_tally(analysis, arena, EF_CHAIN_PERIOD, &period_type, 1);
  bool has_each = funnel->splits_periods || funnel->attribution == EF_BY_EACH_VALUE;
  if (has_each || funnel->extension != NULL) {
    add_direct_tally(analysis, arena, &period_type, 1);
    add_direct_tally(analysis, arena, value_types, value_width);
    add_direct_tally(analysis, arena, (ef_type[]){EF_TYPE_NULL}, 1);
    add_direct_tally(analysis, arena, value_types, value_width);
    add_direct_tally(analysis, arena, (ef_type[]){EF_TYPE_BOOLEAN, funnel->variant_type}, EF_VARIANT_WIDTH);
  }
  analysis->cells_per_key = funnel->pattern->rules.steps;
  analysis->sums_per_key = funnel->sums.count;
  analysis->duration_count = analysis->pattern.rules.steps;
  analysis->visit_range = has_each && !funnel->uses_subjects ? ef_funnel_count_each_of_range : NULL;
  funnel->visit_subject = ef_funnel_count_subject;
}

void ef_funnel_bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table) {
  ef_funnel *funnel = EF_NEW(binder->arena, ef_funnel);
  analysis->settings = funnel;
  analysis->row_width = EF_CHAIN_WIDTH;
  ef_bytes name = ef_tagged_field(table, "name")->bytes;
  funnel->members_of = ef_bytes_equal(name, ef_string("members")) ? ef_tagged_field(table, "accounts") : NULL;
  if (!ef_funnel_bind_spec(funnel, analysis, binder, spec)) {
    return;
  }
  table_maker maker = {binder, analysis, funnel};
  if (funnel->members_of != NULL) {
    funnel->visit_subject = ef_funnel_list_chains;
    name_user(&maker);
    name_slot(&maker, "account", EF_TYPE_INTEGER, EF_ROW_CELL);
  } else if (ef_bytes_equal(name, ef_string("chains"))) {
    make_chains_table(&maker, table);
  } else if (ef_bytes_equal(name, ef_string("events"))) {
    make_events_table(&maker);
  } else {
    add_tallies(funnel, analysis, binder->arena);
    if (funnel->extension != NULL) funnel->extension->plan_report(analysis, &binder->plan->scan);
  }
  ef_funnel_plan_scan(funnel, analysis, binder);
}
