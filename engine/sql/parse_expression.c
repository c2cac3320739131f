#include "sql/parser.h"

typedef const ef_node *(*parse_function)(ef_parser *parser);

typedef struct {
  const char *symbol;
  ef_op op;
} operator_symbol;

static ef_node *new_node(ef_parser *parser, ef_node_kind kind, const ef_token *token) {
  ef_node *node = EF_NEW(parser->arena, ef_node);
  node->kind = kind;
  node->text = token->text;
  node->position = token->start;
  return node;
}

static void add_arg(ef_parser *parser, ef_node *node, const ef_node *arg) {
  EF_APPEND(parser->arena, node->args, arg);
  node->depth = EF_MAX(node->depth, arg->depth + 1);
  ef_parser_check_depth(parser, node->depth);
}

// `right` may be NULL.
static ef_node *operation(ef_parser *parser, ef_op op, const ef_token *token, const ef_node *left,
                          const ef_node *right) {
  ef_node *node = new_node(parser, EF_NODE_OPERATION, token);
  node->op = op;
  add_arg(parser, node, left);
  if (right != NULL) {
    add_arg(parser, node, right);
  }
  return node;
}

static const operator_symbol *accept_operator(ef_parser *parser, const operator_symbol *operators) {
  for (; operators->symbol != NULL; operators++) {
    if (ef_parser_accept(parser, operators->symbol)) {
      return operators;
    }
  }
  return NULL;
}

static const ef_node *parse_nested(ef_parser *parser, parse_function parse) {
  ef_parser_check_depth(parser, ++parser->depth);
  const ef_node *node = parse(parser);
  parser->depth--;
  return node;
}

static void parse_list(ef_parser *parser, ef_node *node) {
  do {
    add_arg(parser, node, ef_parse_expression(parser));
  } while (ef_parser_accept(parser, ","));
}

static const ef_node *parse_call(ef_parser *parser) {
  ef_node *call = new_node(parser, EF_NODE_CALL, parser->next);
  parser->next += 2;
  call->is_distinct = ef_parser_accept(parser, "DISTINCT");
  if (ef_token_is(parser->next, "*")) {
    add_arg(parser, call, new_node(parser, EF_NODE_STAR, parser->next++));
  } else if (!ef_token_is(parser->next, ")")) {
    parse_list(parser, call);
  }
  ef_parser_expect(parser, ")");
  if (ef_token_is(parser->next, "FILTER") && ef_token_is(parser->next + 1, "(")) {
    parser->next += 2;
    ef_parser_expect(parser, "WHERE");
    call->filter = ef_parse_expression(parser);
    call->depth = EF_MAX(call->depth, call->filter->depth + 1);
    ef_parser_expect(parser, ")");
  }
  if (ef_token_is(parser->next, "OVER") && ef_token_is(parser->next + 1, "(")) {
    ef_parser_fail(parser, "OVER is not supported");
  }
  return call;
}

static const ef_node *parse_cast(ef_parser *parser) {
  ef_node *cast = new_node(parser, EF_NODE_CAST, parser->next);
  parser->next += 2;
  add_arg(parser, cast, ef_parse_expression(parser));
  ef_parser_expect(parser, "AS");
  cast->position = parser->next->start;
  cast->text = ef_parse_name(parser, "a type");
  ef_parser_expect(parser, ")");
  return cast;
}

static const ef_node *parse_case(ef_parser *parser) {
  ef_node *node = new_node(parser, EF_NODE_OPERATION, parser->next++);
  node->op = EF_OP_CASE;
  const ef_node *subject = ef_token_is(parser->next, "WHEN") ? NULL : ef_parse_expression(parser);
  do {
    const ef_token *when = parser->next;
    ef_parser_expect(parser, "WHEN");
    const ef_node *test = ef_parse_expression(parser);
    add_arg(parser, node, subject != NULL ? operation(parser, EF_OP_EQUAL, when, subject, test) : test);
    ef_parser_expect(parser, "THEN");
    add_arg(parser, node, ef_parse_expression(parser));
  } while (ef_token_is(parser->next, "WHEN"));
  bool has_else = ef_parser_accept(parser, "ELSE");
  add_arg(parser, node, has_else ? ef_parse_expression(parser) : new_node(parser, EF_NODE_NULL, parser->next));
  ef_parser_expect(parser, "END");
  return node;
}

// INTERVAL '2' HOUR, INTERVAL 2 HOURS and INTERVAL '2 hours' all give the same text.
static const ef_node *parse_interval(ef_parser *parser) {
  ef_node *node = new_node(parser, EF_NODE_INTERVAL, parser->next++);
  ef_buffer text = {.arena = parser->arena};
  ef_put(&text, parser->next->text.data, parser->next->text.size);
  parser->next++;
  bool lacks_unit = text.count > 0 && ef_is_digit(text.items[text.count - 1]);
  if (lacks_unit && parser->next->kind == EF_TOKEN_WORD) {
    ef_put_u8(&text, ' ');
    ef_put(&text, parser->next->text.data, parser->next->text.size);
    parser->next++;
  }
  node->text = ef_buffer_bytes(&text);
  return node;
}

// What starts with a word. Words such as DATE and INTERVAL are keywords only before a literal, so stay usable as names.
static const ef_node *parse_word(ef_parser *parser) {
  static const struct {
    const char *word;
    ef_node_kind kind;
  } constants[] = {{"NULL", EF_NODE_NULL}, {"TRUE", EF_NODE_TRUE}, {"FALSE", EF_NODE_FALSE}};
  const ef_token *word = parser->next;
  for (size_t i = 0; i < EF_COUNT_OF(constants); i++) {
    if (ef_parser_accept(parser, constants[i].word)) {
      return new_node(parser, constants[i].kind, word);
    }
  }
  if (ef_token_is(word, "CASE")) {
    return parse_case(parser);
  }
  if (ef_token_is(word, "INTERVAL") && (word[1].kind == EF_TOKEN_STRING || word[1].kind == EF_TOKEN_NUMBER)) {
    return parse_interval(parser);
  }
  if ((ef_token_is(word, "DATE") || ef_token_is(word, "TIMESTAMP")) && word[1].kind == EF_TOKEN_STRING) {
    parser->next += 2;
    return new_node(parser, EF_NODE_TIMESTAMP, word + 1);
  }
  if (word->kind == EF_TOKEN_WORD && ef_parser_at_name(parser) && ef_token_is(word + 1, "(")) {
    return ef_token_is(word, "CAST") ? parse_cast(parser) : parse_call(parser);
  }
  ef_node *name = new_node(parser, EF_NODE_NAME, word);
  name->is_quoted = word->kind == EF_TOKEN_QUOTED_NAME;
  name->text = ef_parse_name(parser, "a value");
  return name;
}

static void refuse_subquery(ef_parser *parser) {
  if (ef_token_is(parser->next, "SELECT") || ef_token_is(parser->next, "WITH")) {
    ef_parser_fail(parser, "a subquery may stand only in FROM or WITH");
  }
}

static const ef_node *parse_primary(ef_parser *parser) {
  const ef_token *token = parser->next;
  if (token->kind == EF_TOKEN_NUMBER || token->kind == EF_TOKEN_STRING) {
    return new_node(parser, token->kind == EF_TOKEN_NUMBER ? EF_NODE_NUMBER : EF_NODE_STRING, parser->next++);
  }
  if (ef_parser_accept(parser, "?")) {
    ef_node *parameter = new_node(parser, EF_NODE_PARAMETER, token);
    parameter->parameter = parser->parameter_count++;
    return parameter;
  }
  if (ef_parser_accept(parser, "(")) {
    refuse_subquery(parser);
    const ef_node *inner = ef_parse_expression(parser);
    ef_parser_expect(parser, ")");
    return inner;
  }
  return parse_word(parser);
}

static const ef_node *parse_signed(ef_parser *parser) {
  const ef_token *sign = parser->next;
  if (ef_parser_accept(parser, "+")) {
    return parse_nested(parser, parse_signed);
  }
  if (ef_parser_accept(parser, "-")) {
    ef_node *number = new_node(parser, EF_NODE_NUMBER, sign);
    if (parser->next->kind != EF_TOKEN_NUMBER) {
      number->text = ef_string("0");
      return operation(parser, EF_OP_SUBTRACT, sign, number, parse_nested(parser, parse_signed));
    }
    // The sign joins the digits, since the least integer has no positive twin.
    ef_buffer text = {.arena = parser->arena};
    ef_put_u8(&text, '-');
    ef_put(&text, parser->next->text.data, parser->next->text.size);
    parser->next++;
    number->text = ef_buffer_bytes(&text);
    return number;
  }
  const ef_node *value = parse_primary(parser);
  const ef_token *bracket = parser->next;
  if (ef_parser_accept(parser, "[")) {
    value = operation(parser, EF_OP_ARRAY_ELEMENT, bracket, value, ef_parse_expression(parser));
    ef_parser_expect(parser, "]");
  }
  return value;
}

static const ef_node *parse_left_to_right(ef_parser *parser, const operator_symbol *operators, parse_function operand) {
  const ef_node *left = operand(parser);
  for (;;) {
    const ef_token *token = parser->next;
    const operator_symbol *found = accept_operator(parser, operators);
    if (found == NULL) {
      return left;
    }
    left = operation(parser, found->op, token, left, operand(parser));
  }
}

static const ef_node *parse_product(ef_parser *parser) {
  static const operator_symbol operators[] = {{"*", EF_OP_MULTIPLY}, {"/", EF_OP_DIVIDE}, {"%", EF_OP_MODULO}, {0}};
  return parse_left_to_right(parser, operators, parse_signed);
}

static const ef_node *parse_sum(ef_parser *parser) {
  static const operator_symbol operators[] = {{"+", EF_OP_ADD}, {"-", EF_OP_SUBTRACT}, {0}};
  return parse_left_to_right(parser, operators, parse_product);
}

// IN, BETWEEN or LIKE, or NULL if none comes next.
static const ef_node *parse_membership(ef_parser *parser, const ef_node *value) {
  const ef_token *token = parser->next;
  if (ef_parser_accept(parser, "IN")) {
    ef_node *in = operation(parser, EF_OP_IN, token, value, NULL);
    ef_parser_expect(parser, "(");
    refuse_subquery(parser);
    parse_list(parser, in);
    ef_parser_expect(parser, ")");
    return in;
  }
  if (ef_parser_accept(parser, "BETWEEN")) {
    const ef_node *from = operation(parser, EF_OP_GREATER_EQUAL, token, value, parse_sum(parser));
    ef_parser_expect(parser, "AND");
    const ef_node *to = operation(parser, EF_OP_LESS_EQUAL, token, value, parse_sum(parser));
    return operation(parser, EF_OP_AND, token, from, to);
  }
  return ef_parser_accept(parser, "LIKE") ? operation(parser, EF_OP_LIKE, token, value, parse_sum(parser)) : NULL;
}

static const ef_node *parse_comparison(ef_parser *parser) {
  static const operator_symbol operators[] = {
      {"=", EF_OP_EQUAL},      {"==", EF_OP_EQUAL},         {"!=", EF_OP_NOT_EQUAL},
      {"<>", EF_OP_NOT_EQUAL}, {"<", EF_OP_LESS},           {"<=", EF_OP_LESS_EQUAL},
      {">", EF_OP_GREATER},    {">=", EF_OP_GREATER_EQUAL}, {0},
  };
  const ef_node *value = parse_left_to_right(parser, operators, parse_sum);
  const ef_token *token = parser->next;
  bool tests_null = ef_parser_accept(parser, "IS");
  bool is_negated = ef_parser_accept(parser, "NOT");
  const ef_node *test = NULL;
  if (tests_null) {
    ef_parser_expect(parser, "NULL");
    test = operation(parser, EF_OP_IS_NULL, token, value, NULL);
  } else {
    test = parse_membership(parser, value);
  }
  if (test == NULL) {
    if (is_negated) {
      ef_parser_expected(parser, "IN, BETWEEN or LIKE");
    }
    return value;
  }
  return is_negated ? operation(parser, EF_OP_NOT, token, test, NULL) : test;
}

static const ef_node *parse_negation(ef_parser *parser) {
  const ef_token *token = parser->next;
  if (ef_parser_accept(parser, "NOT")) {
    return operation(parser, EF_OP_NOT, token, parse_nested(parser, parse_negation), NULL);
  }
  return parse_comparison(parser);
}

// One node for the whole chain, so that a long one is not deep.
static const ef_node *parse_chain(ef_parser *parser, const char *keyword, ef_op op, parse_function operand) {
  const ef_node *first = operand(parser);
  if (!ef_token_is(parser->next, keyword)) {
    return first;
  }
  ef_node *chain = operation(parser, op, parser->next, first, NULL);
  while (ef_parser_accept(parser, keyword)) {
    add_arg(parser, chain, operand(parser));
  }
  return chain;
}

static const ef_node *parse_conjunction(ef_parser *parser) {
  return parse_chain(parser, "AND", EF_OP_AND, parse_negation);
}

static const ef_node *parse_disjunction(ef_parser *parser) {
  return parse_chain(parser, "OR", EF_OP_OR, parse_conjunction);
}

const ef_node *ef_parse_expression(ef_parser *parser) {
  return parse_nested(parser, parse_disjunction);
}

const ef_node *ef_parse_lone_expression(ef_parser *parser) {
  const ef_node *node = ef_parse_expression(parser);
  if (parser->next->kind != EF_TOKEN_END) {
    ef_parser_expected(parser, "the end of the expression");
  }
  return ef_failed(parser->error) ? NULL : node;
}
