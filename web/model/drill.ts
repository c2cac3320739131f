import * as v from "valibot";
import { type Comparison, withCondition } from "./conditions.js";
import { replaceStep } from "./edits.js";
import type { Funnel, Step } from "./funnel.js";
import { scalar } from "./json.js";

/** One row of a breakdown that the reader has gone into. */
export const drillShape = v.object({
  column: v.string(),
  step: v.pipe(v.number(), v.integer(), v.minValue(1)),
  value: v.nullable(scalar),
});
export type Drill = v.InferOutput<typeof drillShape>;

export function drillCondition({ column, value }: Drill): Comparison {
  return value === null ? { column, operator: "null", values: [] } : { column, operator: "in", values: [value] };
}

/** Makes each drill a filter on its step. In any order no step has a fixed place, so there it filters all rows. */
export function drillInto(funnel: Funnel, trail: readonly Drill[]): Funnel {
  return trail.reduce((narrowed, drill) => {
    const condition = drillCondition(drill);
    if (narrowed.order === "any") return { ...narrowed, where: withCondition(narrowed.where, condition) };
    const index = Math.min(drill.step, narrowed.steps.length) - 1;
    const step = narrowed.steps[index] as Step;
    return replaceStep(narrowed, index, { ...step, where: withCondition(step.where, condition) });
  }, funnel);
}
