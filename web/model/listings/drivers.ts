import type { DriversSelection, Ticks, TimelineEvent, TimeUnit } from "edgefunnel";
import { type DriversQuery, driverName, driversSpec } from "../drivers.js";
import { describeDuration, durationMs } from "../duration.js";
import { requiredAfter, type Step, toSpec } from "../funnel.js";
import { stepTitle } from "../selection.js";
import type { Side } from "../sides.js";
import { toMs } from "../time.js";
import { zoneOf } from "../zone.js";
import { anchorAt, type Listing } from "./listing.js";

export function driversListing(side: Side, query: DriversQuery, selection: DriversSelection, unit: TimeUnit): Listing {
  const { funnel } = side;
  const { where, asOf, timeZone } = funnel;
  const { driver, outcome } = selection;
  const [here, next] = [query.step, requiredAfter(funnel, query.step)].map((number) => stepTitle(funnel, number));
  const anchorStep = funnel.steps[query.step - 1] as Step;
  const steps = [{ event: anchorStep.event, where: anchorStep.where }];
  const lookback = query.lookback ?? funnel.window;
  const having = selection.side === "without" ? "Without" : "With";
  const when = driver?.column === undefined ? ` in the ${describeDuration(lookback, unit)} before` : "";
  const did = {
    converted: `went on from ${here} to ${next}`,
    dropped: `did not go on from ${here} to ${next}`,
    open: `reached ${here} too recently to tell`,
  };
  const facts = driver ? [`${having} ${driverName(driver)}${when}`] : [];
  if (outcome !== "open") facts.push("Only those whose time to go on is over");

  function mark(rows: readonly TimelineEvent[], time: Ticks): Map<TimelineEvent, string> {
    const anchor = anchorAt(rows, time);
    const marks = new Map(anchor ? [[anchor, `step ${query.step}`]] : []);
    const before = rows.findLast((row) => row.time <= time && row.event === driver?.event);
    const isRecent = before && toMs(BigInt(time) - BigInt(before.time), unit) < durationMs(lookback, unit);
    if (isRecent) marks.set(before, "the driver");
    return marks;
  }

  return {
    spec: driversSpec(funnel, query),
    selection,
    title: `Users who ${outcome ? did[outcome] : `reached ${here}`}`,
    facts,
    noun: "user",
    timeName: `Reached step ${query.step}`,
    zone: zoneOf(funnel),
    side,
    scope: funnel,
    timeline: { spec: toSpec({ steps, window: "1d", where, asOf, timeZone }), mark },
  };
}
