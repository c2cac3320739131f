// Binds the spec of paths, decides what it scans, and names the columns of its table.
#include <stdio.h>

#include "analysis/paths/paths.h"
#include "analysis/spec.h"
#include "scan/merged_reads.h"

static const ef_expr *bind_name(ef_spec_reader *self) {
  ef_binder *binder = self->binder;
  const ef_schema *schema = binder->plan->schema;
  const ef_tagged *by = ef_spec_enter(self, self->spec, "by");
  if (by->tag == EF_TAG_NULL) {
    return ef_spec_require(self, schema->event_column != EF_NO_COLUMN, "the dataset has no event column; name a column")
               ? ef_as_value(binder, binder->table.items[schema->event_column].value)
               : ef_bind_nothing(binder);
  }
  // A column's name needs no quotes, whatever it has in it.
  for (uint32_t column = 0; column < schema->column_count; column++) {
    if (ef_bytes_equal(by->bytes, schema->columns[column].name)) return ef_spec_column(self, by);
  }
  return ef_spec_expression(self, by);
}

static void bind_names(ef_spec_reader *self, ef_analysis *analysis, ef_paths *paths) {
  ef_binder *binder = self->binder;
  const ef_expr *name = bind_name(self);
  paths->name_field = analysis->fields.count;
  paths->name_type = name->type;
  EF_APPEND(binder->arena, analysis->fields, name);
  const ef_tagged *hide = ef_spec_enter(self, self->spec, "hide");
  if (hide->count > 0) {
    paths->is_hidden = ef_spec_membership(self, ef_expr_column(binder->arena, name->type, name->unit, 0), hide);
  }
}

static void bind_shape(ef_spec_reader *self, ef_paths *paths) {
  paths->goes_back = ef_spec_choice_is(self, "direction", "before");
  paths->collapses = ef_tagged_field(self->spec, "collapse")->tag != EF_TAG_FALSE;
  paths->gap = ef_spec_duration(self, ef_spec_enter(self, self->spec, "gap"), false);
  paths->depth = ef_spec_number(self, ef_spec_enter(self, self->spec, "depth"), 1, EF_MAX_PATH_DEPTH);
  paths->limit = ef_spec_number(self, ef_spec_enter(self, self->spec, "limit"), 1, EF_MAX_LISTED_PATHS);
  paths->path_limit = ef_spec_number(self, ef_spec_enter(self, self->spec, "pathLimit"), 0, EF_MAX_LISTED_PATHS);
}

static void bind_step_anchor(ef_spec_reader *self, ef_analysis *analysis, const ef_expr *where) {
  ef_binder *binder = self->binder;
  const ef_expr *anchor = ef_spec_row_match(self, "anchor");
  ef_spec_range(self, analysis);
  anchor = ef_analysis_between(analysis, binder, anchor, analysis->pattern.first_entry, analysis->pattern.last_entry);
  const ef_expr *steps[] = {anchor, ef_expr_constant(binder->arena, EF_TYPE_BOOLEAN, ef_integer(true))};
  const ef_expr *mask = ef_expr_new(binder->arena, EF_OP_STEPS, EF_TYPE_INTEGER, steps, EF_COUNT_OF(steps));
  analysis->steps = ef_plan_scan_steps(binder->plan, mask, true);
  analysis->visitor = &ef_batches_operator;
  static const ef_merged_steps any_row = {.choose_reads = ef_choose_merged_reads, .first_step = 1};
  binder->plan->scan.merged_steps = &any_row;
  binder->plan->scan.where = where;
}

// `window` is how far past the range an anchor may lie.
static void plan_scan(const ef_analysis *analysis, const ef_paths *paths, ef_binder *binder, uint64_t window) {
  int64_t first = paths->goes_back || paths->funnel.reads_earlier_rows ? INT64_MIN : analysis->pattern.first_entry;
  int64_t last = paths->goes_back ? ef_time_after(analysis->pattern.last_entry, window) : INT64_MAX;
  ef_scan_plan *scan = &binder->plan->scan;
  scan->where = ef_analysis_between(analysis, binder, scan->where, first,
                                    analysis->has_as_of ? EF_MIN(last, analysis->as_of) : last);
  // An anchor of one step comes with a second step, which every row matches.
  scan->unmatched_rows = scan->merged_steps != NULL ? EF_UNMATCHED_SKIPPED : EF_UNMATCHED_READ;
}

static void make_table(ef_analysis *analysis, const ef_paths *paths, ef_arena *arena) {
  ef_analysis_name_users(analysis, arena);
  ef_analysis_name_slot(analysis, arena, "time", EF_TYPE_INTEGER, EF_ROW_TIME);
  for (uint32_t i = 0; i < paths->depth; i++) {
    ef_buffer name = {.arena = arena};
    ef_put_format(&name, "name%u", i);
    ef_put_u8(&name, 0);
    ef_analysis_name_slot(analysis, arena, (const char *)name.items, paths->name_type, EF_ROW_OWN + i);
  }
  if (paths->selection.is_other) {
    ef_breakdown_name_slots(&paths->funnel.breakdown, analysis, arena, EF_ROW_OWN + paths->depth);
  }
}

static void bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table) {
  ef_paths *paths = EF_NEW(binder->arena, ef_paths);
  analysis->settings = paths;
  const ef_tagged *funnel = ef_tagged_field(spec, "funnel");
  bool has_funnel = funnel->tag != EF_TAG_NULL;
  if (has_funnel && !ef_funnel_bind_spec(&paths->funnel, analysis, binder, funnel)) {
    ef_error failure = *binder->error;
    snprintf(binder->error->path, sizeof failure.path, "anchor.funnel.%.*s", (int)sizeof failure.path - 15,
             failure.path);
    return;
  }
  if (has_funnel && !ef_chain_selection_bind(&paths->selection, &paths->funnel, analysis, binder, spec)) {
    return;
  }
  ef_spec_reader reader = {.binder = binder, .spec = spec, .unit = analysis->time->unit};
  bind_names(&reader, analysis, paths);
  bind_shape(&reader, paths);
  const ef_expr *where = ef_spec_condition(&reader, ef_spec_enter(&reader, spec, "where"));
  paths->where_field = has_funnel && where != NULL ? analysis->fields.count : UINT32_MAX;
  if (!has_funnel) {
    bind_step_anchor(&reader, analysis, where);
  } else if (where != NULL) {
    EF_APPEND(binder->arena, analysis->fields, where);
  }
  if (!ef_spec_end(&reader)) {
    return;
  }
  plan_scan(analysis, paths, binder, has_funnel ? analysis->pattern.rules.window : 0);
  analysis->needs_events = true;
  paths->funnel.visit_subject = ef_paths_visit_subject;
  analysis->gatherer = &ef_path_counts_operator;
  analysis->row_width = EF_ROW_OWN + paths->depth + (paths->selection.is_other ? paths->funnel.breakdown.width : 0);
  if (ef_bytes_equal(ef_tagged_field(table, "name")->bytes, ef_string("paths"))) {
    make_table(analysis, paths, binder->arena);
  }
}

const ef_analysis_kind ef_paths_analysis = {
    .name = "paths", .bind = bind, .visit = ef_funnel_visit_subjects, .visit_batches = ef_paths_visit_batches};
