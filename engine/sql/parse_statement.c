#include "sql/parser.h"

static const ef_select *parse_query(ef_parser *parser);

static bool at_option_clause(const ef_parser *parser) {
  return ef_token_is(parser->next, "OPTION") && ef_token_is(parser->next + 1, "(");
}

static bool at_join(const ef_parser *parser) {
  static const char *const words[] = {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "ASOF", ","};
  for (size_t i = 0; i < EF_COUNT_OF(words); i++) {
    if (ef_token_is(parser->next, words[i])) {
      return true;
    }
  }
  return false;
}

static bool parse_alias(ef_parser *parser, ef_bytes *alias) {
  bool is_announced = ef_parser_accept(parser, "AS");
  bool starts_clause = at_option_clause(parser) || ef_token_is(parser->next, "OFFSET") || at_join(parser);
  if (!is_announced && (!ef_parser_at_name(parser) || starts_clause)) {
    return false;
  }
  *alias = ef_parse_name(parser, "a name");
  return true;
}

static ef_select_item parse_item(ef_parser *parser) {
  const ef_token *first = parser->next;
  if (ef_parser_at_name(parser) && ef_token_is(first + 1, ".") && ef_token_is(first + 2, "*")) {
    parser->next += 2; // there is only one table that it could name
  }
  if (ef_parser_accept(parser, "*")) {
    ef_node *star = EF_NEW(parser->arena, ef_node);
    *star = (ef_node){.kind = EF_NODE_STAR, .position = first->start};
    return (ef_select_item){.value = star};
  }
  ef_select_item item = {.value = ef_parse_expression(parser)};
  if (parser->next > first) {
    item.name = (ef_bytes){parser->sql.data + first->start, parser->next[-1].end - first->start};
  }
  item.has_alias = parse_alias(parser, &item.name);
  return item;
}

// Any other name means the dataset, so a misspelt WITH table would give a wrong count. It shows as a second name for
// the dataset.
static const ef_select *find_table(ef_parser *parser, ef_bytes name, uint32_t position) {
  for (uint32_t i = parser->tables.count; i-- > 0;) {
    if (ef_equal_ignoring_case(parser->tables.items[i].name, name)) {
      return parser->tables.items[i].select;
    }
  }
  parser->dataset_name = parser->dataset_name.size > 0 ? parser->dataset_name : name;
  if (!ef_equal_ignoring_case(parser->dataset_name, name) && !ef_failed(parser->error)) {
    ef_suggestion suggestion = {.word = name};
    for (uint32_t i = 0; i < parser->tables.count; i++) {
      ef_suggest(&suggestion, parser->tables.items[i].name);
    }
    ef_set_error(parser->error, EF_ERROR_SQL, position, "\"%.*s\" is no WITH table, and the dataset is \"%.*s\" here%s",
                 EF_SHOWN(name), EF_SHOWN(parser->dataset_name), ef_suggestion_hint(parser->arena, &suggestion));
    ef_parser_stop(parser);
  }
  return NULL;
}

static void parse_from(ef_parser *parser, ef_select *select) {
  ef_parser_expect(parser, "FROM");
  if (ef_parser_accept(parser, "(")) {
    select->source = parse_query(parser);
    ef_parser_expect(parser, ")");
  } else {
    uint32_t position = parser->next->start;
    select->table = ef_parse_name(parser, "a table's name");
    select->source = find_table(parser, select->table, position);
  }
  select->depth = select->source != NULL ? select->source->depth + 1 : 0;
  ef_parser_check_depth(parser, select->depth);
  parse_alias(parser, &select->table_alias);
  if (at_join(parser)) {
    ef_parser_fail(parser, "joins are not supported");
  }
}

static ef_order_item parse_order_item(ef_parser *parser) {
  ef_order_item item = {.value = ef_parse_expression(parser)};
  item.is_descending = !ef_parser_accept(parser, "ASC") && ef_parser_accept(parser, "DESC");
  item.nulls_first = item.is_descending;
  if (ef_parser_accept(parser, "NULLS")) {
    item.nulls_first = ef_parser_accept(parser, "FIRST");
    if (!item.nulls_first) {
      ef_parser_expect(parser, "LAST");
    }
  }
  return item;
}

static void parse_order_and_limit(ef_parser *parser, ef_select *select) {
  if (ef_parser_accept(parser, "ORDER")) {
    ef_parser_expect(parser, "BY");
    do {
      EF_APPEND(parser->arena, select->order_by, parse_order_item(parser));
    } while (ef_parser_list_goes_on(parser, select->order_by.count, "terms in ORDER BY"));
  }
  if (ef_parser_accept(parser, "LIMIT")) {
    select->limit = ef_parse_expression(parser);
    if (ef_parser_accept(parser, ",")) {
      select->offset = select->limit;
      select->limit = ef_parse_expression(parser);
    }
  }
  if (select->offset == NULL && ef_parser_accept(parser, "OFFSET")) {
    select->offset = ef_parse_expression(parser);
  }
}

static const ef_select *parse_select(ef_parser *parser) {
  ef_select *select = EF_NEW(parser->arena, ef_select);
  ef_parser_expect(parser, "SELECT");
  select->is_distinct = ef_parser_accept(parser, "DISTINCT");
  do {
    EF_APPEND(parser->arena, select->items, parse_item(parser));
  } while (ef_parser_list_goes_on(parser, select->items.count, "columns"));
  parse_from(parser, select);
  if (ef_parser_accept(parser, "WHERE")) {
    select->where = ef_parse_expression(parser);
  }
  if (ef_parser_accept(parser, "GROUP")) {
    ef_parser_expect(parser, "BY");
    do {
      EF_APPEND(parser->arena, select->group_by, ef_parse_expression(parser));
    } while (ef_parser_list_goes_on(parser, select->group_by.count, "terms in GROUP BY"));
  }
  if (ef_parser_accept(parser, "HAVING")) {
    select->having = ef_parse_expression(parser);
  }
  parse_order_and_limit(parser, select);
  if (ef_token_is(parser->next, "UNION")) {
    ef_parser_fail(parser, "UNION is not supported");
  }
  return select;
}

static const ef_select *parse_query(ef_parser *parser) {
  ef_parser_check_depth(parser, ++parser->depth);
  uint32_t outer_tables = parser->tables.count;
  if (ef_parser_accept(parser, "WITH")) {
    do {
      ef_named_select table = {.name = ef_parse_name(parser, "a name for the table")};
      ef_parser_expect(parser, "AS");
      ef_parser_expect(parser, "(");
      table.select = parse_query(parser);
      ef_parser_expect(parser, ")");
      EF_APPEND(parser->arena, parser->tables, table);
    } while (ef_parser_list_goes_on(parser, parser->tables.count, "WITH tables"));
  }
  const ef_select *select = parse_select(parser);
  parser->tables.count = outer_tables;
  parser->depth--;
  return select;
}

static void skip_past(ef_parser *parser, const char *symbol) {
  while (parser->next->kind != EF_TOKEN_END && !ef_token_is(parser->next, symbol)) {
    parser->next++;
  }
  ef_parser_expect(parser, symbol);
}

// SET and OPTION tune a Pinot cluster, and are accepted so that its queries run unchanged.
const ef_select *ef_parse_statement(ef_parser *parser) {
  while (ef_parser_accept(parser, "SET")) {
    skip_past(parser, ";");
  }
  const ef_select *select = parse_query(parser);
  while (at_option_clause(parser)) {
    skip_past(parser, ")");
  }
  ef_parser_accept(parser, ";");
  if (parser->next->kind != EF_TOKEN_END) {
    ef_parser_expected(parser, "the end of the query");
  }
  return ef_failed(parser->error) ? NULL : select;
}
