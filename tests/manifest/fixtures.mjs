import { commit } from "../../dist/manifest/commit.js";
import { findSnapshot, readSnapshot } from "../../dist/manifest/snapshot.js";
import { randomId } from "../../dist/store/keys.js";

export const DAY = 86_400_000;

export const LAYOUT = {
  columns: [
    { name: "user_id", type: "text", widensTo: [] },
    { name: "ts", type: "integer", unit: "ms", widensTo: [] },
  ],
  roles: { user: "user_id", time: "ts", event: null },
  shards: 8,
  partition: "day",
  indexes: [],
  epoch: 0,
  erasures: 0,
};

export function segment({ partition = 20_000, ...fields } = {}) {
  const times = { minTime: String(partition * DAY), maxTime: String((partition + 1) * DAY - 1) };
  return { id: randomId(), bytes: 1_000_000, headBytes: 4000, shard: 0, partition, rows: 100, ...times, ...fields };
}

export function chunk(fields = {}) {
  return { id: randomId(), bytes: 50_000, headBytes: 100, shard: 0, users: 10, endUser: 10, ...fields };
}

/** Spread over the shards and over consecutive days. */
export function manySegments(count, { perDay = 8, shards = 8, firstDay = 20_000 } = {}) {
  return Array.from({ length: count }, (_, index) => {
    return segment({ shard: index % shards, partition: firstDay + Math.floor(index / perDay) });
  });
}

export async function createDataset(store, change = {}) {
  await commit(store, null, async () => ({ layout: LAYOUT, ...change }));
  return readSnapshot(store);
}

export async function apply(store, change) {
  return commit(store, await findSnapshot(store), async () => change);
}

export function append(store, addSegments) {
  return apply(store, { addSegments });
}

export function idsOf(entries) {
  return entries.map((entry) => entry.id).sort();
}

export async function objectKeys(snapshot) {
  const keys = [];
  for await (const key of snapshot.objectKeys()) keys.push(key);
  return keys.sort();
}
