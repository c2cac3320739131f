#include "analysis/tables.h"

typedef struct {
  ef_vector_builder *columns;
  uint32_t chain_count;
} user_rows;

static void mark_chain(void *context, const ef_chain *chain) {
  user_rows *rows = context;
  rows->chain_count++;
  for (uint32_t step = 0; step < chain->depth; step++) {
    ef_vector_set(&rows->columns[EF_EVENT_CHAIN], chain->events[step], ef_integer(rows->chain_count));
    ef_vector_set(&rows->columns[EF_EVENT_FILLED], chain->events[step], ef_integer(step + 1));
    ef_vector_set(&rows->columns[EF_EVENT_DEADLINE], chain->events[step], ef_integer(chain->deadline));
  }
}

static void push_user(ef_user_timelines *gathered, ef_timeline timeline) {
  const ef_operator *self = &gathered->base;
  ef_arena *scratch = &self->execution->scratch;
  uint32_t width = self->stage->custom.output_width;
  user_rows rows = {EF_ARRAY(scratch, ef_vector_builder, width), 0};
  for (uint32_t slot = 0; slot < width; slot++) {
    rows.columns[slot] = ef_vector_begin(scratch, timeline.count);
    for (uint32_t place = 0; place < timeline.count; place++) {
      const ef_event *event = &timeline.events[place];
      ef_value value = slot == EF_EVENT_PLACE   ? ef_integer(place)
                       : slot == EF_EVENT_STEPS ? ef_integer((int64_t)event->steps)
                       : slot < EF_EVENT_FIELDS ? EF_NULL
                                                : ef_event_field(&gathered->timelines, event, slot - EF_EVENT_FIELDS);
      ef_vector_set(&rows.columns[slot], place, value);
    }
  }
  ef_error *error = self->execution->evaluator.error;
  ef_find_chains(&(ef_chain_search){self->stage->custom.settings, &gathered->timelines, error, mark_chain, &rows},
                 timeline);
  ef_batch batch = {.rows = timeline.count, .columns = EF_ARRAY(scratch, ef_vector, width)};
  for (uint32_t slot = 0; slot < width; slot++) {
    batch.columns[slot] = ef_vector_end(&rows.columns[slot]);
  }
  ef_operator_push(self->next, &batch);
}

static void end_users(ef_operator *self) {
  ef_user_timelines *gathered = (ef_user_timelines *)self;
  for (uint32_t user = 0; gathered->has_rows && user < gathered->users.count; user++) {
    ef_timeline timeline = ef_timelines_get(&gathered->timelines, user);
    if (timeline.count > 0) {
      push_user(gathered, timeline);
    }
  }
  gathered->has_rows = false;
}

const ef_operator_kind ef_event_table = {
    .size = sizeof(ef_user_timelines), .push = ef_user_timelines_push, .end_users = end_users};
