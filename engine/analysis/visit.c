#include "analysis/visit.h"

#include "analysis/tallies.h"
#include "expr/periods.h"

enum {
  // A batch has this many rows, or fewer if they are wide.
  MOST_BATCH_ROWS = 1024,
  BATCH_CELLS = 16 * MOST_BATCH_ROWS
};

typedef struct {
  ef_operator base;
  ef_periods *periods; // may be NULL
  // The rest lives in the scratch arena, for one range of users.
  bool has_rows;
  ef_groups users;
  ef_timelines timelines;
  uint32_t batch_rows;
  uint32_t most_batch_rows;
  ef_visit visit;
} visitor;

static visitor *visitor_of(ef_visit *visit) {
  return (visitor *)((char *)visit - offsetof(visitor, visit));
}

ef_value ef_visit_period(ef_visit *visit, int64_t time) {
  ef_periods *periods = visitor_of(visit)->periods;
  return periods != NULL ? ef_period_of(periods, visit->evaluator, time)
                         : ef_evaluate_with(visit->evaluator, visit->analysis->period, ef_integer(time));
}

ef_vector ef_visit_periods(ef_visit *visit, const ef_cell *times, uint32_t count) {
  ef_periods *periods = visitor_of(visit)->periods;
  ef_vector all = ef_vector_of(times, NULL);
  if (periods != NULL) {
    return ef_periods_of(periods, visit->evaluator, &all, count);
  }
  ef_vector_builder found = ef_vector_begin(visit->evaluator->arena, count);
  for (uint32_t i = 0; i < count; i++) ef_vector_set(&found, i, ef_visit_period(visit, times[i].integer));
  return ef_vector_end(&found);
}

// ---- Rows ----

__attribute__((noinline)) void ef_visit_begin_column(ef_visit *visit, uint32_t slot) {
  visit->columns[slot] = ef_vector_begin(visit->evaluator->arena, visitor_of(visit)->most_batch_rows);
}

static __attribute__((noinline)) void begin_batch(visitor *self) {
  self->batch_rows = 0;
  self->visit.columns = EF_ZEROS(&self->base.execution->scratch, ef_vector_builder, self->visit.analysis->row_width);
  for (uint32_t slot = 0; slot < EF_ROW_OWN; slot++) {
    ef_visit_begin_column(&self->visit, slot);
  }
}

static __attribute__((noinline)) void end_batch(visitor *self) {
  uint32_t width = self->visit.analysis->row_width;
  ef_batch batch = {.rows = self->batch_rows, .columns = EF_ARRAY(&self->base.execution->scratch, ef_vector, width)};
  for (uint32_t slot = 0; slot < width; slot++) {
    const ef_vector_builder *column = &self->visit.columns[slot];
    batch.columns[slot] = column->cells != NULL ? ef_vector_end(column) : ef_null_vector();
  }
  ef_operator_push(self->base.next, &batch);
}

void ef_visit_add_row(ef_visit *visit, uint32_t cell, int64_t time, int64_t deadline) {
  visitor *self = visitor_of(visit);
  if (self->batch_rows == self->most_batch_rows) {
    end_batch(self);
    begin_batch(self);
  }
  uint32_t row = self->batch_rows++;
  ef_vector_builder *columns = visit->columns;
  visit->row = row;
  columns[EF_ROW_USER].cells[row].integer = ef_groups_user(&self->users, visit->person);
  columns[EF_ROW_CELL].cells[row].integer = cell;
  columns[EF_ROW_TIME].cells[row].integer = time;
  columns[EF_ROW_DEADLINE].cells[row].integer = deadline;
}

// ---- Rows of traced chains ----

__attribute__((noinline)) void ef_visit_add_chains(ef_visit *visit, const ef_chains *chains) {
  visitor *self = visitor_of(visit);
  const ef_analysis *analysis = self->visit.analysis;
  ef_arena *scratch = &self->base.execution->scratch;
  ef_batch batch = {.rows = chains->count, .columns = EF_ARRAY(scratch, ef_vector, analysis->row_width)};
  for (uint32_t slot = 0; slot < analysis->row_width; slot++) {
    batch.columns[slot] = ef_null_vector();
  }
  // Tallies do not read the user.
  if (self->visit.durations == NULL) {
    ef_cell *users = EF_ARRAY(scratch, ef_cell, chains->count);
    for (uint32_t i = 0; i < chains->count; i++) {
      users[i].integer = ef_groups_user(&self->users, chains->groups[i]);
    }
    batch.columns[EF_ROW_USER] = ef_vector_of(users, NULL);
  }
  batch.columns[EF_ROW_TIME] = ef_vector_of(chains->times[0], NULL);
  batch.columns[EF_ROW_CELL] = ef_constant_vector(scratch, ef_integer(chains->depth));
  batch.columns[EF_ROW_DEADLINE] = chains->deadlines != NULL ? ef_vector_of(chains->deadlines, NULL)
                                                             : ef_constant_vector(scratch, ef_integer(EF_NO_DEADLINE));
  analysis->kind->visit_chains(&self->visit, chains, batch.columns);
  ef_operator_push(self->base.next, &batch);
}

static int64_t settled_time(const visitor *self) {
  ef_operator *next = self->base.next;
  return next->kind == &ef_tally_operator ? ef_tallies_settled_time(next) : self->visit.analysis->as_of;
}

// Returns the persons who are left to visit.
static ef_index_list push_traced_chains(visitor *self) {
  const ef_chains *chains = NULL;
  while ((chains = ef_search_trace(self->visit.search, settled_time(self), self->most_batch_rows)) != NULL) {
    ef_visit_add_chains(&self->visit, chains);
  }
  return ef_search_untraced(self->visit.search);
}

// ---- The operator ----

static void begin_range(visitor *self, const ef_analysis *analysis) {
  static const ef_type user = EF_TYPE_USER;
  ef_execution *execution = self->base.execution;
  self->has_rows = true;
  self->periods = analysis->period != NULL ? ef_periods_for(&execution->evaluator, analysis->period) : NULL;
  self->users = ef_groups_new(&execution->scratch, &user, 1, execution->range);
  if (execution->is_range_dense) ef_groups_number_by_id(&self->users);
  self->timelines = (ef_timelines){.arena = &execution->scratch,
                                   .step_count = analysis->pattern.rules.steps,
                                   .keeps_unmatched = true, // the scan pushes them only if they matter
                                   .field_types = ef_expr_types(&analysis->fields, &execution->scratch),
                                   .field_count = analysis->fields.count};
}

static void push(ef_operator *base, ef_batch *batch) {
  visitor *self = (visitor *)base;
  const ef_analysis *analysis = base->stage->custom.settings;
  ef_execution *execution = base->execution;
  if (!self->has_rows) {
    begin_range(self, analysis);
  }
  ef_row_groups groups = ef_groups_assign(&self->users, NULL, &batch->users, &execution->scratch);
  ef_timelines_extend(&self->timelines, self->users.count);
  ef_vector *fields = EF_ARRAY(&execution->scratch, ef_vector, analysis->fields.count);
  for (uint32_t i = 0; i < analysis->fields.count; i++) {
    fields[i] = ef_batch_evaluate(execution, batch, analysis->fields.items[i]);
  }
  ef_timeline_rows rows = {.count = batch->rows,
                           .times = batch->columns[analysis->time->slot],
                           .time_offsets = batch->time_offsets,
                           .steps = batch->columns[analysis->steps->slot],
                           .positions = batch->positions,
                           .fields = fields,
                           .times_ascend = true,
                           .segment = batch->segment,
                           .texts = batch->texts};
  ef_timelines_add(&self->timelines, &rows, &groups);
}

static const uint64_t *row_counts_by_group(const visitor *self) {
  ef_execution *execution = self->base.execution;
  uint64_t *counts = EF_ARRAY(&execution->scratch, uint64_t, self->users.count);
  for (uint32_t group = 0; group < self->users.count; group++) {
    counts[group] = execution->row_counts[ef_groups_user(&self->users, group) - execution->range.first];
  }
  return counts;
}

static void begin_visit(visitor *self, ef_timelines *timelines) {
  const ef_analysis *analysis = self->base.stage->custom.settings;
  ef_execution *execution = self->base.execution;
  ef_operator *next = self->base.next;
  ef_tallies *tallies = next->kind == &ef_tally_operator ? ef_tallies_of(next) : NULL;
  self->most_batch_rows = EF_MIN(1 + BATCH_CELLS / analysis->row_width, (uint32_t)MOST_BATCH_ROWS);
  ef_search *search = ef_search_new((ef_search_request){.pattern = &analysis->pattern,
                                                        .timelines = timelines,
                                                        .arena = &execution->scratch,
                                                        .error = execution->evaluator.error,
                                                        .needs_events = analysis->needs_events});
  self->visit = (ef_visit){.analysis = analysis,
                           .evaluator = &execution->evaluator,
                           .timelines = timelines,
                           .search = search,
                           .durations = tallies != NULL ? tallies->durations : NULL,
                           .tallies = tallies,
                           .next = next};
}

ef_visit *ef_visit_begin(const ef_operator *stage, ef_timelines *timelines) {
  static const ef_type user = EF_TYPE_USER;
  const ef_analysis *analysis = stage->stage->custom.settings;
  ef_execution *execution = stage->execution;
  visitor *self = EF_NEW(&execution->scratch, visitor);
  self->base = (ef_operator){.execution = execution, .stage = stage->stage, .next = stage->next};
  self->periods = analysis->period != NULL ? ef_periods_for(&execution->evaluator, analysis->period) : NULL;
  // Every row has a user's slot, so all are given user 0.
  self->users = ef_groups_new(&execution->scratch, &user, 1, (ef_user_range){0, 1});
  ef_groups_add(&self->users, &(ef_value){0});
  begin_visit(self, timelines);
  begin_batch(self);
  return &self->visit;
}

void ef_visit_end(ef_visit *visit) {
  end_batch(visitor_of(visit));
}

static void end_users(ef_operator *base) {
  visitor *self = (visitor *)base;
  if (!self->has_rows) {
    return;
  }
  self->has_rows = false;
  const ef_analysis *analysis = base->stage->custom.settings;
  ef_execution *execution = base->execution;
  bool counts_rows = execution->row_counts != NULL && analysis->pattern.rules.keeps_all;
  self->timelines.row_counts = counts_rows ? row_counts_by_group(self) : NULL;
  if (execution->admitted != NULL) {
    ef_index_list admitted = ef_groups_of_users(&self->users, execution->admitted, &execution->scratch);
    ef_timelines_keep_only(&self->timelines, &admitted);
  }
  begin_visit(self, &self->timelines);
  begin_batch(self);
  ef_index_list persons = {0};
  if (analysis->visit_range == NULL || !analysis->visit_range(&self->visit)) {
    persons = analysis->kind->visit_chains != NULL ? push_traced_chains(self) : ef_search_order(self->visit.search);
  }
  for (uint32_t i = 0; i < persons.count; i++) {
    self->visit.person = persons.items[i];
    // A person with no step may have no rows at all. But one who is regrouped may have an exclusion for others' chains.
    bool has_no_step = self->timelines.steps.items[self->visit.person] == 0;
    if (self->users.is_by_id && has_no_step && analysis->regrouping == NULL) continue;
    uint32_t user = ef_groups_user(&self->users, self->visit.person);
    if (execution->admitted != NULL && !ef_user_set_has(execution->admitted, user)) continue;
    analysis->kind->visit(&self->visit);
  }
  end_batch(self);
}

const ef_operator_kind ef_visit_operator = {.size = sizeof(visitor), .push = push, .end_users = end_users};
