import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { EdgefunnelError, open } from "edgefunnel";

const BENCH = JSON.parse(readFileSync(new URL("../bench/queries.json", import.meta.url)));

/** The benchmark's queries by name: set, window, filtered, by_city, strict and distinct. */
export const SQL = Object.fromEntries(
  BENCH.queries.map(({ name, sql }) => [name, sql.replaceAll("{window}", BENCH.window)]),
);

/** The benchmark's events, which span January 2026. */
export function workloadCsv(events) {
  const script = fileURLToPath(new URL("../bench/workload.mjs", import.meta.url));
  return execFileSync(process.execPath, [script, String(events)], { encoding: "utf8", maxBuffer: 2 ** 30 });
}

/** The rows that a fresh handle gives. */
export async function coldRows(location, sql, options) {
  return (await (await open(location)).query(sql, options)).rows;
}

/** Each part, a string or a pattern, must be in the message. */
export function rejectsWith(promise, code, ...parts) {
  return assert.rejects(promise, (error) => {
    assert.ok(error instanceof EdgefunnelError, error);
    assert.equal(error.code, code, error.message);
    for (const part of parts) {
      const isThere = typeof part === "string" ? error.message.includes(part) : part.test(error.message);
      assert.ok(isThere, `"${error.message}" lacks ${part}`);
    }
    return true;
  });
}

export async function keysIn(store, prefix) {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys;
}

/** A store whose reads of data wait, from `hold()` until `release()`. `arrival` resolves when one is waiting. */
export function heldStore(inner) {
  let held;
  let arrive;
  const store = {
    ...inner,
    hold() {
      held = new Promise((resolve) => {
        store.release = () => {
          held = undefined;
          resolve();
        };
      });
      store.arrival = new Promise((resolve) => {
        arrive = resolve;
      });
    },
    async read(key, options) {
      if (held && key !== "manifest.json") {
        arrive();
        await held;
      }
      return inner.read(key, options);
    },
  };
  return store;
}
