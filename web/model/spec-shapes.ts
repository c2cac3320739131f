// The package checks a retention or paths spec only when it runs. These shapes check what the page needs to edit one.

import { EdgefunnelError } from "edgefunnel";
import * as v from "valibot";
import type { Filter } from "./conditions.js";
import { scalar } from "./json.js";
import { matchOf, type NamedMatch } from "./match.js";

/** A spec may give null for a field that it leaves out. */
export function maybe<Shape extends v.GenericSchema>(shape: Shape) {
  return v.optional(
    v.pipe(
      v.nullable(shape),
      v.transform((value) => value ?? undefined),
    ),
  );
}

export const whole = v.pipe(v.number(), v.integer());

const anything = v.optional(v.unknown());
/** `readScope` checks these. */
export const SCOPE_FIELDS = {
  where: anything,
  from: anything,
  to: anything,
  asOf: anything,
  timeZone: anything,
  cohort: anything,
};

export const matchShape = v.union([
  scalar,
  v.pipe(
    v.strictObject({
      event: maybe(v.union([scalar, v.pipe(v.array(scalar), v.nonEmpty())])),
      where: maybe(v.string()),
      label: maybe(v.string()),
    }),
    v.check(({ event, where }) => event !== undefined || Boolean(where)),
  ),
]);

export function readMatch(given: v.InferOutput<typeof matchShape>, filters: readonly Filter[]): NamedMatch {
  return { ...matchOf(given, filters), label: typeof given === "object" ? given.label : undefined };
}

export function readShape<Shape extends v.GenericSchema>(shape: Shape, spec: unknown): v.InferOutput<Shape> {
  const result = v.safeParse(shape, spec);
  if (result.success) return result.output;
  const [issue] = result.issues;
  const problem = issue.expected === "never" ? "an unknown" : issue.input === undefined ? "no" : "a wrong value in the";
  throw new EdgefunnelError("spec", `The spec has ${problem} field "${v.getDotPath(issue)}"`);
}
