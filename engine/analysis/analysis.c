// Makes the query of an analysis: a scan, its visits, and then its tallies or the SQL that selects from its table.
#include "analysis/analysis.h"

#include "analysis/tallies.h"
#include "analysis/visit.h"
#include "query/query.h"

// Those of the core. library.c has the others.
#define EACH_ANALYSIS(X) \
  X(ef_funnel_analysis)  \
  X(ef_next_events_analysis)

EACH_ANALYSIS(EF_DECLARE_ANALYSIS)

static const ef_analysis_kind *kind_named(const ef_analysis_kind *const *kinds, ef_bytes name) {
  while (*kinds != NULL && !ef_bytes_equal(name, ef_string((*kinds)->name))) {
    kinds++;
  }
  return *kinds;
}

void ef_analysis_add_tally(ef_analysis *analysis, ef_arena *arena, uint32_t first_slot, const ef_type *types,
                           uint32_t width) {
  const ef_type *copy = ef_arena_copy(arena, types, width * sizeof *types);
  EF_APPEND(arena, analysis->tallies, (ef_tally_key){first_slot, width, copy});
}

void ef_analysis_name_slot(ef_analysis *analysis, ef_arena *arena, const char *name, ef_type type, uint32_t slot) {
  EF_APPEND(arena, analysis->table, (ef_named_value){ef_string(name), ef_expr_column(arena, type, EF_UNIT_NONE, slot)});
}

void ef_analysis_name_users(ef_analysis *analysis, ef_arena *arena) {
  ef_analysis_name_slot(analysis, arena, "user", EF_TYPE_USER, EF_ROW_USER);
  ef_analysis_name_slot(analysis, arena, "id", EF_TYPE_INTEGER, EF_ROW_USER);
}

static const ef_expr *compare_time(const ef_analysis *analysis, ef_binder *binder, ef_op op, int64_t time) {
  const ef_expr *bound = ef_expr_constant(binder->arena, EF_TYPE_INTEGER, ef_integer(time));
  return ef_bind_comparison(binder, op, analysis->time, bound, EF_NO_POSITION);
}

const ef_expr *ef_analysis_between(const ef_analysis *analysis, ef_binder *binder, const ef_expr *condition,
                                   int64_t first, int64_t last) {
  if (first > INT64_MIN) {
    condition = ef_expr_and(binder->arena, compare_time(analysis, binder, EF_OP_GREATER_EQUAL, first), condition);
  }
  if (last < INT64_MAX) {
    condition = ef_expr_and(binder->arena, compare_time(analysis, binder, EF_OP_LESS_EQUAL, last), condition);
  }
  return condition;
}

static void bind_users(ef_plan *plan, const ef_tagged *users) {
  if (users->tag == EF_TAG_NULL) {
    return;
  }
  const ef_tagged *keys = ef_tagged_field(users, "keys");
  ef_key_table *table = EF_NEW(plan->arena, ef_key_table);
  *table = ef_text_table_new(plan->arena);
  ef_key_table_reserve(table, keys->count);
  for (uint32_t i = 0; i < keys->count; i++) {
    ef_text_table_add(table, keys->items[i].bytes);
  }
  plan->scan.user_keys = table;
}

static void scan_fields(ef_plan *plan, const ef_analysis *analysis) {
  ef_slots_add(plan->arena, &plan->scan.columns, analysis->time->slot);
  plan->scan.takes_time_offsets = analysis->kind->visit_chains != NULL || analysis->visitor != &ef_visit_operator;
  for (uint32_t i = 0; i < analysis->fields.count; i++) {
    const ef_expr *field = analysis->fields.items[i];
    if (field->only_slot == analysis->time->slot || field->only_slot == EF_MANY_SLOTS) {
      plan->scan.takes_time_offsets = plan->scan.skips_unmatched_times = false;
    }
    plan->scan.names_users |= ef_expr_contains(field, EF_OP_USER_KEY);
    // The slots after the dataset's columns are masks of steps, which the scan fills anyway.
    if (field->op != EF_OP_COLUMN || field->slot < plan->schema->column_count) {
      ef_expr_list_slots(field, plan->arena, &plan->scan.columns);
    }
  }
}

static void add_stages(ef_binder *binder, const ef_analysis *analysis, const ef_tagged *table) {
  ef_plan *plan = binder->plan;
  ef_stage visits = {.kind = EF_STAGE_CUSTOM,
                     .custom = {analysis->visitor, analysis, analysis->row_width, "visit each timeline"}};
  visits.can_drop_users = analysis->visitor == &ef_visit_operator && plan->scan.merged_steps == NULL;
  for (uint32_t i = 0; i < analysis->fields.count; i++) {
    ef_op op = analysis->fields.items[i]->op;
    visits.can_drop_users &= op == EF_OP_COLUMN || op == EF_OP_PROFILE;
  }
  EF_APPEND(plan->arena, visits.values, binder->table.items[plan->schema->user_column].value);
  ef_plan_add_stage(plan, visits);
  if (analysis->regrouping != NULL) {
    ef_plan_add_stage(plan, (ef_stage){.kind = EF_STAGE_CUSTOM,
                                       .custom = {analysis->regrouping, analysis, analysis->row_width, "regroup"}});
  }
  if (table->tag == EF_TAG_NULL) {
    ef_plan_add_stage(plan, (ef_stage){.kind = EF_STAGE_CUSTOM, .custom = {analysis->gatherer, analysis, 0, "tally"}});
    return;
  }
  binder->table = analysis->table;
  ef_bind_sql(binder, ef_tagged_field(table, "sql")->bytes, ef_tagged_field(table, "params"));
}

static const ef_analysis *bind_analysis(ef_query *query, const ef_analysis_kind *kind, const ef_tagged *spec,
                                        const ef_tagged *context) {
  ef_binder binder = ef_query_binder(query);
  binder.input = binder.table;
  const ef_tagged *table = ef_tagged_field(context, "table");
  ef_analysis *analysis = EF_NEW(&query->arena, ef_analysis);
  analysis->kind = kind;
  analysis->visitor = &ef_visit_operator;
  analysis->gatherer = &ef_tally_operator;
  analysis->funnel_extension = query->engine->funnel_extension;
  analysis->time = binder.table.items[query->plan.schema->time_column].value;
  analysis->as_of = ef_tagged_field(context, "newestTime")->number.integer;
  kind->bind(analysis, &binder, spec, table);
  if (table->tag != EF_TAG_NULL && analysis->table.count == 0) {
    ef_set_error(binder.error, EF_ERROR_USAGE, EF_NO_POSITION, "the analysis has no such table");
  }
  if (!ef_failed(binder.error)) {
    bind_users(&query->plan, ef_tagged_field(spec, "users"));
    scan_fields(&query->plan, analysis);
    add_stages(&binder, analysis, table);
  }
  return analysis;
}

ef_query *ef_analysis_among(const ef_analysis_kind *const *kinds, ef_engine *engine, const ef_schema *schema,
                            const ef_bytes *name, const ef_bytes *spec, const ef_bytes *context) {
  ef_query *query = ef_query_begin(engine, schema);
  const ef_analysis_kind *kind = kind_named(kinds, *name);
  ef_tagged spec_map;
  ef_tagged context_map;
  if (kind == NULL || !ef_tagged_parse(&query->arena, *spec, &spec_map) ||
      !ef_tagged_parse(&query->arena, ef_bytes_copy(&query->arena, *context), &context_map)) {
    ef_set_error(&engine->error, EF_ERROR_USAGE, EF_NO_POSITION, "the analysis is unknown, or not well encoded");
    return ef_query_ready(query, 0);
  }
  const ef_analysis *analysis = bind_analysis(query, kind, &spec_map, &context_map);
  uint64_t seed = analysis->follows_newest_time ? (uint64_t)analysis->as_of : 0;
  const ef_tagged *identity = ef_tagged_field(&context_map, "identity");
  if (identity->tag == EF_TAG_BYTES) {
    return ef_query_ready(query, ef_hash(identity->bytes, seed));
  }
  bool has_table = ef_tagged_field(&context_map, "table")->tag != EF_TAG_NULL;
  return ef_query_ready(query, ef_hash(*spec, ef_hash(has_table ? *context : *name, seed)));
}

ef_query *ef_analysis_new(ef_engine *engine, const ef_schema *schema, const ef_bytes *name, const ef_bytes *spec,
                          const ef_bytes *context) {
  static const ef_analysis_kind *const kinds[] = {EACH_ANALYSIS(EF_LIST_ANALYSIS) NULL};
  return ef_analysis_among(kinds, engine, schema, name, spec, context);
}
