// A dataset counts time in its own unit.

import type { DatasetInfo, Ticks, TimeUnit } from "edgefunnel";
import { isFixedOffset, offsetMs, UTC } from "./zone.js";

export const DAY_MS = 86_400_000;

const MS_PER_TICK: Record<TimeUnit, number> = { s: 1e3, ms: 1, us: 1e-3, ns: 1e-6 };
const AGES = [
  ["day", DAY_MS],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const AGE = new Intl.RelativeTimeFormat();

const dateFormats = new Map<string, Intl.DateTimeFormat>();

export function unitOf({ columns, roles }: DatasetInfo): TimeUnit {
  return columns.find(({ name }) => name === roles.time)?.unit as TimeUnit;
}

export function toMs(ticks: Ticks, unit: TimeUnit): number {
  return Number(ticks) * MS_PER_TICK[unit];
}

/** From the oldest event to the newest. */
export function dataDurationMs(info: DatasetInfo): number {
  return toMs(BigInt(info.maxTime ?? 0) - BigInt(info.minTime ?? 0), unitOf(info));
}

/** In `zone`, unless the style names its own. A time that no date can show is given as it is stored. */
export function formatInstant(ticks: Ticks, unit: TimeUnit, style: Intl.DateTimeFormatOptions, zone = UTC): string {
  const date = new Date(toMs(ticks, unit));
  if (Number.isNaN(date.getTime())) return String(ticks);
  const timeZone = style.timeZone ?? zone;
  if (!isFixedOffset(timeZone)) return dateFormat({ ...style, timeZone }).format(date);
  const onClock = new Date(date.getTime() + offsetMs(0, timeZone));
  return dateFormat({ ...style, timeZone: UTC })
    .format(onClock)
    .replace(UTC, timeZone);
}

/** Making a format takes far longer than using it. */
function dateFormat(style: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
  const key = JSON.stringify(style);
  const format = dateFormats.get(key) ?? new Intl.DateTimeFormat(undefined, style);
  dateFormats.set(key, format);
  return format;
}

export function formatAge(ms: number): string {
  const [unit, size] = AGES.find(([, size]) => ms >= size) ?? [];
  return unit && size ? AGE.format(-Math.floor(ms / size), unit) : "just now";
}
