// The manual's examples, and what random timelines do not reach: changing clocks, statistics, refusals and limits.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { answerTable, open } from "edgefunnel";
import { append, setProfiles } from "edgefunnel/write";
import { adjustForFalseDiscoveries } from "../../dist/analysis/drivers/false-discoveries.js";
import { mergedReport } from "../funnel/scenario.mjs";
import { collect, numbersOf, openTimelines, timelinesCsv } from "../funnel/support.mjs";
import { buildStore, csvFile } from "../support/dataset.mjs";

const seconds = (date) => Date.parse(date) / 1000;
const january = (day) => seconds(`2026-01-${String(day).padStart(2, "0")}`);
const rounded = (numbers, digits) => numbers.map((number) => Number(number.toFixed(digits)));
const crowdOf = (count, timelineOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`u${n}`, timelineOf(n)]));
const namesIn = async (users) => (await collect(users)).map(({ user }) => user).sort();

const shoppers = timelinesCsv({
  ann: `sign_up@${january(5)}:oslo purchase@${january(6)} purchase@${january(13)}`,
  bob: `sign_up@${january(11)}:lima purchase@${january(12)} purchase@${january(20)}`,
  cy: `sign_up@${january(14)}:oslo purchase@${january(13)}`,
});
const weekly = { analysis: "retention", start: "sign_up", return: "purchase", periods: 3, asOf: "2026-01-21" };

test("the example of retention, with its users, cohorts and tables", async () => {
  const dataset = await open(await buildStore(shoppers, { timeUnit: "s" }));
  const report = await dataset.retention(weekly);
  assert.deepEqual(report.cohorts, [
    { start: january(5), size: 2, returned: [1, 2, 1], ended: [true, true, false] },
    { start: january(12), size: 1, returned: [0, 0, 0], ended: [true, false, false] },
  ]);
  assert.deepEqual(
    report.curve.map(({ rate }) => rate),
    [1 / 3, 1, null],
  );
  // Wilson's interval of 1 in 3.
  assert.deepEqual(rounded(report.curve[0].interval, 4), [0.0615, 0.7923]);

  await dataset.saveCohort("late", weekly, { start: "2026-01-05", period: 0, outcome: "absent" });
  assert.deepEqual(await dataset.cohortUsers("late"), ["bob"]);
  assert.equal((await dataset.retention({ ...weekly, cohort: { not: "late" } })).entered, 2);
  assert.match(await text(dataset.exportUsers(weekly, { period: 0 })), /^user,id,time\nann,\d+,1767571200\n$/);
  await assert.rejects(collect(dataset.users(weekly, { start: "2026-01-06" })), { code: "usage", path: ["start"] });

  const byCity = { ...weekly, breakdown: "city" };
  const { columns, rows } = answerTable(byCity, await dataset.analyze(byCity), { readable: true });
  assert.deepEqual(columns.slice(0, 6), ["city", "cohort", "week", "size", "returned", "ended"]);
  assert.deepEqual(rows.at(-1).slice(0, 6), ["lima", "2026-01-05T00:00:00Z", 2, 1, 1, false]);
});

test("calendar days follow a change of the clocks, and rolling days do not", async () => {
  // March 29 has 23 hours in Berlin, and October 25 has 25.
  const dataset = await openTimelines({
    spring: `a@${seconds("2026-03-28T23:30+01:00")} a@${seconds("2026-03-30T00:00+02:00")}`,
    autumn: `a@${seconds("2026-10-25T00:00+02:00")} a@${seconds("2026-10-25T23:59+01:00")}`,
  });
  const spec = { start: "a", interval: "day", periods: 3, timeZone: "Europe/Berlin" };
  const cellsOf = async (clock) =>
    (await dataset.retention({ ...spec, clock })).cohorts.map(({ returned }) => returned);
  assert.deepEqual(await cellsOf("calendar"), [
    [0, 0, 1],
    [1, 0, 0],
  ]);
  assert.deepEqual(await cellsOf("rolling"), [
    [1, 0, 0],
    [0, 1, 0],
  ]);
});

test("months are told apart over centuries", async () => {
  const firstOf = (month) => Date.UTC(1800, month) / 1000;
  const dataset = await openTimelines(crowdOf(60, (n) => `a@${firstOf(n * 79) - 1} a@${firstOf(n * 79)}`));
  const { cohorts } = await dataset.retention({ start: "a", interval: "month", periods: 3 });
  const expected = Array.from({ length: 60 }, (_, n) => [firstOf(n * 79 - 1), 0, 1, 0]);
  assert.deepEqual(
    cohorts.map(({ start, returned }) => [start, ...returned]),
    expected,
  );
});

test("precomputed retention ends its cells as the newest time moves, and profiles serve as columns", async () => {
  const store = await buildStore(shoppers, { timeUnit: "s", shards: 8 });
  await setProfiles([csvFile("user_id,plan\nann,pro\nbob,pro\n")], store, { key: "user_id" });
  const dataset = await open(store);
  const spec = { ...weekly, asOf: undefined, breakdown: "profile.plan" };
  await dataset.precompute(spec);
  await append([csvFile(timelinesCsv({ dee: `visit@${january(31)}` }))], store, { timeUnit: "s" });
  await dataset.refresh();
  const report = await dataset.analyze(spec);
  assert.ok(report.stats.shardsPrecomputed > 0);
  assert.deepEqual(numbersOf(report), numbersOf(await dataset.analyze(spec, { precomputed: false })));
  assert.deepEqual(
    report.breakdown.map(({ value, curve }) => [value, curve[2].size]),
    [
      ["pro", 2],
      [null, 0],
    ],
  );
  const paths = await dataset.paths({ anchor: "sign_up", gap: "7d", where: "profile.plan = 'pro'", depth: 1 });
  assert.deepEqual(paths.paths, [{ values: ["purchase"], count: 2 }]);
});

const searchers = await openTimelines({
  ann: "search@0:oslo view@60 view@120 cart@180",
  bob: "search@0:lima scroll@1500 view@3000",
  cy: "search@0:oslo search@60 view@2700",
});

test("the example of paths", async () => {
  const spec = { analysis: "paths", anchor: "search", depth: 2, hide: ["scroll"] };
  const { columns, links } = await searchers.paths(spec);
  const countsOf = (nodes) => nodes.map(({ kind, value, count }) => `${value ?? kind} ${count}`);
  assert.deepEqual(columns.map(countsOf), [
    ["view 2", "ended 1"],
    ["cart 1", "ended 2"],
  ]);
  assert.deepEqual(links[0].map(Object.values), [
    [0, 0, 1],
    [0, 1, 1],
    [1, 1, 1],
  ]);
  assert.deepEqual(await namesIn(searchers.users(spec, { column: 1, node: columns[1][1] })), ["bob", "cy"]);
  const byTest = await searchers.paths({ anchor: "search", by: "event_name LIKE 's%'", depth: 1, gap: "1h" });
  assert.deepEqual(byTest.paths, [{ values: [false], count: 3 }]);
});

test("paths start from the chains that a funnel's selection names", async () => {
  const breakdown = { column: "city" };
  const funnel = { steps: ["search", "view"], window: "1h", breakdown, trend: { interval: "day" } };
  const usersOf = (selection) => namesIn(searchers.users({ analysis: "paths", anchor: { funnel, selection } }, {}));
  assert.deepEqual(await usersOf({ step: 2, bucket: { kind: "value", value: "oslo" }, period: 0 }), ["ann", "cy"]);
  assert.deepEqual(await usersOf({ step: 2, timeToConvert: { from: 61, to: 3000 } }), ["cy"]);
  assert.deepEqual(await usersOf({ step: 2, period: 86_400 }), []);
});

test("a step's own limit decides who converts, and whose attempt is open", async () => {
  const funnel = { steps: ["search", { event: "view", within: 2700 }], window: "1d" };
  const { total, open: stillOpen } = await searchers.drivers(funnel);
  assert.deepEqual([total, stillOpen], [{ users: 3, converted: 2 }, 0]);
  const anchor = { funnel, selection: { step: 1, outcome: "dropped" } };
  assert.deepEqual(await namesIn(searchers.users({ analysis: "paths", anchor }, {})), ["bob"]);
});

test("paths and drivers follow first-time and optional steps", async () => {
  const dataset = await openTimelines({
    ann: "view@100 search@110 help@115 cart@120 buy@130",
    bob: "view@0 view@100 cart@120 buy@130",
    cy: "view@100 cart@120 help@125",
  });
  const steps = [
    { event: "view", firstTime: true },
    { event: "search", optional: true },
    "cart",
    { event: "buy", sum: "ts" },
  ];
  const funnel = { steps, from: 50, window: "1m", asOf: 1000 };
  const pathsFrom = async (selection) => (await dataset.paths({ anchor: { funnel, selection }, depth: 1 })).paths;
  assert.deepEqual(await pathsFrom({ step: 2 }), [{ values: ["help"], count: 1 }]);
  assert.deepEqual(await pathsFrom({ step: 3, outcome: "dropped" }), [{ values: ["help"], count: 1 }]);
  assert.deepEqual(await pathsFrom({ step: 4, timeToConvert: { after: 3, to: 11 } }), [{ values: [], count: 1 }]);

  const first = await dataset.drivers(funnel);
  assert.deepEqual([first.steps, first.total], [["view", "cart"], { users: 2, converted: 2 }]);
  const query = { analysis: "drivers", spec: funnel, step: 3 };
  assert.deepEqual((await dataset.analyze(query)).total, { users: 2, converted: 1 });
  assert.deepEqual(await namesIn(dataset.users(query, { driver: { event: "help" } })), ["ann"]);
});

test("paths have as many anchors as the bucket or period that was opened, by every attribution", async () => {
  const dataset = await openTimelines({
    ann: "ad@0:rome view@10:oslo view@90000:lima buy@90010:lima",
    bob: "view@10:oslo buy@20",
    cy: "view@90000:lima",
  });
  const breakdowns = ["chain", "each", "first", "last"].flatMap((attribution) => [
    { column: "city", attribution },
    { column: ["city", "event_name"], step: 2, attribution },
  ]);
  for (const breakdown of breakdowns) {
    const trend = { interval: "day", attribution: breakdown.attribution === "chain" ? "chain" : "each" };
    const funnel = { steps: ["view", "buy"], window: "1h", from: 5, breakdown, trend };
    const report = await dataset.funnel(funnel);
    const parts = [
      ...report.breakdown.map((bucket) => [{ bucket }, bucket.counts]),
      ...report.trend.map(({ start, counts }) => [{ period: start }, counts]),
    ];
    for (const [part, counts] of parts) {
      const entered = async (step) =>
        (await dataset.paths({ anchor: { funnel, selection: { step, ...part } } })).entered;
      assert.deepEqual([await entered(1), await entered(2)], counts, JSON.stringify([breakdown, part]));
    }
  }
});

test('paths from the bucket "other" are those of its values, from any split, with their users', async () => {
  const cities = ["oslo", "oslo", "oslo", "lima", "lima", "rome", "rome", "bern", "kyiv", "kyiv", ""];
  const timelineOf = (n) => {
    const city = cities[n % cities.length];
    return `view@10${city && `:${city}`} ${["cart", "help", "view"][n % 3]}@20${n % 4 > 0 ? ` buy@30:${city || "oslo"}` : ""}`;
  };
  const dataset = await openTimelines(crowdOf(66, timelineOf), { shards: 3 });
  const breakdowns = [
    { column: "city", limit: 2 },
    { column: ["city", "event_name"], step: 2, limit: 2 },
    { column: "city", limit: 9 },
  ];
  for (const breakdown of breakdowns) {
    const funnel = { steps: ["view", "buy"], window: "1h", asOf: 10_000_000, breakdown };
    const buckets = (await dataset.funnel(funnel)).breakdown;
    const shown = buckets.filter(({ kind, value }) => kind === "value" && value !== null).map(({ value }) => value);
    for (const own of [{ step: 1 }, { step: 2 }, { step: 1, outcome: "dropped" }]) {
      const selection = { ...own, bucket: { kind: "other", value: null } };
      const spec = { analysis: "paths", anchor: { funnel, selection }, depth: 2 };
      const expected = await namesIn(dataset.users(funnel, selection));
      const report = await dataset.analyze(spec);
      assert.deepEqual([report.entered, report.leftOutValues], [expected.length, shown]);
      assert.ok(report.entered > 0 || breakdown.limit === 9 || (own.outcome && breakdown.step));
      assert.deepEqual(numbersOf(await mergedReport(dataset, spec, 3)), numbersOf(report));
      assert.deepEqual(await namesIn(dataset.users(spec, {})), expected);
      for (const { values, count } of report.paths) {
        assert.equal((await namesIn(dataset.users(spec, { path: values }))).length, count);
      }
    }
  }
});

test("a number that goes by the clock opens its users at the same `now`", async () => {
  const dataset = await openTimelines({ ann: "view@10", bob: "view@5000" });
  const funnel = { steps: ["view"], where: "toDateTime(ts) > now() - INTERVAL 1 HOUR" };
  const clock = { now: new Date(6_000_000) };
  assert.equal((await dataset.funnel(funnel, clock)).steps[0].count, 1);
  assert.deepEqual(await namesIn(dataset.users(funnel, { step: 1 }, clock)), ["bob"]);
  assert.match(await text(dataset.exportUsers(funnel, { step: 1 }, clock)), /\nbob,/);
  assert.equal((await dataset.explainUser(funnel, "bob", clock)).reason.code, "completed");
  assert.equal((await dataset.saveCohort("recent", funnel, { step: 1 }, clock)).users, 1);
});

test("the example of drivers", async () => {
  const timelineOf = (n) => {
    const buys = n < 80 ? n < 48 : n < 128;
    return `${n < 80 ? "review@50" : "review@150"} cart@100${buys ? " buy@200" : ""}`;
  };
  const dataset = await openTimelines(crowdOf(200, timelineOf));
  const { drivers, note } = await dataset.drivers({ steps: ["cart", "buy"], window: "1h", asOf: 10_000 });
  const [{ event, difference, interval, p }] = drivers;
  assert.deepEqual([drivers.length, event, ...rounded([difference, ...interval], 2)], [1, "review", 0.2, 0.06, 0.33]);
  assert.deepEqual(rounded([p], 3), [0.006]);
  assert.match(note, /not cause/);
});

test("a driver's interval is Newcombe's published one, and p is adjusted as SciPy's manual shows", async () => {
  const timelineOf = (n) => `cart@0:${n < 70 ? "oslo" : ""}${(n < 70 ? n < 56 : n < 118) ? " buy@1" : ""}`;
  const dataset = await openTimelines(crowdOf(150, timelineOf));
  const { drivers } = await dataset.drivers({ steps: ["cart", "buy"], window: 2 }, { columns: ["city"] });
  // 56 of 70 against 48 of 80, in Table II of Statistics in Medicine 17 (1998), 873-890.
  assert.deepEqual(rounded(drivers[0].interval, 4), [0.0524, 0.3339]);

  const ps = [1, 4, 19, 95, 201, 278, 298, 344, 459, 3240, 4262, 5719, 6528, 7590, 10_000].map((p) => p / 10_000);
  const adjusted =
    "0.0015 0.003 0.0095 0.035625 0.0603 0.06385714 0.06385714 0.0645 0.0765 0.486 0.58118182 0.714875 0.75323077 0.81321429 1";
  assert.deepEqual(rounded(adjustForFalseDiscoveries(ps.toReversed()), 8), adjusted.split(" ").map(Number).reverse());
});

test("drivers find a planted effect, and stay quiet on noise and on what comes afterwards", async () => {
  let seed = 1;
  const chance = (share) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647 < share;
  };
  const timelineOf = (lift) => () => {
    const noise = Array.from({ length: 40 }, (_, n) => `noise${n}@${n}`).filter(() => chance(0.15));
    const hasCoupon = chance(0.3);
    const outcome = chance(hasCoupon ? 0.3 + lift : 0.3) ? "buy@200" : "wander@300";
    return [...noise, ...(hasCoupon ? ["coupon@50"] : []), "cart@100", outcome].join(" ");
  };
  for (const [lift, found] of [
    [0.12, ["coupon"]],
    [0, []],
  ]) {
    const dataset = await openTimelines(crowdOf(2000, timelineOf(lift)));
    const { drivers } = await dataset.drivers({ steps: ["cart", "buy"], window: 500, asOf: 1000 });
    assert.equal(drivers.length, 41);
    assert.deepEqual(
      drivers.filter(({ p }) => p < 0.05).map(({ event }) => event),
      found,
    );
  }
});

test("a spec that cannot work is refused with its field and the reason", async () => {
  const funnel = { steps: ["search", "view"] };
  const from = (changes, selection = { step: 1 }) => ({ anchor: { funnel: { ...funnel, ...changes }, selection } });
  const wrong = {
    retention: [
      [{}, "start", /missing/],
      [{ start: "a", interval: "month", clock: "rolling" }, "clock", /differ in length/],
      [{ start: "a", return: { where: "cty = 1" } }, "return.where", /city/],
      [{ start: "a", breakdown: "cty" }, "breakdown", /city/],
      [{ start: "a", timeZone: "Mars/Olympus" }, "timeZone", /zone/],
      [{ start: "a", periods: 1001 }, "periods", /1 to 1000/],
    ],
    paths: [
      [{ anchor: "a", by: "cty" }, "by", /city/],
      [{ anchor: "a", gap: "soon" }, "gap", /duration/],
      [{ ...from({}), from: 5 }, "from", /anchor's funnel/],
      [from({ unit: { session: "30m" } }), "anchor.funnel.unit", /left out/],
      [from({ window: -1 }), "anchor.funnel.window", /duration/],
      [from({ steps: [{ where: "cty" }] }), "anchor.funnel.steps.0.where", /city/],
      [from({}, { step: 3 }), "anchor.selection.step", /1 to 2/],
    ],
    drivers: [
      [{ spec: { ...funnel, experiment: { column: "city", control: "oslo" } } }, "experiment", /left out/],
      [{ spec: funnel, step: 2 }, "step", /1 to 1/],
      [{ spec: { steps: ["a", { event: "b", optional: true }, "c"] }, step: 2 }, "step", /not optional/],
      [{ spec: funnel, columns: ["city", "cty"] }, "columns.1", /city/],
      [{ spec: { ...funnel, order: "any" } }, "order", /follow another/],
      [{ spec: { ...funnel, count: "attempts" } }, "count", /independent/],
      [{ spec: { ...funnel, breakdown: "city" } }, "breakdown", /left out/],
    ],
  };
  for (const [analysis, cases] of Object.entries(wrong)) {
    for (const [spec, path, reason] of cases) {
      const error = await searchers.analyze({ analysis, ...spec }).then(assert.fail, (thrown) => thrown);
      assert.deepEqual([error.code, error.path.join(".")], ["spec", path]);
      assert.match(error.message, reason);
    }
  }
});

test("too many distinct paths or buckets meet the memory limit, and the handle carries on", async () => {
  const timelines = crowdOf(3000, (n) => `a@0:city${n} b@1:${"long".repeat(100)}${n}`);
  const dataset = await open(await buildStore(timelinesCsv(timelines), { timeUnit: "s" }), { queryBytes: 2 ** 20 });
  await assert.rejects(dataset.paths({ anchor: "a", by: "city" }), { code: "limit", message: /distinct paths/ });
  await assert.rejects(dataset.retention({ start: "a", periods: 1000, breakdown: "city" }), { code: "limit" });
  assert.equal((await dataset.paths({ anchor: "a" })).entered, 3000);
});
