// The seam. An analysis says how to check, encode and decode; here that becomes a query source, and so gains
// partial states, precomputing and fan-out.

import type { Table, Ticks, Value } from "../base/schema.js";
import { QueryHandle } from "../bindings/query.js";
import { type EncodableMap, Encoded, encodeTagged, type Parameter } from "../bindings/tagged.js";
import { cachedKeyList, findCohort } from "../manifest/cohort-objects.js";
import type { Snapshot } from "../manifest/snapshot.js";
import type { RunReport } from "../query/results.js";
import type { QuerySource } from "../query/source.js";
import type { Io } from "../store/io.js";
import type { Store } from "../store/store.js";
import { defaultAsOf, warnOfStrayTime } from "./as-of.js";
import { type CohortExpression, planCohort } from "./cohort-expression.js";

/** `Spec` is what a caller writes, `Checked` the same with its defaults, and `Reply` what the engine reports. */
export interface AnalysisRules<Spec, Checked, Reply, Report extends RunReport> {
  /** Throws an error that names the first wrong field. What depends on the dataset is left to the engine. */
  check(spec: Spec): Checked;
  encode(spec: Checked): EngineSpec;
  decode(reply: Reply, spec: Checked, snapshot: Snapshot): Omit<Report, keyof RunReport> & { warnings?: string[] };
  /** The users behind one of the report's numbers, for lists, exports and cohorts. `report` computes it when called. */
  users?(spec: Checked, selection: unknown, report: () => Promise<Report>, ask: Asker): Promise<UserList>;
}

export interface AnalysisTables<Checked, Report> {
  /** The report as one table, for CSV and terminals. */
  table(report: Report): Table;
  /**
   * The same for people: ISO times, durations with their unit, intervals, and the breakdown's columns by name.
   * An analysis that is loaded on demand is given no spec.
   */
  readableTable?(report: Report, spec: Checked): Table;
}

export type Analysis<Spec, Checked, Reply, Report extends RunReport> = AnalysisRules<Spec, Checked, Reply, Report> &
  AnalysisTables<Checked, Report>;

/** Selects from a table over the whole dataset. */
export type Asker = (spec: EngineSpec, table: TableQuery) => Promise<Table>;

/** What ef_analysis_new takes. */
export interface EngineSpec {
  /** As registered in the engine. */
  name: string;
  /** It is registered in library.c, so only the full engine has it. */
  isInLibrary?: boolean;
  /** A field at its default is undefined, so that adding one changes no fingerprint. */
  fields: EncodableMap;
  /** Whose rows to look at: a cohort's, or one user's. The default is everyone's. */
  users?: CohortExpression | { key: string };
  /** The answer depends on the dataset's newest time. */
  isAsOfNewestTime?: boolean;
  /** As in QuerySource. */
  stepNames?: readonly string[];
  /** Gives the bytes to make the fingerprint from, where that must stay what an earlier release made it. */
  identity?(users: ReleasedCohort | undefined): Uint8Array;
}

/** SQL over one of the tables that the engine has for an analysis. Any other fields are the table's settings. */
export interface TableQuery extends EncodableMap {
  name: string;
  sql: string;
  params?: readonly Parameter[];
}

/** Some SQL, and a value for each of its "?"s. */
export type Condition = [sql: string, ...params: Parameter[]];

/** Some rows of a table that has the columns "user" and "id". */
export interface UserList {
  spec: EngineSpec;
  table: EncodableMap & { name: string };
  conditions: Condition[];
  /** The selection's number, if that is not the number of rows. */
  count?: number;
  /** The columns to show after those two. Each has integers or booleans, and no NULL. */
  columns: { name: string; isBoolean?: boolean }[];
  /** Those of them that order the rows of one user. */
  order: { name: string; descending?: boolean }[];
  /** The columns that `toUser` gives after those two, if it does more than copy `columns`. */
  ownColumns?: string[];
  /** The columns that a readable file has as ISO times, and their zone. */
  instants?: string[];
  timeZone?: string;
  /** A row as an object, whose columns count from 1. A literal is several times quicker than a loop over their names. */
  toUser(user: ListedUser["user"], id: ListedUser["id"], rows: IntegerRows, row: number): ListedUser;
}

export interface IntegerRows {
  /** A number where that is exact. */
  integer(row: number, column: number): number | bigint;
}

/** It has the list's own columns too. */
export interface ListedUser extends Record<string, Value> {
  user: string | number | bigint;
  /** What stands for the user in a Roaring bitmap. */
  id: number | bigint;
}

/** One entry of retention, or one anchor of paths or drivers. */
export interface TimedUser {
  user: string | number | bigint;
  /** What stands for the user in a Roaring bitmap. */
  id: number | bigint;
  /** Of that row. */
  time: Ticks;
}

/** A cohort of format version 1 in a query that version 0.1 could ask, whose fingerprint came from its keys. */
export interface ReleasedCohort {
  excluded: boolean;
  encodedKeys: Encoded;
}

const encodedKeyLists = new WeakMap<readonly string[], Encoded>();

export function reportSource<Checked, Reply, Report extends RunReport>(
  analysis: AnalysisRules<never, Checked, Reply, Report>,
  spec: Checked,
): QuerySource<Omit<Report, keyof RunReport>> {
  return engineSource(analysis.encode(spec), (reply, snapshot) => analysis.decode(reply as Reply, spec, snapshot));
}

export function tableSource(spec: EngineSpec, table: TableQuery): QuerySource<Table> {
  return engineSource(spec, (rows) => rows as Table, table);
}

function engineSource<Answer>(
  spec: EngineSpec,
  decode: QuerySource<Answer>["decode"],
  table?: TableQuery,
): QuerySource<Answer> {
  const isOneUser = typeof spec.users === "object" && "key" in spec.users;
  const users = isOneUser ? { keys: [(spec.users as { key: string }).key] } : undefined;
  const cohort = isOneUser ? undefined : (spec.users as CohortExpression | undefined);
  const fields = encodeTagged({ ...spec.fields, users });
  const makeHandle = spec.isInLibrary ? QueryHandle.ofLibraryAnalysis : QueryHandle.ofAnalysis;
  let context: Uint8Array;
  let identifiesCohort = false;
  return {
    cohort: cohort === undefined ? undefined : planCohort(cohort, { path: ["cohort"] }),
    stepNames: spec.stepNames,
    async prepare(store, catalog, io) {
      const { snapshot, rowFilter } = catalog;
      if (spec.isAsOfNewestTime && !rowFilter) warnOfStrayTime(snapshot, io, spec.isInLibrary ? "report" : "funnel");
      const identify = table || rowFilter ? undefined : spec.identity;
      const released = identify && cohort ? await releasedCohort(cohort, store, snapshot, io) : undefined;
      const identity = identify?.(released);
      identifiesCohort = released !== undefined && identity !== undefined;
      context = encodeTagged({ newestTime: await defaultAsOf(catalog, io), identity, table });
    },
    make: (engine, schema) => makeHandle(engine, schema, spec.name, fields, context),
    identifiesCohort: () => identifiesCohort,
    decode,
  };
}

async function releasedCohort(
  cohort: CohortExpression,
  store: Store,
  snapshot: Snapshot,
  io: Io,
): Promise<ReleasedCohort | undefined> {
  const excluded = typeof cohort === "object" && "not" in cohort;
  const name = excluded ? cohort.not : cohort;
  const entry = typeof name === "string" ? findCohort(snapshot, name) : undefined;
  if (!entry || "parts" in entry) return undefined;
  const keys = await cachedKeyList({ store, io }, entry);
  const encodedKeys = encodedKeyLists.get(keys) ?? new Encoded(encodeTagged(keys));
  encodedKeyLists.set(keys, encodedKeys);
  return { excluded, encodedKeys };
}

/** `select` and `rest` are the SQL before FROM and after WHERE. */
export function selectFrom(
  { table, conditions }: Pick<UserList, "table" | "conditions">,
  select: string,
  rest: string,
): TableQuery {
  const where = conditions.map(([sql]) => `(${sql})`).join(" AND ");
  const params = conditions.flatMap(([, ...own]) => own);
  return { ...table, sql: `${select} FROM ${table.name} WHERE ${where} ${rest}`, params };
}
