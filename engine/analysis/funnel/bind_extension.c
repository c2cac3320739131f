// Binds the fields of a funnel's spec that extension.h lists.
#include "analysis/funnel/extension.h"

typedef struct {
  ef_spec_reader *reader;
  ef_binder *binder;
  ef_analysis *analysis;
  ef_funnel *funnel;
  ef_extended_rules *rules;
  ef_expr_list wanted_rows; // conditions for rows that matter though they match no step
} extension_binder;

static uint32_t add_field(const extension_binder *self, const ef_expr *value) {
  EF_APPEND(self->binder->arena, self->analysis->fields, value);
  return self->analysis->fields.count - 1;
}

static const ef_expr *mask_of(const extension_binder *self, const ef_expr *const *conditions, uint32_t count) {
  const ef_expr *steps = ef_expr_new(self->binder->arena, EF_OP_STEPS, EF_TYPE_INTEGER, conditions, count);
  return ef_plan_scan_steps(self->binder->plan, steps, false);
}

// A profile's value is on the steps' own rows already.
static void want_rows_with_value(extension_binder *self, const ef_expr *value) {
  ef_arena *arena = self->binder->arena;
  self->funnel->reads_earlier_rows = true;
  if (value->op != EF_OP_PROFILE) {
    const ef_expr *is_null = ef_expr_new(arena, EF_OP_IS_NULL, EF_TYPE_BOOLEAN, &value, 1);
    EF_APPEND(arena, self->wanted_rows, ef_expr_new(arena, EF_OP_NOT, EF_TYPE_BOOLEAN, &is_null, 1));
  }
}

// ---- Steps ----

static bool has_flag(const ef_tagged *step, const char *name) {
  return ef_tagged_field(step, name)->tag == EF_TAG_TRUE;
}

// Returns how many are required.
static uint32_t number_steps(const extension_binder *self, const ef_tagged *list) {
  const ef_pattern *whole = &self->analysis->pattern;
  uint32_t required = 0;
  for (uint32_t i = 0; i < list->count; i++) {
    required += !has_flag(&list->items[i], "optional");
  }
  for (uint32_t i = 0, passed = 0; i < list->count; i++) {
    bool is_optional = has_flag(&list->items[i], "optional");
    bool may_be_optional = i > 0 && i + 1 < list->count && !whole->is_any_order && !whole->rules.strict_order;
    ef_spec_enter_item(self->reader, "steps", i, ".optional");
    ef_spec_require(self->reader, !is_optional || may_be_optional, "this step cannot be optional");
    uint32_t number = is_optional ? required + i - passed : passed++;
    self->rules->numbers[i] = (uint8_t)number;
    self->rules->limits[number] = ef_step_limit(&whole->rules, i);
    self->funnel->step_before[number] = (uint8_t)(passed - 1);
  }
  return required;
}

static void bind_step(const extension_binder *self, const ef_tagged *step, uint32_t index) {
  ef_arena *arena = self->binder->arena;
  uint32_t number = self->rules->numbers[index];
  self->rules->first_time_steps |= (uint64_t)has_flag(step, "firstTime") << number;
  if (has_flag(step, "optional")) {
    EF_APPEND(arena, self->funnel->sums, (ef_step_sum){number, EF_COUNTS_ROWS, EF_TYPE_INTEGER});
  }
  if (ef_tagged_field(step, "sum")->tag != EF_TAG_NULL) {
    ef_spec_enter_item(self->reader, "steps", index, ".sum");
    const ef_expr *column = ef_spec_column(self->reader, ef_tagged_field(step, "sum"));
    ef_spec_require(self->reader, ef_is_number(column->type) || column->type == EF_TYPE_NULL,
                    "expected a column of numbers");
    EF_APPEND(arena, self->funnel->sums, (ef_step_sum){number, add_field(self, column), column->type});
  }
}

static void bind_steps(const extension_binder *self) {
  const ef_tagged *list = ef_tagged_field(self->reader->spec, "steps");
  ef_pattern *pattern = ef_arena_copy(self->binder->arena, &self->analysis->pattern, sizeof *pattern);
  pattern->rules.steps = number_steps(self, list);
  pattern->rules.step_limits = self->rules->limits;
  self->funnel->pattern = pattern;
  ef_spec_enter(self->reader, self->reader->spec, "breakdown.step");
  ef_spec_require(self->reader, self->funnel->breakdown_step <= pattern->rules.steps, "expected a required step");
  for (uint32_t i = 0; i < list->count; i++) {
    bind_step(self, &list->items[i], i);
  }
  self->funnel->reads_earlier_rows |= self->rules->first_time_steps != 0;
}

// ---- Units ----

// Rows that fail `where` still hold a session together, so the scan must pass them on.
static void bind_sessions(const extension_binder *self, const ef_tagged *gap) {
  self->rules->counted = EF_COUNTS_SESSIONS;
  self->rules->session_gap = ef_spec_duration(self->reader, gap, false);
  self->funnel->reads_every_row = true;
  const ef_expr *where = self->binder->plan->scan.where;
  if (where != NULL && !ef_expr_tests_profiles(where)) {
    self->rules->where_field = add_field(self, mask_of(self, &where, 1));
    self->binder->plan->scan.where = NULL;
  }
}

// A float with no fraction comes from the host as an integer.
static ef_value value_of(const extension_binder *self, const ef_tagged *given, ef_type type) {
  const ef_expr *constant = ef_bind_parameter(self->binder, given, EF_NO_POSITION);
  bool is_scalar = constant->op == EF_OP_CONSTANT && (EF_TYPE_BIT(constant->type) & EF_SCALAR_TYPES) != 0;
  if (!is_scalar || constant->type == type) {
    return is_scalar ? constant->value : EF_NULL;
  }
  return type == EF_TYPE_FLOAT && constant->type == EF_TYPE_INTEGER ? ef_real((double)constant->value.cell.integer)
                                                                    : EF_NULL;
}

static void bind_members(const extension_binder *self, const ef_tagged *list) {
  ef_key_table *accounts = EF_NEW(self->binder->arena, ef_key_table);
  *accounts = ef_key_table_new(self->binder->arena, &self->funnel->unit_type, 1, false);
  for (uint32_t i = 0; i < list->count; i++) {
    ef_value account = value_of(self, &list->items[i], self->funnel->unit_type);
    ef_key_table_add(accounts, &account);
  }
  self->rules->accounts = accounts;
}

static void bind_accounts(const extension_binder *self, const ef_expr *column) {
  const ef_tagged *part = ef_tagged_field(self->reader->spec, "part");
  if (self->funnel->members_of != NULL) {
    bind_members(self, self->funnel->members_of);
    return;
  }
  self->analysis->regrouping = &ef_accounts_operator;
  self->binder->plan->memory_advice =
      "counting by account holds every row of the steps, so narrow `from` and `to`, add a `where`";
  const ef_tagged *only = ef_spec_enter(self->reader, part, "unit");
  if (only->tag == EF_TAG_NULL) {
    return;
  }
  self->rules->is_unit = ef_funnel_bind_test(self->binder, column->type, only);
  // A user's first time may be in another account.
  if (self->rules->first_time_steps == 0) {
    const ef_expr *value = ef_bind_parameter(self->binder, only, EF_NO_POSITION);
    const ef_expr *is_own = ef_bind_comparison(self->binder, EF_OP_EQUAL, column, value, EF_NO_POSITION);
    self->binder->plan->scan.where = ef_expr_and(self->binder->arena, is_own, self->binder->plan->scan.where);
  }
}

static void bind_unit(const extension_binder *self) {
  const ef_tagged *unit = ef_spec_enter(self->reader, self->reader->spec, "unit");
  if (unit->tag == EF_TAG_NULL) {
    return;
  }
  const ef_tagged *gap = ef_spec_enter(self->reader, unit, "unit.session");
  if (gap->tag != EF_TAG_NULL) {
    bind_sessions(self, gap);
    return;
  }
  bool is_account = ef_tagged_field(unit, "column")->tag != EF_TAG_NULL;
  const ef_expr *column = ef_spec_column(
      self->reader, ef_spec_enter(self->reader, unit, is_account ? "unit.column" : "unit.sessionColumn"));
  self->rules->counted = is_account ? EF_COUNTS_ACCOUNTS : EF_COUNTS_SESSION_COLUMN;
  self->funnel->unit_field = add_field(self, column);
  self->funnel->unit_type = column->type;
  if (is_account) {
    bind_accounts(self, column);
  }
}

// ---- Experiments ----

static void bind_experiment(extension_binder *self) {
  const ef_tagged *experiment = ef_spec_enter(self->reader, self->reader->spec, "experiment");
  if (experiment->tag == EF_TAG_NULL ||
      !ef_spec_require(self->reader, self->rules->counted == EF_COUNTS_USERS, "it counts only users")) {
    return;
  }
  const ef_expr *column = ef_spec_column(self->reader, ef_spec_enter(self->reader, experiment, "experiment.column"));
  self->rules->variant_field = add_field(self, column);
  self->funnel->variant_type = column->type;
  self->funnel->reads_later_rows = true;
  want_rows_with_value(self, column);

  ef_analysis *analysis = self->analysis;
  ef_pattern *pattern = ef_arena_copy(self->binder->arena, self->funnel->pattern, sizeof *pattern);
  if (ef_elapsed(INT64_MIN, analysis->as_of) >= pattern->rules.window) {
    pattern->last_entry = EF_MIN(pattern->last_entry, (int64_t)((uint64_t)analysis->as_of - pattern->rules.window));
  } else {
    pattern->first_entry = INT64_MAX;
    pattern->last_entry = INT64_MIN;
  }
  self->funnel->experiment_pattern = pattern;
  analysis->follows_newest_time = !analysis->has_as_of;

  const ef_tagged *variant = ef_spec_enter(self->reader, ef_tagged_field(self->reader->spec, "part"), "variant");
  if (variant->tag != EF_TAG_NULL) {
    self->rules->is_variant = ef_funnel_bind_test(self->binder, column->type, ef_tagged_field(variant, "value"));
    self->rules->wants_mixed = has_flag(variant, "isMixed");
    self->rules->wants_open = has_flag(variant, "isOpen");
  }
}

void ef_extension_bind(ef_spec_reader *reader, ef_analysis *analysis, ef_funnel *funnel) {
  extension_binder self = {reader, reader->binder, analysis, funnel, EF_NEW(reader->binder->arena, ef_extended_rules),
                           {0}};
  self.rules->where_field = EF_NO_FIELD;
  self.rules->variant_field = EF_NO_FIELD;
  funnel->extended = self.rules;
  bind_steps(&self);
  bind_unit(&self);
  bind_experiment(&self);
  bool is_by_touch = funnel->attribution == EF_BY_FIRST_TOUCH || funnel->attribution == EF_BY_LAST_TOUCH;
  for (uint32_t i = 0; i < funnel->breakdown.width && is_by_touch; i++) {
    want_rows_with_value(&self, analysis->fields.items[i]);
  }
  if (self.wanted_rows.count > 0 && !funnel->reads_every_row) {
    mask_of(&self, self.wanted_rows.items, self.wanted_rows.count);
  }
}
