#include "analysis/tables.h"
#include "base/calendar.h"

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
         (!is_next || funnel->next_step > 0);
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

static ef_value field_at(const chain_table *table, uint32_t place, uint32_t field) {
  return ef_event_fields(&table->gathered.timelines, &table->timeline.events[place])[field];
}

static void add_row(void *context, const ef_chain *chain) {
  chain_table *table = context;
  const ef_funnel *funnel = table->funnel;
  if (table->rows == BATCH_ROWS) {
    end_batch(table);
    begin_batch(table);
  }
  ef_vector_builder *columns = table->columns;
  uint32_t row = table->rows++;
  ef_vector_set(&columns[EF_CHAIN_USER], row, table->user);
  ef_vector_set(&columns[EF_CHAIN_DEPTH], row, ef_integer(chain->depth));
  ef_vector_set(&columns[EF_CHAIN_DEADLINE], row, ef_integer(chain->deadline));
  for (uint32_t step = 0; step < chain->depth; step++) {
    columns[EF_CHAIN_TIMES + step].cells[row].integer = table->timeline.events[chain->events[step]].time;
  }
  if (funnel->breakdown_step > 0) {
    bool reached = chain->depth >= funnel->breakdown_step;
    ef_value value = reached ? field_at(table, chain->events[funnel->breakdown_step - 1], 0) : EF_NULL;
    ef_vector_set(&columns[EF_CHAIN_VALUE], row, value);
  }
  if (funnel->trend != NULL) {
    ef_vector_set(&columns[EF_CHAIN_PERIOD], row, period_of(table, table->timeline.events[chain->events[0]].time));
  }
  if (funnel->next_step > 0) {
    uint32_t next = chain->depth >= funnel->next_step ? chain->events[funnel->next_step - 1] + 1 : UINT32_MAX;
    bool has_next = next < table->timeline.count;
    ef_vector_set(&columns[EF_CHAIN_HAS_NEXT], row, ef_integer(has_next));
    ef_vector_set(&columns[EF_CHAIN_NEXT_EVENT], row, has_next ? field_at(table, next, funnel->first_shown) : EF_NULL);
  }
}

static void end_users(ef_operator *self) {
  chain_table *table = (chain_table *)self;
  ef_user_timelines *gathered = &table->gathered;
  if (!gathered->has_rows) {
    return;
  }
  gathered->has_rows = false;
  table->funnel = self->stage->custom.settings;
  ef_chain_search search = {table->funnel, &gathered->timelines, self->execution->evaluator.error, add_row, table};
  uint64_t starting_steps = table->funnel->is_any_order ? UINT64_MAX : 1;
  begin_batch(table);
  for (uint32_t user = 0; user < gathered->users.count; user++) {
    if ((gathered->timelines.heads.items[user].steps & starting_steps) != 0) {
      table->user = *ef_groups_key(&gathered->users, user);
      table->timeline = ef_timelines_get(&gathered->timelines, user);
      ef_find_chains(&search, table->timeline);
    }
  }
  end_batch(table);
}

const ef_operator_kind ef_chain_table = {
    .size = sizeof(chain_table), .push = ef_user_timelines_push, .end_users = end_users};
