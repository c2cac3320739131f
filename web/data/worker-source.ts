import { type ColumnValues, type DatasetInfo, EdgefunnelError, toJson } from "edgefunnel";
import { type Origin, readManifest } from "./origin.js";
import type { Source } from "./source.js";
import { type QueryWorker, spread } from "./spread.js";
import { WorkerClient } from "./worker-client.js";

/** The site and the element each find their code in their own way. */
export interface Runtime {
  compile(): Promise<WebAssembly.Module>;
  startWorker(): Worker;
}

interface Commit {
  manifest: string;
  info: DatasetInfo;
  /** The pickers ask the same again and again. */
  values: Map<string, ColumnValues>;
}

/** Computes in this browser, on a worker for each core, up to one for each shard. */
export function workerSource(origin: Origin, runtime: Runtime): Source {
  const start = (): QueryWorker => new WorkerClient(runtime.startWorker());
  // These two start while the manifest, which says how many more are of use, is on its way.
  const workers = Array.from({ length: Math.min(2, navigator.hardwareConcurrency) }, start);
  const opened = new Set<QueryWorker>();
  const merger = workers[0] as QueryWorker;
  const helper = workers.at(-1) as QueryWorker;
  let commit: Commit;
  /** Settles when every worker is at `commit`. */
  let moving: Promise<unknown> = Promise.resolve();
  let isClosed = false;

  async function moveTo(manifest: Uint8Array, wasm: WebAssembly.Module): Promise<Commit> {
    async function move(worker: QueryWorker): Promise<void> {
      await (opened.has(worker) ? worker.call("moveTo", [manifest]) : worker.call("open", [origin, wasm, manifest]));
      opened.add(worker);
    }
    await Promise.all(workers.map(move));
    const info = await merger.call("info", []);
    const wanted = isClosed ? 0 : Math.min(navigator.hardwareConcurrency, info.shards);
    const added = Array.from({ length: wanted - workers.length }, start);
    workers.push(...added);
    await Promise.all(added.map(move));
    // A cache that cannot be trimmed is still of use.
    helper.call("trimCache", []).catch(() => {});
    commit = { manifest: new TextDecoder().decode(manifest), info, values: new Map() };
    return commit;
  }

  async function refresh(): Promise<DatasetInfo> {
    const [manifest, wasm] = await Promise.all([readManifest(origin), runtime.compile()]);
    if (new TextDecoder().decode(manifest) === commit?.manifest) return commit.info;
    const moved = moving.then(() => moveTo(manifest, wasm));
    moving = moved.catch(() => {});
    return (await moved).info;
  }

  /** States from two commits do not merge, so work that a new commit spoils starts over. */
  async function ask<Answer>(work: () => Promise<Answer>): Promise<Answer> {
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

  return {
    refresh,
    funnel(query, signal, onPartial) {
      const merge = (states: Uint8Array[], isPartial: boolean) =>
        merger.call("mergeFunnel", [query, states, isPartial], { signal });
      return ask(() => spread(workers, { query, info: commit.info, signal, merge, onPartial }));
    },
    prefetch(event, signal) {
      // The real query meets any failure again, and reports it.
      this.funnel({ steps: [{ event }] }, signal).catch(() => {});
    },
    query(query, signal) {
      const merge = (states: Uint8Array[]) => merger.call("mergeSql", [query, states], { signal });
      return ask(() => spread(workers, { query, info: commit.info, signal, merge }));
    },
    values: (column, question, signal) =>
      ask(async () => {
        const { values } = commit;
        const key = toJson([column, question]);
        const answer = values.get(key) ?? (await helper.call("values", [column, question], { signal }));
        values.set(key, answer);
        return answer;
      }),
    nextEvents: (spec, step, signal) => ask(() => helper.call("nextEvents", [spec, step], { signal })),
    users: (spec, selection, limit, signal) => ask(() => helper.call("users", [spec, selection, limit], { signal })),
    exportUsers: (spec, selection, format, signal) =>
      ask(() => helper.call("exportUsers", [spec, selection, format], { signal })),
    explainUser: (spec, user, signal) => ask(() => helper.call("explainUser", [spec, user], { signal })),
    close() {
      isClosed = true;
      for (const worker of workers) worker.close();
    },
  };
}
