// The page keeps a filter as a list of conditions, and writes SQL from it. It never reads SQL: a link carries the lists
// beside the spec, and SQL for which it has no list stays one condition, as it was written.

import type { Scalar } from "edgefunnel";
import * as v from "valibot";
import { parseExactly, scalar } from "./json.js";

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

const comparisonShape = v.pipe(
  v.object({
    column: v.string(),
    operator: v.picklist(Object.keys(OPERATORS) as Operator[]),
    values: v.array(scalar),
  }),
  v.check(({ operator, values }) => takesList(operator) || values.length === Number(takesValues(operator))),
);
export type Comparison = v.InferOutput<typeof comparisonShape>;
export type Condition = Comparison | { sql: string };

/** A row must meet every condition. A filter is never empty: where there is no condition, it is left out. */
export type Filter = Condition[];
const filtersShape = v.array(v.array(v.union([comparisonShape, v.object({ sql: v.string() })])));

export function toWhere(filter: Filter = []): string | undefined {
  const parts = filter.map((condition) => {
    if (!("sql" in condition)) return comparisonSql(condition);
    return filter.length === 1 ? condition.sql : parenthesized(condition.sql);
  });
  return parts.join(" AND ") || undefined;
}

/** The filter in `known` whose SQL is exactly `where`, or else `where` as one condition. Both count the same rows. */
export function filterOf(where: string | undefined, known: readonly Filter[]): Filter | undefined {
  if (!where) return undefined;
  return known.find((filter) => toWhere(filter) === where) ?? [{ sql: where }];
}

/** The filters that a link must carry for `filterOf` to restore them. One that is only SQL needs no entry. */
export function filtersToKeep(filters: (Filter | undefined)[]): Filter[] | undefined {
  const isBareSql = (filter: Filter) => filter.length === 1 && filter.every((condition) => "sql" in condition);
  const kept = filters.filter((filter) => filter !== undefined).filter((filter) => !isBareSql(filter));
  return kept.length > 0 ? kept : undefined;
}

/** Reads what `filtersToKeep` gave. If that is damaged, the filters show as SQL and count the same. */
export function parseFilters(json: string | null): Filter[] {
  try {
    return v.parse(filtersShape, parseExactly(json ?? "[]"));
  } catch {
    return [];
  }
}

export function withCondition(filter: Filter | undefined, condition: Condition): Filter {
  return [...(filter ?? []), condition];
}

export function withoutCondition(filter: Filter, index: number): Filter | undefined {
  return filter.length > 1 ? filter.toSpliced(index, 1) : undefined;
}

export function takesList(operator: Operator): boolean {
  return operator === "in" || operator === "notIn";
}

export function takesValues(operator: Operator): boolean {
  return operator !== "null" && operator !== "notNull";
}

export function describeCondition(condition: Condition): string {
  return conditionParts(condition).join("");
}

/** Its description, with each value as a part of its own. */
export function conditionParts(condition: Condition): string[] {
  if ("sql" in condition) return [condition.sql];
  const { column, operator, values } = condition;
  const separator = operator === "in" ? " or " : ", ";
  return [
    column,
    ` ${OPERATORS[operator]}`,
    ...values.flatMap((value, index) => [index > 0 ? separator : " ", value === "" ? "(empty)" : String(value)]),
  ];
}

export function describeFilter(filter: Filter = []): string {
  return filter.map(describeCondition).join(" and ");
}

/** SQL that was typed, made safe to have more after it: a comment at its end gets a line break. */
export function withCommentEnded(sql: string): string {
  return sql.includes("--") ? `${sql}\n` : sql;
}

export function parenthesized(sql: string): string {
  return `(${withCommentEnded(sql)})`;
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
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
