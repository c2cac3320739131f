// From SQL text to a plan.
#include "sql/binder.h"
#include "sql/parser.h"

static ef_parser begin_parsing(const ef_binder *binder, ef_bytes sql) {
  const ef_token *tokens = ef_tokenize(sql, binder->arena, binder->error);
  return (ef_parser){.sql = sql, .next = tokens, .arena = binder->arena, .error = binder->error};
}

uint64_t ef_bind_sql(ef_binder *binder, ef_bytes sql, const ef_tagged *parameters) {
  ef_parser parser = begin_parsing(binder, sql);
  const ef_token *tokens = parser.next;
  const ef_select *select = ef_failed(binder->error) ? NULL : ef_parse_statement(&parser);
  if (select == NULL) {
    return 0;
  }
  if (parameters->count != parser.parameter_count) {
    return EF_FAIL(binder->error, EF_ERROR_SQL, "the query has %u parameter%s (?), but was given %u",
                   parser.parameter_count, parser.parameter_count == 1 ? "" : "s", parameters->count);
  }
  binder->parameters = parameters->items;
  ef_bind_query(binder, select);
  return ef_tokens_hash(tokens, 0);
}

const ef_expr *ef_bind_sql_condition(ef_binder *binder, ef_bytes sql) {
  ef_parser parser = begin_parsing(binder, sql);
  const ef_node *node = ef_failed(binder->error) ? NULL : ef_parse_lone_expression(&parser);
  if (node == NULL || parser.parameter_count > 0) {
    return EF_BIND_FAIL(binder, EF_NO_POSITION, "a condition takes no parameters (?)");
  }
  binder->input = binder->table;
  binder->clause = "a condition on rows";
  return ef_bind_condition(binder, node);
}
