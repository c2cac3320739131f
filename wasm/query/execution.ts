import { EdgefunnelError } from "../base/errors.js";
import { rowsOf, sum } from "../base/lists.js";
import { mapConcurrently } from "../base/waiting.js";
import type { Engine } from "../bindings/engine.js";
import { EngineLostError, NotInCoreError, NotLoadedError } from "../bindings/errors.js";
import type { Job, JobRunner } from "../bindings/job-runner.js";
import type { QueryDescription, QueryHandle } from "../bindings/query.js";
import { type Costs, type Io, newCosts } from "../store/io.js";
import type { Store } from "../store/store.js";
import { type Catalog, otherInputs, type ShardWork, shardWork } from "./catalog.js";
import { CohortFilter } from "./cohorts/filter.js";
import { type Connection, nowOption } from "./connection.js";
import { newJobRunner, type Reader } from "./host.js";
import {
  type ClockOptions,
  type QueryPlan,
  type RunOptions,
  type RunReport,
  type Stats,
  withStepNames,
} from "./results.js";
import type { QuerySource } from "./source.js";
import type { PortableQuery } from "./thread-pool.js";

type Advance = (items: number, bytesReadElsewhere?: number) => void;

/** Shards that are scanned at once. JobRunner limits the memory that their jobs hold. */
export const CONCURRENCY = 64;

/**
 * Calls `use` with an execution of the query at the connection's current commit, and frees that afterwards.
 * If another query makes the engine trap meanwhile, or this one needs more than the core, it restarts on a new
 * engine, so `use` may be called again.
 */
export async function execute<Answer, Result>(
  connection: Connection,
  source: QuerySource<Answer>,
  options: RunOptions,
  use: (execution: Execution<Answer>) => Promise<Result>,
): Promise<Result> {
  const { catalog } = connection;
  const costs = newCosts();
  if (source.prepare) await source.prepare(connection.store, catalog, { signal: options.signal, costs });
  return onSoundEngine(connection, options.signal, async () => {
    let execution: Execution<Answer> | undefined;
    try {
      execution = new Execution(connection, catalog, source, options, costs);
      return await use(execution);
    } catch (error) {
      throw error instanceof EngineLostError ? error : (source.explainError?.(error) ?? error);
    } finally {
      execution?.free();
    }
  });
}

/**
 * As `execute`, for items that are made as they are asked for. Once it has given one it cannot restart, so it
 * begins on the full engine.
 */
export async function* executeLazily<Answer, Item>(
  connection: Connection,
  source: QuerySource<Answer>,
  options: RunOptions,
  use: (execution: Execution<Answer>) => AsyncIterable<Item>,
): AsyncGenerator<Item> {
  const { catalog } = connection;
  const costs = newCosts();
  if (source.prepare) await source.prepare(connection.store, catalog, { signal: options.signal, costs });
  await connection.useFullEngine();
  for (let hasBegun = false; ; ) {
    options.signal?.throwIfAborted();
    if (connection.engine.isRuined) await connection.replaceRuinedEngine();
    let execution: Execution<Answer> | undefined;
    try {
      execution = new Execution(connection, catalog, source, options, costs);
      for await (const item of use(execution)) {
        hasBegun = true;
        yield item;
      }
      return;
    } catch (error) {
      if (!(error instanceof EngineLostError)) throw source.explainError?.(error) ?? error;
      // As an EngineLostError it would have an outer call start again, and give items twice.
      if (hasBegun) throw error.cause;
      if (error instanceof NotLoadedError) await error.load();
    } finally {
      execution?.free();
    }
  }
}

/** As `execute`, for work that is no query. */
export function withReader<Result>(
  connection: Connection,
  io: Io,
  use: (reader: Reader) => Promise<Result>,
): Promise<Result> {
  return onSoundEngine(connection, io.signal, () => {
    const { store, engine, reader } = connection;
    return use({ store, engine, jobs: newJobRunner(engine, reader, io), io });
  });
}

async function onSoundEngine<Result>(
  connection: Connection,
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  for (;;) {
    signal?.throwIfAborted();
    if (connection.engine.isRuined) await connection.replaceRuinedEngine();
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof EngineLostError)) throw error;
      if (error instanceof NotInCoreError) await connection.useFullEngine();
      if (error instanceof NotLoadedError) await error.load();
    }
  }
}

/** One query on one snapshot and one engine, and the count of what it has read. */
export class Execution<Answer = unknown> implements Reader {
  readonly connection: Connection;
  readonly catalog: Catalog;
  readonly store: Store;
  readonly engine: Engine;
  readonly jobs: JobRunner;
  readonly io: Io & { costs: Costs };
  readonly query: QueryHandle;
  readonly description: QueryDescription;
  shardsPrecomputed = 0;

  readonly #source: QuerySource<Answer>;
  /** In milliseconds. */
  readonly #now: number;
  readonly #onProgress: RunOptions["onProgress"];
  readonly #cohort: CohortFilter | undefined;
  readonly #read = { segments: 0, shards: 0, runs: 0, runsSkipped: 0, rows: 0, shardsFromBitmaps: 0 };

  constructor(
    connection: Connection,
    catalog: Catalog,
    source: QuerySource<Answer>,
    options: RunOptions & ClockOptions,
    costs: Costs,
  ) {
    this.connection = connection;
    this.catalog = catalog;
    this.store = connection.store;
    this.engine = connection.engine;
    this.io = { signal: options.signal, costs };
    this.#source = source;
    this.#now = nowOption(options.now) ?? connection.now ?? Date.now();
    this.engine.functionHost.now = this.#now;
    this.#onProgress = options.onProgress || undefined;
    this.jobs = newJobRunner(this.engine, connection.reader, this.io);
    this.#cohort = source.cohort && new CohortFilter(this, catalog, connection.cohortIds, source.cohort);
    try {
      this.query = this.#makeQuery();
    } catch (error) {
      this.#cohort?.free();
      throw error;
    }
    this.description = this.query.describe();
    const { queryWork } = connection.options;
    if (queryWork) this.jobs.beforeStep = () => this.#checkWork(queryWork);
  }

  free(): void {
    this.query.free();
    this.#cohort?.free();
  }

  /** The segments that the answer depends on, or that it would at another commit. */
  async work(catalog = this.catalog): Promise<ShardWork[]> {
    const all = await catalog.select(this.description, this.io);
    const cohort = this.#cohort;
    if (!cohort) return all;
    const needed: ShardWork[] = [];
    for (const work of all) {
      if (!(await cohort.mayHaveMembers(work.shard))) continue;
      needed.push(
        this.#source.identifiesCohort?.() ? work : { ...work, cohort: await cohort.inputsOf(work.shard, catalog) },
      );
    }
    return needed;
  }

  async plan(): Promise<QueryPlan> {
    const shards = (await this.work()).map((work) => {
      const { shard, segments } = work;
      const rows = rowsOf(segments) + (work.cohort?.rows ?? 0);
      return { shard, rows, segments: segments.map(({ id }) => id), ...otherInputs(work) };
    });
    const workPerRow = Math.max(...this.#descriptions().map((description) => description.workPerRow));
    const namedColumns = new Set(this.#descriptions().flatMap((description) => description.namedColumns));
    const { fingerprint, columns } = this.description;
    return { fingerprint, namedColumns: [...namedColumns], columns, workPerRow, shards };
  }

  /** Whether the query or its cohort names a profile column. */
  get readsProfiles(): boolean {
    return this.#descriptions().some((description) => description.readsProfiles);
  }

  /**
   * What other threads need to take a share. States would not carry a behavioural cohort's warnings, and the threads'
   * handles have no row filter.
   */
  get portable(): PortableQuery | undefined {
    const portable = this.#cohort?.computed.length || this.catalog.rowFilter ? undefined : this.#source.portable;
    return portable && { ...portable, options: { ...portable.options, now: new Date(this.#now) } };
  }

  /** Reports progress now, and whenever the result is called with the items done and the bytes that others read. */
  track(total: number): Advance {
    let done = 0;
    let readElsewhere = 0;
    const advance: Advance = (items, bytesRead = 0) => {
      done += items;
      readElsewhere += bytesRead;
      this.#onProgress?.({ done, total, bytesRead: this.io.costs.bytesRead + readElsewhere });
    };
    advance(0);
    return advance;
  }

  /** Works on items concurrently and reports progress. The first failure stops the jobs of the others. */
  map<Item, Result>(
    items: readonly Item[],
    use: (item: Item) => Promise<Result>,
    advance = this.track(items.length),
  ): Promise<Result[]> {
    const results = mapConcurrently(items, CONCURRENCY, async (item) => {
      try {
        const result = await use(item);
        advance(1);
        return result;
      } catch (error) {
        throw this.jobs.stop(error);
      }
    });
    // mapConcurrently may reject with any item's error. `stop` returns the first one.
    return results.catch((error) => {
      throw this.jobs.stop(error);
    });
  }

  /** Adds a whole shard. */
  scan(work: ShardWork, query = this.query): Promise<void> {
    return this.#run(work, query.scan(work.struct));
  }

  /** Adds some of a shard's segments. The shard must be sealed before the query is finished. */
  scanPart(work: ShardWork): Promise<void> {
    return this.#run(work, this.query.scanPart(work.struct));
  }

  /** Hands `take` a whole shard's rows, as QueryHandle.listRows gives them. An execution can do this once. */
  listRows(work: ShardWork, take: (rows: Uint8Array) => void): Promise<void> {
    return this.#run(work, this.query.listRows(work.struct), take);
  }

  /** The rows of these segments, as QueryHandle.outputRows gives them. An execution can do this once. */
  async *outputRows(work: ShardWork): AsyncGenerator<Uint8Array> {
    const scan = this.query.outputRows(work.struct);
    const members = this.#cohort && (await this.#cohort.idsOf(work.shard));
    yield* this.jobs.outputs(members ? this.query.admitting(scan, members.bytes) : scan);
  }

  /** Hands `take` what QueryHandle.outputTextCounts gives for all shards together. It ignores any cohort. */
  async countTexts(column: number, take: (counts: Uint8Array) => void): Promise<void> {
    const shards = await this.work();
    const segments = shards.flatMap((work) => work.segments);
    this.#read.shards += shards.length;
    this.#read.segments += segments.length;
    await this.jobs.run(this.query.outputTextCounts(shardWork(0, segments, [], []).struct, column), take);
  }

  seal(work: ShardWork): Promise<void> {
    return this.jobs.run(this.query.seal(work.struct));
  }

  /** Calls `use` with a second handle of the same query, which has a separate state. */
  async withCopy<Result>(use: (query: QueryHandle) => Promise<Result>): Promise<Result> {
    const copy = this.#makeQuery();
    try {
      const result = await use(copy);
      this.#countRows(copy);
      return result;
    } finally {
      copy.free();
    }
  }

  /** Ends the execution with the query's answer. */
  finish(): Answer & RunReport {
    this.io.signal?.throwIfAborted();
    this.#countAllRows();
    const { result, warnings } = this.query.finish();
    const answer = this.#source.decode(result, this.catalog.snapshot);
    // Shards that came from states may have what the scanned ones lack.
    const ofCohort = (this.shardsPrecomputed === 0 && this.#cohort?.finish()) || [];
    const ofAnswer = (answer as Partial<RunReport>).warnings ?? [];
    return {
      ...answer,
      warnings: [
        ...withStepNames(warnings, this.#source.stepNames),
        ...ofCohort,
        ...this.io.costs.warnings,
        ...ofAnswer,
      ],
      stats: this.#stats(),
    };
  }

  /** Ends the execution without an answer. */
  report(): RunReport {
    this.#countAllRows();
    return { warnings: [...this.io.costs.warnings], stats: this.#stats() };
  }

  #makeQuery(): QueryHandle {
    this.engine.functionHost.now = this.#now;
    const query = this.#source.make(this.engine, this.catalog.schema);
    if (this.#cohort) query.restrict(this.#source.identifiesCohort?.() ? "" : this.#cohort.identity);
    return query;
  }

  #descriptions(): QueryDescription[] {
    return [this.description, ...(this.#cohort?.computed ?? []).map(({ description }) => description)];
  }

  async #run({ shard, segments }: ShardWork, scan: Job, onOutput?: (bytes: Uint8Array) => void): Promise<void> {
    this.#read.shards += 1;
    this.#read.segments += segments.length;
    const members = this.#cohort && (await this.#cohort.idsOf(shard));
    await this.jobs.run(members ? this.query.admitting(scan, members.bytes) : scan, onOutput);
  }

  /** Work is counted and not timed, since a Worker's clock stands still while it computes. */
  #checkWork(limit: number): void {
    const queries = [this, ...(this.#cohort?.computed ?? [])];
    const work = sum(queries, ({ query, description }) => query.statistics().rowsScanned * description.workPerRow);
    if (work <= limit) return;
    throw new EdgefunnelError("limit", "The query is too much work. Narrow its time range, or make it simpler");
  }

  #countAllRows(): void {
    this.#countRows(this.query);
    for (const { query } of this.#cohort?.computed ?? []) this.#countRows(query);
  }

  #countRows(query: QueryHandle): void {
    const { runsRead, runsSkipped, rowsScanned, shardsFromBitmaps } = query.statistics();
    this.#read.runs += runsRead;
    this.#read.runsSkipped += runsSkipped;
    this.#read.rows += rowsScanned;
    this.#read.shardsFromBitmaps += shardsFromBitmaps;
  }

  #stats(): Stats {
    const read = this.#read;
    return {
      bytesRead: this.io.costs.bytesRead,
      requests: this.io.costs.requests,
      segmentsRead: read.segments,
      segmentsSkipped: this.catalog.snapshot.totals.segments - read.segments,
      runsRead: read.runs,
      runsSkipped: read.runsSkipped,
      rowsScanned: read.rows,
      shardsRead: read.shards,
      shardsFromBitmaps: read.shardsFromBitmaps,
      shardsPrecomputed: this.shardsPrecomputed,
      memoryBytes: this.engine.memoryBytes,
    };
  }
}
