// What is on screen is one funnel, or two that differ in their filter or their period.

import type { AnyFunnelSpec, BucketKey, BucketValue, DatasetInfo, FunnelReport } from "edgefunnel";
import { describeFilter, type Filter } from "./conditions.js";
import { type DateRange, describeRange } from "./dates.js";
import { type Drill, drillInto } from "./drill.js";
import type { Funnel } from "./funnel.js";

/** How the second funnel differs from the first. `split` is the first day that the first got only to be compared. */
export type Compare = { by: "segment"; where?: Filter } | ({ by: "period"; split?: string } & DateRange);

export interface Side {
  /** Null when there is only one side. */
  letter: "A" | "B" | null;
  name: string;
  funnel: Funnel;
}

export type Report = FunnelReport<BucketValue>;

export interface Counted {
  funnel: Funnel;
  report: Report;
}

/** The drill into one value of a breakdown. */
export interface ValueResult extends Counted {
  bucket: BucketKey<BucketValue>;
}

export interface SideResult extends Side, Counted {
  /** The breakdown's largest values, in the views that count each apart. */
  values?: ValueResult[];
}

/** Drills are applied last: with the order "any" they add to `where`, which side B's filter replaces. */
export function sidesOf(
  funnel: Funnel,
  compare: Compare | undefined,
  drills: readonly Drill[],
  info: DatasetInfo,
): Side[] {
  if (!compare) return [{ letter: null, name: "", funnel: drillInto(funnel, drills) }];
  const isSegment = compare.by === "segment";
  const other = isSegment ? { ...funnel, where: compare.where } : { ...funnel, from: compare.from, to: compare.to };
  const nameOf = (side: Funnel) => (isSegment ? describeFilter(side.where) || "Everyone" : describeRange(side, info));
  return [
    { letter: "A", name: nameOf(funnel), funnel: drillInto(funnel, drills) },
    { letter: "B", name: nameOf(other), funnel: drillInto(other, drills) },
  ];
}

export type Noun = "user" | "attempt" | "session" | "account";

/** What the funnel's counts are of. */
export function nounOf({ count, unit }: Pick<AnyFunnelSpec, "count" | "unit">): Noun {
  if (count === "attempts") return "attempt";
  if (!unit) return "user";
  return unit.column === undefined ? "session" : "account";
}
