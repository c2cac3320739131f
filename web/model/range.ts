// The days on which users may enter a funnel. A spec's `to` is not included, while people name the last day that is.

import type { DatasetInfo } from "edgefunnel";
import type { Funnel, Moment } from "./funnel.js";
import { DAY_MS, toMs, unitOf } from "./time.js";

export type Range = Pick<Funnel, "from" | "to">;

/** Milliseconds since 1970, with `end` not included. */
export interface Span {
  start: number;
  end: number;
}

const DAYS: Intl.DateTimeFormatOptions = { month: "short", day: "numeric", timeZone: "UTC" };
const MINUTES: Intl.DateTimeFormatOptions = { ...DAYS, hour: "numeric", minute: "2-digit" };
const YEARS_SHOWN = { start: Date.parse("0001-01-01"), end: Date.parse("9999-01-01") };

export function dayOf(ms: number): string {
  return new Date(ms).toISOString().slice(0, 10);
}

export function toRange({ start, end }: Span): Range {
  const written = (ms: number) => (ms % DAY_MS === 0 ? dayOf(ms) : new Date(ms).toISOString());
  return { from: written(start), to: written(end) };
}

/** An open end is the data's first or last whole day. Undefined if the times are not dates. */
export function spanOfRange({ from, to }: Range, info: DatasetInfo): Span | undefined {
  const unit = unitOf(info);
  if (info.minTime === null || info.maxTime === null) return undefined;
  const midnight = (ms: number) => Math.floor(ms / DAY_MS) * DAY_MS;
  const read = (moment: NonNullable<Moment>) => (typeof moment === "string" ? parseUtc(moment) : toMs(moment, unit));
  const start = from === undefined ? midnight(toMs(info.minTime, unit)) : read(from);
  const end = to === undefined ? midnight(toMs(info.maxTime, unit)) + DAY_MS : read(to);
  return [start, end].every((ms) => ms >= YEARS_SHOWN.start && ms <= YEARS_SHOWN.end) ? { start, end } : undefined;
}

export function describeRange(range: Range, info: DatasetInfo): string {
  const span = spanOfRange(range, info);
  if (!span || span.start >= span.end) {
    const ends = [range.from !== undefined && `from ${range.from}`, range.to !== undefined && `before ${range.to}`];
    return ends.filter(Boolean).join(", ") || "at any time";
  }
  const isDays = span.start % DAY_MS === 0 && span.end % DAY_MS === 0;
  const year = new Date(span.start).getUTCFullYear() === new Date().getUTCFullYear() ? undefined : "numeric";
  const format = new Intl.DateTimeFormat(undefined, { ...(isDays ? DAYS : MINUTES), year });
  return format.formatRange(span.start, isDays ? span.end - DAY_MS : span.end);
}

/** Text with no zone is UTC, as it is to the engine. */
function parseUtc(text: string): number {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return Number.NaN;
  return Date.parse(/:\d\d(?:\.\d+)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text) ? `${text}Z` : text);
}
