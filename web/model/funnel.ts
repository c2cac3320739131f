// A funnel spec in the one form that the page edits: every step an object, every event a list.

import { EdgefunnelError, type FunnelSpec, type Scalar } from "edgefunnel";
import * as v from "valibot";
import { parseJson, scalar, ticks } from "./json.js";

/** A spec's step needs an event or a predicate, so this one stands for any event. */
const ANY_ROW = "TRUE";

const text = v.optional(v.string());
const whole = v.optional(v.pipe(v.number(), v.integer()));
export const moment = v.optional(v.union([ticks, v.string()]));

const match = {
  event: v.optional(v.pipe(v.union([scalar, v.array(scalar)]), v.transform(asList)), []),
  where: v.optional(v.pipe(v.string(), v.transform(withoutAnyRow))),
};
const step = v.pipe(
  v.unknown(),
  v.transform((given) => (v.is(scalar, given) ? { event: given } : given)),
  v.strictObject({ ...match, label: text }),
);
const breakdown = v.pipe(
  v.unknown(),
  v.transform((given) => (typeof given === "string" ? { column: given } : given)),
  v.strictObject({ column: v.string(), step: whole, limit: whole }),
);

/** Checks only what the page needs in order to show a spec. The engine judges the rest. */
const funnelShape = v.strictObject({
  steps: v.pipe(v.array(step), v.minLength(1)),
  window: moment,
  where: text,
  from: moment,
  to: moment,
  asOf: moment,
  order: v.optional(v.picklist(["sequential", "strict", "any"])),
  maxStepDuration: moment,
  strictIncrease: v.optional(v.boolean()),
  exclude: v.optional(v.array(v.strictObject({ ...match, after: whole, before: whole }))),
  holdConstant: v.optional(v.array(v.string())),
  count: v.optional(v.picklist(["users", "attempts"])),
  breakdown: v.optional(breakdown),
  trend: v.optional(v.strictObject({ interval: v.picklist(["hour", "day", "week", "month"]), timeZone: text })),
  cohort: v.optional(v.union([v.string(), v.strictObject({ not: v.string() })])),
});

export type Funnel = v.InferOutput<typeof funnelShape>;
export type Step = Funnel["steps"][number];
export type Exclusion = NonNullable<Funnel["exclude"]>[number];
export type Match = Pick<Step, "event" | "where">;
export type Moment = Funnel["from"];

export const MOST_STEPS = 64;
export const DEFAULT_WINDOW = "7d";

export function parseFunnel(json: string): Funnel {
  try {
    return parseJson(json, funnelShape);
  } catch (cause) {
    throw new EdgefunnelError("spec", `The funnel spec cannot be read: ${(cause as Error).message}`, { cause });
  }
}

/** The shortest spec that means the same. */
export function toSpec({ steps, exclude, holdConstant, breakdown, ...rest }: Funnel): FunnelSpec {
  return {
    steps: steps.map((step) => (isPlain(step) ? (step.event[0] as Scalar) : shortMatch(step))),
    ...rest,
    exclude: exclude?.length ? exclude.map(shortMatch) : undefined,
    holdConstant: holdConstant?.length ? holdConstant : undefined,
    breakdown: breakdown && !breakdown.step && !breakdown.limit ? breakdown.column : breakdown,
  };
}

export function eventsName({ event }: Match): string {
  return event.length === 0 ? "Any event" : event.join(" or ");
}

export function stepName(step: Step): string {
  return step.label ?? eventsName(step);
}

function isPlain({ event, where, label }: Step): boolean {
  return event.length === 1 && !where && !label;
}

function shortMatch<Given extends Match>(given: Given) {
  const { event, where } = given;
  if (event.length === 0) return { ...given, event: undefined, where: where ?? ANY_ROW };
  return { ...given, event: event.length === 1 ? event[0] : event };
}

function asList(event: Scalar | Scalar[]): Scalar[] {
  return Array.isArray(event) ? event : [event];
}

function withoutAnyRow(where: string): string | undefined {
  return where === ANY_ROW ? undefined : where;
}
