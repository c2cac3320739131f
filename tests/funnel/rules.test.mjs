// The manual's worked examples of the later rules, what is refused, and what reports and lists say.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { answerTable, checkSpec, funnelTable, memoryStore, open } from "edgefunnel";
import { build } from "edgefunnel/write";
import { collect, countsOf, openTimelines } from "./support.mjs";

const DAY = 86_400;
const steps = ["a", "b"];
const dataset = await openTimelines({
  ann: `a@0:oslo a@${2 * DAY}:bern b@${2 * DAY + 90}:bern`,
  bob: "a@10:oslo b@20:oslo",
});
const base = { steps, window: "1h" };
const countsIn = (parts) => parts.map(({ counts }) => counts);

test('"each" keeps a user in the period and bucket where they failed, and "chain" warns unless asked for', async () => {
  const report = (attribution) => {
    return dataset.funnel({
      ...base,
      trend: { interval: "day", attribution },
      breakdown: { column: "city", attribution },
    });
  };
  const [each, chain, unasked] = [await report("each"), await report("chain"), await report()];
  assert.deepEqual(countsIn(each.trend), [
    [2, 1],
    [1, 1],
  ]);
  assert.deepEqual(countsIn(each.breakdown), [
    [2, 1],
    [1, 1],
  ]);
  assert.deepEqual(
    each.trend.map(({ cut }) => cut),
    [false, true],
  );
  assert.deepEqual(countsIn(chain.trend), [
    [1, 1],
    [1, 1],
  ]);
  assert.deepEqual([each.warnings, chain.warnings, unasked.warnings.length], [[], [], 2]);
  assert.deepEqual(unasked.trend, chain.trend);
});

test("a zoned trend with a date that is read in UTC warns", async () => {
  const trend = { interval: "day", timeZone: "Asia/Tokyo", attribution: "each" };
  const warningsOf = async (fields) => (await dataset.funnel({ ...base, trend, ...fields })).warnings;
  assert.match((await warningsOf({ from: "1970-01-01" }))[0], /timeZone/);
  assert.deepEqual(await warningsOf({ from: "1970-01-01T00:00Z" }), []);
  assert.deepEqual(await warningsOf({ from: "1970-01-01", timeZone: "Asia/Tokyo" }), []);
});

test("a row of no step holds a session together, and an account converts across its users", async () => {
  const own = await openTimelines({ ann: "a@0:x c@1500 b@3000 a@18000 b@21600", bob: "b@30000:x" }, { shards: 4 });
  assert.deepEqual(countsOf(await own.funnel({ steps, unit: { session: "30m" } })), [2, 1]);
  const spec = { steps, unit: { column: "city" } };
  assert.deepEqual(countsOf(await own.funnel(spec)), [1, 1]);
  const members = await collect(own.funnelUsers(spec, { step: 2 }));
  assert.deepEqual(members.map(({ user, unit }) => `${user} ${unit}`).sort(), ["ann x", "bob x"]);
  assert.deepEqual(
    (await own.explainUser(spec, "bob")).timeline.map(({ user }) => user),
    ["ann", "bob"],
  );
});

test("an experiment gives SciPy's lift and p, and warns of an uneven split", async () => {
  const group = (name, users, converted) => {
    return Array.from({ length: users }, (_, n) => [`${name}${n}`, `a@0:${name}${n < converted ? " b@1" : ""}`]);
  };
  const others = { both: "a@0:old c@1:new", none: "a@0", late: "a@95:new b@100" };
  const own = await openTimelines({
    ...Object.fromEntries([...group("old", 80, 48), ...group("new", 70, 56)]),
    ...others,
  });
  const report = (weights) =>
    own.funnel({ steps, window: 10, experiment: { column: "city", control: "old", weights } });
  const { experiment, warnings } = await report();
  const { value, entered, converted, lift, liftInterval, p } = experiment.variants[1];
  assert.deepEqual([value, entered, converted, experiment.mixed, experiment.unassigned], ["new", 70, 56, 1, 1]);
  assert.deepEqual(
    [lift, ...liftInterval, p].map((number) => number.toFixed(5)),
    ["0.33333", "0.07663", "0.65125", "0.00805"],
  );
  assert.deepEqual(warnings, []);
  const spec = { steps, window: 10, experiment: { column: "city", control: "old" } };
  const tooRecent = await collect(own.funnelUsers(spec, { step: 1, variant: { kind: "open" } }));
  assert.deepEqual([experiment.open, tooRecent.map(({ user }) => user)], [1, ["late"]]);
  assert.match((await report({ old: 9, new: 1 })).warnings[0], /too far from their weights/);
});

test("a spec that cannot work is refused with its field", async () => {
  const optional = ["a", { event: "c", optional: true }, "b"];
  const cases = [
    [{ steps: [{ event: "a", optional: true }, "b"] }, "steps.0.optional"],
    [{ steps: [{ event: "a", within: "1m" }, "b"] }, "steps.0.within"],
    [{ steps: optional, order: "strict" }, "steps.1.optional"],
    [{ steps: optional, breakdown: { column: "city", step: 2 } }, "breakdown.step"],
    [{ steps: [{ event: "a", sum: "city" }] }, "steps.0.sum"],
    [{ steps: [{ event: "a", firstTime: true }], order: "any" }, "steps.0.firstTime"],
    [{ unit: { session: "1m", column: "city" } }, "unit"],
    [{ unit: { column: "town" } }, "unit.column"],
    [{ breakdown: { column: ["city", "town"] } }, "breakdown.column.1"],
    [{ breakdown: { expression: "COUNT(*)" } }, "breakdown.expression"],
    [{ order: "any", breakdown: { column: "city", attribution: "each" } }, "breakdown.attribution"],
    [{ count: "attempts", experiment: { column: "city", control: "oslo" } }, "experiment"],
  ];
  for (const [fields, path] of cases) {
    await assert.rejects(dataset.funnel({ steps, ...fields }), (error) => {
      assert.deepEqual([error.code, error.path.join(".")], ["spec", path]);
      return true;
    });
  }
});

test("a checked spec is itself a good spec", () => {
  const spec = checkSpec({
    steps: ["a", { event: "b", sum: "n" }],
    breakdown: { expression: "n" },
    unit: { session: 5 },
  });
  assert.equal(JSON.stringify(checkSpec(spec)), JSON.stringify(spec));
});

test("readable tables and lists have ISO times, units, intervals and the column's name", async () => {
  const spec = { ...base, timeZone: "Asia/Tokyo", breakdown: "city", trend: { interval: "day" } };
  const report = await dataset.funnel(spec);
  const { columns, rows } = answerTable(spec, report, { readable: true });
  const cell = (row, name) => rows.at(row)[columns.indexOf(name)];
  assert.deepEqual(
    [cell(1, "median_time"), cell(2, "city"), cell(-1, "day")],
    ["10 s", "bern", "1970-01-03T00:00:00+09:00"],
  );
  assert.ok(cell(1, "rate_from_first_low") < 1 && cell(1, "rate_from_first_high") === 1);
  assert.deepEqual(answerTable(spec, report), funnelTable(report));
  assert.match(
    await text(dataset.exportUsers(spec, { step: 2 }, { readable: true })),
    /^bob,\d+,2,false,1970-01-01T09:00:10\+09:00$/m,
  );
});

const REASONS = [
  ["a@0 b@5 a@9", { count: "attempts" }, { attempt: 1 }, "completed in 5 s"],
  ["a@0 b@5 a@9", { count: "attempts" }, { selection: { step: 2 } }, "completed in 5 s"],
  ["a@0:x b@5:y c@99:x", { where: "city = 'x'" }, {}, "b came 5 s after a, but does not pass the filter city = 'x'"],
  ["a@0 a@50 b@62", {}, {}, "b came 2 s after the window closed"],
  ["a@0 a@50", {}, {}, "there is still time for b, in an attempt that began 50 s after the first"],
  ["a@0 c@99", { steps: ["a", "a"] }, {}, "a did not happen again"],
  [
    "a@0 b@1 c@99",
    { steps: ["a", { event: "b", where: "ts > 5", label: "Buy" }] },
    {},
    "Buy (b where ts > 5) never followed a",
  ],
  [
    "b@0 a@1 b@2",
    { steps: ["a", { event: "b", firstTime: true }] },
    {},
    "b came 1 s after a, but not for the first time",
  ],
  ["a@0 b@5 c@99", { unit: { session: 2 } }, {}, "b came 5 s after a, but in another session"],
  ["a@0 b@5", { steps: ["a", { event: "b", within: 2 }] }, {}, "b came 5 s after a, and the limit is 2 s"],
  [
    "a@0:x c@99",
    { breakdown: { column: "city", attribution: "each" } },
    { selection: { step: 1, bucket: { kind: "value", value: "y" } } },
    "a happened, but with another value than the one asked about",
  ],
];

test("explainUser gives the reason of the number that was opened", async () => {
  const own = await openTimelines(Object.fromEntries(REASONS.map(([timeline], index) => [`u${index}`, timeline])));
  for (const [index, [timeline, fields, options, message]] of REASONS.entries()) {
    const asOf = Number(timeline.match(/\d+(?!.*@)/)[0]);
    const { reason } = await own.explainUser({ steps, window: 10, asOf, ...fields }, `u${index}`, options);
    assert.equal(reason.message, message);
  }
});

test("a funnel by account that passes the memory limit says what to do", async () => {
  const store = memoryStore();
  const rows = Array.from({ length: 30_000 }, (_, n) => ({ user_id: n, ts: n, event_name: "a", account: n % 2 }));
  await build([rows], store, { timeUnit: "s" });
  const small = await open(store, { queryBytes: 1 << 20 });
  const spec = { ...base, unit: { column: "account" } };
  await assert.rejects(small.funnel(spec), /limit of 1 MiB.*by account.*narrow `from` and `to`.*raise the limit/);
  assert.deepEqual(countsOf(await small.funnel({ ...spec, to: 1000 })), [2, 0]);
});
