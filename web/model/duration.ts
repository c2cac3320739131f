import { formatDuration, parseDuration, type Ticks, type TimeUnit } from "edgefunnel";
import { counted } from "./format.js";
import { DAY_MS, toMs } from "./time.js";

/** As a spec has it: text, or an integer in the time column's unit. */
export type Duration = Ticks | string;

/** The units that the builder offers, shortest first. */
export const DURATION_UNITS = {
  s: { name: "second", ms: 1000 },
  m: { name: "minute", ms: 60_000 },
  h: { name: "hour", ms: 3_600_000 },
  d: { name: "day", ms: DAY_MS },
};
export type UnitLetter = keyof typeof DURATION_UNITS;
type Parts = [amount: number, letter: UnitLetter];

/** As a whole number of one unit: the one it is written in, or else the longest that fits. "1h30m" is 90 minutes. */
export function durationParts(duration: Duration | undefined): Parts | undefined {
  const nanos = typeof duration === "string" ? parseDuration(duration) : undefined;
  if (nanos === undefined) return undefined;
  const fitting = Object.entries(DURATION_UNITS).flatMap(([letter, { ms }]): Parts[] => {
    const unit = BigInt(ms * 1e6);
    return nanos % unit === 0n ? [[Number(nanos / unit), letter as UnitLetter]] : [];
  });
  return fitting.find((parts) => parts.join("") === duration) ?? fitting.at(-1);
}

export function describeDuration(duration: Duration, unit: TimeUnit): string {
  if (typeof duration !== "string") return formatDuration(duration, unit);
  const parts = durationParts(duration);
  return parts ? counted(parts[0], DURATION_UNITS[parts[1]].name) : duration;
}

/** An integer is in the time column's unit, also when it is written as text. */
export function durationMs(duration: Duration, unit: TimeUnit): number {
  const nanos = parseDuration(String(duration));
  return nanos === undefined ? toMs(Number(duration), unit) : Number(nanos) / 1e6;
}
