// Row expressions. Each is `{ sql, evaluate(row) }`: the text the engine gets, and the value it must stand for.
// A row is an object by column name, and null is NULL.

/** Ascending, NULL first. Strings order by UTF-16 unit, which is their UTF-8 order below U+D800. */
export function compareValues(a, b) {
  if (a === b) return 0;
  if (a === null) return -1;
  if (b === null) return 1;
  return a < b ? -1 : 1;
}

export function compareLists(a, b) {
  const index = a.findIndex((value, i) => value !== b[i]);
  return index < 0 ? 0 : compareValues(a[index], b[index]);
}

export function sqlList(expressions) {
  return expressions.map((expression) => expression.sql).join(", ");
}

export function column(name) {
  return { sql: name, evaluate: (row) => row[name] };
}

export function literal(value) {
  const sql = typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value);
  return { sql, evaluate: () => value };
}

/** An expression that is NULL whenever one of its operands is. */
function nullPropagating(sql, operands, apply) {
  return {
    sql,
    evaluate(row) {
      const values = operands.map((operand) => operand.evaluate(row));
      return values.includes(null) ? null : apply(...values);
    },
  };
}

const COMPARISONS = {
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<>": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

export const COMPARISON_OPERATORS = Object.keys(COMPARISONS);

export function compare(left, operator, right) {
  return nullPropagating(`${left.sql} ${operator} ${right.sql}`, [left, right], COMPARISONS[operator]);
}

export function equals(left, value) {
  return compare(left, "=", literal(value));
}

const ARITHMETIC = { "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b };

export function arithmetic(left, operator, right) {
  return nullPropagating(`(${left.sql} ${operator} ${right.sql})`, [left, right], ARITHMETIC[operator]);
}

export function isIn(operand, values, negated = false) {
  const sql = `${operand.sql} ${negated ? "NOT IN" : "IN"} (${sqlList(values.map(literal))})`;
  return nullPropagating(sql, [operand], (value) => values.includes(value) !== negated);
}

export function between(operand, low, high) {
  const sql = `${operand.sql} BETWEEN ${literal(low).sql} AND ${literal(high).sql}`;
  return nullPropagating(sql, [operand], (value) => low <= value && value <= high);
}

/** The pattern holds letters, digits and the two wildcards only. */
export function like(operand, pattern, negated = false) {
  const matcher = new RegExp(`^${pattern.replaceAll("_", ".").replaceAll("%", ".*")}$`, "su");
  const sql = `${operand.sql} ${negated ? "NOT LIKE" : "LIKE"} ${literal(pattern).sql}`;
  return nullPropagating(sql, [operand], (value) => matcher.test(value) !== negated);
}

export function isNull(operand, negated = false) {
  return {
    sql: `${operand.sql} ${negated ? "IS NOT NULL" : "IS NULL"}`,
    evaluate: (row) => (operand.evaluate(row) === null) !== negated,
  };
}

export function not(operand) {
  return nullPropagating(`NOT (${operand.sql})`, [operand], (value) => !value);
}

/** Three-valued logic: `decisive` on either side settles the result, even beside NULL. */
function connective(keyword, decisive, left, right) {
  return {
    sql: `(${left.sql} ${keyword} ${right.sql})`,
    evaluate(row) {
      const values = [left.evaluate(row), right.evaluate(row)];
      if (values.includes(decisive)) return decisive;
      return values.includes(null) ? null : !decisive;
    },
  };
}

export function and(left, right) {
  return connective("AND", false, left, right);
}

export function or(left, right) {
  return connective("OR", true, left, right);
}

export function caseWhen(condition, whenTrue, otherwise) {
  return {
    sql: `CASE WHEN ${condition.sql} THEN ${whenTrue.sql} ELSE ${otherwise.sql} END`,
    evaluate: (row) => (condition.evaluate(row) === true ? whenTrue : otherwise).evaluate(row),
  };
}
