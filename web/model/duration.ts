import { parseDuration, type Ticks, type TimeUnit } from "edgefunnel";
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

const LETTERS = Object.keys(DURATION_UNITS) as UnitLetter[];
const ONE_UNIT = /^([\d.]+)\s*([a-z]+)$/i;
/** With no exponent, which a duration cannot have. */
const PLAIN = new Intl.NumberFormat("en", { useGrouping: false, maximumFractionDigits: 9 });
const LOCAL = new Intl.NumberFormat(undefined, { maximumFractionDigits: 9 });

/**
 * In one unit: the one that it is written in, or else the longest that fits. "1h30m" is 90 minutes.
 * Undefined if the text is no duration.
 */
export function durationParts(duration: Duration, unit: TimeUnit): Parts | undefined {
  const ms = durationMs(duration, unit);
  if (Number.isNaN(ms)) return undefined;
  const [, amount, name] = ONE_UNIT.exec(String(duration).trim()) ?? [];
  const written = name && LETTERS.find((letter) => parseDuration(`1${letter}`) === parseDuration(`1${name}`));
  return written ? [Number(amount), written] : partsOfMs(ms);
}

export function durationOf([amount, letter]: Parts): string {
  return PLAIN.format(amount) + letter;
}

export function durationOfMs(ms: number): string {
  return durationOf(partsOfMs(ms));
}

export function describeDuration(duration: Duration, unit: TimeUnit): string {
  const parts = durationParts(duration, unit);
  if (!parts) return String(duration);
  const [amount, letter] = parts;
  return `${LOCAL.format(amount)} ${DURATION_UNITS[letter].name}${amount === 1 ? "" : "s"}`;
}

/** An integer is in the time column's unit, also when it is written as text. NaN if the text is no duration. */
export function durationMs(duration: Duration, unit: TimeUnit): number {
  const nanos = parseDuration(String(duration));
  return nanos === undefined ? toMs(Number(duration), unit) : Number(nanos) / 1e6;
}

function partsOfMs(ms: number): Parts {
  const letter = LETTERS.findLast((own) => ms % DURATION_UNITS[own].ms === 0) ?? "s";
  return [ms / DURATION_UNITS[letter].ms, letter];
}
