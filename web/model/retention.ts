// A retention spec in the form that the page edits. Fields at their default stay left out.

import type { RetentionSpec } from "edgefunnel";
import * as v from "valibot";
import { type Breakdown, breakdownOf, shortBreakdown } from "./breakdown.js";
import type { Filter } from "./conditions.js";
import { isAnyEvent, type NamedMatch, shortStep } from "./match.js";
import { readScope, type Scope, scopeSpec } from "./scope.js";
import { matchShape, maybe, readMatch, readShape, SCOPE_FIELDS, whole } from "./spec-shapes.js";

/** What a spec means by leaving out `periods`. */
export const DEFAULT_PERIODS = 8;

const breakdownShape = v.strictObject({
  column: maybe(v.union([v.string(), v.array(v.string())])),
  expression: maybe(v.string()),
  limit: maybe(whole),
});

const retentionShape = v.strictObject({
  analysis: v.literal("retention"),
  start: matchShape,
  return: maybe(matchShape),
  interval: maybe(v.picklist(["day", "week", "month"])),
  periods: maybe(whole),
  entry: maybe(v.picklist(["first", "each"])),
  clock: maybe(v.picklist(["calendar", "rolling"])),
  mode: maybe(v.picklist(["on", "onOrAfter"])),
  breakdown: maybe(v.union([v.string(), breakdownShape])),
  ...SCOPE_FIELDS,
});

export interface Retention extends Scope, Pick<RetentionSpec, "interval" | "periods" | "entry" | "clock" | "mode"> {
  start: NamedMatch;
  return: NamedMatch;
  breakdown?: Breakdown;
}

export function readRetention(spec: unknown, filters: readonly Filter[]): Retention {
  const { analysis, ...given } = readShape(retentionShape, spec);
  return {
    ...given,
    ...readScope(given, filters),
    start: readMatch(given.start, filters),
    return: given.return === undefined ? { event: [] } : readMatch(given.return, filters),
    breakdown: breakdownOf(given.breakdown),
  } as Retention;
}

export function retentionSpec(retention: Retention): { analysis: "retention" } & RetentionSpec {
  const { start, return: back, breakdown, ...rest } = retention;
  return {
    analysis: "retention",
    start: shortStep(start),
    return: isAnyEvent(back) ? undefined : shortStep(back),
    ...rest,
    ...scopeSpec(retention),
    breakdown: shortBreakdown(breakdown),
  };
}
