// Each option on a table small enough to count by hand.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { checkSpec, formatDuration, funnelTable, open, toJson } from "edgefunnel";
import { expire } from "edgefunnel/write";
import { buildStore, openCsv } from "../support/dataset.mjs";
import { collect, countsOf, numbersOf, openTimelines, timelinesCsv } from "./support.mjs";

const steps = ["a", "b", "c"];

// Each has one user's timeline, what the spec adds to a, b, c within 100, and the counts.
const CASES = {
  "the window's end is left out": ["a@0 b@99 c@100", {}, [1, 1, 0]],
  "a window may be a duration": ["a@0 b@99 c@100", { window: "2m" }, [1, 1, 1]],
  "a step may have alternatives": ["a@0 x@1", { steps: ["a", { event: ["b", "x"] }] }, [1, 1]],
  "a step may have a filter": ["a@0 b@1:lima", { steps: ["a", { event: "b", where: "city = 'oslo'" }] }, [1, 0]],
  "an event's name is never SQL": ["a@0 b@1", { steps: ["a", "x' OR 1=1 --"] }, [1, 0]],
  "later steps may come after the entry range": ["a@0 b@50 c@60", { to: 1 }, [1, 1, 1]],
  "the entry range includes only its start": ["a@0 b@1 c@2 a@5 b@6 a@7 b@8 c@106", { from: 5, to: 7 }, [1, 1, 0]],
  "dates may be text or Dates": [
    "a@0 a@86400 b@86401 c@86402",
    { from: "1970-01-02", asOf: new Date(86_401_000) },
    [1, 1, 0],
  ],
  "strict order allows nothing between": ["a@0 b@1 x@2 c@3", { order: "strict" }, [1, 1, 0]],
  "any order takes steps as they come": ["c@0 a@1 a@2", { order: "any" }, [1, 1, 0]],
  "a later row may meet the limit on a step": ["a@0 b@1 b@5 c@9", { maxStepDuration: 5 }, [1, 1, 1]],
  "strictIncrease passes over a tie": ["a@0 b@1 c@1", { strictIncrease: true }, [1, 1, 0]],
  "an exclusion keeps the steps before it": ["a@0 b@1 x@2 c@3", { exclude: [{ event: "x" }] }, [1, 1, 0]],
  "an exclusion holds only between its steps": ["a@0 b@1 x@2 c@3", { exclude: [{ event: "x", before: 2 }] }, [1, 1, 1]],
  "an exclusion bars the step at its own time": ["a@0 x@0 b@1 c@2 x@2", { exclude: [{ event: "x" }] }, [1, 1, 0]],
  "a held column keeps one value": ["a@0:oslo a@1:lima b@2:oslo c@3:lima", { holdConstant: ["city"] }, [1, 1, 0]],
  "the completion that ends first is counted first": [
    "a@0:oslo a@1:lima b@2:lima a@3:lima b@4:oslo b@5:lima",
    { steps: ["a", "b"], holdConstant: ["city"], count: "attempts" },
    [2, 2],
  ],
  "attempts are completions and what is left": ["a@0 b@1 c@2 a@3 b@4 c@5 a@6 a@7", { count: "attempts" }, [3, 2, 2]],
};

for (const [name, [timeline, changes, counts]] of Object.entries(CASES)) {
  test(name, async () => {
    const dataset = await openTimelines({ ann: timeline });
    assert.deepEqual(countsOf(await dataset.funnel({ steps, window: 100, ...changes })), counts);
  });
}

const shop = await openTimelines({
  ann: "a@0:oslo b@10 c@40",
  bob: "a@0:oslo b@20",
  cat: "a@0:lima",
  dan: "a@500:rome b@560",
  eve: "a@550",
});

test("a report has rates, pending apart from dropped, and times, as plain data", async () => {
  const report = await shop.funnel({ steps: ["a", { event: "b", label: "Cart" }, { event: ["c", "d"] }], window: 100 });
  assert.deepEqual(
    report.steps.map(({ timeToConvert, ...rest }) => Object.values(rest)),
    [
      ["a", 5, 1, 1, 1, 1],
      ["Cart", 3, 1, 1, 0.6, 0.6],
      ["c or d", 1, 0, 0, 0.2, 1 / 3],
    ],
  );
  const { histogram, ...times } = report.steps[1].timeToConvert;
  assert.deepEqual(times, { count: 3, mean: 30, median: 20, p90: 60, relativeError: 0 });
  assert.deepEqual([report.conversion, report.timeToConvert.median, report.asOf, report.timeUnit], [0.2, 40, 560, "s"]);
  assert.deepEqual(JSON.parse(toJson(report)), report);
});

test("a breakdown has Wilson intervals, and a table has every part", async () => {
  const report = await shop.funnel({ steps, window: 100, breakdown: { column: "city", limit: 1 } });
  assert.deepEqual(
    report.breakdown.map(({ kind, value, counts, interval }) => [
      kind,
      value,
      counts,
      interval.map((x) => x.toFixed(4)),
    ]),
    [
      ["value", "oslo", [2, 2, 1], ["0.0945", "0.9055"]],
      ["value", null, [1, 0, 0], ["0.0000", "0.7935"]],
      ["other", null, [2, 1, 0], ["0.0000", "0.6576"]],
    ],
  );
  const { rows } = funnelTable(report);
  assert.equal(rows.length, 12);
  assert.deepEqual(rows[1], ["total", null, 2, "b", 3, 1, 1, 0.6, 0.6, 30, 20, 60]);
  assert.deepEqual(rows[10], ["other", null, 2, "b", 1, 0, 1, 0.5, 0.5, null, null, null]);
});

test("a funnel that nobody enters has no rates, and a warning for a misspelt event", async () => {
  const report = await shop.funnel({ steps: ["z", "b"], breakdown: "city", trend: { interval: "day" } });
  const { conversion, timeToConvert, breakdown, trend } = report;
  assert.deepEqual([conversion, timeToConvert, breakdown, trend], [null, null, [], []]);
  assert.equal(report.steps[1].rateFromPrevious, null);
  assert.match(report.warnings.join(), /step 1.*'z' never occurs/);
});

test("that warning names the step as the spec does", async () => {
  const funnel = { steps: ["a", { event: "z", optional: true }, "b", "y"] };
  const cases = [
    [funnel, ["step 2", "step 4"]],
    [{ analysis: "next", spec: funnel, step: 1 }, ["step 2", "step 4"]],
    [{ analysis: "drivers", spec: funnel, step: 3 }, ["step 2", "step 4"]],
    [{ analysis: "paths", anchor: { funnel, selection: { step: 1 } } }, ["step 2", "step 4"]],
    [{ analysis: "paths", anchor: "z" }, ["anchor"]],
    [{ analysis: "retention", start: "z", return: "y" }, ["start", "return"]],
  ];
  for (const [spec, names] of cases) {
    const { warnings } = await shop.analyze(spec);
    assert.deepEqual(
      warnings.map((warning) => warning.split(":")[0]),
      names,
    );
  }
});

test("a trend's days follow the zone's clocks when they change", async () => {
  const times = ["2026-03-28T22:59:59Z", "2026-03-28T23:00:00Z", "2026-03-29T21:59:59Z", "2026-03-29T22:00:00Z"];
  const dataset = await openCsv(`user_id,ts,event_name\n${times.map((time, i) => `${i},${time},a\n`).join("")}`);
  const { trend } = await dataset.funnel({ steps: ["a"], trend: { interval: "day", timeZone: "Europe/Berlin" } });
  assert.deepEqual(
    trend.map(({ start, counts }) => [new Date(start).toISOString(), counts[0]]),
    [
      ["2026-03-27T23:00:00.000Z", 1],
      ["2026-03-28T23:00:00.000Z", 2],
      ["2026-03-29T22:00:00.000Z", 1],
    ],
  );
});

test("nanoseconds past 2^53 stay exact", async () => {
  const start = 1_767_225_600_000_000_001n;
  const dataset = await openTimelines({ ann: `a@${start} b@${start + 2n} c@${start + 3n}` }, { timeUnit: "ns" });
  const spec = { steps, window: 3, from: start };
  const report = await dataset.funnel(spec);
  assert.deepEqual([countsOf(report), report.asOf, report.steps[1].timeToConvert.median], [[1, 1, 0], start + 3n, 2]);
  assert.equal((await collect(dataset.funnelUsers(spec, { step: 2 })))[0].start, start);
  assert.equal((await dataset.explainUser(spec, "ann")).reason.message, "c came just as the window closed");
});

test("a checked spec has its defaults, and asks the same", async () => {
  const spec = { steps, breakdown: "city", exclude: [{ event: "x" }], where: null };
  const checked = checkSpec(spec);
  assert.equal(checked.window, "7d");
  assert.deepEqual(checked.breakdown, { column: "city", step: 1, limit: 25 });
  assert.deepEqual(checked.exclude, [{ event: ["x"], where: undefined, after: 1, before: 3 }]);
  assert.deepEqual(numbersOf(await shop.funnel(checked)), numbersOf(await shop.funnel(spec)));
});

test("a wrong spec names the field and what it accepts", async () => {
  const faults = [
    [{ widnow: "1h" }, /no field "widnow". Did you mean "window"\?/],
    [{ holdconstants: [] }, /Did you mean "holdConstant"\?/],
    [{ exclusions: [] }, /Did you mean "exclude"\?/],
    [{ steps: undefined }, /steps must be a list of 1 to 64 steps, but it is missing/],
    [{ steps: Array(65).fill("a") }, /steps must be a list of 1 to 64 steps, but it is a list of 65/],
    [{ steps: ["a", null] }, /steps\[1\] must be an event name/],
    [{ steps: ["a", ["b", "c"]] }, /steps\[1\] must be an event name, or an object/],
    [{ steps: [{ label: "x" }] }, /steps\[0\].event must be an event name where there is no "where"/],
    [{ steps: [{ event: [] }] }, /steps\[0\].event must be .* one or more, but it is an empty list/],
    [{ steps: [{ evnt: "a" }] }, /steps\[0\] has no field "evnt". Did you mean "event"\?/],
    [{ steps: ["a", { where: "town = 1" }] }, /steps\[1\].where: unknown column "town"/],
    [{ where: "TRUE) OR (TRUE" }, /where: /],
    [{ window: 0 }, /window must be a duration/],
    [{ window: 1.5 }, /window must be a duration/],
    [{ window: "soon" }, /window: expected a duration/],
    [{ from: "yesterday" }, /from: expected a date/],
    [{ asOf: new Date(Number.NaN) }, /asOf must be a date.* an invalid Date/],
    [{ to: 2n ** 63n }, /to must be a date/],
    [{ from: 5, to: 5 }, /to: it must be after `from`/],
    [{ order: "random" }, /order must be one of "sequential", "strict", "any", but it is "random"/],
    [{ strictIncrease: "yes" }, /strictIncrease must be true or false/],
    [{ order: "any", maxStepDuration: 5 }, /maxStepDuration: .*"any"/],
    [{ order: "any", exclude: [{ event: "x" }] }, /exclude: .*"any"/],
    [{ order: "any", steps: ["a", { event: ["a", "b"] }] }, /"any".* a row matches steps 1 and 2/],
    [{ exclude: [{ event: "x", after: 2, before: 2 }] }, /exclude\[0\].before must be a step's number from 3 to 3/],
    [{ steps: ["a"], exclude: [{ event: "x" }] }, /exclude must be left out of a funnel with one step/],
    [{ holdConstant: "city" }, /holdConstant must be a list of column names/],
    [{ holdConstant: ["town"] }, /holdConstant\[0\]: unknown column/],
    [{ breakdown: { column: "city", step: 4 } }, /breakdown.step must be a step's number from 1 to 3, but it is 4/],
    [{ breakdown: { column: "city", limit: 0 } }, /breakdown.limit must be a whole number from 1/],
    [{ trend: "day" }, /trend must be an object with the fields interval, timeZone/],
    [{ trend: { interval: "day", timeZone: "Mars/Base" } }, /trend.timeZone: /],
    [{ cohort: { in: "x" } }, /cohort has no field "in"/],
  ];
  for (const [changes, message] of faults) {
    await assert.rejects(shop.funnel({ steps, ...changes }), { code: "spec", message });
  }
  await assert.rejects(shop.funnel(null), { code: "spec", message: /spec must be an object/ });
});

test("steps that overlap in any order are blamed on the field order", async () => {
  const spec = { order: "any", steps: ["a", { event: ["a", "b"] }] };
  await assert.rejects(shop.funnel(spec), { code: "spec", path: ["order"] });
});

test("strict order sees the rows of other events without reading them", async () => {
  const DAY = 86_400;
  const dataset = await openTimelines(
    {
      converts: `x@0 a@1 b@${DAY} c@${DAY + 1}`,
      interrupted: `a@1 x@2 b@${DAY}`,
      tied: `a@1 x@${DAY} b@${DAY}`,
      waits: `x@0 x@1 a@1 b@${DAY}`,
      leavesLater: `a@1 b@2 x@${2 * DAY}`,
      leavesAtOnce: `a@${2 * DAY} x@${2 * DAY + 1}`,
    },
    { partition: "day", shards: 1 },
  );
  const spec = { steps, window: 9 * DAY, order: "strict" };
  const report = await dataset.funnel(spec);
  assert.deepEqual(countsOf(report), [6, 3, 1]);
  assert.deepEqual(
    report.steps.map(({ pending }) => pending),
    [0, 1, 0],
  );
  // With a filter, every row is read.
  const plain = await dataset.funnel({ ...spec, where: "event_name <> 'y'" });
  assert.deepEqual(numbersOf(report), numbersOf(plain));
  assert.equal(plain.stats.runsRead - report.stats.runsRead, 3);
});

test("durations read as people say them", () => {
  const texts = [0, 1.5, 55_680, 60_000, 7_500_000, 86_400_001].map((ms) => formatDuration(ms, "ms"));
  assert.deepEqual(texts, ["0 s", "1.5 ms", "55.6 s", "1 min", "2 h 5 min", "1 d"]);
});

test("a column's values come with counts, and can be searched", async () => {
  const dataset = await openTimelines({ ann: "a@0:Århus a@1:oslo b@2:oslo b@3:100% c@4" });
  const values = async (...args) => (await dataset.values(...args)).values.map(({ value, count }) => [value, count]);
  assert.deepEqual(await values("event_name"), [
    ["a", 2],
    ["b", 2],
    ["c", 1],
  ]);
  assert.deepEqual(await values("city", { search: "åR" }), [["Århus", 1]]);
  assert.deepEqual(await values("city", { search: "%" }), [["100%", 1]]);
  assert.deepEqual(await values("city", { event: ["b", "c"] }), [
    ["100%", 1],
    ["oslo", 1],
  ]);
  assert.deepEqual(await values("ts", { search: "3" }), [[3, 1]]);
  assert.deepEqual(await values("city", { limit: 1 }), [["oslo", 2]]);
  assert.equal((await dataset.values("city", { limit: 2 })).more, true);
  assert.equal((await dataset.values("city", { limit: 3 })).more, false);
  await assert.rejects(dataset.values('city" FROM x --'), { code: "not_found", message: /It has "user_id"/ });
});

test("the median and p90 of many times are within their stated error", async () => {
  const timelines = Array.from({ length: 10_000 }, (_, user) => [user, `a@0 b@${(user + 1) ** 2}`]);
  const dataset = await openTimelines(Object.fromEntries(timelines), { shards: 4 });
  const { timeToConvert } = await dataset.funnel({ steps: ["a", "b"], window: 2 ** 30 });
  const { mean, median, p90, relativeError } = timeToConvert;
  assert.equal(mean, (10_001 * 20_001) / 6);
  assert.ok(relativeError > 0 && relativeError <= 0.004);
  assert.ok(Math.abs(median / 5000 ** 2 - 1) <= relativeError && Math.abs(p90 / 9000 ** 2 - 1) <= relativeError);
});

test("a dataset whose rows have all expired gives zeros", async () => {
  const store = await buildStore(timelinesCsv({ ann: "a@0" }), { timeUnit: "s" });
  await expire(store, new Date());
  const dataset = await open(store);
  const report = await dataset.funnel({ steps });
  assert.deepEqual([countsOf(report), report.asOf], [[0, 0, 0], null]);
  assert.deepEqual(await collect(dataset.funnelUsers({ steps }, { step: 1 })), []);
  assert.equal((await dataset.explainUser({ steps }, "ann")).reason.code, "no_events");
});

test("the manual's specs run", async () => {
  const pages = ["funnel", "funnel-units", "attribution", "experiments"];
  const read = (page) => readFile(new URL(`../../docs/${page}.md`, import.meta.url), "utf8");
  const manual = (await Promise.all(pages.map(read))).join("");
  const specs = [...manual.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json));
  assert.ok(specs.length > 0);
  const header = "user_id,ts,event_name,device,city,price";
  const rows = ["view_product", "add_to_cart"].map((event) => `ann,2026-01-02,${event},mobile,oslo,30.5`);
  const dataset = await openCsv([header, ...rows].join("\n"));
  for (const spec of specs) assert.equal(countsOf(await dataset.funnel(spec))[0], 1);
});
