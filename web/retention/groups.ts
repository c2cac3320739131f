import type { RetentionBucketKey, RetentionReport, RetentionSlice } from "edgefunnel";
import { bucketName } from "../model/selection.js";

/** Everyone, or one bucket of the breakdown. */
export interface Group extends RetentionSlice {
  name: string;
  bucket?: RetentionBucketKey;
  /** The custom property of its line's colour. Only the largest groups have a line. */
  color?: string;
}

const COLORS = 6;

/** Everyone comes first. */
export function groupsOf(report: RetentionReport): Group[] {
  const { entered, cohorts, curve, breakdown = [] } = report;
  const largest = breakdown.toSorted((a, b) => b.entered - a.entered).filter(({ kind }) => kind === "value");
  const buckets = breakdown.map((own): Group => {
    const { kind, value, ...slice } = own;
    const rank = largest.indexOf(own) + 1;
    const color = rank >= 1 && rank <= COLORS ? `--value-${rank}` : undefined;
    return { ...slice, name: bucketName(own), bucket: { kind, value }, color };
  });
  return [
    { entered, cohorts, curve, name: "Everyone", color: buckets.length > 0 ? "--muted" : "--side-a" },
    ...buckets,
  ];
}
