import assert from "node:assert/strict";
import { test } from "node:test";
import { collect, openTimelines } from "../funnel/support.mjs";

const DAY = 86_400;
const dataset = await openTimelines(
  {
    ann: `view@0:oslo cart@5:oslo view@${DAY}:lima cart@${DAY + 90}:lima`,
    bob: `view@10:oslo view@${DAY}:oslo cart@${DAY + 5}:oslo`,
    cy: "view@20:lima help@21:lima",
    late: `help@${9 * DAY}`,
  },
  { shards: 3 },
);
const spec = { steps: ["view", "cart"], window: "1h" };
const oslo = { kind: "value", value: "oslo" };
const each = { breakdown: { column: "city", attribution: "each" }, trend: { interval: "day", attribution: "each" } };

test("a selection of any analysis counts as many as it lists, also where no report has the number", async () => {
  for (const [query, selection, expected] of [
    [spec, { step: 1 }, 3],
    [spec, { step: 1, outcome: "pending" }, 0],
    [{ ...spec, count: "attempts" }, { step: 2 }, 3],
    [{ ...spec, unit: { session: "30m" } }, { step: 1, outcome: "dropped" }, 2],
    [{ ...spec, ...each }, { step: 1, bucket: oslo, period: 0 }, 2],
    [{ ...spec, ...each }, { step: 2, bucket: oslo, timeToConvert: { to: 60 } }, 2],
    [spec, { step: 1, next: { after: 1, kind: "event", event: "help" } }, 1],
    [{ ...spec, experiment: { column: "city", control: "oslo" } }, { step: 1, variant: { kind: "mixed" } }, 1],
    [{ analysis: "retention", start: "view", interval: "day" }, { period: 1 }, 2],
    [{ analysis: "paths", anchor: "view" }, { path: ["help"] }, 1],
    [{ analysis: "drivers", spec }, { outcome: "converted" }, 1],
  ]) {
    const listed = await collect(dataset.users(query, selection));
    assert.deepEqual([await dataset.count(query, selection), listed.length], [expected, expected]);
  }
});

test("where accounts are counted, the count is of those and not of their users", async () => {
  const byCity = { ...spec, unit: { column: "city" } };
  assert.equal(await dataset.count(byCity, { step: 1 }), 2);
  assert.equal((await collect(dataset.users(byCity, { step: 1 }))).length, 4);
});
