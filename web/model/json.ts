import { isInteger, parse } from "lossless-json";
import * as v from "valibot";

export const ticks = v.union([v.number(), v.bigint()]);
export const scalar = v.union([v.string(), v.number(), v.bigint(), v.boolean()]);

/** Keeps every digit of a large integer, such as a time in nanoseconds. */
export function parseNumber(digits: string): number | bigint {
  return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
}

/** Throws an error that names the field at fault. */
export function parseJson<Shape extends v.GenericSchema>(json: string, shape: Shape): v.InferOutput<Shape> {
  const result = v.safeParse(shape, parse(json, null, parseNumber));
  if (result.success) return result.output;
  const [issue] = result.issues;
  const field = v.getDotPath(issue);
  if (issue.expected === "never") throw new Error(`there is no field "${field}"`);
  throw new Error(field ? `"${field}" is wrong (${issue.message})` : issue.message);
}
