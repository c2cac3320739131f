import type { DatasetInfo, Ticks } from "edgefunnel";
import { type Drill, whyNoDrill } from "./drill.js";
import type { Funnel } from "./funnel.js";
import { trendOf } from "./periods.js";
import { type Compare, type Side, sidesOf } from "./sides.js";

export const VIEWS = ["steps", "trend", "time", "next", "drivers", "experiment", "sql"] as const;
export type View = (typeof VIEWS)[number];

/** All that says what one chart of a funnel shows. */
export interface FunnelChart {
  funnel: Funnel;
  view?: View;
  compare?: Compare;
  drill?: Drill[];
  /** The step that the time, next-event and drivers views are about, or whose sum the trend plots. */
  step?: number;
  drivers?: { lookback?: Ticks | string; columns?: string[] };
  /** The query of the SQL view. */
  sql?: string;
}

/** The funnels that are counted for a chart. Lists of users and snippets take these, so that they agree with it. */
export function sidesShown({ funnel, view, compare, drill = [] }: FunnelChart, info: DatasetInfo): Side[] {
  const trend = view === "trend" ? trendOf(funnel, info) : undefined;
  const experiment = view === "experiment" ? funnel.experiment : undefined;
  const breakdown = view === "experiment" ? undefined : funnel.breakdown;
  return sidesOf(withAttributions({ ...funnel, trend, experiment, breakdown }), compare, drill, info);
}

/** A report's buckets have neither periods nor times, so those views count a drill into each value, if one agrees. */
export function isSplitByValue({ view }: FunnelChart, shown: Funnel, info: DatasetInfo): boolean {
  return (view === "trend" || view === "time") && shown.breakdown !== undefined && !whyNoDrill(shown, info);
}

/** Unless the spec says otherwise, each value and period is a funnel of its own. Any order has no such breakdown. */
function withAttributions(funnel: Funnel): Funnel {
  const { breakdown, trend, order } = funnel;
  return {
    ...funnel,
    breakdown: breakdown && {
      ...breakdown,
      attribution: breakdown.attribution ?? (order === "any" ? "chain" : "each"),
    },
    trend: trend && { ...trend, attribution: trend.attribution ?? "each" },
  };
}
