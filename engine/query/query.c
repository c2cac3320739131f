#include "query/query.h"

#include "base/bitset.h"
#include "base/tagged.h"
#include "operator/aggregate.h"
#include "query/result.h"
#include "query/row_filter.h"
#include "segment/user_dictionary.h"
#include "sql/functions.h"

enum {
  // The results that functions remember may take this part of a query's memory.
  MEMO_SHARE = 8
};

ef_query *ef_query_begin(ef_engine *engine, const ef_schema *schema) {
  ef_query *query = ef_allocate_zeroed(sizeof *query);
  query->engine = engine;
  query->row_filter = schema->row_filter;
  query->plan =
      (ef_plan){.arena = &query->arena, .zones = engine->zones, .schema = ef_schema_copy(&query->arena, schema)};
  query->execution = (ef_execution){
      .evaluator = {.arena = &query->execution.scratch,
                    .error = ef_engine_fresh_error(engine),
                    .zones = engine->zones,
                    .periods = &query->execution.periods},
      .periods.arena = &query->arena,
      .user_slot = schema->user_column,
      .memory_limit = engine->query_bytes,
      .plan = &query->plan,
  };
  return query;
}

ef_binder ef_query_binder(ef_query *query) {
  return (ef_binder){.plan = &query->plan,
                     .arena = &query->arena,
                     .error = &query->engine->error,
                     .zones = query->engine->zones,
                     .library = query->engine->library,
                     .rules = query->engine->library != NULL ? query->engine->library->rules : NULL,
                     .host = query->engine->host,
                     .memo_bytes = query->engine->query_bytes / MEMO_SHARE,
                     .table = ef_dataset_relation(&query->plan)};
}

ef_query *ef_query_new(ef_engine *engine, const ef_schema *schema, const ef_bytes *sql, const ef_bytes *parameters) {
  ef_query *query = ef_query_begin(engine, schema);
  ef_tagged list;
  if (!ef_tagged_parse(&query->arena, *parameters, &list) || list.tag != EF_TAG_LIST) {
    ef_set_error(&engine->error, EF_ERROR_USAGE, EF_NO_POSITION, "the parameters are not an encoded list");
    return ef_query_ready(query, 0);
  }
  ef_binder binder = ef_query_binder(query);
  uint64_t hash = ef_bind_sql(&binder, ef_bytes_copy(&query->arena, *sql), &list);
  return ef_query_ready(query, ef_hash(*parameters, hash));
}

static const ef_operator_kind *operator_for(const ef_stage *stage) {
  if (stage->kind == EF_STAGE_CUSTOM) {
    return stage->custom.operator_kind;
  }
  if (stage->kind == EF_STAGE_AGGREGATE) {
    return &ef_aggregate_operator;
  }
  return stage->kind == EF_STAGE_FILTER ? &ef_filter_operator : &ef_sort_operator;
}

ef_query *ef_query_ready(ef_query *query, uint64_t source_hash) {
  if (query->row_filter != NULL && !ef_failed(&query->engine->error)) {
    ef_binder binder = ef_query_binder(query);
    source_hash = ef_bind_row_filter(&binder, query->row_filter, source_hash);
  }
  if (ef_failed(&query->engine->error)) {
    ef_query_free(query);
    return NULL;
  }
  ef_plan *plan = &query->plan;
  ef_plan_optimize(plan);
  // Expected texts are looked for in dictionaries, which hold those of hidden rows too.
  if (query->row_filter != NULL) plan->expected.count = 0;
  plan->fingerprint = ef_plan_fingerprint(plan, source_hash);
  if (operator_for(&plan->stages.items[plan->stages.count - 1])->reply == NULL) {
    query->first = ef_result_new(plan, &query->execution);
  }
  for (uint32_t i = plan->stages.count; i-- > 0;) {
    ef_operator *made = ef_operator_new(&query->arena, operator_for(&plan->stages.items[i]), &query->execution);
    made->stage = &plan->stages.items[i];
    made->next = query->first;
    query->first = made;
    query->gathering = i == plan->gathering_stage ? made : query->gathering;
  }
  query->buffered = ef_buffered_rows_new(plan, &query->execution);
  query->notes = ef_step_notes_new(plan);
  return query;
}

void ef_query_free(ef_query *query) {
  for (ef_operator *each = query->first; each != NULL; each = each->next) {
    ef_arena_clear(&each->arena);
  }
  if (query->buffered != NULL) {
    ef_buffered_rows_clear(query->buffered);
  }
  ef_arena_clear(&query->execution.scratch);
  ef_arena_clear(&query->execution.range_memory);
  ef_arena_clear(&query->arena);
  ef_free(query);
}

void ef_query_restrict(ef_query *query, const ef_bytes *identity) {
  query->plan.scan.admits_some = true;
  query->plan.scan.ignores_users = false;
  if (identity->size > 0) {
    query->plan.fingerprint = ef_hash(*identity, query->plan.fingerprint);
  }
}

static void describe_shards(const ef_plan *plan, ef_buffer *reply) {
  const ef_key_table *keys = plan->scan.user_keys;
  if (keys == NULL) {
    ef_tag_null(reply);
    return;
  }
  uint32_t shard_count = plan->schema->shard_count;
  uint64_t *is_needed = ef_bitset_empty(reply->arena, shard_count);
  for (uint32_t i = 0; i < keys->count; i++) {
    ef_bitset_add(is_needed, ef_shard_of_key(ef_text_table_get(keys, i)->bytes, shard_count));
  }
  uint32_t *shards = EF_ARRAY(reply->arena, uint32_t, shard_count);
  uint32_t count = ef_bitset_list(is_needed, 0, shard_count, shards);
  ef_tag_list(reply, count);
  for (uint32_t i = 0; i < count; i++) {
    ef_tag_integer(reply, shards[i]);
  }
}

static void tag_names(const ef_schema *schema, const ef_index_list *columns, ef_buffer *reply) {
  for (uint32_t i = 0; i < columns->count; i++) {
    ef_tag_text(reply, schema->columns[columns->items[i]].name);
  }
}

static void describe_result(const ef_plan *plan, ef_buffer *reply) {
  const ef_expr_list *values = &plan->stages.items[plan->stages.count - 1].values;
  ef_tag_list(reply, plan->names.count);
  for (uint32_t i = 0; i < plan->names.count; i++) {
    ef_tag_list(reply, 3);
    ef_tag_text(reply, plan->names.items[i]);
    ef_tag_integer(reply, values->items[i]->type);
    ef_tag_integer(reply, values->items[i]->unit);
  }
}

const ef_bytes *ef_query_describe(ef_query *query) {
  const ef_plan *plan = &query->plan;
  ef_buffer *reply = ef_reply_begin(query->engine);
  ef_tag_map(reply, 10);
  ef_tag_integer(ef_tag_key(reply, "workPerRow"), (int64_t)ef_plan_work_per_row(plan));
  ef_tag_integer(ef_tag_key(reply, "minTime"), plan->scan.least_time);
  ef_tag_integer(ef_tag_key(reply, "maxTime"), plan->scan.greatest_time);
  describe_shards(plan, ef_tag_key(reply, "shards"));
  ef_tag_boolean(ef_tag_key(reply, "readsKeys"), plan->scan.names_users || plan->scan.user_keys != NULL);
  ef_tag_boolean(ef_tag_key(reply, "readsProfiles"), plan->profile_columns.count > 0);
  ef_tag_integer(ef_tag_key(reply, "fingerprint"), (int64_t)plan->fingerprint);
  ef_plan_explain(plan, ef_tag_key(reply, "plan"));
  ef_tag_list(ef_tag_key(reply, "namedColumns"), plan->named_columns.count + plan->profile_columns.count);
  tag_names(plan->schema, &plan->named_columns, reply);
  tag_names(plan->schema->profiles, &plan->profile_columns, reply);
  describe_result(plan, ef_tag_key(reply, "columns"));
  return ef_reply_end(query->engine);
}

ef_scan_request ef_query_scan_request(ef_query *query) {
  return (ef_scan_request){.plan = &query->plan,
                           .first = query->first,
                           .gathering = query->gathering,
                           .wants_keys = query->plan.scan.names_users,
                           .notes = &query->notes,
                           .statistics = &query->statistics};
}

ef_job *ef_query_scan(ef_query *query, const ef_shard *shard) {
  return ef_scan_new(query->engine, shard, ef_query_scan_request(query));
}

ef_job *ef_query_scan_into(ef_query *query, const ef_shard *shard, ef_operator *sink) {
  ef_operator **link = &query->first;
  while (*link != query->gathering) {
    link = &(*link)->next;
  }
  sink->stage = query->gathering->stage;
  // The later operators stay behind it only to be freed with the query.
  sink->next = query->gathering;
  *link = query->gathering = sink;
  return ef_query_scan(query, shard);
}

const ef_bytes *ef_query_statistics(ef_query *query) {
  ef_buffer *reply = ef_reply_begin(query->engine);
  ef_tag_map(reply, 4);
  ef_tag_integer(ef_tag_key(reply, "runsRead"), (int64_t)query->statistics.runs_read);
  ef_tag_integer(ef_tag_key(reply, "runsSkipped"), (int64_t)query->statistics.runs_skipped);
  ef_tag_integer(ef_tag_key(reply, "rowsScanned"), (int64_t)query->statistics.rows);
  ef_tag_integer(ef_tag_key(reply, "shardsFromBitmaps"), (int64_t)query->statistics.shards_from_bitmaps);
  return ef_reply_end(query->engine);
}

bool ef_query_finish_before(ef_query *query, const ef_operator *end) {
  ef_error *error = ef_engine_fresh_error(query->engine);
  if (!ef_buffered_rows_check_none(query->buffered, error)) {
    return false;
  }
  for (ef_operator *each = query->gathering; each != end; each = each->next) {
    if (each->kind->finish != NULL && !ef_failed(error)) {
      each->kind->finish(each);
    }
    ef_arena_clear(&each->arena);
  }
  return !ef_failed(error);
}

const ef_bytes *ef_query_finish(ef_query *query) {
  ef_operator *last = query->gathering;
  while (last->next != NULL) {
    last = last->next;
  }
  if (!ef_query_finish_before(query, last)) {
    return NULL;
  }
  ef_buffer *reply = ef_reply_begin(query->engine);
  ef_tag_map(reply, 2);
  last->kind->reply(last, ef_tag_key(reply, "result"));
  ef_step_notes_report(&query->notes, ef_tag_key(reply, "warnings"));
  return ef_failed(&query->engine->error) ? NULL : ef_reply_end(query->engine);
}
