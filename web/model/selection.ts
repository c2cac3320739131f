// Words for the numbers of a report.

import {
  type AnyUserSelection,
  type BucketKey,
  type BucketValue,
  formatDuration,
  type NextKey,
  type TimeUnit,
  type UserSelection,
} from "edgefunnel";
import { type Funnel, requiredAfter, stepName, summedSteps } from "./funnel.js";

type TimeRange = NonNullable<UserSelection["timeToConvert"]>;

/** The name of the total, where it stands beside the values of a breakdown. */
export const EVERYONE = "Everyone";

/** With the order "any", the k-th step of a report is whichever came k-th. */
export function stepTitle({ steps, order }: Funnel, number: number): string {
  if (order === "any") return number === steps.length ? `All ${number} steps` : `Any ${number} of the steps`;
  const step = steps[number - 1];
  return step ? stepName(step) : `Step ${number}`;
}

export function sumName(funnel: Funnel, number: number): string {
  const name = `Sum of ${funnel.steps[number - 1]?.sum}`;
  return summedSteps(funnel).length > 1 ? `${name} at step ${number}` : name;
}

export function bucketName({ kind, value }: BucketKey<BucketValue>): string {
  if (kind !== "value") return kind === "other" ? "All other values" : "Stopped before that step";
  return valueName(value);
}

export function valueName(value: BucketValue): string {
  const parts = [value].flat().map((part) => (part === "" ? "(empty)" : String(part ?? "(not set)")));
  return parts.join(" · ");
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
  const [here, next] = [step, requiredAfter(funnel, step)].map((number) => stepTitle(funnel, number));
  if (outcome === "converted") return `reached ${here}`;
  return outcome === "dropped" ? `dropped between ${here} and ${next}` : `reached ${here} and may yet reach ${next}`;
}
