import type { ResultColumn, Table } from "../base/schema.js";

/** What one call read and skipped. The manifest that `open` read is not counted. */
export interface Stats {
  bytesRead: number;
  requests: number;
  segmentsRead: number;
  /** The rest of the dataset's segments: ruled out by time or shard, or answered by a state. */
  segmentsSkipped: number;
  /** A run is the rows of one event, or of several rare ones, in one segment. */
  runsRead: number;
  runsSkipped: number;
  rowsScanned: number;
  shardsRead: number;
  /** How many of `shardsRead` were answered from bitmaps alone. */
  shardsFromBitmaps: number;
  shardsPrecomputed: number;
  /** The size of the engine's memory afterwards, its cache included. */
  memoryBytes: number;
}

export interface RunReport {
  warnings: string[];
  stats: Stats;
}

export interface QueryResult extends Table, RunReport {}

export interface Explanation extends QueryResult {
  /** For people: the wording may change. */
  plan: string[];
}

/** What a query would read. */
export interface QueryPlan {
  /** Equal for queries whose states may be merged. */
  fingerprint: string;
  /** The dataset's columns that the query names anywhere. A step's `event` names none. */
  namedColumns: string[];
  /** Of the result, for SQL. A spec has none. */
  columns: ResultColumn[];
  /** A measure of what one row can cost, for the option `queryWork`. It grows with the query's expressions. */
  workPerRow: number;
  /**
   * The shards that have segments which the answer depends on, with those segments' ids and rows. `profiles` has the
   * ids of the profile segments that it depends on too, and `cohort` names for what decides who is in its cohort.
   * The rows include those that are scanned for behavioural cohorts.
   */
  shards: { shard: number; rows: number; segments: string[]; profiles?: string[]; cohort?: string[] }[];
}

export interface Progress {
  /** In shards or, for a merge, in states. */
  done: number;
  total: number;
  bytesRead: number;
}

export interface RunOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface ClockOptions {
  /** What `now()` and `today()` go by. Default the time of the call. States merge only if they agree on those. */
  now?: Date;
}

export interface ScanOptions extends RunOptions, ClockOptions {
  /** False reads the segments even where `precompute` has stored a state. */
  precomputed?: boolean;
}

/** The engine starts a warning about a step with "step" and its number. This puts the step's name there. */
export function withStepNames(warnings: string[], names: readonly string[] = []): string[] {
  return warnings.map((warning) => warning.replace(/^step (\d+)/, (own, number) => names[number - 1] ?? own));
}
