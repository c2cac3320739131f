// A cohort in the one form that the page edits: a list of rules.
// A spec's cohort reads its dates in UTC. Here they are in the chart's zone, and are converted on the way in and out.

import type { CohortExpression } from "edgefunnel";
import type { Filter } from "./conditions.js";
import { type DateRange, inZone, type TimeValue, withOffset } from "./dates.js";
import { type Match, matchOf, shortStep } from "./match.js";

/** The users with at least so many matching rows, from `from` and before `to`. */
export interface Behaviour extends DateRange {
  did: Match;
  atLeast: number;
}

export type CohortRule = { isNegated: boolean } & ({ saved: string } | Behaviour | { group: Cohort });

export interface Cohort {
  join: "and" | "or";
  /** Never empty. */
  rules: CohortRule[];
}

export function cohortOf(expression: CohortExpression, filters: readonly Filter[], zone: string): Cohort {
  const rulesOf = (parts: readonly CohortExpression[]) => parts.map((part) => ruleOf(part, filters, zone));
  if (typeof expression === "object" && "or" in expression) return { join: "or", rules: rulesOf(expression.or) };
  const parts = typeof expression === "object" && "and" in expression ? expression.and : [expression];
  return { join: "and", rules: rulesOf(parts) };
}

export function cohortExpression(cohort: Cohort, zone: string): CohortExpression {
  const [only, ...others] = cohort.rules;
  // Without the list, a group that stands alone would come back as the whole cohort.
  return only && others.length === 0 && !("group" in only && !only.isNegated)
    ? ruleExpression(only, zone)
    : groupExpression(cohort, zone);
}

export function filtersInCohort(cohort: Cohort | undefined): (Filter | undefined)[] {
  return (cohort?.rules ?? []).flatMap((rule) => {
    if ("group" in rule) return filtersInCohort(rule.group);
    return "did" in rule ? [rule.did.where] : [];
  });
}

function ruleOf(expression: CohortExpression, filters: readonly Filter[], zone: string): CohortRule {
  if (typeof expression === "string") return { isNegated: false, saved: expression };
  if ("not" in expression) {
    const inner = ruleOf(expression.not, filters, zone);
    return { ...inner, isNegated: !inner.isNegated };
  }
  if (!("did" in expression)) return { isNegated: false, group: cohortOf(expression, filters, zone) };
  const { did, atLeast = 1 } = expression;
  const [from, to] = [expression.from, expression.to].map((time) => inZone(time as TimeValue, zone));
  return { isNegated: false, did: matchOf(did, filters), atLeast, from, to };
}

function groupExpression({ join, rules }: Cohort, zone: string): CohortExpression {
  const parts = rules.map((rule) => ruleExpression(rule, zone));
  return join === "and" ? { and: parts } : { or: parts };
}

function ruleExpression(rule: CohortRule, zone: string): CohortExpression {
  if (rule.isNegated) return { not: ruleExpression({ ...rule, isNegated: false }, zone) };
  if ("saved" in rule) return rule.saved;
  if ("group" in rule) return groupExpression(rule.group, zone);
  const [from, to] = [rule.from, rule.to].map((time) => withOffset(time, zone));
  return { did: shortStep(rule.did), atLeast: rule.atLeast > 1 ? rule.atLeast : undefined, from, to };
}
