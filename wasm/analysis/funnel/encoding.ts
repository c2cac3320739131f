// A funnel's spec as the engine takes it. engine/analysis/funnel/funnel.h describes that.

import type { Scalar, Ticks } from "../../base/schema.js";
import { encodeTagged } from "../../bindings/tagged.js";
import type { EngineSpec, ReleasedCohort } from "../analysis.js";
import type { CheckedSpec } from "./spec.js";
import { engineNumber } from "./steps.js";

/** One of the funnels that a report holds beside its total. */
export type Part = {
  value?: (Scalar | null)[];
  period?: Ticks;
  variant?: { value: Scalar | null; isMixed: boolean; isOpen: boolean };
  unit?: Scalar;
};

export function encodeFunnel(spec: CheckedSpec, part?: Part): EngineSpec {
  const { window, where, from, to, asOf, timeZone, maxStepDuration, breakdown, trend, unit, experiment } = spec;
  const numberOf = (step: number) => engineNumber(spec.steps, step);
  const exclude = spec.exclude.map(({ after, before, ...match }) => {
    return { ...match, after: numberOf(after), before: numberOf(before) };
  });
  const fields = {
    // A label changes no count.
    steps: spec.steps.map(({ label: _, ...step }) => step),
    window,
    where,
    from,
    to,
    asOf,
    order: spec.order === "sequential" ? undefined : spec.order,
    maxStepDuration,
    strictIncrease: spec.strictIncrease || undefined,
    exclude: unlessEmpty(exclude),
    holdConstant: unlessEmpty(spec.holdConstant),
    count: spec.count === "users" ? undefined : spec.count,
    breakdown: breakdown && { ...breakdown, step: numberOf(breakdown.step), attribution: unlessChain(breakdown) },
    trend: trend && { ...trend, attribution: unlessChain(trend) },
    timeZone,
    unit: unit && { ...unit },
    experiment: experiment && { column: experiment.column },
    part,
  };
  return {
    name: "funnel",
    fields,
    users: spec.cohort,
    isAsOfNewestTime: asOf === undefined,
    identity: isReleased(spec) ? (users) => releasedIdentity(spec, users) : undefined,
  };
}

function unlessChain({ attribution }: { attribution?: string }): string | undefined {
  return attribution === "chain" ? undefined : attribution;
}

/** Whether version 0.1 had all that the spec uses. */
function isReleased({ steps, timeZone, unit, experiment, breakdown, trend }: CheckedSpec): boolean {
  const ofSteps = steps.flatMap(({ within, firstTime, optional, sum }) => [within, firstTime, optional, sum]);
  const later = [...ofSteps, timeZone, unit, experiment, unlessChain(breakdown ?? {}), unlessChain(trend ?? {})];
  return later.every((field) => field === undefined) && (!breakdown || typeof breakdown.column === "string");
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

/**
 * Version 0.1 made a funnel's fingerprint from this list, and its states must still merge. Never change the list:
 * a spec that uses any later field must have no identity, so that its fingerprint comes from its fields.
 */
function releasedIdentity(spec: CheckedSpec, users: ReleasedCohort | undefined): Uint8Array {
  const { breakdown, trend } = spec;
  return encodeTagged([
    spec.steps.map(({ event = [], where = null }) => [event, where]),
    spec.window,
    spec.where ?? null,
    spec.from ?? null,
    spec.to ?? null,
    spec.asOf ?? null,
    spec.order,
    spec.maxStepDuration ?? null,
    spec.strictIncrease,
    spec.exclude.map(({ event = [], where = null, after, before }) => [event, where, after, before]),
    spec.holdConstant,
    spec.count === "attempts",
    breakdown ? [breakdown.column as string, breakdown.step, breakdown.limit] : null,
    trend ? [trend.interval, trend.timeZone] : null,
    users ? [users.excluded, users.encodedKeys] : null,
  ]);
}
