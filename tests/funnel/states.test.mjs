import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "edgefunnel";
import { append } from "edgefunnel/write";
import { buildStore, csvFile } from "../support/dataset.mjs";
import { countsOf, numbersOf, timelinesCsv } from "./support.mjs";

const SHARDS = 4;
const spec = { steps: ["a", "b", "c"], window: 50, maxStepDuration: 30, breakdown: "city", trend: { interval: "day" } };

/** User n enters at n, and the even ones go on a tick later. */
function crowd() {
  const timeline = (n) => `a@${n}:city${n % 3}${n % 2 === 0 ? ` b@${n + 1}` : ""}`;
  const timelines = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [n, timeline(n)]));
  return buildStore(timelinesCsv(timelines), { timeUnit: "s", shards: SHARDS });
}

test("stored states stay right as the newest time moves", async () => {
  const store = await crowd();
  const dataset = await open(store);
  await dataset.precompute(spec);
  // A user is pending while the tick after the newest is within 30 of their last step.
  for (const [newest, pending] of [
    [99, 15],
    [110, 10],
    [128, 1],
    [129, 0],
    [5000, 0],
  ]) {
    await append([csvFile(timelinesCsv({ 1000: `x@${newest}` }))], store, { timeUnit: "s" });
    await dataset.refresh();
    const report = await dataset.funnel(spec);
    assert.equal(report.stats.shardsPrecomputed, SHARDS - 1);
    assert.deepEqual(
      report.steps.map((step) => step.pending),
      [pending, pending, 0],
    );
    assert.deepEqual(numbersOf(report), numbersOf(await dataset.funnel(spec, { precomputed: false })));
  }
});

test("the states of shards merge into a report, which says so if some are missing", async () => {
  const dataset = await open(await crowd());
  const states = [];
  for (let shard = 0; shard < SHARDS; shard++) states.push((await dataset.partial(spec, { shards: [shard] })).state);
  assert.deepEqual(numbersOf(await dataset.merge(spec, states)), numbersOf(await dataset.funnel(spec)));

  await assert.rejects(dataset.merge(spec, states.slice(1)), { code: "state", message: /missing/ });
  const most = await dataset.merge(spec, states.slice(1), { allowIncomplete: true });
  const rest = await dataset.merge(spec, states.slice(0, 1), { allowIncomplete: true });
  assert.deepEqual([most.missingShards, rest.missingShards], [[0], [1, 2, 3]]);
  assert.equal(countsOf(most)[0] + countsOf(rest)[0], 100);
  assert.deepEqual(countsOf(await dataset.merge(spec, [], { allowIncomplete: true })), [0, 0, 0]);
});

test("a state serves a funnel with other labels, and no other funnel", async () => {
  const dataset = await open(await crowd());
  const { state } = await dataset.partial(spec);
  const relabelled = await dataset.merge({ ...spec, steps: [{ event: "a", label: "Start" }, "b", "c"] }, [state]);
  assert.equal(relabelled.steps[0].label, "Start");
  await assert.rejects(dataset.merge({ ...spec, window: 51 }, [state]), { code: "state", message: /foreign/ });
});
