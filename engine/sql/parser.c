#include "sql/parser.h"

#include "base/limits.h"

bool ef_token_is(const ef_token *token, const char *text) {
  return (token->kind == EF_TOKEN_WORD || token->kind == EF_TOKEN_SYMBOL) &&
         ef_equal_ignoring_case(token->text, ef_string(text));
}

bool ef_parser_accept(ef_parser *parser, const char *text) {
  bool found = ef_token_is(parser->next, text);
  parser->next += found;
  return found;
}

void ef_parser_stop(ef_parser *parser) {
  while (parser->next->kind != EF_TOKEN_END) {
    parser->next++;
  }
}

void ef_parser_fail(ef_parser *parser, const char *message) {
  ef_set_error(parser->error, EF_ERROR_SQL, parser->next->start, "%s", message);
  ef_parser_stop(parser);
}

static void report_expected(ef_parser *parser, const char *quote, const char *what) {
  const ef_token *found = parser->next;
  ef_bytes written = {parser->sql.data + found->start, found->end - found->start};
  ef_bytes shown = found->kind == EF_TOKEN_END ? ef_string("the end") : written;
  const char *mark = found->kind == EF_TOKEN_WORD || found->kind == EF_TOKEN_SYMBOL ? "\"" : "";
  ef_set_error(parser->error, EF_ERROR_SQL, found->start, "expected %s%s%s, found %s%.*s%s", quote, what, quote, mark,
               EF_SHOWN(shown), mark);
  ef_parser_stop(parser);
}

void ef_parser_expected(ef_parser *parser, const char *what) {
  report_expected(parser, "", what);
}

void ef_parser_expect(ef_parser *parser, const char *text) {
  if (!ef_parser_accept(parser, text)) {
    report_expected(parser, "\"", text);
  }
}

void ef_parser_check_depth(ef_parser *parser, uint32_t depth) {
  if (depth > EF_MAX_NESTING) {
    ef_set_error(parser->error, EF_ERROR_LIMIT, parser->next->start, "SQL may nest at most %d deep", EF_MAX_NESTING);
    ef_parser_stop(parser);
  }
}

bool ef_check_list(ef_error *error, uint32_t count, const char *items, uint32_t position) {
  if (count > EF_MAX_LIST_ITEMS) {
    ef_set_error(error, EF_ERROR_LIMIT, position, "a SELECT may have at most %d %s", EF_MAX_LIST_ITEMS, items);
  }
  return !ef_failed(error);
}

bool ef_parser_list_goes_on(ef_parser *parser, uint32_t count, const char *items) {
  if (!ef_check_list(parser->error, count, items, parser->next->start)) {
    ef_parser_stop(parser);
  }
  return ef_parser_accept(parser, ",");
}

bool ef_parser_at_name(const ef_parser *parser) {
  static const char *const reserved[] = {
      "AND",  "AS",    "BETWEEN", "CASE", "DISTINCT", "ELSE",  "FROM",   "GROUP", "HAVING", "IN",   "IS",    "JOIN",
      "LIKE", "LIMIT", "NOT",     "NULL", "OR",       "ORDER", "SELECT", "THEN",  "UNION",  "WHEN", "WHERE", "WITH",
  };
  for (size_t i = 0; i < EF_COUNT_OF(reserved); i++) {
    if (ef_token_is(parser->next, reserved[i])) {
      return false;
    }
  }
  return parser->next->kind == EF_TOKEN_WORD || parser->next->kind == EF_TOKEN_QUOTED_NAME;
}

ef_bytes ef_parse_name(ef_parser *parser, const char *what) {
  if (!ef_parser_at_name(parser)) {
    ef_parser_expected(parser, what);
    return ef_string("");
  }
  ef_buffer name = {.arena = parser->arena};
  do {
    if (name.items != NULL) {
      ef_put_u8(&name, '.');
    }
    ef_put(&name, parser->next->text.data, parser->next->text.size);
    parser->next++;
  } while (ef_token_is(parser->next, ".") &&
           (parser->next[1].kind == EF_TOKEN_WORD || parser->next[1].kind == EF_TOKEN_QUOTED_NAME) &&
           ef_parser_accept(parser, "."));
  return ef_buffer_bytes(&name);
}
