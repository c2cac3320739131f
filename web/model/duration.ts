import { formatDuration, type TimeUnit } from "edgefunnel";
import { counted } from "./format.js";
import type { Moment } from "./funnel.js";
import { DAY_MS, toMs } from "./time.js";

export const DURATION_UNITS = {
  s: { name: "second", ms: 1000 },
  m: { name: "minute", ms: 60_000 },
  h: { name: "hour", ms: 3_600_000 },
  d: { name: "day", ms: DAY_MS },
};
export type Letter = keyof typeof DURATION_UNITS;

/** Undefined for anything but the form that the builder writes, such as "30m". */
export function durationParts(duration: Moment): [amount: number, letter: Letter] | undefined {
  const [, amount, letter] = /^(\d+)([smhd])$/.exec(String(duration)) ?? [];
  return letter ? [Number(amount), letter as Letter] : undefined;
}

export function describeDuration(duration: NonNullable<Moment>, unit: TimeUnit): string {
  if (typeof duration !== "string") return formatDuration(duration, unit);
  const parts = durationParts(duration);
  return parts ? counted(parts[0], DURATION_UNITS[parts[1]].name) : duration;
}

export function durationMs(duration: NonNullable<Moment>, unit: TimeUnit): number | undefined {
  if (typeof duration !== "string") return toMs(duration, unit);
  const parts = durationParts(duration);
  return parts && parts[0] * DURATION_UNITS[parts[1]].ms;
}
