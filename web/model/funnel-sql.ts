// A funnel as a SQL query, where the SQL functions have all its rules.

import type { DatasetInfo } from "edgefunnel";
import { literal, quoteName, toWhere, withCommentEnded } from "./conditions.js";
import type { Funnel, Step } from "./funnel.js";

/** The funnel's rules that the SQL functions lack, in words. */
export function rulesWithoutSql(funnel: Funnel): string[] {
  const { steps, from, to, asOf, unit } = funnel;
  const isUsed = {
    dates: [from, to, asOf].some((time) => time !== undefined),
    exclusions: funnel.exclude?.length,
    "the same value at every step": funnel.holdConstant?.length,
    cohorts: funnel.cohort,
    attempts: funnel.count === "attempts",
    "sessions or accounts": unit,
    "any order": funnel.order === "any",
    "optional steps": steps.some(({ optional }) => optional),
    "first times": steps.some(({ firstTime }) => firstTime),
    "a step's own time limit": steps.some(({ within }) => within !== undefined),
  };
  return Object.entries(isUsed).flatMap(([rule, used]) => (used ? [rule] : []));
}

/** SQL that gives the count of each step, with no breakdown and no sums. Undefined if it would count otherwise. */
export function funnelSql(funnel: Funnel, { roles }: DatasetInfo): string | undefined {
  if (rulesWithoutSql(funnel).length > 0) return undefined;
  const { steps, window, where, order, maxStepDuration } = funnel;
  const options = [
    ...(order === "strict" ? ["STRICT_ORDER", "KEEP_ALL"] : []),
    ...(funnel.strictIncrease ? ["STRICT_INCREASE"] : []),
    ...(maxStepDuration === undefined ? [] : [`maxStepDuration=${maxStepDuration}`]),
  ];
  const predicate = ({ event, where }: Step) => {
    const events = event.length > 0 ? [{ column: roles.event ?? "", operator: "in" as const, values: event }] : [];
    return toWhere([...events, ...(where ?? [])]) ?? "TRUE";
  };
  const rest = [...steps.map(predicate), ...options.map(literal)].map(
    (argument) => `    ${withCommentEnded(argument)}`,
  );
  const counts = steps.map((_, index) => `  COUNT(CASE WHEN depth >= ${index + 1} THEN 1 END) AS step_${index + 1}`);
  return [
    "WITH reached AS (",
    `  SELECT FunnelMaxStep(${quoteName(roles.time)}, ${literal(window)}, ${steps.length},`,
    rest.join(",\n"),
    "  ) AS depth",
    "  FROM events",
    ...(where ? [`  WHERE ${toWhere(where)}`] : []),
    `  GROUP BY ${quoteName(roles.user)}`,
    ")",
    `SELECT\n${counts.join(",\n")}`,
    "FROM reached",
  ].join("\n");
}

/** What the SQL view runs: the user's own query, or the funnel, or else an example. */
export function sqlOf(given: string | undefined, funnel: Funnel, info: DatasetInfo): string {
  return given ?? funnelSql(funnel, info) ?? exampleSql(info);
}

function exampleSql({ roles }: DatasetInfo): string {
  const totals = `COUNT(*) AS events, COUNT(DISTINCT ${quoteName(roles.user)}) AS users\nFROM events`;
  return roles.event ? `SELECT ${quoteName(roles.event)}, ${totals}\nGROUP BY 1\nORDER BY 2 DESC` : `SELECT ${totals}`;
}
