// Checks an experiment, and compares its variants with the control.

import { EdgefunnelError } from "../../base/errors.js";
import type { Field } from "../../base/field.js";
import { sum } from "../../base/lists.js";
import { quote } from "../../base/quote.js";
import type { Scalar } from "../../base/schema.js";
import { COLUMN, ifGiven } from "../spec-fields.js";
import { chiSquareTail, differenceInterval, ratioInterval, twoProportionP } from "../statistics.js";
import type { Experiment, ExperimentSpec, Slice, Variant } from "./types.js";

/** The users who have one value, or none, or several. */
export interface VariantGroup {
  isMixed: boolean;
  value: Scalar | null;
  slice: Slice;
}

const MAX_VARIANTS = 100;
const UNEVEN_P = 0.001;
const NO_COMPARISON = { lift: null, liftInterval: null, difference: null, differenceInterval: null, p: null };

export function checkExperiment(field: Field): ExperimentSpec {
  const { column, control, weights } = field.record(["column", "control", "weights"]);
  return {
    column: column.text(COLUMN),
    control: control.scalar("the value of the variant to compare with"),
    weights: ifGiven(weights, checkWeights),
  };
}

function checkWeights(field: Field): Record<string, number> {
  const names = field.isRecord ? Object.keys(field.value as object) : [];
  if (names.length < 2) field.refuse("an object with a number for each of two or more variants");
  const weights = Object.entries(field.record(names)).map(([name, weight]) => {
    const number = weight.value as number;
    return [name, Number.isFinite(number) && number > 0 ? number : weight.refuse("a positive number")];
  });
  return Object.fromEntries(weights);
}

/** `everyone` is how many entered the whole funnel. Adds to `warnings` whatever makes the comparison doubtful. */
export function compareVariants(
  spec: ExperimentSpec,
  groups: VariantGroup[],
  everyone: number,
  warnings: string[],
): Experiment {
  const variants = groups.flatMap(({ value, slice }): Variant[] => {
    const [entered, converted] = [slice.counts[0], slice.counts.at(-1)] as [number, number];
    return value === null ? [] : [{ value, entered, converted, ...slice, ...NO_COMPARISON }];
  });
  if (variants.length > MAX_VARIANTS) {
    const reason = `has ${variants.length} values, and an experiment may have ${MAX_VARIANTS} variants`;
    throw new EdgefunnelError("limit", `experiment.column ${reason}`, { reason, path: ["experiment", "column"] });
  }
  // As text, since a flag or a key of `weights` cannot tell 1 from "1".
  const control = variants.find(({ value }) => String(value) === String(spec.control));
  const others = variants.filter((variant) => variant !== control);
  if (!control) {
    warnings.push(
      `Nobody of the control ${quote(String(spec.control))} entered at least a window before asOf, so no variant has a lift.`,
    );
  }
  const sizeOf = (isMixed: boolean) => {
    return groups.find((group) => group.value === null && group.isMixed === isMixed)?.slice.counts[0] ?? 0;
  };
  return {
    variants: control ? [control, ...others.map((variant) => compared(variant, control))] : others,
    mixed: sizeOf(true),
    unassigned: sizeOf(false),
    open: everyone - sum(groups, ({ slice }) => slice.counts[0] ?? 0),
    splitP: testSplit(spec, variants, warnings),
  };
}

function compared(variant: Variant, control: Variant): Variant {
  const own = { users: variant.entered, converted: variant.converted };
  const base = { users: control.entered, converted: control.converted };
  const [low, high] = ratioInterval(own, base);
  return {
    ...variant,
    lift: base.converted > 0 ? variant.conversion / control.conversion - 1 : null,
    liftInterval: base.converted > 0 && own.converted > 0 ? [low - 1, high - 1] : null,
    difference: variant.conversion - control.conversion,
    differenceInterval: differenceInterval(own, base),
    p: twoProportionP(own, base),
  };
}

function testSplit(spec: ExperimentSpec, variants: Variant[], warnings: string[]): number | null {
  const sizes = new Map(variants.map(({ value, entered }) => [String(value), entered]));
  const weights = new Map(spec.weights ? Object.entries(spec.weights) : [...sizes.keys()].map((name) => [name, 1]));
  const unweighted = [...sizes.keys()].find((name) => !weights.has(name));
  if (unweighted !== undefined) {
    warnings.push(`The variant ${quote(unweighted)} has no weight, so the split was not tested.`);
    return null;
  }
  if (sizes.size === 0 || weights.size < 2) return null;
  const perWeight = sum(variants, ({ entered }) => entered) / sum([...weights.values()], (weight) => weight);
  const statistic = sum([...weights], ([name, weight]) => {
    return ((sizes.get(name) ?? 0) - weight * perWeight) ** 2 / (weight * perWeight);
  });
  const p = chiSquareTail(statistic, weights.size - 1);
  if (p < UNEVEN_P) {
    warnings.push(
      `The variants' sizes are too far from ${spec.weights ? "their weights" : "an even split"} to be chance ` +
        `(p < ${UNEVEN_P}). Check how users were assigned before you trust the lift.`,
    );
  }
  return p;
}
