import type { DatasetInfo } from "edgefunnel";
import type { Drill } from "./drill.js";
import type { Funnel } from "./funnel.js";
import { trendOf } from "./periods.js";
import { type Compare, type Side, sidesOf } from "./sides.js";

export const VIEWS = ["steps", "trend", "time", "next", "sql"] as const;
export type View = (typeof VIEWS)[number];

/** All that says what one chart of a funnel shows. */
export interface FunnelChart {
  funnel: Funnel;
  view?: View;
  compare?: Compare;
  drill?: Drill[];
  /** The step that the time and next-event views are about. */
  step?: number;
  /** The query of the SQL view. */
  sql?: string;
}

/** The funnels that are counted for a chart. Lists of users and snippets take these, so that they agree with it. */
export function sidesShown({ funnel, view, compare, drill = [] }: FunnelChart, info: DatasetInfo): Side[] {
  const trend = view === "trend" ? trendOf(funnel, info) : undefined;
  return sidesOf({ ...funnel, trend }, compare, drill, info);
}
