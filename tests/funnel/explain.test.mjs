import assert from "node:assert/strict";
import { test } from "node:test";
import { openCsv } from "../support/dataset.mjs";
import { openTimelines } from "./support.mjs";

const spec = { steps: ["view", "cart", "checkout"], window: "1h" };

// Each has a timeline, what it adds to the spec, and the reason's code, message and row.
const CASES = [
  ["view@0 cart@5 checkout@90", {}, "completed", "completed in 1 min 30 s", null],
  ["view@0 cart@5", { asOf: 6 }, "pending", "there is still time for checkout", null],
  ["view@0", { where: "ts > 0" }, "no_events", "the user has no events that pass the filter ts > 0", null],
  ["cart@0", {}, "never_entered", "view never happened", null],
  ["view@0 cart@20", { from: 10 }, "outside_range", "view came only outside the entry range", 0],
  ["view@0 cart@5 checkout@10800", {}, "window_closed", "checkout came 2 h after the window closed", 2],
  [
    "view@0 cart@120",
    { maxStepDuration: "1m" },
    "step_too_slow",
    "cart came 2 min after view, and the limit is 1 min",
    1,
  ],
  [
    "view@0 help@3 cart@5",
    { exclude: [{ event: "help" }] },
    "excluded",
    "help is excluded, and came 3 s after view",
    1,
  ],
  ["view@0 help@3", { exclude: [{ event: "help", after: 2 }] }, "never_happened", "cart never followed view", null],
  ["view@0 help@3 cart@5", { order: "strict" }, "interrupted", "help came next, in place of cart", 1],
  ["view@0 cart@0", { strictIncrease: true }, "same_time", "cart came at the same time as view", 1],
  ["view@0:oslo cart@1:lima", { holdConstant: ["CITY"] }, "held_value", "cart had another CITY than view", 1],
  ["view@0 cart@1:lima", { holdConstant: ["city"] }, "held_value", "view had no city", 0],
  ["cart@0 view@1", {}, "out_of_order", "cart came before view, and never after", 0],
  ["cart@0 cart@1", { order: "any" }, "never_happened", "view or checkout never followed cart", null],
  ["view@0 cart@1 checkout@2 view@3", { count: "attempts" }, "never_happened", "cart never followed view", null],
];

for (const [timeline, changes, code, message, row] of CASES) {
  test(`${code}: ${message}`, async () => {
    const dataset = await openTimelines({ ann: timeline, later: "view@99999" });
    const { reason } = await dataset.explainUser({ ...spec, ...changes }, "ann");
    assert.deepEqual(reason, { code, message, row });
  });
}

test("the timeline has every row with the chain marked, and one shard is read", async () => {
  const others = Object.fromEntries(Array.from({ length: 50 }, (_, user) => [user, "view@0"]));
  const dataset = await openTimelines({ ...others, 7: "view@0:oslo help@1 view@2 cart@3" }, { shards: 8 });
  const { timeline, depth, stats } = await dataset.explainUser({ ...spec, exclude: [{ event: "help" }] }, 7);
  assert.deepEqual(timeline, [
    { time: 0, event: "view", properties: { city: "oslo" }, matches: [1], exclusions: [], chain: null, step: null },
    { time: 1, event: "help", properties: {}, matches: [], exclusions: [1], chain: null, step: null },
    { time: 2, event: "view", properties: {}, matches: [1], exclusions: [], chain: 1, step: 1 },
    { time: 3, event: "cart", properties: {}, matches: [2], exclusions: [], chain: 1, step: 2 },
  ]);
  assert.deepEqual([depth, stats.shardsRead], [2, 1]);
  for (const stranger of ["007", "nobody", 99]) {
    assert.equal((await dataset.explainUser(spec, stranger)).reason.code, "no_events");
  }
  await assert.rejects(dataset.explainUser(spec, 1.5), { code: "usage" });
});

test("columns may have the names that the funnel's tables use", async () => {
  const csv = "user_id,ts,event_name,$from,$steps,depth,__proto__\nann,0,view,x,y,9,z\nann,1,cart,x,y,9,z\n";
  const dataset = await openCsv(csv, { timeUnit: "s" });
  const { timeline, depth } = await dataset.explainUser({ ...spec, holdConstant: ["$from"] }, "ann");
  assert.equal(depth, 2);
  assert.equal(JSON.stringify(timeline[1].properties), '{"$from":"x","$steps":"y","depth":9,"__proto__":"z"}');
});

test("the rows that fail the filter are given on request, whatever the reason and the unit", async () => {
  const dataset = await openTimelines({ ann: "view@0:oslo help@1:lima cart@2:oslo help@3 checkout@4:oslo" });
  const timesOf = (rows) => rows.map(({ time }) => time);
  for (const changes of [{}, { unit: { session: "1m" } }, { cohort: { did: "refund" } }]) {
    const filtered = { ...spec, where: "city = 'oslo'", ...changes };
    const { timeline, filteredOut } = await dataset.explainUser(filtered, "ann", { filteredOut: true });
    assert.deepEqual(timesOf(timeline), [0, 2, 4]);
    assert.deepEqual(timesOf(filteredOut), [1, 3]);
    assert.equal("filteredOut" in (await dataset.explainUser(filtered, "ann")), false);
  }
  assert.deepEqual((await dataset.explainUser(spec, "ann", { filteredOut: true })).filteredOut, []);
});

test("a list's start and depth pick one of two attempts that start at one time", async () => {
  const dataset = await openTimelines({ ann: "view@0:oslo view@0:lima cart@1:lima" });
  const bySession = { ...spec, unit: { sessionColumn: "city" } };
  const depths = [];
  for await (const { start, depth } of dataset.funnelUsers(bySession, { step: 1 })) {
    depths.push([depth, (await dataset.explainUser(bySession, "ann", { start, depth })).depth]);
  }
  assert.deepEqual(depths, [
    [2, 2],
    [1, 1],
  ]);
});
