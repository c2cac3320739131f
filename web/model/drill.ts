import type { BucketValue, DatasetInfo, Scalar } from "edgefunnel";
import * as v from "valibot";
import { type Breakdown, breakdownColumns } from "./breakdown.js";
import { profileColumnsOf } from "./columns.js";
import { type Condition, literal, parenthesized, withCondition } from "./conditions.js";
import { replaceStep } from "./edits.js";
import type { Funnel, Step } from "./funnel.js";
import { requiredBefore } from "./funnel.js";
import { positive, scalar } from "./json.js";

const part = v.nullable(scalar);

/** A row of a breakdown that was pressed, to see only that value. It holds the breakdown, for the way back. */
export const drillShape = v.pipe(
  v.object({
    column: v.optional(v.union([v.string(), v.pipe(v.array(v.string()), v.nonEmpty())])),
    expression: v.optional(v.string()),
    step: positive,
    value: v.union([part, v.array(part)]),
    limit: v.optional(positive),
    attribution: v.optional(v.picklist(["chain", "first", "last"])),
  }),
  v.check(
    ({ column, expression }) => (column === undefined) !== (expression === undefined),
    "needs one column or expression",
  ),
  v.check(({ column, value }) => [column].flat().length === [value].flat().length, "needs a value for each column"),
);
export type Drill = v.InferOutput<typeof drillShape>;

export function drillOf({ column, expression, step = 1, limit, attribution }: Breakdown, value: BucketValue): Drill {
  const kept = attribution === "each" ? undefined : attribution;
  return { column: column as Drill["column"], expression, step, value, limit, attribution: kept };
}

/** The breakdown that a drill came from, for a funnel whose steps may have changed since. */
export function breakdownBefore({ value: _, step, ...breakdown }: Drill, funnel: Funnel): Breakdown {
  const number = requiredBefore(funnel, step + 1);
  return { ...breakdown, step: number > 1 ? number : undefined };
}

export function drillConditions(drill: Drill): Condition[] {
  const values = [drill.value].flat();
  if (drill.expression !== undefined) return [expressionCondition(drill.expression, values[0] ?? null)];
  return breakdownColumns(drill).map((column, index) => {
    const value = values[index] ?? null;
    return value === null ? { column, operator: "null", values: [] } : { column, operator: "in", values: [value] };
  });
}

export function drillInto(funnel: Funnel, trail: readonly Drill[]): Funnel {
  return trail.reduce(withDrill, funnel);
}

/**
 * Why no filter gives the numbers of a row of the funnel's breakdown, as the end of a sentence. Undefined if a drill
 * does. The funnel is one that is counted, so it names its attribution.
 */
export function whyNoDrill({ breakdown = {}, steps, order, unit }: Funnel, info: DatasetInfo): string | undefined {
  const { step = 1, attribution } = breakdown;
  const columns = breakdownColumns(breakdown);
  const ofProfiles = profileColumnsOf(info).map(({ name }) => name);
  // A profile has one value in all of a user's rows, so a filter on it keeps or drops the user whole.
  const isOfProfile = columns.length > 0 && columns.every((column) => ofProfiles.includes(column));
  if (isOfProfile && (attribution === "each" || (step === 1 && unit?.column === undefined))) return undefined;
  if (order === "any") return "in any order there is no fixed step to filter";
  if (attribution === "chain") return "a filter would also count the other attempts";
  if (attribution !== "each") return `the ${attribution} value is not one that a step can be filtered by`;
  return steps[step - 1]?.firstTime ? "a filter on that step would change which time is the first" : undefined;
}

/** SQL has no literal for NaN or infinity. */
export function canFilterBy(value: BucketValue): boolean {
  return [value].flat().every((own) => typeof own !== "number" || Number.isFinite(own));
}

function expressionCondition(expression: string, value: Scalar | null): Condition {
  const operand = parenthesized(expression);
  return { sql: value === null ? `${operand} IS NULL` : `${operand} = ${literal(value)}` };
}

/** A drill is a filter on its step. With the order "any", steps have no fixed position, so it filters all rows. */
function withDrill(funnel: Funnel, drill: Drill): Funnel {
  const conditions = drillConditions(drill);
  if (funnel.order === "any") return { ...funnel, where: conditions.reduce(withCondition, funnel.where) };
  const index = Math.min(drill.step, funnel.steps.length) - 1;
  const step = funnel.steps[index] as Step;
  return replaceStep(funnel, index, { ...step, where: conditions.reduce(withCondition, step.where) });
}
