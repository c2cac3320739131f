// Instants and durations. A dataset counts them in its own unit, or in plain numbers if it has none.

import type { DatasetInfo, Ticks, TimeUnit } from "edgefunnel";
import { formatCount, formatDecimal } from "./format.js";

export const DAY_MS = 86_400_000;

const MS_PER_TICK: Record<TimeUnit, number> = { s: 1e3, ms: 1, us: 1e-3, ns: 1e-6 };
const DURATION_PARTS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;
const AGES = [
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function unitOf({ columns, roles }: DatasetInfo): TimeUnit | null {
  return columns.find(({ name }) => name === roles.time)?.unit ?? null;
}

export function toMs(ticks: Ticks, unit: TimeUnit): number {
  return Number(ticks) * MS_PER_TICK[unit];
}

/** The two largest parts, such as "3h 20m". */
export function formatDuration(ticks: Ticks, unit: TimeUnit | null): string {
  if (!unit) return formatDecimal(Number(ticks));
  const ms = toMs(ticks, unit);
  if (ms > 0 && ms < 1000) return ms < 1 ? `${formatDecimal(ms * 1000)}µs` : `${formatDecimal(ms)}ms`;
  if (ms < 10_000) return `${formatDecimal(ms / 1000)}s`;
  let seconds = Math.round(ms / 1000);
  const largest = DURATION_PARTS.findIndex(([, size]) => seconds >= size);
  const parts = DURATION_PARTS.slice(largest, largest + 2).map(([letter, size]) => {
    const count = Math.floor(seconds / size);
    seconds %= size;
    return count > 0 ? `${formatCount(count)}${letter}` : "";
  });
  return parts.join(" ").trim();
}

/** In UTC unless the style names a zone. A time that no date can show is given as it is stored. */
export function formatInstant(ticks: Ticks, unit: TimeUnit | null, style: Intl.DateTimeFormatOptions): string {
  const date = new Date(unit ? toMs(ticks, unit) : Number.NaN);
  return Number.isNaN(date.getTime()) ? String(ticks) : date.toLocaleString(undefined, { timeZone: "UTC", ...style });
}

export function formatAge(ms: number): string {
  const [unit, size] = AGES.find(([, size]) => ms >= size) ?? [];
  return unit && size ? new Intl.RelativeTimeFormat().format(-Math.floor(ms / size), unit) : "just now";
}
