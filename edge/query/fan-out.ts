// Has Durable Objects compute a partial state for each shard.

import { type QueryPlan, type Report, toJson } from "edgefunnel";
import { digest } from "../digest.js";
import { MIB } from "../engines.js";
import { setting } from "../env.js";
import { ApiError, fromOutcome, statusOf } from "../errors.js";
import type { Task } from "./question.js";
import type { Part, ScanOrder } from "./scanner.js";

const ATTEMPTS = 3;
const RETRY_MS = 100;
/** The Worker holds all of a query's states before it merges them. */
const MAX_STATE_BYTES = 16 * MIB;

export interface Work {
  /** The commit that every scanner reads, whatever lands meanwhile. */
  snapshot: ScanOrder["snapshot"];
  fingerprint: string;
  shards: QueryPlan["shards"];
}

/** A shard always goes to the same scanner first, which may still have its pages. Each gets one at a time. */
export async function scanShards(task: Task, work: Work, reuse: boolean): Promise<Part[]> {
  const { env, name, query, params } = task;
  const scanners = setting(env, "SCANNERS");
  const queryId = await digest(toJson([work.fingerprint, query, params ?? []]));
  const parts: Part[] = [];
  let stateBytes = 0;
  let hasFailed = false;

  async function scanInTurn(shards: Work["shards"]): Promise<void> {
    for (const { shard, segments } of shards) {
      if (hasFailed) return;
      const covers = await digest(segments.join());
      const order = { name, query, params, snapshot: work.snapshot, shard, queryId, covers, reuse };
      const part = await scanWithRetries(task, order, scanners);
      parts.push(part);
      stateBytes += part.state.length;
      if (stateBytes > MAX_STATE_BYTES) {
        throw new ApiError("limit", `The query's states pass ${MAX_STATE_BYTES} bytes. Ask for fewer groups or rows`);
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
  return parts;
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
export function addStats<Result extends Report>(merged: Result, parts: readonly Part[]): Result {
  const stats = { ...merged.stats };
  const warnings = new Set(merged.warnings);
  for (const { state, scan } of parts) {
    if (scan === undefined) {
      stats.shardsPrecomputed += 1;
      stats.requests += 1;
      stats.bytesRead += state.length;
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
