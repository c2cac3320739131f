// Odd shapes, through every kind of write. TEST_ROWS=2000000 runs them at full size.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore } from "edgefunnel";
import { append, build, compact, verify } from "edgefunnel/write";
import { readSnapshot } from "../../dist/manifest/snapshot.js";
import { ask, START } from "./support.mjs";

const ROWS = Number(process.env.TEST_ROWS ?? 20_000);
const NAMES = Math.min(ROWS / 2, 100_000);

/** Each shape changes an ordinary row, and has a query with its answer and a bound on the stored bytes of a row. */
const SHAPES = {
  "a great many event names": {
    fields: (row) => ({ event_name: `/page/${row % NAMES}` }),
    select: "COUNT(DISTINCT event_name), SUM(CASE WHEN event_name = '/page/7' THEN 1 ELSE 0 END)",
    answer: [NAMES, ROWS / NAMES],
    bytesPerRow: 25,
  },
  "500 sparse columns": {
    fields: (row) => ({ [`p${row % 500}`]: row % 2 ? `v${row % 7}` : 3 }),
    select: "COUNT(p499), SUM(p0)",
    answer: [ROWS / 500, (3 * ROWS) / 500],
    bytesPerRow: 20,
  },
  "a column of unique strings": {
    fields: (row) => ({ request: `request-${(row * 2654435761).toString(36)}` }),
    select: "COUNT(DISTINCT request)",
    answer: [ROWS],
    bytesPerRow: 40,
  },
  "every row a new user": {
    fields: (row) => ({ user_id: `visitor-${row}` }),
    select: "COUNT(DISTINCT user_id)",
    answer: [ROWS],
    bytesPerRow: 10,
  },
  "one user with all the rows": {
    fields: () => ({ user_id: "bot" }),
    select: "COUNT(DISTINCT user_id), FunnelCompleteCount(ts, 1000, 2, event_name = 'view', event_name = 'buy')",
    answer: [1, ROWS / 2],
    bytesPerRow: 10,
  },
};

for (const [name, { fields, select, answer, bytesPerRow }] of Object.entries(SHAPES)) {
  test(name, async (t) => {
    function* rows(from, to) {
      for (let row = from; row < to; row++) {
        yield { user_id: `u${row % 997}`, ts: START + row, event_name: row % 2 ? "buy" : "view", ...fields(row) };
      }
    }
    const store = memoryStore();
    const steps = {
      build: () => build([rows(0, ROWS / 2)], store, { shards: 2 }),
      append: () => append([rows(ROWS / 2, ROWS)], store),
      compact: () => compact(store),
      reshard: () => compact(store, { shards: 1 }),
      verify: () => verify(store),
      query: async () => assert.deepEqual(await ask(store, `SELECT ${select} FROM events`), [answer]),
    };
    const times = [];
    for (const [step, run] of Object.entries(steps)) {
      const started = performance.now();
      await run();
      times.push(`${step} ${Math.round(performance.now() - started)} ms`);
    }
    const { totals } = await readSnapshot(store);
    t.diagnostic(`${times.join(", ")}; ${(totals.bytes / ROWS).toFixed(1)} bytes a row`);
    assert.equal(totals.rows, ROWS);
    assert.ok(totals.bytes <= bytesPerRow * ROWS);
  });
}
