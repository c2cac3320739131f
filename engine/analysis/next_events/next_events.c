// What those who reached a step of a funnel did right after it.
//
// Its spec is a funnel's, with {step, bucket: {kind, value}, period} to select the chains.
// Its report is {events: [{kind, event, converted, dropped, pending}...]}, the most frequent first.
#include "analysis/funnel/subjects.h"
#include "analysis/tallies.h"

typedef enum {
  ANY_BUCKET,
  BUCKET_OF_VALUE,
  // Which values it has is known only once all shards are merged. So every chain is tallied under its value, selected
  // or not, and the report ranks the values as the funnel's does.
  BUCKET_OF_OTHERS,
  BUCKET_OF_UNREACHED,
} bucket_kind;

typedef struct {
  ef_funnel funnel;
  bucket_kind bucket;
  const ef_expr *is_value[EF_MAX_BREAKDOWN_WIDTH]; // for BUCKET_OF_VALUE: a test of each part of the value
  bool has_period;
  int64_t period;
} next_events;

// The parts of a row's key, in its slots from EF_ROW_OWN on. The first two also order events that are equally frequent.
enum {
  KEY_IS_NOTHING, // whether no event follows, or NULL if the chain is not selected
  KEY_EVENT,
  KEY_VALUE, // NULL but for BUCKET_OF_OTHERS
  MOST_KEY_WIDTH = KEY_VALUE + EF_MAX_BREAKDOWN_WIDTH
};

enum {
  BY_KEY,
  BY_VALUE // only for BUCKET_OF_OTHERS
};

enum {
  STOPPED,
  CONVERTED,
  CELL_COUNT
};

// ---- Bind ----

static void bind_bucket(next_events *next, ef_binder *binder, const ef_tagged *bucket) {
  const ef_breakdown *breakdown = &next->funnel.breakdown;
  ef_bytes kind = ef_tagged_field(bucket, "kind")->bytes;
  const ef_tagged *value = ef_tagged_field(bucket, "value");
  if (ef_bytes_equal(kind, ef_string("other"))) {
    next->bucket = BUCKET_OF_OTHERS;
  } else if (ef_bytes_equal(kind, ef_string("unreached"))) {
    next->bucket = BUCKET_OF_UNREACHED;
  } else {
    next->bucket = BUCKET_OF_VALUE;
    for (uint32_t i = 0; i < breakdown->width; i++) {
      const ef_tagged *part = value->count == breakdown->width ? &value->items[i] : value;
      next->is_value[i] = ef_funnel_bind_test(binder, breakdown->types[i], part);
    }
  }
}

static void visit_subject(const ef_subject *subject);

// Where rows of no step have no say in chains, only their order matters, which their positions give.
static void do_without_timelines(const ef_funnel *funnel, ef_analysis *analysis, ef_scan_plan *scan) {
  const ef_pattern *pattern = &analysis->pattern;
  if (funnel->uses_subjects || pattern->rules.strict_order || pattern->exclusion_count > 0 || pattern->held_count > 0) {
    return;
  }
  analysis->needs_events = false;
  scan->keeps_all = true;
  scan->skips_unmatched_times = true;
}

static void bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table) {
  (void)table;
  next_events *next = EF_NEW(binder->arena, next_events);
  analysis->settings = next;
  if (!ef_funnel_bind_spec(&next->funnel, analysis, binder, spec)) {
    return;
  }
  ef_spec_reader reader = {.binder = binder};
  uint32_t step = ef_spec_number(&reader, ef_spec_enter(&reader, spec, "step"), 1, next->funnel.pattern->rules.steps);
  const ef_tagged *period = ef_spec_enter(&reader, spec, "period");
  ef_spec_require(&reader, period->tag == EF_TAG_NULL || analysis->period != NULL, "the spec has no trend");
  const ef_tagged *bucket = ef_spec_enter(&reader, spec, "bucket");
  ef_spec_require(&reader, bucket->tag == EF_TAG_NULL || next->funnel.breakdown_step > 0, "the spec has no breakdown");
  if (!ef_spec_end(&reader)) {
    return;
  }
  next->has_period = period->tag != EF_TAG_NULL;
  next->period = period->number.integer;
  next->funnel.visit_subject = visit_subject;
  if (bucket->tag != EF_TAG_NULL) {
    bind_bucket(next, binder, bucket);
  }
  ef_type event_type = ef_funnel_want_next_event(&next->funnel, analysis, binder, step);
  ef_funnel_plan_scan(&next->funnel, analysis, binder);
  do_without_timelines(&next->funnel, analysis, &binder->plan->scan);

  const ef_type *parts = next->funnel.breakdown.types;
  uint32_t value_width = EF_MAX(next->funnel.breakdown.width, 1U);
  analysis->row_width = EF_ROW_OWN + KEY_VALUE + value_width;
  analysis->cells_per_key = CELL_COUNT;
  ef_type types[MOST_KEY_WIDTH] = {EF_TYPE_BOOLEAN, event_type, parts[0], parts[1], parts[2]};
  ef_analysis_add_tally(analysis, binder->arena, EF_ROW_OWN, types, KEY_VALUE + value_width);
  if (next->bucket == BUCKET_OF_OTHERS) {
    ef_analysis_add_tally(analysis, binder->arena, EF_ROW_OWN + KEY_VALUE, parts, value_width);
  }
}

// ---- Visit ----

static bool may_be_in_bucket(const next_events *next, const ef_visit *visit, const ef_chain *chain,
                             const ef_value *value) {
  bool has_reached = chain->depth >= next->funnel.breakdown_step;
  switch (next->bucket) {
  case BUCKET_OF_VALUE:
    for (uint32_t i = 0; i < next->funnel.breakdown.width; i++) {
      if (!ef_is_true(ef_evaluate_with(visit->evaluator, next->is_value[i], value[i]))) return false;
    }
    return has_reached;
  case BUCKET_OF_OTHERS:
    return !ef_breakdown_is_null(&next->funnel.breakdown, value);
  case BUCKET_OF_UNREACHED:
    return !has_reached;
  default:
    return true;
  }
}

// `key` has the breakdown's value, if a bucket is selected.
static inline void add_row(ef_visit *visit, const ef_chain *chain, ef_value *key) {
  const next_events *next = visit->analysis->settings;
  const ef_funnel *funnel = &next->funnel;
  int64_t start = *chain->times[0];
  bool is_selected = chain->depth >= funnel->next_step && may_be_in_bucket(next, visit, chain, &key[KEY_VALUE]) &&
                     (!next->has_period || ef_visit_period(visit, start).cell.integer == next->period);
  if (!is_selected && next->bucket != BUCKET_OF_OTHERS) {
    return;
  }
  key[KEY_IS_NOTHING] = key[KEY_EVENT] = EF_NULL;
  if (is_selected) {
    key[KEY_IS_NOTHING] = ef_integer(!ef_funnel_next_event(funnel, visit, chain, &key[KEY_EVENT]));
  }
  bool stops = is_selected && chain->depth == funnel->next_step && chain->depth < funnel->pattern->rules.steps;
  ef_visit_add_row(visit, 1 + (stops ? STOPPED : CONVERTED), start, stops ? chain->deadline : EF_NO_DEADLINE);
  uint32_t width = KEY_VALUE + (next->bucket == BUCKET_OF_OTHERS ? funnel->breakdown.width : 0);
  for (uint32_t i = 0; i < width; i++) {
    ef_visit_set(visit, EF_ROW_OWN + i, key[i]);
  }
}

static void add_chain(void *context, const ef_chain *chain) {
  ef_visit *visit = context;
  const next_events *next = visit->analysis->settings;
  ef_value key[MOST_KEY_WIDTH];
  key[KEY_VALUE] = next->bucket != ANY_BUCKET ? ef_funnel_value(&next->funnel, visit, chain) : EF_NULL;
  add_row(visit, chain, key);
}

static void add_subject_chain(void *context, const ef_subject_chain *found) {
  (void)context;
  ef_value key[MOST_KEY_WIDTH];
  ef_subject_value(found->subject, ef_subject_value_row(found), &key[KEY_VALUE]);
  add_row(found->subject->visit, &found->chain, key);
}

static void visit_subject(const ef_subject *subject) {
  ef_subject_chains(subject, add_subject_chain, NULL);
}

static void visit_person(ef_visit *visit) {
  const next_events *next = visit->analysis->settings;
  if (next->funnel.uses_subjects) {
    ef_funnel_visit_subjects(visit);
  } else {
    ef_search_chains(visit->search, visit->person, add_chain, visit);
  }
}

// ---- Report ----

// Adds up the selected chains under the first two parts of their keys.
static ef_tally tally_by_event(const next_events *next, const ef_tallies *tallies, ef_arena *arena) {
  const ef_tally *by_key = &tallies->items[BY_KEY];
  bool has_others = next->bucket == BUCKET_OF_OTHERS;
  ef_key_table largest =
      has_others ? ef_breakdown_largest(&next->funnel.breakdown, &tallies->items[BY_VALUE], arena) : (ef_key_table){0};
  ef_tally by_event = ef_tally_new(arena, by_key->keys.hashed.types, KEY_VALUE, CELL_COUNT);
  for (uint32_t number = 0; number < by_key->keys.count; number++) {
    const ef_value *key = ef_groups_key(&by_key->keys, number);
    if (key[KEY_IS_NOTHING].is_null || (has_others && ef_key_table_find(&largest, &key[KEY_VALUE]) != EF_NO_KEY)) {
      continue;
    }
    uint32_t event = ef_tally_add_key(&by_event, key);
    for (uint32_t cell = 0; cell < CELL_COUNT; cell++) {
      ef_tally_cells(&by_event, event)[cell].rows += ef_tally_cells(by_key, number)[cell].rows;
      ef_tally_cells(&by_event, event)[cell].pending += ef_tally_cells(by_key, number)[cell].pending;
    }
  }
  return by_event;
}

static void report(const ef_analysis *analysis, ef_tallies *tallies, ef_buffer *reply) {
  ef_tally by_event = tally_by_event(analysis->settings, tallies, reply->arena);
  const uint32_t *order = ef_tally_order_by_size(&by_event, reply->arena);
  ef_tag_map(reply, 1);
  ef_tag_list(ef_tag_key(reply, "events"), by_event.keys.count);
  for (uint32_t i = 0; i < by_event.keys.count; i++) {
    const ef_value *key = ef_groups_key(&by_event.keys, order[i]);
    const ef_tally_cell *cells = ef_tally_cells(&by_event, order[i]);
    ef_tag_map(reply, 5);
    ef_tag_text(ef_tag_key(reply, "kind"), ef_string(ef_is_true(key[KEY_IS_NOTHING]) ? "nothing" : "event"));
    ef_tag_value(ef_tag_key(reply, "event"), by_event.keys.hashed.types[KEY_EVENT], key[KEY_EVENT]);
    ef_tag_integer(ef_tag_key(reply, "converted"), (int64_t)cells[CONVERTED].rows);
    ef_tag_integer(ef_tag_key(reply, "dropped"), (int64_t)(cells[STOPPED].rows - cells[STOPPED].pending));
    ef_tag_integer(ef_tag_key(reply, "pending"), (int64_t)cells[STOPPED].pending);
  }
}

const ef_analysis_kind ef_next_events_analysis = {
    .name = "next", .bind = bind, .visit = visit_person, .report = report};
