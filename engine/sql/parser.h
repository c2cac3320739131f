// What the two halves of the parser share. After an error it sees only the end of the input, so every loop stops, and
// its functions return placeholders and never NULL.
#ifndef EF_SQL_PARSER_H
#define EF_SQL_PARSER_H

#include "base/error.h"
#include "sql/lexer.h"
#include "sql/syntax.h"

typedef struct {
  ef_bytes name;
  const ef_select *select;
} ef_named_select;

typedef struct {
  ef_bytes sql;
  const ef_token *next;
  ef_arena *arena;
  ef_error *error;
  uint32_t depth;
  uint32_t parameter_count;
  EF_LIST(ef_named_select) tables; // the WITH tables in scope, innermost last
  ef_bytes dataset_name;           // the first name that stood for the dataset
} ef_parser;

// The parser's `next` must be the first of the tokens of its `sql`. Both return NULL on an error.
const ef_select *ef_parse_statement(ef_parser *parser);
const ef_node *ef_parse_lone_expression(ef_parser *parser);

const ef_node *ef_parse_expression(ef_parser *parser);

// `text` is a keyword or a symbol.
bool ef_token_is(const ef_token *token, const char *text);
bool ef_parser_accept(ef_parser *parser, const char *text);
void ef_parser_expect(ef_parser *parser, const char *text);
// Skips to the end of the input, after an error.
void ef_parser_stop(ef_parser *parser);
// Reports "expected WHAT, found ...".
void ef_parser_expected(ef_parser *parser, const char *what);
void ef_parser_fail(ef_parser *parser, const char *message);
// Reports nesting that passes the limit.
void ef_parser_check_depth(ef_parser *parser, uint32_t depth);
// Reports a list whose `count` passes the limit. False after any error.
bool ef_check_list(ef_error *error, uint32_t count, const char *items, uint32_t position);
// Does so for a list being parsed, and then accepts a comma.
bool ef_parser_list_goes_on(ef_parser *parser, uint32_t count, const char *items);
// Whether the next token is a quoted name, or a word that is no keyword.
bool ef_parser_at_name(const ef_parser *parser);
ef_bytes ef_parse_name(ef_parser *parser, const char *what);

#endif
