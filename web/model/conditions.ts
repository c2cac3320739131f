// A spec holds its filters as SQL. The builder shows them as conditions, and keeps other SQL as it is written.

import type { Scalar } from "edgefunnel";
import { parseNumber } from "./json.js";

export const OPERATORS = {
  in: "is",
  notIn: "is not",
  like: "contains",
  notLike: "does not contain",
  ">": ">",
  ">=": "≥",
  "<": "<",
  "<=": "≤",
  notNull: "is set",
  null: "is not set",
} as const;
export type Operator = keyof typeof OPERATORS;

export interface Comparison {
  column: string;
  operator: Operator;
  values: Scalar[];
  /** The SQL that it was read from. Writing it anew would quote the name, which may change what that means. */
  written?: string;
}
export type Condition = Comparison | { sql: string };

const NAME = String.raw`"(?:[^"]|"")+"|[A-Za-z_]\w*`;
const LITERAL = String.raw`'(?:[^']|'')*'|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|TRUE|FALSE`;
const LIST = String.raw`\(\s*(?:${LITERAL})(?:\s*,\s*(?:${LITERAL}))*\s*\)`;
const OPERATOR = String.raw`[<>!]=|<>|[=<>]|\b(?:NOT )?(?:IN|LIKE)\b|\bIS (?:NOT )?NULL`;
const COMPARISON = new RegExp(String.raw`^(${NAME})\s*(${OPERATOR})\s*(${LITERAL}|${LIST})?$`, "i");
/** Quoted text, and all else that bears on where a conjunction may be split. */
const TOKEN = /'(?:[^']|'')*'|"(?:[^"]|"")*"|[()]|\b(?:AND|OR|BETWEEN|CASE)\b|--|\/\*|`/gi;
const BY_SQL: Record<string, Operator> = {
  "=": "in",
  IN: "in",
  "!=": "notIn",
  "<>": "notIn",
  "NOT IN": "notIn",
  LIKE: "like",
  "NOT LIKE": "notLike",
  "IS NULL": "null",
  "IS NOT NULL": "notNull",
};

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function parseConditions(where: string | undefined): Condition[] {
  return where ? conjuncts(where).map((sql) => parseComparison(sql) ?? { sql }) : [];
}

export function toWhere(conditions: readonly Condition[]): string | undefined {
  const parts = conditions.map((condition) => {
    if (!("sql" in condition)) return condition.written ?? comparisonSql(condition);
    if (conditions.length === 1 || isEnclosed(condition.sql)) return condition.sql;
    // The line break ends a comment, which would swallow the parenthesis.
    return condition.sql.includes("--") ? `(${condition.sql}\n)` : `(${condition.sql})`;
  });
  return parts.join(" AND ") || undefined;
}

export function withCondition(where: string | undefined, condition: Condition): string | undefined {
  return toWhere([...parseConditions(where), condition]);
}

export function takesValues(operator: Operator): boolean {
  return operator !== "null" && operator !== "notNull";
}

export function describeCondition(condition: Condition): string {
  if ("sql" in condition) return condition.sql;
  const { column, operator, values } = condition;
  return `${column} ${OPERATORS[operator]} ${values.join(operator === "in" ? " or " : ", ")}`.trim();
}

export function describeWhere(where: string | undefined): string {
  return parseConditions(where).map(describeCondition).join(" and ");
}

function comparisonSql({ column, operator, values }: Comparison): string {
  const name = quoteName(column);
  const list = values.map(literal).join(", ");
  switch (operator) {
    case "in":
      return values.length === 1 ? `${name} = ${list}` : `${name} IN (${list})`;
    case "notIn":
      return values.length === 1 ? `${name} <> ${list}` : `${name} NOT IN (${list})`;
    case "like":
    case "notLike":
      return `${name} ${operator === "like" ? "LIKE" : "NOT LIKE"} ${literal(containing(String(values[0])))}`;
    case "null":
      return `${name} IS NULL`;
    case "notNull":
      return `${name} IS NOT NULL`;
    default:
      return `${name} ${operator} ${list}`;
  }
}

export function literal(value: Scalar): string {
  if (typeof value === "string") return `'${value.replaceAll("'", "''")}'`;
  return typeof value === "boolean" ? String(value).toUpperCase() : String(value);
}

function containing(text: string): string {
  return `%${text.replace(/[\\%_]/g, "\\$&")}%`;
}

function parseComparison(sql: string): Comparison | undefined {
  const [, name, word, operand = ""] = COMPARISON.exec(sql) ?? [];
  if (!name || !word) return undefined;
  const column = name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name;
  const operator = BY_SQL[word.toUpperCase()] ?? (word as Operator);
  const values = (operand.match(new RegExp(LITERAL, "gi")) ?? []).map(parseLiteral);
  if (takesValues(operator) !== values.length > 0 || /IN$/i.test(word) !== operand.startsWith("(")) return undefined;
  if (operator !== "like" && operator !== "notLike") return { column, operator, values, written: sql };
  const part = String(values[0]).slice(1, -1).replace(/\\(.)/gs, "$1");
  return containing(part) === values[0] ? { column, operator, values: [part], written: sql } : undefined;
}

function parseLiteral(sql: string): Scalar {
  if (sql.startsWith("'")) return sql.slice(1, -1).replaceAll("''", "'");
  return /^[-\d]/.test(sql) ? parseNumber(sql) : sql.toUpperCase() === "TRUE";
}

/** Splits at the outermost ANDs, unless something could make one of them mean anything else. */
function conjuncts(where: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of where.matchAll(TOKEN)) {
    if (/^(?:--|\/\*|`)/.test(token) || (depth === 0 && /^(?:OR|BETWEEN|CASE)$/i.test(token))) return [where];
    depth += Number(token === "(") - Number(token === ")");
    if (depth > 0 || token.toUpperCase() !== "AND") continue;
    parts.push(where.slice(start, index).trim());
    start = index + token.length;
  }
  return [...parts, where.slice(start).trim()];
}

function isEnclosed(sql: string): boolean {
  let depth = 0;
  for (const { 0: token, index } of sql.matchAll(TOKEN)) {
    depth += Number(token === "(") - Number(token === ")");
    if (depth === 0) return sql.startsWith("(") && index === sql.length - 1;
  }
  return false;
}
