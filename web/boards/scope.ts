// How a board's dates, zone and filter apply to each of its charts.

import { toJson } from "edgefunnel";
import type { Board, BoardChart } from "edgefunnel/boards";
import type { BoardScope } from "../model/board-link.js";
import { type Chart, readChart, scopeOf, withScope } from "../model/chart.js";
import { type Filter, filterOf, filtersToKeep, parseFilters, toWhere } from "../model/conditions.js";
import { checkZone } from "../model/zone.js";

export const BOARD_SCOPE_FIELDS = ["dates", "timeZone", "filter"] as const;

export interface ShownChart {
  /** As it was saved. */
  own: Chart;
  /** As it is counted. */
  chart: Chart;
  /** What it takes from the board. */
  taken: BoardScope;
  /** Why it does not take all that the board has. */
  exception?: string;
}

/** With every field present. */
export function savedScope({ dates, timeZone, filter }: Board): BoardScope {
  return { dates: dates ?? null, timeZone: timeZone ?? null, filter: filter ?? null };
}

/** The fields of `scope` that differ from the board's. Undefined if none does. */
export function unsavedPart(scope: BoardScope | undefined, board: Board): BoardScope | undefined {
  const saved = savedScope(board);
  const changed = BOARD_SCOPE_FIELDS.filter((name) => {
    return scope?.[name] !== undefined && toJson(scope[name]) !== toJson(saved[name]);
  });
  return changed.length > 0 ? Object.fromEntries(changed.map((name) => [name, scope?.[name]])) : undefined;
}

export function conditionsOf(filter: BoardScope["filter"]): Filter | undefined {
  return filterOf(filter?.where, parseFilters(toJson(filter?.filters ?? [])));
}

export function storeConditions(conditions: Filter | undefined): BoardScope["filter"] {
  const where = toWhere(conditions);
  return where === undefined ? null : { where, filters: filtersToKeep([conditions]) };
}

/** Throws if the chart cannot be read, as when a later release saved it. */
export function showOnBoard({ content, ownDates }: BoardChart, scope: BoardScope): ShownChart {
  const own = readChart(content);
  const { dates, timeZone, filter } = scope;
  const hasDates = Boolean(dates || timeZone);
  if (isSql(own)) {
    const exception = hasDates || filter ? "The board's dates and filters do not apply to SQL" : undefined;
    return { own, chart: own, taken: {}, exception };
  }
  const keepsDates = ownDates || comparesPeriods(own);
  const taken = keepsDates ? { filter } : { dates, timeZone, filter };
  const reason = comparesPeriods(own) ? "Keeps its own dates, since it compares periods" : "Keeps its own dates";
  return { own, chart: withTaken(own, taken), taken, exception: keepsDates && hasDates ? reason : undefined };
}

export function isSql(chart: Chart): boolean {
  return "funnel" in chart && chart.view === "sql";
}

export function comparesPeriods(chart: Chart): boolean {
  return "funnel" in chart && chart.compare?.by === "period";
}

function withTaken(own: Chart, { dates, timeZone, filter }: BoardScope): Chart {
  checkZone(timeZone ?? undefined);
  const added = conditionsOf(filter);
  const narrowed = (where: Filter | undefined) => (added ? [...(where ?? []), ...added] : where);
  const chart = withScope(own, {
    where: narrowed(scopeOf(own).where),
    ...(dates && { from: dates.from, to: dates.to }),
    ...(timeZone && { timeZone }),
  });
  if (!("funnel" in chart)) return chart;
  const { compare } = chart;
  return {
    ...chart,

    // Side B's filter replaces the funnel's, so it needs the board's too.
    compare: compare?.by === "segment" ? { ...compare, where: narrowed(compare.where) } : compare,
  };
}
