import type { RetentionSelection, Ticks, TimelineEvent, TimeUnit } from "edgefunnel";
import { breakdownName } from "../breakdown.js";
import { toSpec } from "../funnel.js";
import { isAnyEvent, matchName } from "../match.js";
import { periodName } from "../periods.js";
import { DEFAULT_PERIODS, type Retention, retentionSpec } from "../retention.js";
import { bucketName } from "../selection.js";
import { DAY_MS, toMs } from "../time.js";
import { offsetMs, zoneOf } from "../zone.js";
import { anchorAt, type Listing } from "./listing.js";

/** 1 January 1970 was a Thursday, and weeks start on Monday. */
const DAYS_FROM_MONDAY = 3;

export function retentionListing(retention: Retention, selection: RetentionSelection, unit: TimeUnit): Listing {
  const { start, return: back, where, asOf, entry } = retention;
  // A user who enters in several periods is in each one's cohort.
  const isOfEntries = entry === "each" && selection.start === undefined;
  return {
    spec: retentionSpec(retention),
    selection,
    title: `${isOfEntries ? "Entries of users" : "Users"} who ${describe(retention, selection)}`,
    facts: factsOf(retention, selection, unit),
    noun: isOfEntries ? "entry" : "user",
    timeName: "Entered",
    zone: zoneOf(retention),
    scope: retention,
    timeline: {
      spec: toSpec({ steps: [start, back], window: "1d", where, asOf, timeZone: retention.timeZone }),
      mark: (rows, time) => markReturns(retention, unit, rows, time),
    },
  };
}

function describe(retention: Retention, { period, outcome = "returned" }: RetentionSelection): string {
  const { start, return: back, interval = "week", mode } = retention;
  if (period === undefined || outcome === "entered") return `entered with ${matchName(start)}`;
  const how = isAnyEvent(back) ? "" : ` with ${matchName(back)}`;
  const when = `${interval === "day" ? "on" : "in"} ${interval} ${period}${mode === "onOrAfter" ? " or later" : ""}`;
  return `${outcome === "absent" ? "did not return" : "returned"}${how} ${when}`;
}

function factsOf(retention: Retention, { start, period, bucket }: RetentionSelection, unit: TimeUnit): string[] {
  const { interval = "week", breakdown } = retention;
  const facts: string[] = [];
  if (start !== undefined) {
    const timeZone = zoneOf(retention);
    facts.push(`Entered: ${typeof start === "string" ? start : periodName(start, unit, { interval, timeZone })}`);
  } else if (period !== undefined) {
    facts.push(`Cohorts whose ${interval} ${period} has ended`);
  }
  if (bucket && breakdown) facts.push(`${breakdownName(breakdown)}: ${bucketName(bucket)}`);
  return facts;
}

/** The entry, and the first return in each period. */
function markReturns(retention: Retention, unit: TimeUnit, rows: readonly TimelineEvent[], time: Ticks) {
  const { interval = "week", periods = DEFAULT_PERIODS, mode } = retention;
  const entry = anchorAt(rows, time);
  const marks = new Map(entry ? [[entry, "entry"]] : []);
  let marked = -1;
  for (const row of rows) {
    if (row.time <= time || !row.matches.includes(2)) continue;
    const period = periodsBetween(retention, unit, time, row.time);
    if (period >= periods && mode !== "onOrAfter") break;
    if (period > marked) marks.set(row, `return, ${interval} ${period}`);
    // With "onOrAfter", one return past the last period counts for them all.
    if (period >= periods) break;
    marked = period;
  }
  return marks;
}

function periodsBetween(retention: Retention, unit: TimeUnit, from: Ticks, to: Ticks): number {
  const { interval = "week", clock } = retention;
  const days = interval === "week" ? 7 : 1;
  if (clock === "rolling") return Math.floor(toMs(BigInt(to) - BigInt(from), unit) / (days * DAY_MS));
  const numberOf = (time: Ticks) => {
    const ms = Math.floor(toMs(time, unit));
    const onClock = new Date(ms + offsetMs(ms, zoneOf(retention)));
    if (interval === "month") return onClock.getUTCFullYear() * 12 + onClock.getUTCMonth();
    return Math.floor((onClock.getTime() / DAY_MS + DAYS_FROM_MONDAY) / days);
  };
  return numberOf(to) - numberOf(from);
}
