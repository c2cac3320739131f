import { isInteger, parse } from "lossless-json";
import * as v from "valibot";

export const ticks = v.union([v.number(), v.bigint()]);
/** An instant or a duration, as a spec has it. */
export const ticksOrText = v.union([ticks, v.string()]);
export const positive = v.pipe(v.number(), v.integer(), v.minValue(1));
export const scalar = v.union([v.string(), v.number(), v.bigint(), v.boolean()]);

/** Keeps every digit of a large integer, such as a time in nanoseconds. */
export function parseNumber(digits: string): number | bigint {
  return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
}

export function parseExactly(json: string): unknown {
  return parse(json, null, parseNumber);
}
