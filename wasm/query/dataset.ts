import { EdgefunnelError } from "../errors.js";
import { answer } from "./answer.js";
import type { Connection } from "./connection.js";
import { type DatasetInfo, describeDataset } from "./info.js";
import type { Explanation, QueryResult, RunOptions, ScanOptions } from "./results.js";
import { type Run, withRun } from "./run.js";
import { type SqlOptions, sqlSource } from "./source.js";
import { combine, type MergeOptions, type MergeResult, merge, type StateInput } from "./states/merge.js";
import { type PartialOptions, partial, type StateOptions, type StateResult } from "./states/partial.js";
import type { PrecomputeOptions, PrecomputeResult } from "./states/precompute.js";

export interface QueryOptions extends SqlOptions, ScanOptions {}

/** An open dataset, as of one commit. Any number of calls may be under way at once. */
export class Dataset {
  #connection: Connection | undefined;

  /** Use `open`. */
  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async query(sql: string, options: QueryOptions = {}): Promise<QueryResult> {
    return this.#runSql(sql, options, (run) => answer(run, options));
  }

  /** Runs the query, and gives its plan as well. */
  async explain(sql: string, options: QueryOptions = {}): Promise<Explanation> {
    return this.#runSql(sql, options, async (run) => ({ ...(await answer(run, options)), plan: run.plan }));
  }

  /** Computes the query's state over some segments or shards. */
  async partial(sql: string, options: SqlOptions & PartialOptions = {}): Promise<StateResult> {
    return this.#runSql(sql, options, (run) => partial(run, options));
  }

  /** Merges states into one state. */
  async combine(
    sql: string,
    states: readonly StateInput[],
    options: SqlOptions & StateOptions = {},
  ): Promise<StateResult> {
    return this.#runSql(sql, options, (run) => combine(run, states, options));
  }

  /** Merges states into the query's answer. */
  async merge(
    sql: string,
    states: readonly StateInput[],
    options: SqlOptions & MergeOptions = {},
  ): Promise<MergeResult> {
    return this.#runSql(sql, options, (run) => merge(run, states, options));
  }

  /** Stores the query's state for each shard beside the dataset. It refreshes this handle before and after. */
  async precompute(sql: string, options: SqlOptions & PrecomputeOptions = {}): Promise<PrecomputeResult> {
    const connection = this.#connected();
    // The code that commits is of no use to a reader.
    const { precompute } = await import("./states/precompute.js");
    return precompute(connection, sqlSource(sql, options), options);
  }

  async info({ signal }: { signal?: AbortSignal } = {}): Promise<DatasetInfo> {
    return describeDataset(this.#connected().catalog.snapshot, { signal });
  }

  /** Moves on to the latest commit, and resolves to whether that is a new one. Calls under way keep their own. */
  async refresh({ signal }: { signal?: AbortSignal } = {}): Promise<boolean> {
    return this.#connected().refresh(signal);
  }

  /** Refuses further calls. The memory is released when those under way have ended. */
  async close(): Promise<void> {
    this.#connection = undefined;
  }

  #runSql<Result>(sql: string, options: SqlOptions & RunOptions, use: (run: Run) => Promise<Result>): Promise<Result> {
    return withRun(this.#connected(), sqlSource(sql, options), options, use);
  }

  #connected(): Connection {
    if (!this.#connection) throw new EdgefunnelError("closed", "The dataset has been closed. Open it again");
    return this.#connection;
  }
}
