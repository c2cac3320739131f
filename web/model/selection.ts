// Words for the numbers of a report.

import {
  type AnyUserSelection,
  type BucketKey,
  type FunnelReport,
  formatDuration,
  type NextKey,
  type Slice,
  type TimeUnit,
  type UserSelection,
} from "edgefunnel";
import { type Funnel, stepName } from "./funnel.js";

type TimeRange = NonNullable<UserSelection["timeToConvert"]>;

/** With the order "any", the k-th step of a report is whichever came k-th. */
export function stepTitle({ steps, order }: Funnel, number: number): string {
  if (order === "any") return number === steps.length ? `All ${number} steps` : `Any ${number} of the steps`;
  const step = steps[number - 1];
  return step ? stepName(step) : `Step ${number}`;
}

export function bucketName({ kind, value }: BucketKey): string {
  if (kind !== "value") return kind === "other" ? "All other values" : "Stopped before that step";
  if (value === null) return "(not set)";
  return value === "" ? "(empty)" : String(value);
}

export function nextName({ kind, event }: NextKey): string {
  return kind === "nothing" ? "Nothing more" : String(event ?? "(no name)");
}

export function timeRangeName({ from = 0, to = null }: TimeRange, unit: TimeUnit): string {
  const least = formatDuration(from, unit);
  if (to === null) return `${least} or more`;
  return from > 0 ? `${least} to ${formatDuration(to, unit)}` : `under ${formatDuration(to, unit)}`;
}

/** Completes the phrase "users who". */
export function describeSelection(funnel: Funnel, { step, outcome = "converted" }: AnyUserSelection): string {
  const [here, next] = [step, step + 1].map((number) => stepTitle(funnel, number));
  if (outcome === "converted") return `reached ${here}`;
  return outcome === "dropped" ? `dropped between ${here} and ${next}` : `reached ${here} and may yet reach ${next}`;
}

/** The report's count for a selection. `selection.next` is ignored, since a report has no such counts. */
export function countOf(report: FunnelReport, selection: UserSelection): number {
  const { step, outcome = "converted", bucket, period, timeToConvert } = selection;
  if (timeToConvert) {
    const time = timeToConvert.after === step - 1 ? report.steps[step - 1]?.timeToConvert : report.timeToConvert;
    return time?.histogram.find(({ from }) => from === timeToConvert.from)?.count ?? 0;
  }
  const isCount = outcome === "converted";
  if (!bucket && period === undefined) return report.steps[step - 1]?.[isCount ? "count" : outcome] ?? 0;
  const slice: Slice | undefined = bucket
    ? report.breakdown?.find(({ kind, value }) => kind === bucket.kind && value === bucket.value)
    : report.trend?.find(({ start }) => start === period);
  return slice?.[isCount ? "counts" : outcome][step - 1] ?? 0;
}
