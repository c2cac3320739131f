import assert from "node:assert/strict";
import { after, test } from "node:test";
import { build } from "edgefunnel/write";
import { assertRefused, START, startEdge } from "./support.mjs";

const ROWS = 100_000;

const edge = await startEdge();
after(edge.stop);

// One shard, whose column of text is larger than the engine's memory.
function* wideEvents() {
  for (let n = 0; n < ROWS; n++) {
    yield { user_id: n % 1000, ts: START + n, event_name: "view", n, text: String(n).padEnd(700, "x") };
  }
}
await build([wideEvents()], edge.store("wide"));

const SMALL = { sql: "SELECT COUNT(*), SUM(n) FROM events" };
const SMALL_ROWS = [[ROWS, (ROWS * (ROWS - 1)) / 2]];

test("a query that runs out of memory fails alone, and the next one works", async () => {
  const greedy = { sql: "SELECT MAX(text) FROM events" };
  for (const path of ["wide/query?run=worker", "wide/query?run=scanners"]) {
    const [failed, ...beside] = await Promise.all(
      [greedy, SMALL, SMALL, SMALL].map((body) => edge.send(path, { body })),
    );
    assertRefused(failed, 422, "out_of_memory");
    for (const { body } of [...beside, await edge.send(path, { body: SMALL })]) assert.deepEqual(body.rows, SMALL_ROWS);
  }
});

test("a result that is too large is refused", async () => {
  const sql = `SELECT n, '${"x".repeat(200)}' FROM events ORDER BY n`;
  assertRefused(await edge.send("wide/query", { body: { sql } }), 422, "limit");
  assert.deepEqual((await edge.ok("wide/query", { body: SMALL })).rows, SMALL_ROWS);
});

test("clients that leave take nothing with them", async () => {
  const leave = (ms) => edge.send("wide/query", { body: SMALL, signal: AbortSignal.timeout(ms) }).catch(() => {});
  await Promise.all(Array.from({ length: 40 }, (_, index) => leave(5 + index)));
  assert.deepEqual((await edge.ok("wide/query", { body: SMALL })).rows, SMALL_ROWS);
});
