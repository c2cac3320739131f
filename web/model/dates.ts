// The days that a chart covers. A spec's `to` is exclusive, but the page shows the last day included.

import { type DatasetInfo, parseDuration, type Ticks } from "edgefunnel";
import { describeDuration } from "./duration.js";
import { DAY_MS, toMs, unitOf } from "./time.js";
import { formatOffset, instantMs, offsetMs, UTC, zoneOf } from "./zone.js";

/** An instant as a spec has it: text, or an integer in the time column's unit. */
export type TimeValue = Ticks | string | undefined;

/** Either end may count back from the newest event, as "-30d" does. */
export interface DateRange {
  from?: TimeValue;
  to?: TimeValue;
}

/** A range with all that it takes to read it. */
export interface Dates extends DateRange {
  timeZone?: string;
  asOf?: TimeValue;
}

/** Milliseconds since 1970, with `end` not included. */
export interface Bounds {
  start: number;
  end: number;
}

const DAYS: Intl.DateTimeFormatOptions = { month: "short", day: "numeric", timeZone: UTC };
const MINUTES: Intl.DateTimeFormatOptions = { ...DAYS, hour: "numeric", minute: "2-digit" };
const YEARS_SHOWN = { start: Date.parse("0001-01-03"), end: Date.parse("9999-01-01") };

/** The zone's date at an instant, such as "2026-01-31". */
export function dayOf(ms: number, zone = UTC): string {
  return new Date(ms + offsetMs(ms, zone)).toISOString().slice(0, 10);
}

export function addDays(day: string, days: number): string {
  return dayOf(Date.parse(day) + days * DAY_MS);
}

export function isMidnight(ms: number, zone: string): boolean {
  return instantMs(dayOf(ms, zone), zone) === ms;
}

/** An end at midnight is written as a day, and so follows the zone if that is changed. */
export function toRange({ start, end }: Bounds, zone = UTC): DateRange {
  const written = (ms: number) => (isMidnight(ms, zone) ? dayOf(ms, zone) : new Date(ms).toISOString());
  return { from: written(start), to: written(end) };
}

/** The duration of a time such as "-30d". Undefined for a fixed time. */
export function timeBack(time: TimeValue): string | undefined {
  const isRelative = typeof time === "string" && time.startsWith("-") && parseDuration(time.slice(1)) !== undefined;
  return isRelative ? time.slice(1) : undefined;
}

/** An open end is the data's first or last whole day, unless `asOf` ends it. Undefined if the times are not dates. */
export function boundsOf(dates: Dates, info: DatasetInfo): Bounds | undefined {
  if (info.minTime === null || info.maxTime === null) return undefined;
  const { from, to } = dates;
  const [unit, zone] = [unitOf(info), zoneOf(dates)];

  function read(time: NonNullable<TimeValue>): number {
    const back = timeBack(time);
    if (back) return newestMs(dates, info) - Number(parseDuration(back)) / 1e6;
    return typeof time === "string" ? instantMs(time, zone) : toMs(time, unit);
  }

  function midnight(time: Ticks, daysLater: number): number {
    const ms = toMs(time, unit);
    return isShown(ms) ? instantMs(addDays(dayOf(ms, zone), daysLater), zone) : Number.NaN;
  }

  function openEnd(maxTime: Ticks): number {
    const ofData = midnight(maxTime, 1);
    if (dates.asOf === undefined) return ofData;
    const asOf = newestMs(dates, info);
    // `asOf` is included, so the last tick of a day leaves that day whole.
    const next = asOf + toMs(1, unit);
    const end = isShown(next) && isMidnight(next, zone) ? next : asOf;
    // A range that counts back from `asOf` keeps its length, wherever the data ends.
    return timeBack(from) ? end : Math.min(end, ofData);
  }

  const start = from === undefined ? midnight(info.minTime, 0) : read(from);
  const end = to === undefined ? openEnd(info.maxTime) : read(to);
  return isShown(start) && isShown(end) ? { start, end } : undefined;
}

/** What relative dates count back from. Events over a day in the future do not move it. */
export function newestMs(dates: Dates, info: DatasetInfo): number {
  const { asOf } = dates;
  const unit = unitOf(info);
  if (asOf !== undefined) return typeof asOf === "string" ? instantMs(asOf, zoneOf(dates)) : toMs(asOf, unit);
  const [oldest, newest] = [toMs(info.minTime ?? 0, unit), toMs(info.maxTime ?? 0, unit)];
  const committed = Date.parse(info.committedAt);
  return oldest <= committed && newest > committed + DAY_MS ? committed : newest;
}

/** Such as "Jan 5 – 20" or "in the last 30 days". It does not name the zone. */
export function describeRange(dates: Dates, info: DatasetInfo): string {
  const { from, to } = dates;
  const [fromBack, toBack] = [from, to].map((time) => {
    // Counted back from `asOf`, the days are fixed and are not the data's last.
    const back = dates.asOf === undefined ? timeBack(time) : undefined;
    return back && describeDuration(back, unitOf(info));
  });
  if (fromBack && to === undefined) {
    const isUpToNow = Math.abs(Date.now() - newestMs(dates, info)) < DAY_MS;
    return `in the ${isUpToNow ? "" : "data's "}last ${fromBack.replace(/^1 /, "")}`;
  }
  if (fromBack && toBack) return `${fromBack} to ${toBack} back`;

  const bounds = boundsOf(dates, info);
  if (!bounds || bounds.start >= bounds.end) {
    const ends = [from !== undefined && `from ${from}`, to !== undefined && `before ${to}`];
    return ends.filter(Boolean).join(", ") || "at any time";
  }
  return describeBounds(bounds, zoneOf(dates));
}

export function describeBounds({ start, end }: Bounds, zone: string): string {
  const onClock = (ms: number) => ms + offsetMs(ms, zone);
  const isDays = isMidnight(start, zone) && isMidnight(end, zone);
  const year = new Date(onClock(start)).getUTCFullYear() === new Date().getUTCFullYear() ? undefined : "numeric";
  const format = new Intl.DateTimeFormat(undefined, { ...(isDays ? DAYS : MINUTES), year });
  return format.formatRange(onClock(start), onClock(isDays ? end - 1 : end));
}

/** The same time for a reader that knows no zone: a day gets the offset of its midnight. */
export function withOffset(time: TimeValue, zone: string): TimeValue {
  if (zone === UTC || typeof time !== "string") return time;
  const ms = instantMs(time, zone);
  if (!isShown(ms) || ms === instantMs(time, UTC)) return time;
  const offset = offsetMs(ms, zone);
  if (offset % 60_000 !== 0) return new Date(ms).toISOString();
  return new Date(ms + offset).toISOString().replace(/(\.000)?Z/, formatOffset(offset));
}

/** Undoes `withOffset`: the same time for a reader in the zone. */
export function inZone(time: TimeValue, zone: string): TimeValue {
  if (zone === UTC || typeof time !== "string") return time;
  const ms = instantMs(time, UTC);
  if (!isShown(ms)) return time;
  if (isMidnight(ms, zone)) return dayOf(ms, zone);
  return ms === instantMs(time, zone) ? time : new Date(ms).toISOString();
}

function isShown(ms: number): boolean {
  return ms >= YEARS_SHOWN.start && ms <= YEARS_SHOWN.end;
}
