// Runs one query on all the workers, each with shards of its own.

import type { DatasetInfo, FunnelSpec, RunReport, StateResult, Stats } from "edgefunnel";
import type { QueryMethods } from "./query-worker.js";
import type { WorkerClient } from "./worker-client.js";

export type QueryWorker = WorkerClient<QueryMethods>;

/** Each call's state has to be sent and merged, so shards go several to a call where that still shows progress. */
const ROWS_PER_CALL = 2_500_000;
const CALLS_PER_WORKER = { least: 2, most: 16 };
/** Merging and drawing take time from the count, so a quick query shows only its answer. */
const PARTIAL_EVERY_MS = 400;

interface Spread<Answer> {
  query: string | FunnelSpec;
  info: Pick<DatasetInfo, "shards" | "rows">;
  signal: AbortSignal;
  merge(states: Uint8Array[], isPartial: boolean): Promise<Answer>;
  onPartial?(answer: Answer): void;
}

export async function spread<Answer extends RunReport>(workers: QueryWorker[], job: Spread<Answer>): Promise<Answer> {
  const { query, onPartial } = job;
  const { shards, rows } = job.info;
  const ended = new AbortController();
  const signal = AbortSignal.any([job.signal, ended.signal]);
  const parts: StateResult[] = [];
  const wanted = Math.max(Math.ceil(rows / ROWS_PER_CALL / workers.length), CALLS_PER_WORKER.least);
  const calls = Math.min(shards, workers.length * Math.min(wanted, CALLS_PER_WORKER.most));

  async function mergeParts(isPartial: boolean): Promise<Answer> {
    const merged = [...parts];
    const states = merged.map(({ state }) => state);
    return withCosts(await job.merge(states, isPartial), merged);
  }

  let partsShown = 0;
  async function showPartial(): Promise<void> {
    if (!onPartial || parts.length === partsShown || parts.length === calls) return;
    partsShown = parts.length;
    // Whatever makes this fail makes the last merge fail too, and is reported there.
    const answer = await mergeParts(true).catch(() => undefined);
    if (answer && !signal.aborted) onPartial(answer);
  }

  // A shard always goes to the same worker, whose engine has its pages.
  async function run(call: number): Promise<void> {
    const own = Array.from({ length: Math.ceil((shards - call) / calls) }, (_, turn) => call + turn * calls);
    const worker = workers[call % workers.length] as QueryWorker;
    parts.push(await worker.call("partial", [query, own], { signal }));
  }

  const timer = setInterval(showPartial, PARTIAL_EVERY_MS);
  try {
    await Promise.all(Array.from({ length: calls }, (_, call) => run(call)));
    return await mergeParts(false);
  } finally {
    clearInterval(timer);
    ended.abort();
  }
}

/** The merge itself reads next to nothing. */
function withCosts<Answer extends RunReport>(answer: Answer, parts: RunReport[]): Answer {
  const reports = [answer, ...parts];
  const total = (name: keyof Stats) => reports.reduce((sum, { stats }) => sum + stats[name], 0);
  return {
    ...answer,
    warnings: [...new Set(reports.flatMap(({ warnings }) => warnings))],
    stats: { ...answer.stats, bytesRead: total("bytesRead"), requests: total("requests") },
  };
}
