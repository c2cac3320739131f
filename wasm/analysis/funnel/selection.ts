// A selection names one number of a report. This checks it, and turns it into conditions on the table of chains.

import { Field } from "../../base/field.js";
import type { Scalar, Ticks } from "../../base/schema.js";
import type { Condition, UserList } from "../analysis.js";
import { type BucketValue, checkBucketValue, checkValue, equality, hasOtherValue, hasValue } from "../breakdown.js";
import { ifGiven } from "../spec-fields.js";
import type { Part } from "./encoding.js";
import type { CheckedSpec } from "./spec.js";
import { checkRequiredStep, checkStepNumber, engineNumber, requiredSteps } from "./steps.js";
import type { BucketKey, FunnelReport, NextKey } from "./types.js";

export const OUTCOMES = ["converted", "dropped", "pending"] as const;

export interface CheckedSelection {
  step: number;
  outcome: (typeof OUTCOMES)[number];
  bucket?: BucketKey<BucketValue>;
  period?: Ticks;
  variant?: { kind: "value" | "mixed" | "unassigned" | "open"; value: Scalar | null };
  next?: NextKey & { after: number };
  timeToConvert?: { after: number; from?: Ticks; to?: Ticks };
}

type Breakdown = NonNullable<CheckedSpec["breakdown"]>;

const FIELDS = ["step", "outcome", "bucket", "period", "variant", "next", "timeToConvert"] as const;
const DURATION = "an integer in the time column's unit";

export function checkSelection(spec: CheckedSpec, selection: unknown): CheckedSelection {
  const fields = Field.option("selection", selection).record(FIELDS);
  const step = checkStepNumber(fields.step, 1, spec.steps.length);
  if (!spec.trend) fields.period.optional?.refuse("left out, as the spec has no trend");
  if (!spec.breakdown) fields.bucket.optional?.refuse("left out, as the spec has no breakdown");
  if (!spec.experiment) fields.variant.optional?.refuse("left out, as the spec has no experiment");
  return {
    step,
    outcome: fields.outcome.optional?.choice(OUTCOMES) ?? "converted",
    bucket: ifGiven(fields.bucket, (field) => checkBucket(field, spec.breakdown as Breakdown)),
    period: fields.period.optional?.ticks("the start of one of the trend's periods"),
    variant: ifGiven(fields.variant, checkVariant),
    next: ifGiven(fields.next, (field) => checkNext(field, spec, step)),
    timeToConvert: ifGiven(fields.timeToConvert, (field) => checkTimeToConvert(field, spec, step)),
  };
}

function checkBucket(field: Field, breakdown: Breakdown): BucketKey<BucketValue> {
  const fields = keyOf(field, ["kind", "value"]);
  const kind = fields.kind.choice(["value", "other", "unreached"]);
  if (kind === "value") return { kind, value: checkBucketValue(fields.value, breakdown) };
  if (breakdown.attribution === "each") fields.kind.refuse('"value", as the attribution "each" has no other buckets');
  return { kind, value: null };
}

function checkVariant(field: Field): CheckedSelection["variant"] {
  const fields = keyOf(field, ["kind", "value"]);
  const kind = fields.kind.optional?.choice(["value", "mixed", "unassigned", "open"]) ?? "value";
  return { kind, value: kind === "value" ? fields.value.scalar("a variant's value") : null };
}

function checkNext(field: Field, { steps }: CheckedSpec, step: number): CheckedSelection["next"] {
  const fields = keyOf(field, ["after", "kind", "event"]);
  const after = checkRequiredStep(fields.after, steps, 1, step) ?? checkStepNumber(fields.after, 1, step);
  const kind = fields.kind.choice(["event", "nothing"]);
  return { after, kind, event: kind === "event" ? checkValue(fields.event) : null };
}

function checkTimeToConvert(field: Field, { steps }: CheckedSpec, step: number): CheckedSelection["timeToConvert"] {
  if (step === 1) field.refuse("left out at step 1, as no step comes before it");
  // A bin of a histogram has a count, which is ignored.
  const { after, from, to } = field.record(["after", "from", "to", "count"]);
  return {
    after: checkRequiredStep(after, steps, 1, step - 1) ?? 1,
    from: from.optional?.ticks(DURATION),
    to: to.optional?.ticks(DURATION),
  };
}

/** Ignores any other fields, so that a row of a result can stand for its own key. */
function keyOf<Name extends string>(field: Field, names: Name[]): Record<Name, Field> {
  const others = field.isRecord ? Object.keys(field.value as object) : [];
  return field.record([...names, ...(others as Name[])]);
}

/** What a selection needs the engine to match anew. Its other fields pick among the chains that this gives. */
export function partOf(
  { breakdown, trend }: CheckedSpec,
  { bucket, period, variant }: Pick<CheckedSelection, "bucket" | "period" | "variant">,
): Part | undefined {
  const part = {
    value: bucket && breakdown?.attribution === "each" ? [bucket.value].flat() : undefined,
    period: trend?.attribution === "each" ? period : undefined,
    variant: variant && { value: variant.value, isMixed: variant.kind === "mixed", isOpen: variant.kind === "open" },
  };
  return Object.values(part).some((field) => field !== undefined) ? part : undefined;
}

/** `report` is called only for the bucket "other", since only the report tells which values that has. */
export async function selectChains(
  spec: CheckedSpec,
  selection: CheckedSelection,
  report: () => Promise<FunnelReport<BucketValue>>,
): Promise<Pick<UserList, "table" | "conditions">> {
  const { step, bucket, period, next, timeToConvert } = selection;
  const numberOf = (number: number) => engineNumber(spec.steps, number);
  const part = partOf(spec, selection);
  const conditions = [outcomeCondition(spec, selection)];
  if (period !== undefined && part?.period === undefined) conditions.push(['"period" = ?', period]);
  if (next?.kind === "nothing") conditions.push(['NOT "has_next"']);
  if (next?.kind === "event") conditions.push(['"has_next"'], equality('"next_event"', next.event));
  if (timeToConvert?.from !== undefined) conditions.push(['"elapsed" >= ?', timeToConvert.from]);
  if (timeToConvert?.to !== undefined) conditions.push(['"elapsed" < ?', timeToConvert.to]);
  if (bucket && spec.breakdown && !part?.value) {
    conditions.push(...(await bucketConditions(bucket, spec.breakdown, numberOf(spec.breakdown.step), report)));
  }
  const timed = timeToConvert && { timedFrom: numberOf(timeToConvert.after), timedTo: numberOf(step) };
  const filled = spec.steps[step - 1]?.optional && numberOf(step);
  return { table: { name: "chains", nextAfter: next && numberOf(next.after), filled, ...timed }, conditions };
}

function outcomeCondition({ steps }: CheckedSpec, { outcome, step }: CheckedSelection): Condition {
  // The table then has only the chains that fill the step, and none stops there.
  if (steps[step - 1]?.optional) return [outcome === "converted" ? "TRUE" : "FALSE"];
  const depth = engineNumber(steps, step);
  if (outcome === "converted") return ['"depth" >= ?', depth];
  return ['"depth" = ? AND "depth" < ? AND "pending" = ?', depth, requiredSteps(steps).length, outcome === "pending"];
}

async function bucketConditions(
  { kind, value }: BucketKey<BucketValue>,
  breakdown: Breakdown,
  depth: number,
  report: () => Promise<FunnelReport<BucketValue>>,
): Promise<Condition[]> {
  if (kind === "unreached") return [['"depth" < ?', depth]];
  const own = kind === "value" ? hasValue(value) : hasOtherValue(breakdown, (await report()).breakdown ?? []);
  return [['"depth" >= ?', depth], own];
}
