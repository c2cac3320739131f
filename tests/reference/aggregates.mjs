// biome-ignore-all lint/complexity/useMathMinMax: values may be text or bigints
// The ordinary aggregates. Each is `{ sql, evaluate(rows) }` over the rows of one group.

function overValues(sql, operand, summarise) {
  return {
    sql,
    evaluate: (rows) => summarise(rows.map((row) => operand.evaluate(row)).filter((value) => value !== null)),
  };
}

/** An aggregate that is NULL when the group has no value. */
function folding(name, operand, combine) {
  return overValues(`${name}(${operand.sql})`, operand, (values) =>
    values.length > 0 ? values.reduce(combine) : null,
  );
}

export function countRows() {
  return { sql: "COUNT(*)", evaluate: (rows) => rows.length };
}

export function count(operand) {
  return overValues(`COUNT(${operand.sql})`, operand, (values) => values.length);
}

export const DISTINCT_SPELLINGS = [
  "COUNT(DISTINCT _)",
  "DISTINCTCOUNT(_)",
  "DISTINCTCOUNTBITMAP(_)",
  "bitmap_union_count(to_bitmap(_))",
];

export function countDistinct(operand, spelling = DISTINCT_SPELLINGS[0]) {
  return overValues(spelling.replace("_)", `${operand.sql})`), operand, (values) => new Set(values).size);
}

export function sum(operand) {
  return folding("SUM", operand, (a, b) => a + b);
}

export function min(operand) {
  return folding("MIN", operand, (least, value) => (least <= value ? least : value));
}

export function max(operand) {
  return folding("MAX", operand, (most, value) => (most >= value ? most : value));
}

export function avg(operand) {
  return overValues(`AVG(${operand.sql})`, operand, (values) =>
    values.length > 0 ? values.reduce((a, b) => a + b) / values.length : null,
  );
}

/** For arrays of one length. */
export function sumArrayLong(operand) {
  return folding("sumArrayLong", operand, (a, b) => a.map((value, i) => value + b[i]));
}
