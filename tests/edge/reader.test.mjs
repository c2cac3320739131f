// When the Worker's reader tries a query again. The work here only pretends to run out of memory, so no outcome depends
// on the heap; memory.test.mjs has the real thing.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { importBundled } from "./bundled.mjs";

const LIBRARY = `
  export class EdgefunnelError extends Error {
    constructor(code) { super(code); this.code = code; }
  }
  export const checkKey = () => {};
  export const open = async () => ({});`;

const { withReader, EdgefunnelError } = await importBundled(
  `export { withReader } from "./dist/edge/query/reader.js"; export { EdgefunnelError } from "edgefunnel";`,
  { edgefunnel: LIBRARY },
);
globalThis.scheduler = { wait: sleep };
const env = { BUCKET: {} };

/** Fails with each of the codes in turn, and then succeeds. Gives what each try came to. */
async function tries(name, ...codes) {
  const outcomes = [];
  await withReader(env, name, async () => {
    const code = codes.shift();
    outcomes.push(code ?? "answered");
    if (code) throw new EdgefunnelError(code);
  }).catch(({ code }) => outcomes.push(`refused: ${code}`));
  return outcomes;
}

const FULL = "out_of_memory";

test("a query that runs out of memory is tried once more, if another has used its engine", async () => {
  assert.deepEqual(await tries("app", FULL), [FULL, `refused: ${FULL}`]);
  assert.deepEqual(await tries("app", FULL), [FULL, "answered"]);
  assert.deepEqual(await tries("app", FULL, FULL), [FULL, FULL, `refused: ${FULL}`]);
  assert.deepEqual(await tries("app", "limit"), ["limit", "refused: limit"]);
  assert.deepEqual(await tries("other", FULL), [FULL, `refused: ${FULL}`]);
});

test("the second try waits until no other query runs", async () => {
  const order = [];
  let hasFailed;
  const failure = new Promise((resolve) => {
    hasFailed = resolve;
  });
  const slow = withReader(env, "shop", async () => {
    await failure;
    await sleep(20);
    order.push("slow");
  });
  const greedy = withReader(env, "shop", async () => {
    order.push("greedy");
    hasFailed();
    if (order.length === 1) throw new EdgefunnelError(FULL);
  });
  await Promise.all([slow, greedy]);
  assert.deepEqual(order, ["greedy", "slow", "greedy"]);
});
