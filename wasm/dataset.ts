import {
  type AnalysisSpec,
  type AnswerOf,
  checkAnalysis,
  type Query,
  type ReportOf,
  type SelectionOf,
  type UserOf,
} from "./analyses.js";
import { type Asker, type ListedUser, reportSource, tableSource } from "./analysis/analysis.js";
import type { BucketValue } from "./analysis/breakdown.js";
import type { Bitmap, ExportCohortOptions } from "./analysis/cohort-bitmaps.js";
import { type CohortExpression, checkCohort, planCohort } from "./analysis/cohort-expression.js";
import type { FindUsers, ImportedCohort, SaveCohortOptions, SavedCohort, UserIds } from "./analysis/cohorts.js";
import type { DriversQuestion, DriversReport } from "./analysis/drivers/types.js";
import { type ExportOptions, exportUsers } from "./analysis/export.js";
import { funnel } from "./analysis/funnel/funnel.js";
import type {
  ExplainOptions,
  FunnelReport,
  FunnelSpec,
  FunnelUser,
  UserExplanation,
  UserSelection,
} from "./analysis/funnel/types.js";
import {
  checkNextEvents,
  type NextEvents,
  type NextEventsSelection,
  nextEvents,
} from "./analysis/next-events/next-events.js";
import type { PathsReport, PathsSpec } from "./analysis/paths/types.js";
import type { RetentionReport, RetentionSpec } from "./analysis/retention/types.js";
import { countSelected, userPages } from "./analysis/users.js";
import { type ColumnValues, columnValues, type ValuesOptions } from "./analysis/values.js";
import { EdgefunnelError } from "./base/errors.js";
import { Field } from "./base/field.js";
import { checkOptions } from "./base/options.js";
import type { Scalar, Table } from "./base/schema.js";
import { flatten } from "./base/waiting.js";
import {
  type ExportedFile,
  type ExportTableOptions,
  exportedFile,
  QUERY_FORMATS,
  type QueryFormat,
} from "./export/options.js";
import type { ExportedTable } from "./export/tables.js";
import { findCohort } from "./manifest/cohort-objects.js";
import { encodeManifest } from "./manifest/format.js";
import { answer, scanAndFinish } from "./query/answer.js";
import { readMemberKeys } from "./query/cohorts/parts.js";
import type { Connection } from "./query/connection.js";
import { type Execution, execute, executeLazily, withReader } from "./query/execution.js";
import { type DatasetInfo, describeDataset } from "./query/info.js";
import type {
  ClockOptions,
  Explanation,
  QueryPlan,
  QueryResult,
  RunOptions,
  RunReport,
  ScanOptions,
} from "./query/results.js";
import { notFilterable, rowFilter, type WhereOptions } from "./query/row-filter.js";
import { type QuerySource, type SqlParameters, sqlSource } from "./query/source.js";
import { combine, type MergeOptions, type MergeReport, merge, type StateInput } from "./query/states/merge.js";
import { type PartialOptions, partial, type StateOptions, type StateResult } from "./query/states/partial.js";
import type { PrecomputeOptions, PrecomputeResult } from "./query/states/precompute.js";

/** What SQL takes beside its text. A spec has all that in its fields. */
interface SqlOptions extends SqlParameters, ClockOptions {
  /** Only the rows of these users. */
  cohort?: CohortExpression;
}

export interface QueryOptions extends SqlOptions, ScanOptions {}

export interface ExportEventsOptions extends SqlOptions, ExportTableOptions {
  /** A SQL condition on the rows. */
  where?: string;
  /** In a stitched dataset, has the user column hold each row's user id as it came, and not its person. */
  ownIds?: boolean;
}

export interface ExportQueryOptions extends QueryOptions, Pick<ExportTableOptions, "raw"> {
  /** Default "csv". */
  format?: QueryFormat;
}

interface SignalOptions {
  signal?: AbortSignal;
}

const SQL = ["params", "cohort", "now"] as const;
const RUN = ["signal", "onProgress"] as const;
const SCAN = ["precomputed", "now", ...RUN] as const;
const FILE = ["format", "raw", ...RUN] as const;

/** An open dataset, as of one commit. Any number of calls may be under way at once. */
export class Dataset {
  #connection: Connection | undefined;

  /** Use `open`. */
  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async query(sql: string, options: QueryOptions = {}): Promise<QueryResult> {
    checkOptions("query", options, [...SQL, ...SCAN]);
    return answer(this.#connected(), sourceOfSql(sql, options), options);
  }

  /** Runs the query, and gives its plan as well. */
  async explain(sql: string, options: QueryOptions = {}): Promise<Explanation> {
    checkOptions("explain", options, [...SQL, ...SCAN]);
    return execute(this.#connected(), sourceOfSql(sql, options), options, async (execution) => {
      return { ...(await scanAndFinish(execution, options)), plan: execution.description.plan };
    });
  }

  /** The result of `query` as a file, with no object made for each row. */
  exportQuery(sql: string, options: ExportQueryOptions = {}): ExportedFile {
    checkOptions("exportQuery", options, [...SQL, "precomputed", ...FILE]);
    const format = Field.option("format", options.format ?? "csv").choice(QUERY_FORMATS);
    const pinned = this.#connected().pinned();
    const source = sourceOfSql(sql, options);
    return exportedFile(async function* (summary) {
      const { resultFile } = await import("./export/query-result.js");
      yield* executeLazily(pinned, source, options, (execution) =>
        resultFile(execution, { ...options, format }, summary),
      );
    });
  }

  /** The rows, in no particular order. They are read as they are asked for, so any number fits in memory. */
  exportEvents(options: ExportEventsOptions = {}): ExportedFile {
    checkOptions("exportEvents", options, [...SQL, "where", "ownIds", ...FILE]);
    const where = Field.option("where", options.where).optional?.text("a SQL condition");
    const sourceOf = (sql: string) => sourceOfSql(sql, options);
    return this.#exportTable(options, ({ eventTable }, pinned) => eventTable(pinned, sourceOf, { ...options, where }));
  }

  /** The links of a stitched dataset, as the option `links` of a write takes them. */
  exportLinks(options: ExportTableOptions = {}): ExportedFile {
    checkOptions("exportLinks", options, FILE);
    this.#unfiltered("exportLinks");
    return this.#exportTable(options, ({ linkTable }, pinned) => linkTable(pinned, options));
  }

  /** A row for each person who has a profile, as `setProfiles` takes them. */
  exportProfiles(options: ExportTableOptions = {}): ExportedFile {
    checkOptions("exportProfiles", options, FILE);
    this.#unfiltered("exportProfiles");
    return this.#exportTable(options, ({ profileTable }, pinned) => profileTable(pinned, options));
  }

  /** Gives the report of whichever analysis the spec names. */
  async analyze<const Spec extends AnalysisSpec>(spec: Spec, options: ScanOptions = {}): Promise<ReportOf<Spec>> {
    checkOptions("analyze", options, SCAN);
    return answer(this.#connected(), await analysisSource(spec), options) as Promise<ReportOf<Spec>>;
  }

  funnel(
    spec: FunnelSpec & { breakdown: { column: readonly string[] } },
    options?: ScanOptions,
  ): Promise<FunnelReport<(Scalar | null)[]>>;
  funnel(spec: FunnelSpec, options?: ScanOptions): Promise<FunnelReport>;
  async funnel(spec: FunnelSpec, options: ScanOptions = {}): Promise<FunnelReport<BucketValue>> {
    checkOptions("funnel", options, SCAN);
    const source = reportSource(funnel, funnel.check(spec));
    return answer(this.#connected(), { ...source, portable: { query: spec } }, options);
  }

  /** Who comes back, by the period in which they entered. */
  async retention(spec: RetentionSpec, options: ScanOptions = {}): Promise<RetentionReport> {
    checkOptions("retention", options, SCAN);
    return this.analyze(named("retention", spec), options);
  }

  /** What users did after an anchor, or before it. */
  async paths(spec: PathsSpec, options: ScanOptions = {}): Promise<PathsReport> {
    checkOptions("paths", options, SCAN);
    return this.analyze(named("paths", spec), options);
  }

  /** What goes with getting from one step of a funnel to the next. */
  async drivers(spec: FunnelSpec, question: DriversQuestion = {}, options: ScanOptions = {}): Promise<DriversReport> {
    checkOptions("drivers", options, SCAN);
    return this.analyze({ ...named("drivers", question), spec }, options);
  }

  /** The users behind one number of any analysis. They are read a shard at a time, as they are asked for. */
  users<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    options: RunOptions & ClockOptions = {},
  ): AsyncIterable<UserOf<Spec>> {
    return flatten(this.#userPages("users", spec, selection, options)) as AsyncIterable<never>;
  }

  /** The same for a funnel, where each is a chain. */
  funnelUsers(
    spec: FunnelSpec,
    selection: UserSelection,
    options: RunOptions & ClockOptions = {},
  ): AsyncIterable<FunnelUser> {
    return flatten(this.#userPages("funnelUsers", spec, selection, options)) as AsyncIterable<never>;
  }

  /** The number that a selection names, also where no report has it, such as that of a bucket in one period. */
  async count<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    options: RunOptions & ClockOptions = {},
  ): Promise<number> {
    checkOptions("count", options, ["now", ...RUN]);
    const pinned = this.#connected().pinned(undefined, options.now);
    const find = await usersOf(spec, selection, options);
    return countSelected(pinned, await find(pinned), options);
  }

  /** What `users` gives, as the parts of a file. */
  async *exportUsers<const Spec extends AnalysisSpec>(
    spec: Spec,
    selection: SelectionOf<Spec>,
    options: ExportOptions = {},
  ): AsyncIterable<Uint8Array> {
    checkOptions("exportUsers", options, [...FILE, "readable", "now"]);
    const pinned = this.#connected().pinned(undefined, options.now);
    const find = await usersOf(spec, selection, options);
    yield* exportUsers(pinned, await find(pinned), options);
  }

  /** What those who reached a step did right after it. */
  async nextEvents(spec: FunnelSpec, selection: NextEventsSelection, options: ScanOptions = {}): Promise<NextEvents> {
    checkOptions("nextEvents", options, SCAN);
    const source = reportSource(nextEvents, checkNextEvents(spec, selection));
    const query = { analysis: "next", spec, ...selection };
    return answer(this.#connected(), { ...source, portable: { query } }, options);
  }

  /** One user's timeline, with their chain marked and the reason that it stopped. */
  async explainUser(
    spec: FunnelSpec,
    user: FunnelUser["user"],
    options: ExplainOptions = {},
  ): Promise<UserExplanation> {
    checkOptions("explainUser", options, [
      "selection",
      "start",
      "depth",
      "attempt",
      "unit",
      "filteredOut",
      "now",
      ...RUN,
    ]);
    const pinned = this.#connected().pinned(undefined, options.now);
    const checked = funnel.check(spec);
    const { explainUser } = await import("./analysis/funnel/explain-user.js");
    return explainUser(pinned, checked, user, options);
  }

  async values(column: string, options: ValuesOptions = {}): Promise<ColumnValues> {
    checkOptions("values", options, ["search", "event", "limit", ...RUN]);
    return columnValues(this.#connected(), column, options);
  }

  /** The keys of a cohort's users, as text, sorted. */
  async cohortUsers(name: string, options: SignalOptions = {}): Promise<string[]> {
    checkOptions("cohortUsers", options, ["signal"]);
    const connection = this.#unfiltered("cohortUsers");
    const { snapshot } = connection.catalog;
    return withReader(connection, options, (reader) => readMemberKeys(reader, snapshot, findCohort(snapshot, name)));
  }

  /** A cohort's users as a bitmap of Roaring, StarRocks or ClickHouse. Their keys must be unsigned integers. */
  async exportCohort(name: string, options: ExportCohortOptions): Promise<Uint8Array> {
    checkOptions("exportCohort", options, ["format", "signal"]);
    const connection = this.#connected();
    const { bitmapOf } = await import("./analysis/cohort-bitmaps.js");
    return bitmapOf(connection, await this.cohortUsers(name, { signal: options.signal }), options);
  }

  /** Saves the users behind a number. Like the next three, it refreshes this handle before and after. */
  async saveCohort<const Spec extends AnalysisSpec>(
    name: string,
    spec: Spec,
    selection: SelectionOf<Spec>,
    options: SaveCohortOptions & ClockOptions = {},
  ): Promise<SavedCohort> {
    checkOptions("saveCohort", options, ["overwrite", "now", ...RUN]);
    const connection = this.#unfiltered("saveCohort");
    const find = await usersOf(spec, selection, options);
    const { saveCohort } = await import("./analysis/cohorts.js");
    return saveCohort(connection, name, find, options);
  }

  async combineCohorts(
    name: string,
    expression: CohortExpression,
    options: SaveCohortOptions = {},
  ): Promise<SavedCohort> {
    checkOptions("combineCohorts", options, ["overwrite", ...RUN]);
    const connection = this.#unfiltered("combineCohorts");
    const { combineCohorts } = await import("./analysis/cohorts.js");
    return combineCohorts(connection, name, expression, options);
  }

  /** Saves the persons who have these ids. An id that the dataset lacks is kept, and counts once it arrives. */
  async importCohort(
    name: string,
    ids: UserIds | Bitmap,
    options: Omit<SaveCohortOptions, "onProgress"> = {},
  ): Promise<ImportedCohort> {
    checkOptions("importCohort", options, ["overwrite", "signal"]);
    const connection = this.#unfiltered("importCohort");
    const { importCohort } = await import("./analysis/cohorts.js");
    return importCohort(connection, name, ids, options);
  }

  async deleteCohort(name: string, options: SignalOptions = {}): Promise<void> {
    checkOptions("deleteCohort", options, ["signal"]);
    const connection = this.#unfiltered("deleteCohort");
    const { deleteCohort } = await import("./analysis/cohorts.js");
    return deleteCohort(connection, name, options);
  }

  /** Checks the query and tells which segments it needs. It reads none of them. */
  async plan(query: Query, options: SqlOptions & SignalOptions = {}): Promise<QueryPlan> {
    checkOptions("plan", options, [...SQL, "signal"]);
    return this.#execute(query, options, (execution) => execution.plan());
  }

  /** Computes the query's state over some segments or shards. */
  async partial(query: Query, options: SqlOptions & PartialOptions = {}): Promise<StateResult> {
    checkOptions("partial", options, [...SQL, "segments", "shards", "out", ...SCAN]);
    return this.#execute(query, options, (execution) => partial(execution, options));
  }

  /** Merges states into one state. */
  async combine(
    query: Query,
    states: readonly StateInput[],
    options: SqlOptions & StateOptions = {},
  ): Promise<StateResult> {
    checkOptions("combine", options, [...SQL, "out", ...RUN]);
    return this.#execute(query, options, (execution) => combine(execution, states, options));
  }

  /** Merges states into the query's answer. */
  async merge<const Asked extends Query>(
    query: Asked,
    states: readonly StateInput[],
    options: SqlOptions & MergeOptions = {},
  ): Promise<AnswerOf<Asked> & MergeReport> {
    checkOptions("merge", options, [...SQL, "allowIncomplete", ...RUN]);
    const merged = await this.#execute(query, options, (execution) => merge(execution, states, options));
    return merged as AnswerOf<Asked> & MergeReport;
  }

  /** Stores the query's state for each shard beside the dataset. It refreshes this handle before and after. */
  async precompute(query: Query, options: SqlOptions & PrecomputeOptions = {}): Promise<PrecomputeResult> {
    checkOptions("precompute", options, [...SQL, "remove", ...RUN]);
    const connection = this.#unfiltered("precompute");
    // The code that commits is of no use to a reader.
    const { precompute } = await import("./query/states/precompute.js");
    return precompute(connection, await sourceOf(query, options), options);
  }

  async info(options: SignalOptions = {}): Promise<DatasetInfo> {
    checkOptions("info", options, ["signal"]);
    return describeDataset(this.#unfiltered("info").catalog.snapshot, options);
  }

  /** Moves on to the latest commit, and resolves to whether that is a new one. Calls under way keep their own. */
  async refresh(options: SignalOptions = {}): Promise<boolean> {
    checkOptions("refresh", options, ["signal"]);
    return this.#connected().refresh(options.signal);
  }

  /** This handle's commit as bytes, for `at` on any handle of the dataset. */
  snapshot(): Uint8Array {
    return encodeManifest(this.#connected().catalog.snapshot.manifest);
  }

  /** Another handle, at an older or newer commit. It shares this one's engine and cache, and reads nothing to open. */
  at(snapshot: Uint8Array): Dataset {
    return new Dataset(this.#connected().at(snapshot));
  }

  /**
   * Another handle, whose queries see only the rows that pass a SQL condition. It shares this one's engine and cache.
   * It refuses the calls that are not about rows.
   */
  where(condition: string, options: WhereOptions = {}): Dataset {
    checkOptions("where", options, ["params", "asOf"]);
    return new Dataset(this.#unfiltered("where").filtered(rowFilter(condition, options)));
  }

  /** Refuses further calls. The memory is released when those under way have ended. */
  async close(): Promise<void> {
    this.#connection?.close();
    this.#connection = undefined;
  }

  async *#userPages(
    call: string,
    spec: AnalysisSpec,
    selection: unknown,
    options: RunOptions & ClockOptions,
  ): AsyncGenerator<ListedUser[]> {
    checkOptions(call, options, ["now", ...RUN]);
    const pinned = this.#connected().pinned(undefined, options.now);
    const find = await usersOf(spec, selection, options);
    yield* userPages(pinned, await find(pinned), options);
  }

  #exportTable(
    options: ExportTableOptions,
    tableOf: (tables: typeof import("./export/tables.js"), pinned: Connection) => ExportedTable,
  ): ExportedFile {
    const pinned = this.#connected().pinned();
    return exportedFile(async function* (summary) {
      const [tables, { tableFile }] = await Promise.all([
        import("./export/tables.js"),
        import("./export/table-file.js"),
      ]);
      yield* tableFile(tableOf(tables, pinned), options, summary);
    });
  }

  async #execute<Result>(
    query: Query,
    options: SqlOptions & RunOptions,
    use: (execution: Execution) => Promise<Result>,
  ): Promise<Result> {
    return execute(this.#connected(), await sourceOf(query, options), options, use);
  }

  #unfiltered(method: string): Connection {
    const connection = this.#connected();
    if (connection.catalog.rowFilter) throw notFilterable(method);
    return connection;
  }

  #connected(): Connection {
    if (!this.#connection) throw new EdgefunnelError("closed", "The dataset has been closed. Open it again");
    return this.#connection;
  }
}

async function sourceOf(query: Query, options: SqlOptions): Promise<QuerySource> {
  if (typeof query === "string") return sourceOfSql(query, options);
  if (options.params !== undefined) {
    throw new EdgefunnelError("usage", "Only SQL takes parameters, and this is a spec", { option: "params" });
  }
  if (Field.option("cohort", options.cohort).optional) {
    throw new EdgefunnelError("usage", 'A spec has its cohort in its own field "cohort"', { option: "cohort" });
  }
  return analysisSource(query);
}

function sourceOfSql(sql: string, options: SqlOptions): QuerySource<Table> {
  const given = Field.option("cohort", options.cohort).optional;
  return {
    ...sqlSource(sql, options),
    portable: { query: sql, options: { params: options.params, cohort: options.cohort } },
    cohort: given && planCohort(checkCohort(given), { option: "cohort", path: [] }),
  };
}

function named<const Name extends string, Spec>(analysis: Name, spec: Spec): Spec & { analysis: Name } {
  const field = Field.spec(spec);
  return field.isRecord ? { ...spec, analysis } : field.refuse("an object");
}

async function analysisSource(given: AnalysisSpec): Promise<QuerySource> {
  const { analysis, spec } = await checkAnalysis(given);
  return { ...reportSource(analysis, spec), portable: { query: given } };
}

/** Checks the spec at once. */
async function usersOf(given: AnalysisSpec, selection: unknown, { signal }: RunOptions): Promise<FindUsers> {
  const { analysis, spec } = await checkAnalysis(given);
  const { users } = analysis;
  if (!users) throw new EdgefunnelError("usage", "This analysis has no lists of users");
  return (pinned) => {
    let report: Promise<RunReport> | undefined;
    const reportOnce = () => {
      report ??= answer(pinned, reportSource(analysis, spec), { signal });
      return report;
    };
    const ask: Asker = (own, table) => answer(pinned, tableSource(own, table), { signal });
    return users(spec, selection, reportOnce, ask);
  };
}
