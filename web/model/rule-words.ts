// A chart's rules in words, for where their editors are out of sight.

import type { DatasetInfo, TimeUnit } from "edgefunnel";
import type { Cohort, CohortRule } from "./cohort.js";
import { describeFilter } from "./conditions.js";
import { describeRange } from "./dates.js";
import { describeDuration } from "./duration.js";
import { counted } from "./format.js";
import type { Funnel, Step } from "./funnel.js";
import { describeMatch } from "./match.js";
import type { Scope } from "./scope.js";
import { unitOf } from "./time.js";

export type StepRule = "within" | "firstTime" | "optional" | "sum";

export const ORDER_NAMES = { sequential: "in order", strict: "one right after another", any: "in any order" };

/** Such as "in order within 1 hour". */
export function describeOrder({ order = "sequential", window }: Funnel, unit: TimeUnit): string {
  return `${ORDER_NAMES[order]} within ${describeDuration(window, unit)}`;
}

export function describeStepRules({ within, firstTime, optional, sum }: Step, unit: TimeUnit): [StepRule, string][] {
  const rules: [StepRule, string | false | undefined][] = [
    ["within", within !== undefined && `within ${describeDuration(within, unit)}`],
    ["firstTime", firstTime && "first time only"],
    ["optional", optional && "optional"],
    ["sum", sum && `sum of ${sum}`],
  ];
  return rules.filter((rule): rule is [StepRule, string] => Boolean(rule[1]));
}

/** What narrows any analysis, apart from its dates. */
export function describeScope(
  scope: Pick<Funnel, "where" | "cohort" | "asOf" | "timeZone">,
  info: DatasetInfo,
): string[] {
  const { where, cohort, asOf, timeZone } = scope;
  return given([
    where && `Only events where ${describeFilter(where)}`,
    cohort && `Only users who ${describeCohort(cohort, timeZone, info)}`,
    asOf !== undefined && `As of ${asOf}`,
  ]);
}

/** For a file's name. With no dates and no filters it is empty. */
export function scopeWords(scope: Scope, info: DatasetInfo): string[] {
  const hasDates = (scope.from ?? scope.to) !== undefined;
  return given([hasDates && describeRange(scope, info), ...describeScope(scope, info)]);
}

/** Every rule that the builder's sentence does not name. */
export function describeRules(funnel: Funnel, info: DatasetInfo): string[] {
  const { steps, exclude = [], experiment } = funnel;
  const ofSteps = steps.map((step, index) => {
    const rules = describeStepRules(step, unitOf(info)).map(([, text]) => text);
    const parts = given([describeFilter(step.where), ...rules]);
    return parts.length > 0 && `Step ${index + 1}: ${parts.join(", ")}`;
  });
  return given([
    ...describeScope(funnel, info),
    ...ofSteps,
    ...exclude.map((rule) => `Stopped by ${describeMatch(rule)} between steps ${rule.after} and ${rule.before}`),
    ...describeRareRules(funnel, unitOf(info)),
    experiment && `Experiment on ${experiment.column}`,
  ]);
}

export function describeRareRules(funnel: Funnel, unit: TimeUnit): string[] {
  const { maxStepDuration, holdConstant = [], strictIncrease, trend } = funnel;
  return given([
    maxStepDuration !== undefined && `At most ${describeDuration(maxStepDuration, unit)} between two steps`,
    ...holdConstant.map((column) => `The same ${column} at every step`),
    strictIncrease && "Two steps cannot share an instant",
    trend?.attribution === "chain" && "Each counts in one period of the trend",
  ]);
}

/** Completes the phrase "users who". */
function describeCohort({ join, rules }: Cohort, timeZone: string | undefined, info: DatasetInfo): string {
  function describe(rule: CohortRule): string {
    const { isNegated } = rule;
    if ("saved" in rule) return `are ${isNegated ? "not " : ""}in ${rule.saved}`;
    if ("group" in rule) return `${isNegated ? "do not match " : ""}(${describeCohort(rule.group, timeZone, info)})`;
    const { did, atLeast, from, to } = rule;
    const verb = isNegated && atLeast === 1 ? "never did" : "did";
    const times = atLeast > 1 && `${isNegated ? "fewer than" : "at least"} ${counted(atLeast, "time")}`;
    const days = (from ?? to) !== undefined && `(${describeRange({ from, to, timeZone }, info)})`;
    return given([verb, describeMatch(did), times, days]).join(" ");
  }
  return rules.map(describe).join(` ${join} `);
}

function given(texts: (string | false | undefined)[]): string[] {
  return texts.filter((text): text is string => Boolean(text));
}
