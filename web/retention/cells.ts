// What may be said of a retention report's cohorts and cells.

import type { DatasetInfo, RetentionCohort, RetentionReport, RetentionSlice } from "edgefunnel";
import { type Bounds, boundsOf, newestMs } from "../model/dates.js";
import { counted } from "../model/format.js";
import { endOf } from "../model/periods.js";
import type { Retention } from "../model/retention.js";
import { DAY_MS, toMs } from "../model/time.js";
import type { Reported } from "../state/use-report.js";

export type RetentionResult = Reported<Retention, RetentionReport>;
type Interval = RetentionReport["interval"];

export const INTERVAL_NAMES: Record<Interval, string> = { day: "Day", week: "Week", month: "Month" };

/** Such as "Week 2", or "Week 2+" where later returns count too. */
export function periodTitle({ asked, report }: RetentionResult, period: number): string {
  return `${INTERVAL_NAMES[report.interval]} ${period}${asked.mode === "onOrAfter" ? "+" : ""}`;
}

/** Completes the phrase "returned". */
export function inPeriod({ asked, report }: RetentionResult, period: number): string {
  return `in ${report.interval} ${period}${asked.mode === "onOrAfter" ? " or later" : ""}`;
}

/** With an entry in each period, one user can be counted many times. */
export function countedEntries({ entry }: Retention, count: number): string {
  return counted(count, entry === "each" ? "entry" : "user");
}

/** How many of a cohort's periods have begun. The zeros of the later ones say nothing. */
export function periodsBegun({ asked, report }: RetentionResult, { start, ended }: RetentionCohort): number {
  const { interval, timeUnit, asOf } = report;
  // A rolling period begins with the cohort's first entry and ends with its last, so two can be running at once.
  const length = (interval === "week" ? 7 : 1) * DAY_MS;
  const rolled = Math.floor((toMs(asOf ?? start, timeUnit) - toMs(start, timeUnit)) / length);
  const latest = asked.clock === "rolling" ? rolled : ended.filter(Boolean).length;
  return Math.min(latest + 1, ended.length);
}

/** The days on which users could enter. Undefined if the times are not dates. */
export function entryBounds(retention: Retention, info: DatasetInfo): Bounds | undefined {
  const asked = boundsOf(retention, info);
  const data = boundsOf({ timeZone: retention.timeZone }, info);
  if (!asked || !data) return undefined;
  const newest = retention.asOf === undefined ? data.end : newestMs(retention, info) + 1;
  return { start: Math.max(asked.start, data.start), end: Math.min(asked.end, data.end, newest) };
}

/** The part of a cohort's calendar period that is within `entries`. Undefined if that is all of it. */
export function cutPart({ start }: RetentionCohort, report: RetentionReport, entries: Bounds): Bounds | undefined {
  const first = Math.round(toMs(start, report.timeUnit));
  const end = endOf(first, report);
  const part = { start: Math.max(first, entries.start), end: Math.min(end, entries.end) };
  return part.start < part.end && (part.start > first || part.end < end) ? part : undefined;
}

/** How many cohorts a point of the curve rests on. */
export function cohortsEnded({ cohorts }: RetentionSlice, period: number): number {
  return cohorts.filter(({ ended }) => ended[period]).length;
}
