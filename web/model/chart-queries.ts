// The queries that give the numbers of a funnel's chart, for the page and for other tools alike.

import type { DatasetInfo, Query } from "edgefunnel";
import { driversQuery, driversSpec } from "./drivers.js";
import { requiredBefore, toSpec } from "./funnel.js";
import { type FunnelChart, sidesShown } from "./funnel-chart.js";
import { sqlOf } from "./funnel-sql.js";
import type { Side } from "./sides.js";

/** One for each side. The SQL view has only one. */
export function queriesShown(chart: FunnelChart, info: DatasetInfo): { side: Side; query: Query }[] {
  const sides = sidesShown(chart, info);
  if (chart.view === "sql")
    return sides.slice(0, 1).map((side) => ({ side, query: sqlOf(chart.sql, side.funnel, info) }));
  if (chart.view === "drivers")
    return sides.map((side) => ({ side, query: driversSpec(side.funnel, driversQuery(chart)) }));
  return sides.map((side) => ({
    side,
    query: chart.view === "next" ? nextQuery(side, stepOfNext(chart)) : toSpec(side.funnel),
  }));
}

/** Only a required step has next events. */
export function stepOfNext({ funnel, step = 1 }: FunnelChart): number {
  return requiredBefore(funnel, step + 1);
}

export function nextQuery({ funnel }: Side, step: number) {
  return { analysis: "next" as const, spec: toSpec({ ...funnel, breakdown: undefined }), step };
}
