import assert from "node:assert/strict";
import { open } from "../../../dist/node/index.js";
import { race } from "./timing.mjs";

const MIB = 1024 ** 2;
/** As READER in edge/engines.ts. */
export const WORKER_LIMITS = { memoryBytes: 64 * MIB, cacheBytes: 28 * MIB, queryBytes: 12 * MIB };

/** A funnel is an array in our rows and separate columns in a peer's, whose integers may be bigints. */
export function flatRows(rows) {
  return rows.map((row) => row.flat().map((value) => (typeof value === "bigint" ? Number(value) : value)));
}

export function requireSame(label, actual, expected) {
  const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value).slice(0, 300));
  assert.deepEqual(actual, expected, `${label} gave ${got} instead of ${wanted}`);
}

/** A contender that asks SQL of an open dataset, and may use no stored state. */
export function asking(dataset, { name, sql }, expected) {
  return {
    run: () => dataset.query(sql, { precomputed: false }),
    check: ({ rows }) => requireSame(`edgefunnel's ${name}`, flatRows(rows), expected),
  };
}

export async function withDataset(location, use, options = {}) {
  const dataset = await open(location, { threads: 1, ...options });
  try {
    return await use(dataset);
  } finally {
    await dataset.close();
  }
}

/** The median time of the contender that `contenderOn` gives for a handle with the Worker's limits. */
export async function timeInWorkerMemory(location, contenderOn, runs) {
  const play = (dataset) => race([contenderOn(dataset)], runs);
  const [ms] = await withDataset(location, play, WORKER_LIMITS);
  return ms;
}
