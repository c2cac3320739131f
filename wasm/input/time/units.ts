import type { TimeUnit } from "../../schema.js";

export const UNITS: readonly TimeUnit[] = ["s", "ms", "us", "ns"];

export const NANOS_IN: Record<TimeUnit, bigint> = { s: 1_000_000_000n, ms: 1_000_000n, us: 1_000n, ns: 1n };

/** The sizes of epoch counts that are taken for each unit. Each covers the years 1973 to 5138, or as far as it can. */
export const MAGNITUDES: Record<TimeUnit, { from: number; below: number }> = {
  s: { from: 0, below: 1e11 },
  ms: { from: 1e11, below: 1e14 },
  us: { from: 1e14, below: 1e17 },
  ns: { from: 1e17, below: Infinity },
};

export function unitOfMagnitude(count: number): TimeUnit {
  return UNITS.find((unit) => Math.abs(count) < MAGNITUDES[unit].below) ?? "ns";
}

export function finer(a: TimeUnit, b: TimeUnit): TimeUnit {
  return NANOS_IN[a] < NANOS_IN[b] ? a : b;
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  const quotient = value / divisor;
  return quotient * divisor > value ? quotient - 1n : quotient;
}
