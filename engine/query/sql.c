// From SQL text to a query.
#include "query/query.h"
#include "sql/binder.h"
#include "sql/parser.h"

static bool check_parameters(const ef_tagged *list, uint32_t wanted, ef_error *error) {
  return list->count == wanted || EF_FAIL(error, EF_ERROR_SQL, "the query has %u parameter%s (?), but was given %u",
                                          wanted, wanted == 1 ? "" : "s", list->count);
}

// Returns a hash of the tokens.
static uint64_t plan_sql(ef_query *query, ef_bytes sql, const ef_tagged *parameters) {
  ef_error *error = &query->engine->error;
  const ef_token *tokens = ef_tokenize(sql, &query->arena, error);
  if (ef_failed(error)) {
    return 0;
  }
  ef_parser parser = {.sql = sql, .next = tokens, .arena = &query->arena, .error = error};
  const ef_select *select = ef_parse_statement(&parser);
  if (select != NULL && check_parameters(parameters, parser.parameter_count, error)) {
    ef_binder binder = {.plan = &query->plan,
                        .arena = &query->arena,
                        .error = error,
                        .zones = query->engine->zones,
                        .parameters = parameters->items};
    ef_bind_query(&binder, select);
  }
  return ef_tokens_hash(tokens, 0);
}

ef_query *ef_query_new(ef_engine *engine, const ef_schema *schema, const ef_bytes *sql, const ef_bytes *parameters) {
  ef_query *query = ef_query_begin(engine, schema);
  ef_tagged list;
  if (!ef_tagged_parse(&query->arena, *parameters, &list) || list.tag != EF_TAG_LIST) {
    ef_set_error(&engine->error, EF_ERROR_USAGE, EF_NO_POSITION, "the parameters are not an encoded list");
    return ef_query_ready(query, 0);
  }
  uint64_t hash = plan_sql(query, ef_bytes_copy(&query->arena, *sql), &list);
  return ef_query_ready(query, ef_hash(*parameters, hash));
}
