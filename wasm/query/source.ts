import { EdgefunnelError } from "../base/errors.js";
import type { Table } from "../base/schema.js";
import type { Engine } from "../bindings/engine.js";
import { pointIntoSql } from "../bindings/errors.js";
import { QueryHandle } from "../bindings/query.js";
import type { Struct } from "../bindings/structs.js";
import { encodeParameters, type Parameter } from "../bindings/tagged.js";
import type { Snapshot } from "../manifest/snapshot.js";
import type { Io } from "../store/io.js";
import type { Store } from "../store/store.js";
import type { Catalog } from "./catalog.js";
import type { Cohort } from "./cohorts/filter.js";
import type { PortableQuery } from "./thread-pool.js";

/** SQL or an analysis. The code that executes, saves and merges queries treats both alike. */
export interface QuerySource<Answer = unknown> {
  /** Whose rows to look at. The default is everyone's. */
  cohort?: Cohort;
  /** After `prepare`: whether `make` already puts the cohort's members in the fingerprint, as version 0.1 did. */
  identifiesCohort?(): boolean;
  /** Without this, only the calling thread works on the query. */
  portable?: PortableQuery;
  /** What warnings call each step. The default is "step 1" and so on. */
  stepNames?: readonly string[];
  /** Reads what `make` needs of the dataset. It is called once, first. */
  prepare?(store: Store, catalog: Catalog, io: Io): Promise<void>;
  /** May be called many times, on any engine. */
  make(engine: Engine, schema: Struct): QueryHandle;
  /** Turns the engine's result into the caller's. */
  decode(result: unknown, snapshot: Snapshot): Answer;
  /** Gives the error that the caller should see. */
  explainError?(error: unknown): unknown;
}

export interface SqlParameters {
  /** A value for each "?", in order. */
  params?: readonly Parameter[];
}

export function sqlSource(sql: string, { params = [] }: SqlParameters): QuerySource<Table> {
  if (typeof sql !== "string") throw new EdgefunnelError("usage", "The query must be a string of SQL");
  const parameters = encodeParameters(params);
  return {
    portable: { query: sql, options: { params } },
    make: (engine, schema) => QueryHandle.ofSql(engine, schema, sql, parameters),
    decode: (table) => table as Table,
    explainError: (error) => pointIntoSql(error, sql),
  };
}
