// The analyses by name, and the types of a query that may be any of them.

import type { AnalysisRules, AnalysisTables, TimedUser } from "./analysis/analysis.js";
import { driversTable } from "./analysis/drivers/tables.js";
import type { DriversReport, DriversSelection, DriversSpec } from "./analysis/drivers/types.js";
import { funnel } from "./analysis/funnel/funnel.js";
import type { FunnelReport, FunnelSpec, FunnelUser, UserSelection } from "./analysis/funnel/types.js";
import { type NextEvents, type NextEventsSpec, nextEvents } from "./analysis/next-events/next-events.js";
import { pathsTable, readablePathsTable } from "./analysis/paths/tables.js";
import type { PathsReport, PathsSelection, PathsSpec } from "./analysis/paths/types.js";
import { readableRetentionTable, retentionTable } from "./analysis/retention/tables.js";
import type { RetentionReport, RetentionSelection, RetentionSpec } from "./analysis/retention/types.js";
import { Field } from "./base/field.js";
import type { Table } from "./base/schema.js";
import type { QueryResult, RunReport } from "./query/results.js";

interface Analyses {
  funnel: { spec: FunnelSpec; report: FunnelReport; selection: UserSelection; user: FunnelUser };
  next: { spec: NextEventsSpec; report: NextEvents; selection: never; user: never };
  retention: { spec: RetentionSpec; report: RetentionReport; selection: RetentionSelection; user: TimedUser };
  paths: { spec: PathsSpec; report: PathsReport; selection: PathsSelection; user: TimedUser };
  drivers: { spec: DriversSpec; report: DriversReport; selection: DriversSelection; user: TimedUser };
}

/** A name is also the analysis's route on the Worker. */
export type AnalysisName = keyof Analyses;

type AnyRules = AnalysisRules<unknown, unknown, unknown, RunReport>;

/** Those that only the full engine has are loaded when they are first asked for. */
const RULES: Record<AnalysisName, AnyRules | (() => Promise<AnyRules>)> = {
  funnel,
  next: nextEvents,
  retention: async () => (await import("./analysis/retention/retention.js")).retention,
  paths: async () => (await import("./analysis/paths/paths.js")).paths,
  drivers: async () => (await import("./analysis/drivers/drivers.js")).drivers,
};

/** Importing a module again is slow, even though it is not run again. */
const loadedRules = new Map<AnalysisName, AnyRules>();

/** Apart from the rules, so that a bundler can leave them out. */
const TABLES: Record<AnalysisName, AnalysisTables<unknown, RunReport>> = {
  funnel,
  next: nextEvents,
  retention: { table: retentionTable, readableTable: readableRetentionTable },
  paths: { table: pathsTable, readableTable: readablePathsTable },
  drivers: { table: driversTable },
};

/** A spec, with the name of its analysis. One with no name is a funnel's. */
export type AnalysisSpec =
  FunnelSpec | { [Name in AnalysisName]: { analysis: Name } & Analyses[Name]["spec"] }[AnalysisName];

/** SQL, or an analysis. */
export type Query = string | AnalysisSpec;

type TypesOf<Spec> = Spec extends { analysis: infer Name extends AnalysisName } ? Analyses[Name] : Analyses["funnel"];
export type ReportOf<Spec extends AnalysisSpec> = TypesOf<Spec>["report"];
/** What names one of the report's numbers, and what is listed for it. */
export type SelectionOf<Spec extends AnalysisSpec> = TypesOf<Spec>["selection"];
export type UserOf<Spec extends AnalysisSpec> = TypesOf<Spec>["user"];

export type AnswerOf<Asked extends Query> = Asked extends AnalysisSpec ? ReportOf<Asked> : QueryResult;

export interface CheckedAnalysis {
  analysis: AnyRules;
  spec: unknown;
}

export const ANALYSIS_NAMES: readonly AnalysisName[] = Object.freeze(Object.keys(RULES) as AnalysisName[]);

export async function checkAnalysis(given: AnalysisSpec): Promise<CheckedAnalysis> {
  const { name, spec } = splitSpec(given);
  const rules = loadedRules.get(name) ?? RULES[name];
  const analysis = typeof rules === "function" ? await rules() : rules;
  loadedRules.set(name, analysis);
  return { analysis, spec: analysis.check(spec) };
}

export interface TableOptions {
  /** For people: ISO times, durations with their unit, intervals, and the breakdown's columns by name. */
  readable?: boolean;
}

/** A query's answer as one table, for CSV. */
export function answerTable<Asked extends Query>(
  query: Asked,
  answer: AnswerOf<Asked>,
  { readable }: TableOptions = {},
): Table {
  if (typeof query === "string") return answer as QueryResult;
  const { name, spec } = splitSpec(query);
  const { table, readableTable } = TABLES[name];
  if (!readable || !readableTable) return table(answer);
  const rules = RULES[name];
  return readableTable(answer, typeof rules === "function" ? undefined : rules.check(spec));
}

function splitSpec(given: unknown): { name: AnalysisName; spec: unknown } {
  if (!Field.spec(given).isRecord) return { name: "funnel", spec: given };
  const { analysis, ...spec } = given as { analysis?: unknown };
  const name = Field.spec({ analysis }).record(["analysis"]).analysis.optional?.choice(ANALYSIS_NAMES);
  return { name: name ?? "funnel", spec };
}
