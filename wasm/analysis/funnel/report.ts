// Makes a funnel's report from the engine's counts.

import type { Scalar, Ticks } from "../../base/schema.js";
import { parseInstant } from "../../base/time-text.js";
import { timeUnitOf } from "../../base/time-units.js";
import type { Snapshot } from "../../manifest/snapshot.js";
import type { BucketValue } from "../breakdown.js";
import { wilsonInterval } from "../statistics.js";
import { compareVariants } from "./experiment.js";
import type { CheckedSpec } from "./spec.js";
import { engineNumber, indexBefore } from "./steps.js";
import type { BucketKey, FunnelReport, Period, Slice, StepReport, TimeToConvert } from "./types.js";

/** engine/analysis/funnel/funnel.h describes these two. */
interface Counts {
  counts: number[];
  pending: number[];
  sums: (number | bigint)[];
}

export interface FunnelReply {
  total: Counts;
  times: (TimeToConvert | null)[];
  breakdown: (BucketKey<BucketValue> & Counts)[];
  otherValues: number;
  trend?: ({ start: Ticks } & Counts)[];
  cutPeriods: (Ticks | null)[];
  variants?: ({ isMixed: boolean; value: Scalar | null } & Counts)[];
  asOf: Ticks;
}

type StepLists = Omit<Slice, "conversion" | "interval">;

export function decodeReport(
  reply: FunnelReply,
  spec: CheckedSpec,
  { layout, totals }: Snapshot,
): Omit<FunnelReport<BucketValue>, "stats"> {
  const steps = stepsOf(reply, spec);
  const warnings = warningsOf(spec);
  const buckets = reply.breakdown.map(({ kind, value, ...own }) => ({ kind, value, ...sliceOf(own, spec) }));
  const groups = reply.variants?.map(({ isMixed, value, ...own }) => ({ isMixed, value, slice: sliceOf(own, spec) }));
  return {
    steps,
    conversion: steps.at(-1)?.rateFromFirst ?? null,
    timeToConvert: steps.length > 1 ? (reply.times[0] ?? null) : null,
    ...(spec.breakdown && { breakdown: buckets }),
    ...(spec.breakdown?.attribution === "each" && { otherValues: reply.otherValues }),
    ...(spec.trend && { trend: periodsOf(reply, spec) }),
    ...(spec.experiment && {
      experiment: compareVariants(spec.experiment, groups ?? [], steps[0]?.count ?? 0, warnings),
    }),
    asOf: spec.asOf === undefined && totals.maxTime === null ? null : reply.asOf,
    timeUnit: timeUnitOf(layout),
    warnings,
  };
}

function stepsOf({ total, times }: FunnelReply, spec: CheckedSpec): StepReport[] {
  const { counts, dropped, pending, sums } = listsOf(total, spec);
  return spec.steps.map(({ label, optional, sum }, index) => {
    const count = counts[index] as number;
    return {
      label,
      count,
      dropped: dropped[index] as number,
      pending: pending[index] as number,
      rateFromFirst: rate(count, counts[0]),
      rateFromPrevious: rate(count, counts[indexBefore(spec.steps, index)]),
      timeToConvert: index === 0 ? null : (times[engineNumber(spec.steps, index + 1) - 1] ?? null),
      ...(optional && { optional }),
      ...(sum && { sum: sums?.[index] as number | bigint }),
    };
  });
}

function periodsOf({ trend = [], cutPeriods }: FunnelReply, spec: CheckedSpec): Period[] {
  return trend.map(({ start, ...own }) => {
    const marks = { cut: cutPeriods.includes(start), open: own.pending.some((count) => count > 0) };
    return { start, ...sliceOf(own, spec), ...(spec.trend?.attribution === "each" && marks) };
  });
}

/** Puts the optional steps back among the required ones. */
function listsOf({ counts, pending, sums }: Counts, { steps }: CheckedSpec): StepLists {
  const lists: Required<StepLists> = { counts: [], dropped: [], pending: [], sums: [] };
  const unread = [...sums];
  let required = 0;
  for (const { optional, sum } of steps) {
    const count = (optional ? unread.shift() : counts[required]) as number;
    const waiting = optional ? 0 : (pending[required++] as number);
    lists.counts.push(count);
    lists.pending.push(waiting);
    lists.dropped.push(optional ? 0 : count - (counts[required] ?? count) - waiting);
    lists.sums.push(sum ? (unread.shift() as number | bigint) : null);
  }
  const { sums: _, ...withoutSums } = lists;
  return steps.some(({ sum }) => sum) ? lists : withoutSums;
}

/** A bucket, period or variant exists only if somebody entered it. */
function sliceOf(own: Counts, spec: CheckedSpec): Slice {
  const share = { users: own.counts[0] as number, converted: own.counts.at(-1) as number };
  return { ...listsOf(own, spec), conversion: share.converted / share.users, interval: wilsonInterval(share) };
}

export function rate(part: number, whole: number | undefined): number | null {
  return whole ? part / whole : null;
}

function warningsOf({ trend, breakdown, timeZone, from, to, order }: CheckedSpec): string[] {
  const warnings: string[] = [];
  const advice = (own: string) => `The attribution "each" gives every ${own} its own funnel, and "chain" keeps this.`;
  if (trend && trend.attribution === undefined) {
    warnings.push(
      `The trend counts each user only in the period of their best attempt, which flatters early periods. ${advice("period")}`,
    );
  }
  if (breakdown && breakdown.attribution === undefined && order !== "any") {
    warnings.push(
      `The breakdown counts each user only under the value of their best attempt, which can flatter a value. ${advice("value")}`,
    );
  }
  const zone = timeZone === undefined ? trend?.timeZone : undefined;
  const movesWithZone = (time: unknown) => typeof time === "string" && parseInstant(time, zone) !== parseInstant(time);
  if (zone && [from, to].some(movesWithZone)) {
    warnings.push(
      `The trend is in ${zone}, but from and to are read in UTC, which cuts the periods at the ends. ` +
        "Set the spec's timeZone to read them in that zone too.",
    );
  }
  return warnings;
}
