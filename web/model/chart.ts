// All that says what one chart shows, as a value. A link, a board and the element each hold one in its stored form.

import { type AnalysisSpec, type AnyFunnelSpec, EdgefunnelError, toJson } from "edgefunnel";
import * as v from "valibot";
import { type Filter, filterOf, filtersToKeep, parseFilters, toWhere } from "./conditions.js";
import { drillShape } from "./drill.js";
import { filtersIn, funnelOf, stepName, toSpec, withDates } from "./funnel.js";
import { type FunnelChart, VIEWS } from "./funnel-chart.js";
import { parseExactly, positive, ticksOrText } from "./json.js";
import { matchName } from "./match.js";
import { type Paths, pathsSpec, readPaths } from "./paths.js";
import { type Retention, readRetention, retentionSpec } from "./retention.js";
import { funnelOfScope, type Scope, scopeIn } from "./scope.js";

export type Chart = FunnelChart | { retention: Retention } | { paths: Paths };

/** Any fields of any chart. */
export type ChartFields = Partial<FunnelChart & { retention: Retention; paths: Paths }>;

export const ANALYSES = ["funnel", "retention", "paths"] as const;
export type Analysis = (typeof ANALYSES)[number];

const timeValue = v.optional(ticksOrText);
/** What a funnel's chart has besides its spec. */
const VIEW_FIELDS = {
  view: v.picklist(VIEWS),
  compare: v.variant("by", [
    v.object({ by: v.literal("segment"), where: v.optional(v.string()) }),
    v.object({ by: v.literal("period"), from: timeValue, to: timeValue, split: v.optional(v.string()) }),
  ]),
  drill: v.array(drillShape),
  step: positive,
  drivers: v.object({ lookback: timeValue, columns: v.optional(v.array(v.string())) }),
  sql: v.string(),
};
type ViewFields = { [Name in keyof typeof VIEW_FIELDS]?: v.InferOutput<(typeof VIEW_FIELDS)[Name]> };

/** Plain data. It may hold a bigint, so write it with `toJson` and read it with `parseExactly`. */
export interface StoredChart extends ViewFields {
  spec?: AnalysisSpec;
  /** The lists of conditions that the SQL in the other fields was written from. */
  filters?: Filter[];
}

export const STORED_FIELDS = ["spec", ...Object.keys(VIEW_FIELDS), "filters"];

export function analysisOf(chart: Chart): Analysis {
  return "funnel" in chart ? "funnel" : "retention" in chart ? "retention" : "paths";
}

/** The chart among some fields, such as a route's. */
export function chartIn(fields: ChartFields): Chart | undefined {
  const { retention, paths, funnel } = fields;
  if (retention) return { retention };
  if (paths) return { paths };
  const viewed = Object.entries(fields).filter(([name]) => name in VIEW_FIELDS);
  return funnel && { funnel, ...Object.fromEntries(viewed) };
}

/** Changes that name another analysis replace the chart. */
export function withChanges(chart: Chart, changes: ChartFields): Chart {
  const named = chartIn(changes);
  return named && analysisOf(named) !== analysisOf(chart) ? named : (chartIn({ ...chart, ...changes }) ?? chart);
}

export function scopeOf(chart: Chart): Scope {
  if ("funnel" in chart) return scopeIn(chart.funnel);
  if ("retention" in chart) return scopeIn(chart.retention);
  const { anchor } = chart.paths;
  return scopeIn("funnel" in anchor ? anchor.funnel : chart.paths);
}

/** Replaces the fields that `scope` has, also with undefined. */
export function withScope(chart: Chart, scope: Scope): Chart {
  if ("funnel" in chart) return { ...chart, funnel: withDates(chart.funnel, scope) };
  if ("retention" in chart) return { retention: { ...chart.retention, ...scope } };
  const { anchor } = chart.paths;
  const changes = "funnel" in anchor ? { anchor: { ...anchor, funnel: withDates(anchor.funnel, scope) } } : scope;
  return { paths: { ...chart.paths, ...changes } };
}

/** The spec as it is edited. A funnel's views count it with their drill and comparison: see `sidesShown`. */
export function specOf(chart: Chart): AnalysisSpec {
  if ("funnel" in chart) return toSpec(chart.funnel);
  return "retention" in chart ? retentionSpec(chart.retention) : pathsSpec(chart.paths);
}

export function chartTitle(chart: Chart): string {
  if ("funnel" in chart) return chart.funnel.steps.map(stepName).join(" → ");
  if ("retention" in chart) return `Retention after ${matchName(chart.retention.start)}`;
  const { anchor, direction = "after" } = chart.paths;
  if (!("funnel" in anchor)) return `Paths ${direction} ${matchName(anchor)}`;
  const { step, outcome = "converted" } = anchor.selection;
  const reached = anchor.funnel.order === "any" ? undefined : anchor.funnel.steps[step - 1];
  const whose = { converted: "", dropped: ", of those who dropped", pending: ", of those pending" }[outcome];
  return `Paths ${direction} ${reached ? stepName(reached) : `step ${step}`}${whose}`;
}

/** With no analysis among the fields there is no `spec`, as in a link that leaves the funnel to be guessed. */
export function storeChart(fields: ChartFields): StoredChart {
  const chart = chartIn(fields);
  const { view, compare, drill, step, drivers, sql }: ChartFields = chart ?? fields;
  const segment = compare?.by === "segment" ? compare : undefined;
  return {
    spec: chart && specOf(chart),
    view,
    compare: compare?.by === "segment" ? { ...compare, where: toWhere(compare.where) } : compare,
    drill,
    step,
    drivers,
    sql,
    filters: filtersToKeep([...(chart ? filtersOf(chart) : []), segment?.where]),
  };
}

/** Reads what `storeChart` gave. It throws an error that names the first wrong field. */
export function readChart(stored: unknown): Chart {
  const fields = v.parse(v.record(v.string(), v.unknown()), stored);
  const filters = parseFilters(toJson(fields.filters ?? []));
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const chart = chartIn(Object.assign({}, ...given.map(([name, value]) => readChartField(name, value, filters))));
  if (!chart) throw new EdgefunnelError("spec", "The chart has no spec");
  return chart;
}

/** As `readChart`, for fields that are text, as a link's and the element's attributes are. */
export function parseChart(textOf: (field: string) => string | null): Chart {
  const filters = parseFilters(textOf("filters"));
  const fields = STORED_FIELDS.filter((name) => name !== "filters").flatMap((name) => {
    const text = textOf(name);
    return text === null ? [] : [[name, parseChartField(name, text)]];
  });
  return readChart({ ...Object.fromEntries(fields), filters });
}

/** Each field of a stored chart as text, which `parseChart` reads. */
export function chartTexts(fields: ChartFields): [field: string, text: string][] {
  const given = Object.entries(storeChart(fields)).filter(([, value]) => value !== undefined);
  return given.map(([name, value]) => [name, isText(name) ? value : toJson(value)]);
}

export function parseChartField(name: string, text: string): unknown {
  try {
    return isText(name) ? text : parseExactly(text);
  } catch (cause) {
    throw new EdgefunnelError("spec", `The ${name} is not JSON: ${(cause as Error).message}`, { cause });
  }
}

/** A field that no chart has gives nothing. */
export function readChartField(name: string, value: unknown, filters: readonly Filter[]): ChartFields {
  if (name === "spec") return readSpec(value, filters);
  if (!Object.hasOwn(VIEW_FIELDS, name)) return {};
  const result = v.safeParse(VIEW_FIELDS[name as keyof ViewFields], value);
  if (!result.success) throw new Error(`"${name}": ${result.issues[0].message}`);
  const { compare, ...rest }: ViewFields = { [name]: result.output };
  if (!compare) return rest;
  return { compare: compare.by === "segment" ? { ...compare, where: filterOf(compare.where, filters) } : compare };
}

function isText(field: string): boolean {
  return field === "view" || field === "sql";
}

function readSpec(spec: unknown, filters: readonly Filter[]): Chart {
  if (typeof spec !== "object" || spec === null || !("analysis" in spec)) {
    return { funnel: funnelOf(spec as AnyFunnelSpec, filters) };
  }
  const { analysis, ...rest } = spec;
  if (analysis === "retention") return { retention: readRetention(spec, filters) };
  if (analysis === "paths") return { paths: readPaths(spec, filters) };
  if (analysis === "funnel") return readSpec(rest, filters);
  if (analysis === "next" || analysis === "drivers") return readAsView(analysis, rest, filters);
  throw new EdgefunnelError("spec", 'The spec\'s "analysis" must be funnel, retention, paths, next or drivers');
}

/** Next events and drivers are drawn as views of their funnel. */
function readAsView(view: "next" | "drivers", fields: Record<string, unknown>, filters: readonly Filter[]): Chart {
  const { spec, step, ...others } = fields;
  const known = view === "drivers" ? Object.keys(VIEW_FIELDS.drivers.entries) : [];
  const unknown = Object.keys(others).find((name) => !known.includes(name));
  if (unknown) throw new EdgefunnelError("spec", `A chart of ${view} cannot have the field "${unknown}"`);
  return readChart({ spec, filters, view, step, drivers: view === "drivers" ? others : undefined });
}

function filtersOf(chart: Chart): (Filter | undefined)[] {
  if ("funnel" in chart) return filtersIn(chart.funnel);
  if ("retention" in chart) {
    const { retention } = chart;
    return [retention.start.where, retention.return.where, ...filtersIn(funnelOfScope(retention))];
  }
  const { anchor } = chart.paths;
  return [
    ...("funnel" in anchor ? filtersIn(anchor.funnel) : [anchor.where]),
    ...filtersIn(funnelOfScope(chart.paths)),
  ];
}
