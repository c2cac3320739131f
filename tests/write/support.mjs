import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "edgefunnel";
import { verify } from "edgefunnel/write";
import { readSnapshot } from "../../dist/manifest/snapshot.js";

export const DAY = 86_400_000;
export const START = Date.UTC(2026, 0, 1);

export async function ask(target, sql, params) {
  const dataset = await open(target);
  try {
    return (await dataset.query(sql, { params })).rows;
  } finally {
    await dataset.close();
  }
}

/** `count` events of `users` users whose names start with `prefix`, a minute apart. */
export function events(prefix, count, { users = count, start = START, step = 60_000, ...fields } = {}) {
  return Array.from({ length: count }, (_, row) => ({
    user_id: `${prefix}${row % users}`,
    ts: start + row * step,
    event_name: ["view", "cart", "buy"][Math.floor(row / users) % 3],
    ...fields,
  }));
}

/** Asserts that the dataset is whole and has exactly these events, each user under one id. */
export async function assertHolds(target, expected) {
  const names = [...new Set(["user_id", "ts", "event_name", ...expected.flatMap(Object.keys)])];
  const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
  const rows = await ask(target, `SELECT ${names.map((name) => `"${name}"`).join(", ")} FROM events`);
  assert.deepEqual(sorted(rows), sorted(expected.map((event) => names.map((name) => event[name] ?? null))));
  const users = new Set(expected.map((event) => event.user_id)).size;
  assert.deepEqual(await ask(target, "SELECT COUNT(DISTINCT user_id) FROM events"), [[users]]);
  assert.equal((await verify(target)).rows, expected.length);
}

export async function segmentsOf(store) {
  return (await readSnapshot(store)).segments();
}

export async function keysOf(store) {
  const keys = [];
  for await (const { key } of store.list("")) keys.push(key);
  return keys.sort();
}

/** The data objects that the store has and its manifest does not list. */
export async function orphansOf(store) {
  const keys = new Set((await keysOf(store)).filter((key) => !key.startsWith("manifest")));
  for await (const key of (await readSnapshot(store)).objectKeys()) keys.delete(key);
  return [...keys];
}

/** A view of the store in which each rival runs just before one attempt to commit, and so wins the race. */
export function losingTo(store, ...rivals) {
  return {
    ...store,
    async write(key, bytes, options) {
      if (key === "manifest.json") await rivals.shift()?.();
      return store.write(key, bytes, options);
    },
  };
}

export async function tempFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "edgefunnel-write-"));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export function refuses(promise, code, message) {
  return assert.rejects(promise, { name: "EdgefunnelError", code, message });
}
