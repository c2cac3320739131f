// How drivers and experiments word and draw a difference.

import type { Experiment } from "edgefunnel";

/** A p below this is significant. */
const LEVEL = 0.05;
/** The level at which a report warns of its variants' sizes. */
const MISMATCH_LEVEL = 0.001;

const LEAST_P_SHOWN = 0.001;
const P = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 2, roundingMode: "floor" });
const LIFT = new Intl.NumberFormat(undefined, {
  style: "percent",
  minimumFractionDigits: 1,
  signDisplay: "exceptZero",
});

export type Range = readonly [low: number, high: number];
export type Direction = "higher" | "lower" | "unclear";

export function directionOf({ difference, p }: { difference: number | null; p: number | null }): Direction {
  if (p === null || p >= LEVEL || !difference) return "unclear";
  return difference > 0 ? "higher" : "lower";
}

export function isMismatched({ splitP }: Experiment): boolean {
  return splitP !== null && splitP < MISMATCH_LEVEL;
}

/** It rounds down, so that a p is shown on the side of the level where it is. */
export function formatP(p: number): string {
  return p < LEAST_P_SHOWN ? `<${P.format(LEAST_P_SHOWN)}` : P.format(p);
}

export function formatLift(lift: number): string {
  return LIFT.format(lift);
}

/** An axis that holds all the ranges, with 0 in its middle. */
export function axisAroundZero(ranges: readonly Range[]): Range {
  const reach = ranges.reduce((most, [low, high]) => Math.max(most, -low, high), 0) || 1;
  return [-reach, reach];
}
