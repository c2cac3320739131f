// Retention and paths read merged runs once the cache has a segment's times. That must change no answer.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { open } from "edgefunnel";
import { RUNS, SEED } from "../reference/check.mjs";
import { LAYOUTS, openLayout } from "./merged-runs.mjs";

describe(`merged runs give what the runs do (TEST_SEED=${SEED})`, () => {
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    test(name, async () => (await openLayout(layout)).check(RUNS));
  }
});

test("a merged run is derived by the second query that wants it, if there is room, and is then kept", async () => {
  const { store } = await openLayout({ rows: 20_000 });
  const spec = { analysis: "retention", start: "buy" };
  async function threeRuns(options) {
    const dataset = await open(store, options);
    const stats = async () => (await dataset.analyze(spec)).stats;
    return [await stats(), await stats(), await stats()];
  }
  const [first, second, third] = await threeRuns();
  assert.equal(first.runsSkipped, 0);
  assert.ok(second.rowsScanned < first.rowsScanned / 2 && second.bytesRead > 0);
  assert.deepEqual([third.rowsScanned, third.bytesRead], [second.rowsScanned, 0]);
  for (const options of [{ cacheBytes: 0 }, { queryBytes: 1 << 18 }]) {
    assert.equal((await threeRuns(options))[2].rowsScanned, first.rowsScanned, JSON.stringify(options));
  }
});
