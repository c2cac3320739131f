// A funnel spec in the one form that the page edits: every step an object, every event a list, every
// filter a list of conditions, and the cohort a list of rules.

import { type AnyFunnelSpec, checkSpec, type FunnelStepSpec, type Ticks } from "edgefunnel";
import { type Breakdown, breakdownOf, shortBreakdown } from "./breakdown.js";
import { type Cohort, cohortExpression, cohortOf, filtersInCohort } from "./cohort.js";
import { type Filter, filterOf, toWhere } from "./conditions.js";
import type { Dates } from "./dates.js";
import { eventsName, type Match, matchOf, shortMatch, shortStep } from "./match.js";
import { checkZone, UTC, zoneOf } from "./zone.js";

export interface Step extends Match, Omit<FunnelStepSpec, keyof Match> {}

export interface Exclusion extends Match {
  after: number;
  before: number;
}

/** The fields that the page keeps in another form than a spec does. */
type Converted = "steps" | "where" | "exclude" | "breakdown" | "cohort" | keyof Dates;

/** A trend has a `timeZone` only if that differs from the funnel's, as in links that version 0.1 wrote. */
export interface Funnel extends Omit<AnyFunnelSpec, Converted>, Dates {
  steps: Step[];
  where?: Filter;
  window: Ticks | string;
  exclude?: Exclusion[];
  breakdown?: Breakdown;
  cohort?: Cohort;
}

export const MAX_STEPS = 64;

/** Throws if the spec is wrong. `filters` are the lists of conditions that its SQL may have been written from. */
export function funnelOf(given: AnyFunnelSpec, filters: readonly Filter[] = []): Funnel {
  const checked = checkSpec(given);
  const { trend, cohort } = checked;
  const zone = zoneOf(checked);
  checkZone(zone);
  checkZone(trend?.timeZone, ["trend", "timeZone"]);
  // Labels and the breakdown are taken as given, so that the defaults that were filled in stay defaults.
  const labelOf = (index: number) => (given.steps[index] as FunnelStepSpec).label ?? undefined;
  return {
    ...(checked as Omit<Funnel, Converted>),
    where: filterOf(checked.where, filters),
    steps: checked.steps.map((step, index) => ({ ...step, ...matchOf(step, filters), label: labelOf(index) })),
    exclude: checked.exclude.map((rule) => ({ ...rule, ...matchOf(rule, filters) })),
    breakdown: breakdownOf(given.breakdown),
    trend: trend && { ...trend, timeZone: trend.timeZone === zone ? undefined : trend.timeZone },
    cohort: cohort === undefined ? undefined : cohortOf(cohort, filters, zone),
  } as Funnel;
}

/** The shortest spec that means the same. */
export function toSpec({ steps, ...rest }: Funnel): AnyFunnelSpec {
  const { order, count, strictIncrease, exclude, holdConstant, timeZone } = rest;
  return {
    steps: steps.map(shortStep),
    ...rest,
    where: toWhere(rest.where),
    timeZone: timeZone === UTC ? undefined : timeZone,
    order: order === "sequential" ? undefined : order,
    count: count === "users" ? undefined : count,
    strictIncrease: strictIncrease || undefined,
    exclude: exclude?.length ? exclude.map(shortMatch) : undefined,
    holdConstant: holdConstant?.length ? holdConstant : undefined,
    breakdown: shortBreakdown(rest.breakdown),
    cohort: rest.cohort && cohortExpression(rest.cohort, zoneOf(rest)),
  };
}

/** Choosing a zone ends the trend's own. */
export function withDates(funnel: Funnel, dates: Dates): Funnel {
  const { trend } = funnel;
  return { ...funnel, ...dates, trend: trend && "timeZone" in dates ? { ...trend, timeZone: undefined } : trend };
}

/** The zone of the trend's periods. */
export function trendZoneOf(funnel: Funnel): string {
  return funnel.trend?.timeZone ?? zoneOf(funnel);
}

export function filtersIn({ steps, exclude = [], where, cohort }: Funnel): (Filter | undefined)[] {
  return [...[...steps, ...exclude].map((match) => match.where), where, ...filtersInCohort(cohort)];
}

export function stepName(step: Step): string {
  return step.label ?? eventsName(step);
}

/** The numbers of the steps that are not optional. */
export function requiredSteps({ steps }: Pick<Funnel, "steps">): number[] {
  return steps.flatMap(({ optional }, index) => (optional ? [] : [index + 1]));
}

/** The number of the last step before this one that is not optional, or 0 before the first. */
export function requiredBefore({ steps }: Funnel, number: number): number {
  return steps.slice(0, number - 1).findLastIndex(({ optional }) => !optional) + 1;
}

/** The number of the next step that is not optional. After the last step it is the last's. */
export function requiredAfter({ steps }: Funnel, number: number): number {
  return steps.findIndex(({ optional }, index) => index >= number && !optional) + 1 || steps.length;
}

export function summedSteps({ steps }: Funnel): number[] {
  return steps.flatMap(({ sum }, index) => (sum === undefined ? [] : [index + 1]));
}
