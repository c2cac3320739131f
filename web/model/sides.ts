// What is on screen is one funnel, or two that differ in their filter or their period.

import type { DatasetInfo, FunnelReport } from "edgefunnel";
import * as v from "valibot";
import { describeWhere } from "./conditions.js";
import type { Funnel } from "./funnel.js";
import { ticks } from "./json.js";
import { describeRange } from "./range.js";

const moment = v.optional(v.union([ticks, v.string()]));

/** How the second funnel differs from the first. */
export const compareShape = v.variant("by", [
  v.object({ by: v.literal("segment"), where: v.optional(v.string()) }),
  v.object({ by: v.literal("period"), from: moment, to: moment }),
]);
export type Compare = v.InferOutput<typeof compareShape>;

export interface Side {
  /** Null when there is nothing to tell it from. */
  letter: "A" | "B" | null;
  name: string;
  funnel: Funnel;
}

export interface Outcome extends Side {
  report: FunnelReport;
}

export function sidesOf(funnel: Funnel, compare: Compare | undefined, info: DatasetInfo): Side[] {
  if (!compare) return [{ letter: null, name: "", funnel }];
  const isSegment = compare.by === "segment";
  const other = isSegment ? { ...funnel, where: compare.where } : { ...funnel, from: compare.from, to: compare.to };
  const nameOf = (side: Funnel) => (isSegment ? describeWhere(side.where) || "Everyone" : describeRange(side, info));
  return [
    { letter: "A", name: nameOf(funnel), funnel },
    { letter: "B", name: nameOf(other), funnel: other },
  ];
}

export function nounOf({ count }: Funnel): "user" | "attempt" {
  return count === "attempts" ? "attempt" : "user";
}
