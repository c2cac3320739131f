import type { DatasetInfo, Period, Ticks, TimeUnit, TrendSpec } from "edgefunnel";
import { addDays, boundsOf, dayOf } from "./dates.js";
import { durationMs } from "./duration.js";
import { type Funnel, trendZoneOf } from "./funnel.js";
import type { SideResult } from "./sides.js";
import { DAY_MS, formatInstant, toMs } from "./time.js";
import { formatOffset, instantMs, offsetMs, UTC } from "./zone.js";

type Interval = TrendSpec["interval"];

/** How time is cut into periods. */
export type Calendar = Pick<TrendSpec, "interval" | "timeZone">;

const HOUR_MS = DAY_MS / 24;
const STYLES: Record<Interval, Intl.DateTimeFormatOptions> = {
  hour: { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" },
  day: { month: "short", day: "numeric" },
  week: { month: "short", day: "numeric" },
  month: { month: "short", year: "numeric" },
};
/** A real period may be a little longer or shorter, by the calendar or a change of clocks. */
const USUAL_MS: Record<Interval, number> = { hour: HOUR_MS, day: DAY_MS, week: 7 * DAY_MS, month: 30.44 * DAY_MS };
const MAX_POINTS = 100;
const LONGEST_GAP = 400;

/** The funnel's trend, or else the shortest interval that gives a readable number of points. */
export function trendOf(funnel: Funnel, info: DatasetInfo): TrendSpec {
  if (funnel.trend) return funnel.trend;
  const { start = 0, end = 0 } = boundsOf(funnel, info) ?? {};
  const fitting = (["hour", "day", "week"] as const).find((interval) => end - start <= USUAL_MS[interval] * MAX_POINTS);
  return { interval: fitting ?? "month" };
}

export function calendarOf(funnel: Funnel): Required<Calendar> {
  return { interval: funnel.trend?.interval ?? "day", timeZone: trendZoneOf(funnel) };
}

/** Short, for an axis. */
export function periodLabel(start: Ticks, unit: TimeUnit, { interval, timeZone = UTC }: Calendar): string {
  return formatInstant(start, unit, STYLES[interval], timeZone);
}

/** No two periods have one name: an hour that the clocks repeat is given with its offset. */
export function periodName(start: Ticks, unit: TimeUnit, { interval, timeZone = UTC }: Calendar): string {
  const name = formatInstant(start, unit, { ...STYLES[interval], year: "numeric" }, timeZone);
  if (interval === "week") return `Week of ${name}`;
  const ms = toMs(start, unit);
  const isRepeated = interval === "hour" && isDate(ms) && isRepeatedOnClock(ms, timeZone);
  return isRepeated ? `${name} (UTC${formatOffset(offsetMs(ms, timeZone))})` : name;
}

/** Whether the dates, or the end of the data, leave out part of the period. Only a report by "each" says so itself. */
export function isCut({ start, cut }: Period, { funnel, report }: SideResult, info: DatasetInfo): boolean {
  const ms = toMs(start, report.timeUnit);
  const bounds = boundsOf(funnel, info);
  if (cut !== undefined || !bounds || !isDate(ms)) return cut ?? false;
  const lastEntry = Math.min(bounds.end, toMs(BigInt(report.asOf ?? 0) + 1n, report.timeUnit));
  return (funnel.from !== undefined && ms < bounds.start) || endOf(ms, calendarOf(funnel)) > lastEntry;
}

/** Whether some who entered in the period may still go on. By "chain", one who is pending may have started later. */
export function isStillOpen({ start, pending, open }: Period, { funnel, report }: SideResult): boolean {
  const { timeUnit, asOf } = report;
  const window = durationMs(funnel.window, timeUnit);
  const end = toMs(start, timeUnit) + USUAL_MS[calendarOf(funnel).interval];
  return open ?? (pending.some((count) => count > 0) && end + window > toMs(asOf ?? 0, timeUnit));
}

/** A report leaves out the periods in which nobody entered. Each gets a null here, so that the axis stays even. */
export function withGaps(starts: Ticks[], unit: TimeUnit, { interval }: Calendar): (Ticks | null)[] {
  const sorted = [...new Set(starts)].sort((a, b) => (a < b ? -1 : 1));
  return sorted.flatMap((start, index) => {
    const distance = toMs(start, unit) - toMs(sorted[index - 1] ?? start, unit);
    const missing = Math.min(Math.round(distance / USUAL_MS[interval]) - 1, LONGEST_GAP);
    return [...Array.from({ length: missing }, () => null), start];
  });
}

/** Whether it is in the years that an ISO date has four digits for. */
function isDate(ms: number): boolean {
  const year = new Date(ms).getUTCFullYear();
  return year > 0 && year < 9999;
}

function isRepeatedOnClock(ms: number, zone: string): boolean {
  const setBack = offsetMs(ms - DAY_MS, zone) - offsetMs(ms + DAY_MS, zone);
  const onClock = (instant: number) => instant + offsetMs(instant, zone);
  return setBack > 0 && [ms - setBack, ms + setBack].some((other) => onClock(other) === onClock(ms));
}

export function endOf(start: number, { interval, timeZone }: Required<Calendar>): number {
  if (interval === "hour") return start + HOUR_MS;
  const later = addDays(dayOf(start, timeZone), { day: 1, week: 7, month: 31 }[interval]);
  return instantMs(interval === "month" ? `${later.slice(0, 8)}01` : later, timeZone);
}
