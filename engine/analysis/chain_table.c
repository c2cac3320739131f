#include "analysis/tables.h"
#include "base/calendar.h"
#include "funnel/kernels.h"

enum {
  BATCH_ROWS = 1024,
  // Nearly all periods start on a quarter of an hour, in any zone. Asking the host about a zone is slow.
  QUARTER_SECONDS = 15 * 60,
  KNOWN_QUARTERS = 1 << 13
};

typedef struct {
  int64_t quarter;
  int64_t period;
  bool is_known;
} known_quarter;

typedef struct {
  ef_user_timelines gathered;
  known_quarter *quarters;
  // While a range ends:
  const ef_funnel *funnel;
  ef_vector_builder *columns;
  uint32_t rows;
  ef_value user;
  ef_timeline timeline;
} chain_table;

static ef_value period_at(const chain_table *table, int64_t time) {
  return ef_evaluate_with(&table->gathered.base.execution->evaluator, table->funnel->trend, ef_integer(time));
}

static ef_value period_of(chain_table *table, int64_t time) {
  if (table->quarters == NULL) {
    table->quarters = EF_ZEROS(&table->gathered.base.arena, known_quarter, KNOWN_QUARTERS);
  }
  int64_t length = QUARTER_SECONDS * ef_unit_per_second(table->funnel->time->unit);
  int64_t quarter = ef_floor_divide(time, length);
  known_quarter *known = &table->quarters[(uint64_t)quarter % KNOWN_QUARTERS];
  if (known->is_known && known->quarter == quarter) {
    return ef_integer(known->period);
  }
  ef_value period = period_at(table, time);
  if (time > INT64_MIN + length && time < INT64_MAX - length && period.cell.integer <= quarter * length &&
      period_at(table, quarter * length + length - 1).cell.integer == period.cell.integer) {
    *known = (known_quarter){quarter, period.cell.integer, true};
  }
  return period;
}

static void begin_batch(chain_table *table) {
  ef_operator *self = &table->gathered.base;
  table->rows = 0;
  table->columns = EF_ARRAY(&self->execution->scratch, ef_vector_builder, self->stage->custom.output_width);
  for (uint32_t i = 0; i < self->stage->custom.output_width; i++) {
    table->columns[i] = ef_vector_begin(&self->execution->scratch, BATCH_ROWS);
  }
}

static bool is_set(const ef_funnel *funnel, uint32_t slot) {
  bool is_next = slot == EF_CHAIN_HAS_NEXT || slot == EF_CHAIN_NEXT_EVENT;
  return (slot != EF_CHAIN_VALUE || funnel->breakdown_step > 0) && (slot != EF_CHAIN_PERIOD || funnel->trend != NULL) &&
         (!is_next || funnel->next_step > 0) && (slot != EF_CHAIN_ELAPSED || funnel->timed_to > 0);
}

static void end_batch(const chain_table *table) {
  const ef_operator *self = &table->gathered.base;
  ef_batch batch = {table->rows,
                    .columns = EF_ARRAY(&self->execution->scratch, ef_vector, self->stage->custom.output_width)};
  for (uint32_t i = 0; i < self->stage->custom.output_width; i++) {
    batch.columns[i] = is_set(table->funnel, i) ? ef_vector_end(&table->columns[i]) : ef_null_vector();
  }
  ef_operator_push(self->next, &batch);
}

static ef_value time_elapsed(const ef_funnel *funnel, uint32_t depth, const int64_t *const *times) {
  if (depth < funnel->timed_to) {
    return EF_NULL;
  }
  return ef_integer((int64_t)(ef_elapsed(*times[funnel->timed_from - 1], *times[funnel->timed_to - 1]) & INT64_MAX));
}

// Returns the row, whose value and next event are still to be set.
static uint32_t add_row(chain_table *table, uint32_t depth, const int64_t *const *times, int64_t deadline) {
  if (table->rows == BATCH_ROWS) {
    end_batch(table);
    begin_batch(table);
  }
  ef_vector_builder *columns = table->columns;
  uint32_t row = table->rows++;
  columns[EF_CHAIN_USER].cells[row] = table->user.cell;
  columns[EF_CHAIN_DEPTH].cells[row].integer = depth;
  columns[EF_CHAIN_DEADLINE].cells[row].integer = deadline;
  for (uint32_t step = 0; step < depth; step++) {
    columns[EF_CHAIN_TIMES + step].cells[row].integer = *times[step];
  }
  if (table->funnel->trend != NULL) {
    ef_vector_set(&columns[EF_CHAIN_PERIOD], row, period_of(table, columns[EF_CHAIN_TIMES].cells[row].integer));
  }
  if (table->funnel->timed_to > 0) {
    ef_vector_set(&columns[EF_CHAIN_ELAPSED], row, time_elapsed(table->funnel, depth, times));
  }
  return row;
}

static ef_value field_at(const chain_table *table, uint32_t place, uint32_t field) {
  bool exists = place < table->timeline.count;
  return exists ? ef_event_field(&table->gathered.timelines, &table->timeline.events[place], field) : EF_NULL;
}

static void add_chain(void *context, const ef_chain *chain) {
  chain_table *table = context;
  const ef_funnel *funnel = table->funnel;
  const int64_t *times[EF_MAX_STEPS];
  for (uint32_t step = 0; step < chain->depth; step++) {
    times[step] = &table->timeline.events[chain->events[step]].time;
  }
  uint32_t row = add_row(table, chain->depth, times, chain->deadline);
  if (funnel->breakdown_step > 0) {
    uint32_t place = chain->depth >= funnel->breakdown_step ? chain->events[funnel->breakdown_step - 1] : UINT32_MAX;
    ef_vector_set(&table->columns[EF_CHAIN_VALUE], row, field_at(table, place, 0));
  }
  if (funnel->next_step > 0) {
    uint32_t next = chain->depth >= funnel->next_step ? chain->events[funnel->next_step - 1] + 1 : UINT32_MAX;
    ef_vector_set(&table->columns[EF_CHAIN_HAS_NEXT], row, ef_integer(next < table->timeline.count));
    ef_vector_set(&table->columns[EF_CHAIN_NEXT_EVENT], row, field_at(table, next, funnel->first_shown));
  }
}

// Of a step's rows at the time of this one, the chain takes that with the least value.
static ef_value value_at(const chain_table *table, const ef_step_list *list, const int64_t *row, const int64_t *end) {
  ef_value least = ef_vector_get(&list->first_field, (uint32_t)(row - list->times));
  for (const int64_t *tied = row + 1; tied < end && *tied == *row; tied++) {
    ef_value value = ef_vector_get(&list->first_field, (uint32_t)(tied - list->times));
    least = ef_compare_tied_fields(ef_funnel_value_type(table->funnel), value, least) < 0 ? value : least;
  }
  return least;
}

// The scan has left out the rows before the first entry.
static void add_plain_chain(chain_table *table, const ef_step_lists *lists, uint32_t user) {
  const ef_funnel *funnel = table->funnel;
  ef_step_rows steps[EF_MAX_STEPS];
  ef_step_rows_of(lists, user, lists->possible[user], steps);
  while (steps[0].end > steps[0].times && steps[0].end[-1] > funnel->last_entry) {
    steps[0].end--;
  }
  if (steps[0].end == steps[0].times) {
    return;
  }
  const int64_t *chain[EF_MAX_STEPS];
  int64_t deadline = 0;
  uint32_t depth = ef_sequential_chain(&funnel->rules, steps, lists->possible[user], chain, &deadline);
  uint32_t row = add_row(table, depth, chain, deadline);
  if (funnel->breakdown_step > 0) {
    uint32_t step = funnel->breakdown_step - 1;
    ef_value value = step < depth ? value_at(table, &lists->steps[step], chain[step], steps[step].end) : EF_NULL;
    ef_vector_set(&table->columns[EF_CHAIN_VALUE], row, value);
  }
}

static void end_users(ef_operator *self) {
  chain_table *table = (chain_table *)self;
  ef_user_timelines *gathered = &table->gathered;
  if (!gathered->has_rows) {
    return;
  }
  gathered->has_rows = false;
  const ef_funnel *funnel = table->funnel = self->stage->custom.settings;
  ef_chain_search search = {funnel, &gathered->timelines, self->execution->evaluator.error, add_chain, table};
  const ef_step_lists *lists = ef_step_lists_new(&gathered->timelines, funnel->is_plain, &self->execution->scratch);
  begin_batch(table);
  for (uint32_t i = 0; i < gathered->users.count; i++) {
    uint32_t user = lists->order[i];
    table->user = *ef_groups_key(&gathered->users, user);
    if (funnel->is_any_order ? gathered->timelines.steps.items[user] == 0 : lists->possible[user] == 0) {
      continue;
    }
    if (lists->is_tangled[user]) {
      table->timeline = ef_timelines_get(&gathered->timelines, user);
      ef_find_chains(&search, table->timeline);
    } else {
      add_plain_chain(table, lists, user);
    }
  }
  end_batch(table);
}

const ef_operator_kind ef_chain_table = {
    .size = sizeof(chain_table), .push = ef_user_timelines_push, .end_users = end_users};
