// Has Durable Objects compute a partial state for each shard.

import { type QueryPlan, type RunReport, toJson } from "edgefunnel";
import { digest } from "../digest.js";
import { MIB } from "../engines.js";
import { setting } from "../env.js";
import { ApiError, fromOutcome, statusOf } from "../errors.js";
import type { Task } from "./question.js";
import { withReaderAt } from "./reader.js";
import type { Part, ScanOrder } from "./scanner.js";

const ATTEMPTS = 3;
const RETRY_MS = 100;
/** Past either, the states in hand are combined into one, so that memory does not grow with the shards. */
const MAX_HELD = { states: 32, bytes: 8 * MIB };
const MAX_COMBINED_BYTES = 6 * MIB;

export interface Work {
  /** The commit that every scanner reads, whatever lands meanwhile. */
  snapshot: ScanOrder["snapshot"];
  fingerprint: string;
  shards: QueryPlan["shards"];
}

export interface Scans {
  states: Uint8Array[];
  /** For each shard, the report of its scan or else the size of its kept state. */
  costs: (RunReport | number)[];
}

/** A shard always goes to the same scanner first, which may still have its pages. Each gets one at a time. */
export async function scanShards(task: Task, work: Work, reuse: boolean): Promise<Scans> {
  const { env, name, query, params } = task;
  const scanners = setting(env, "SCANNERS");
  const queryId = await digest(toJson([work.fingerprint, query, params ?? []]));
  const { states, costs }: Scans = { states: [], costs: [] };
  let hasFailed = false;

  async function scanInTurn(shards: Work["shards"]): Promise<void> {
    for (const { shard, segments } of shards) {
      if (hasFailed) return;
      const covers = await digest(segments.join());
      const order = { name, query, params, snapshot: work.snapshot, shard, queryId, covers, reuse };
      const { state, scan } = await scanWithRetries(task, order, scanners);
      costs.push(scan ?? state.length);
      states.push(state);
      const bytes = states.reduce((sum, { length }) => sum + length, 0);
      if (states.length > MAX_HELD.states || bytes > MAX_HELD.bytes) {
        states.push(await combine(task, work, states.splice(0)));
      }
    }
  }

  const queues = Map.groupBy(work.shards, ({ shard }) => shard % scanners);
  try {
    await Promise.all([...queues.values()].map(scanInTurn));
  } catch (error) {
    hasFailed = true;
    throw error;
  }
  return { states, costs };
}

async function combine({ env, name, query, params }: Task, work: Work, states: Uint8Array[]): Promise<Uint8Array> {
  const { state } = await withReaderAt(env.BUCKET, name, work.snapshot, (dataset, signal) => {
    return dataset.combine(query, states, { params, signal });
  });
  if (state.length <= MAX_COMBINED_BYTES) return state;
  throw new ApiError("limit", `The query's state passes ${MAX_COMBINED_BYTES} bytes. Ask for fewer groups or rows`);
}

async function scanWithRetries({ env, name }: Task, order: ScanOrder, scanners: number): Promise<Part> {
  for (let attempt = 0; ; attempt++) {
    const scanner = env.SCANNER.getByName(`${name}/${(order.shard + attempt) % scanners}`);
    try {
      return await fromOutcome<Part>(scanner.scan(order));
    } catch (error) {
      if (attempt + 1 === ATTEMPTS || isQuerysFault(error)) throw error;
      await scheduler.wait(RETRY_MS * (attempt + 1));
    }
  }
}

function isQuerysFault(error: unknown): boolean {
  return error instanceof ApiError && statusOf(error.failure) < 429;
}

/** Makes the report of a merge tell of the scans too. A kept state counts as a precomputed shard. */
export function addStats<Result extends RunReport>(merged: Result, costs: Scans["costs"]): Result {
  const stats = { ...merged.stats };
  const warnings = new Set(merged.warnings);
  for (const scan of costs) {
    if (typeof scan === "number") {
      stats.shardsPrecomputed += 1;
      stats.requests += 1;
      stats.bytesRead += scan;
      continue;
    }
    const { segmentsSkipped: _, memoryBytes, ...counts } = scan.stats;
    for (const key of Object.keys(counts) as (keyof typeof counts)[]) stats[key] += counts[key];
    stats.segmentsSkipped -= counts.segmentsRead;
    stats.memoryBytes = Math.max(stats.memoryBytes, memoryBytes);
    for (const warning of scan.warnings) warnings.add(warning);
  }
  return { ...merged, stats, warnings: [...warnings] };
}
