import {
  type AnalysisSpec,
  type AnswerOf,
  type ColumnValues,
  type DatasetInfo,
  EdgefunnelError,
  type Query,
  type Scalar,
  spread,
  toJson,
} from "edgefunnel";
import type { QueryMethods } from "./query-worker.js";
import type { Source } from "./source.js";
import { readManifest, type StoreConfig } from "./store-config.js";
import { WorkerClient } from "./worker-calls.js";

/** Loads the engine and starts workers. The site fetches their files, and the element has them inlined. */
export interface Runtime {
  /** Gives the engine that queries start on. */
  compile(): Promise<WebAssembly.Module>;
  /** Where a worker finds the full engine, if it comes to need it. */
  fullWasmUrl?: string;
  startWorker(): Worker;
}

type QueryWorker = WorkerClient<QueryMethods>;

/** Each call's state must be sent and merged, so a call takes several shards, but few enough to show progress. */
const ROWS_PER_CALL = 2_500_000;
const CALLS_PER_WORKER = { least: 2, most: 16 };

interface Commit {
  manifest: Uint8Array;
  info: DatasetInfo;
  /** Cached, since the pickers repeat their questions. */
  values: Map<string, ColumnValues>;
  /** Funnels have read these, so the workers probably still have their pages. */
  eventsRead: Set<Scalar>;
}

/** Computes in this browser, on a worker for each core, up to one for each shard. */
export function workerSource(config: StoreConfig, runtime: Runtime): Source {
  const start = (): QueryWorker => new WorkerClient(runtime.startWorker());
  // Two start at once. The rest wait for the manifest, which gives the number of shards.
  const workers = Array.from({ length: Math.min(2, navigator.hardwareConcurrency) }, start);
  const opened = new WeakSet<QueryWorker>();
  const mergeWorker = () => workers[0] as QueryWorker;
  const lookupWorker = () => workers.at(-1) as QueryWorker;
  let commit: Commit;
  /** Settles when every worker is at `commit`. */
  let moving: Promise<unknown> = Promise.resolve();
  let isClosed = false;

  /** Also replaces the workers that have failed. */
  async function moveWorkers(manifest: Uint8Array, wasm: WebAssembly.Module): Promise<Commit> {
    async function move(worker: QueryWorker): Promise<void> {
      if (opened.has(worker)) await worker.call("moveTo", [manifest]);
      else await worker.call("open", [config, wasm, manifest, runtime.fullWasmUrl]);
      opened.add(worker);
    }
    for (const [index, { hasEnded }] of workers.entries()) if (hasEnded && !isClosed) workers[index] = start();
    await Promise.all(workers.map(move));
    if (isCurrent(manifest)) return commit;
    const info = await mergeWorker().call("info", []);
    const wanted = isClosed ? 0 : Math.min(navigator.hardwareConcurrency, info.shards);
    const added = Array.from({ length: wanted - workers.length }, start);
    workers.push(...added);
    await Promise.all(added.map(move));
    // A cache that cannot be trimmed still works.
    lookupWorker()
      .call("trimCache", [])
      .catch(() => {});
    commit = { manifest, info, values: new Map(), eventsRead: new Set() };
    return commit;
  }

  function isCurrent(manifest: Uint8Array): boolean {
    const current = commit?.manifest;
    return manifest.length === current?.length && manifest.every((byte, index) => byte === current[index]);
  }

  /** With no manifest, the workers stay at the commit that is current by their turn. */
  function moveTo(manifest?: Uint8Array): Promise<Commit> {
    const moved = moving.then(async () => moveWorkers(manifest ?? commit.manifest, await runtime.compile()));
    moving = moved.catch(() => {});
    return moved;
  }

  async function refresh(): Promise<DatasetInfo> {
    const [manifest] = await Promise.all([readManifest(config), runtime.compile()]);
    return (isCurrent(manifest) ? commit : await moveTo(manifest)).info;
  }

  /** States from two commits do not merge, so work that failed because of a new commit starts over. */
  async function ask<Answer>(work: () => Promise<Answer>): Promise<Answer> {
    if (workers.some(({ hasEnded }) => hasEnded)) await moveTo();
    const startedAt = moving;
    await startedAt;
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof EdgefunnelError)) throw error;
      if (error.code === "state" && moving !== startedAt) return ask(work);
      if (error.code === "corrupt") await Promise.all(workers.map((worker) => worker.call("clearCache", [])));
      throw error;
    }
  }

  function answer<Asked extends Query>(
    query: Asked,
    signal: AbortSignal,
    onPartial?: (answer: AnswerOf<Asked>) => void,
  ): Promise<AnswerOf<Asked>> {
    return ask(() => {
      const { shards, rows } = commit.info;
      const wanted = Math.ceil(rows / ROWS_PER_CALL / workers.length);
      const callsPerWorker = Math.min(Math.max(wanted, CALLS_PER_WORKER.least), CALLS_PER_WORKER.most);
      const now = new Date();
      return spread({
        shards: Array.from({ length: shards }, (_, shard) => shard),
        workers: workers.length,
        shardsPerCall: Math.ceil(shards / workers.length / callsPerWorker),
        callsPerWorker,
        scan: (index, own, signal) => (workers[index] as QueryWorker).call("partial", [query, own, now], { signal }),
        merge: (states, isPartial) =>
          mergeWorker().call("merge", [query, states, isPartial, now], { signal }) as Promise<AnswerOf<Asked>>,
        onPartial,
        signal,
      });
    });
  }

  async function analyze<Spec extends AnalysisSpec>(
    spec: Spec,
    signal: AbortSignal,
    onPartial?: (answer: AnswerOf<Spec>) => void,
  ): Promise<AnswerOf<Spec>> {
    const { eventsRead } = commit;
    const report = await answer(spec, signal, onPartial);
    for (const event of stepEvents(spec)) eventsRead.add(event);
    return report;
  }

  return {
    refresh,
    can: { listUsers: true, seeAllRows: true },
    analyze: analyze as Source["analyze"],
    prefetch(event, signal) {
      if (commit.eventsRead.has(event)) return;
      // If this fails, the real query fails too and reports it.
      analyze({ steps: [{ event }] }, signal).catch(() => {});
    },
    query: answer,
    values: (column, question, signal) =>
      ask(async () => {
        const { values } = commit;
        const key = toJson([column, question]);
        const answer = values.get(key) ?? (await lookupWorker().call("values", [column, question], { signal }));
        values.set(key, answer);
        return answer;
      }),
    count: (spec, selection, signal) => ask(() => mergeWorker().call("count", [spec, selection], { signal })),
    users: (spec, selection, limit, signal) =>
      ask(() => lookupWorker().call("users", [spec, selection, limit], { signal })) as Promise<never[]>,
    exportUsers: (spec, selection, file, signal, onProgress) =>
      ask(() => lookupWorker().call("exportUsers", [spec, selection, file], { signal, onProgress })),
    explainUser: (spec, user, question, signal) =>
      ask(() => lookupWorker().call("explainUser", [spec, user, question], { signal })),
    close() {
      isClosed = true;
      for (const worker of workers) worker.close();
    },
  };
}

/** The events that the steps of a funnel name. Other analyses have none. */
function stepEvents(spec: AnalysisSpec): Scalar[] {
  if (!("steps" in spec)) return [];
  return spec.steps.flatMap((step) => (typeof step === "object" ? (step.event ?? []) : step));
}
