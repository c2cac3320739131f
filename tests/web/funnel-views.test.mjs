// What the funnel's views ask for and say, without a browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { open, toJson } from "edgefunnel";
import { setProfiles } from "edgefunnel/write";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { fragment } from "../support/browser.mjs";
import { buildStore, csvFile, withDataset } from "../support/dataset.mjs";
import { loadPage } from "../support/page-modules.mjs";

const MODULES = "drill empty-step file-name funnel funnel-chart funnel-sql link periods selection sides";
const page = await loadPage(MODULES.split(" ").map((name) => `model/${name}`));
const { drillOf, funnelOf, sidesShown, toSpec } = page;

const START = Date.parse("2026-01-01");
const HOUR = 3_600_000;

// Few distinct times, so that many rows tie.
const row = fc.tuple(
  fc.nat(39).map((user) => `u${user}`),
  fc.nat(71).map((hour) => new Date(START + hour * HOUR).toISOString()),
  fc.constantFrom(..."aabbcx"),
  fc.constantFrom("oslo", "o'hare", "lima", ""),
  fc.constantFrom("0.5", "2", "30", ""),
  fc.constantFrom("acme", "bolt", "core", "dent", ""),
);
const rows = fc.sample(row, { seed: SEED, numRuns: 1500, unbiased: true });
const store = await buildStore(["user_id,ts,event_name,city,price,team", ...rows].join("\n"), { shards: 2 });
const plans = Array.from({ length: 30 }, (_, user) => `u${user},${user % 3 ? "free" : "pro"}`);
await setProfiles([csvFile(["user_id,plan", ...plans].join("\n"))], store, { key: "user_id" });
const dataset = await open(store);
after(() => dataset.close());
const info = await dataset.info();

/** The funnel that the page counts for a chart. */
const shown = (chart) => sidesShown(chart, info)[0].funnel;
const numbersOf = ({ steps }) => ["count", "dropped", "pending"].map((name) => steps.map((step) => step[name]));

const RULES = {
  "in order": {},
  strict: { order: "strict" },
  "any order": { order: "any" },
  attempts: { count: "attempts" },
  sessions: { unit: { session: "3h" } },
  "sessions by a column": { unit: { sessionColumn: "team" }, order: "strict" },
  accounts: { unit: { column: "team" }, window: "2h", count: "attempts" },
  "a held column": { holdConstant: ["city"], exclude: [{ event: "x" }] },
  "first times": { steps: [{ event: "a", firstTime: true }, "b", { event: "c", firstTime: true }] },
  "rules of steps": { steps: ["a", { event: "b", optional: true }, { event: "c", within: "4h", sum: "price" }] },
};
const BREAKDOWNS = [
  { column: "city" },
  { expression: "price / 7", step: 3 },
  { column: ["city", "price"], limit: 2 },
  { expression: "price > 1 OR city = 'lima' -- a note", step: 3 },
  { expression: "toStartOfDay(ts, 'Asia/Tokyo')" },
  { column: "profile.plan" },
  { column: "profile.plan", step: 3 },
  { column: "profile.plan", attribution: "last" },
  { column: "city", attribution: "chain" },
  { column: "city", attribution: "first" },
];

for (const [name, rules] of Object.entries(RULES)) {
  test(`a drill that is offered gives its row's numbers: ${name}`, async () => {
    let drilled = 0;
    for (const breakdown of BREAKDOWNS) {
      const funnel = funnelOf({ steps: [..."abc"], window: "8h", ...rules, breakdown });
      if (page.whyNoDrill(shown({ funnel }), info)) continue;
      const report = await dataset.funnel(toSpec(shown({ funnel })));
      assert.deepEqual(report.warnings, []);
      for (const { value, counts, dropped, pending, sums } of report.breakdown.filter(({ kind }) => kind === "value")) {
        const chart = { funnel: { ...funnel, breakdown: undefined }, drill: [drillOf(breakdown, value)] };
        const own = await dataset.funnel(toSpec(shown(page.parseFragment(page.fragmentOf(chart)).route)));
        const found = [...numbersOf(own), own.steps[2].sum];
        assert.deepEqual(found, [counts, dropped, pending, sums?.[2]], toJson([breakdown, value]));
        drilled += 1;
      }
    }
    assert.ok(drilled >= 6);
  });
}

test("a drill is offered for each value's own funnel, and not where a filter would count others", () => {
  const isOffered = (spec) => !page.whyNoDrill(shown({ funnel: funnelOf({ steps: [..."abc"], ...spec }) }), info);
  const offered = (rules) => BREAKDOWNS.map((breakdown) => Number(isOffered({ ...rules, breakdown }))).join("");
  assert.equal(offered(RULES.strict), "1111111100");
  assert.equal(offered(RULES.accounts), "1111111000");
  assert.equal(offered(RULES["any order"]), "0000010100");
  assert.equal(offered(RULES["first times"]), "0000011100");
});

test("a point of a value's line opens as many users as it shows", async () => {
  for (const [breakdown, attribution] of [[BREAKDOWNS[1]], [BREAKDOWNS[0], "chain"], [BREAKDOWNS[7]]]) {
    const funnel = funnelOf({ steps: [..."abc"], window: "8h", breakdown, trend: { interval: "day", attribution } });
    const whole = toSpec(shown({ funnel, view: "trend" }));
    for (const bucket of (await dataset.funnel(whole)).breakdown) {
      const drill = [drillOf(breakdown, bucket.value)];
      const line = shown({ funnel: { ...funnel, breakdown: undefined }, drill, view: "trend" });
      for (const { start, counts } of (await dataset.funnel(toSpec(line))).trend) {
        assert.equal(await dataset.count(whole, { step: 3, bucket, period: start }), counts[2]);
      }
    }
  }
});

test("a link of the release that opens the other values still has that row", async () => {
  const spec = { steps: ["a", "b"], breakdown: { column: "city", limit: 1 } };
  const people = { step: 1, bucket: { kind: "other", value: null } };
  const { route } = page.parseFragment(fragment({ spec, people }));
  assert.equal(await dataset.count(toSpec(shown(route)), people), await dataset.count(spec, people));
});

test("a funnel has SQL only if that gives its counts", async () => {
  const withSql = [];
  const limited = { steps: ["a", { event: "b", within: "1h" }] };
  for (const [name, rules] of Object.entries({
    ...RULES,
    limited,
    summed: { steps: [{ event: "a", sum: "price" }] },
  })) {
    const spec = { steps: [..."abc"], window: "8h", ...rules };
    const sql = page.funnelSql(funnelOf(spec), info);
    if (!sql) continue;
    assert.deepEqual((await dataset.query(sql)).rows[0], numbersOf(await dataset.funnel(spec))[0]);
    withSql.push(name);
  }
  assert.deepEqual(withSql, ["in order", "strict", "summed"]);
});

test("the note on an empty step names the fewest rules that are to blame", async () => {
  const csv = `user_id,ts,event_name,price,city,team,nothing
ann,2026-01-01T09:00Z,a,1,oslo,acme,
ann,2026-01-01T10:00Z,a,2,oslo,acme,
ann,2026-01-01T10:30Z,x,,oslo,acme,
ann,2026-01-01T11:00Z,b,3,lima,acme,
bob,2026-01-01T08:00Z,c,4,oslo,bolt,`;
  const is = (column, operator, value) => ({ column, operator, values: [value] });
  const [good, bad] = [is("price", ">", 0), is("price", ">", 9)];
  const step = (event, ...where) => ({ event: [event], where: where.length > 0 ? where : undefined });
  const steps = [step("a"), step("b")];
  const exclusions = ["x", "c"].map((event) => ({ event: [event], after: 1, before: 2 }));
  const cohort = (join) => ({ join, rules: ["a", "c"].map((event) => ({ did: step(event), atLeast: 2 })) });
  const cases = [
    [
      { steps: [step("a"), step("b", good, bad, is("city", "in", "lima"))] },
      'Without the filter "price > 9" on step 2, 1 user',
    ],
    [{ steps: [step("a"), step("b"), step("x", bad)], order: "any" }, "Without the filter on step 3, 1 user"],
    [{ steps: [step("c", bad), step("b"), step("a", bad)], order: "any" }, "Without the filter on step 3, 1 user"],
    [{ steps: [step("a"), step("c")], where: [good] }, "The event is in the data, but nobody did it after"],
    [
      { steps: [step("a"), step("c")], order: "any", where: [good] },
      "The events are in the data, but nobody did 2 of them",
    ],
    [{ steps: [step("a"), step("q", good)] }, "The data has no event named q."],
    [
      { steps: [step("a", good), step("b", bad)], window: "1m" },
      "Without the filter on step 2 and the time limit, 1 user",
    ],
    [{ steps, exclude: exclusions }, "Without the exclusion of x, 1 user"],
    [{ steps, holdConstant: ["team", "city"] }, "Without the same city at every step"],
    [{ steps, cohort: cohort("and") }, "Without rule 2 of the cohort"],
    [{ steps: [step("c")], cohort: cohort("or") }, "Without the cohort"],
    [{ steps: [step("a"), { ...step("b"), within: "1m" }] }, "Without the time limit of step 2"],
    [{ steps: [step("a"), { ...step("a"), firstTime: true }] }, 'Without "first time only" on step 2'],
    [{ steps: [step("a"), { ...step("x", bad), optional: true }, step("b")] }, "Without the filter on step 2"],
    [{ steps, unit: { session: "1m" } }, "Without counting by session, 1 user"],
    [{ steps, unit: { column: "city" } }, "Without counting by city, 1 user"],
    [{ steps: [step("c"), step("a", bad)], unit: { column: "city" } }, "Without the filter on step 2, 1 account"],
  ];
  await withDataset(csv, {}, async (own) => {
    const count = async (spec) => numbersOf(await own.funnel(spec))[0];
    for (const [rules, words] of cases) {
      const funnel = { window: "1d", ...rules };
      const empty = (await count(toSpec(funnel))).indexOf(0);
      const cause = await page.findCause(funnel, empty + 1, await own.info(), count);
      assert.equal(cause.message.slice(0, words.length), words);
      assert.equal((await count(toSpec(page.without(cause.rules, funnel))))[empty] > 0, words.startsWith("Without"));
      // The note stays on screen for a moment after its step is removed.
      assert.equal(page.without(cause.rules, { ...funnel, steps: funnel.steps.slice(0, 1) }).steps.length, 1);
    }
  });
});

test("a period that the dates cut is marked, whatever the attribution", async () => {
  const ranges = [{}, { from: "2026-01-01T05:00", to: "2026-01-03" }, { to: "2026-01-02T12:00" }, { from: "-30h" }];
  for (const dates of ranges) {
    for (const interval of ["hour", "day", "week", "month"]) {
      const marksBy = async (attribution) => {
        const spec = { steps: ["a"], ...dates, timeZone: "Asia/Kolkata", trend: { interval, attribution } };
        const funnel = shown({ funnel: funnelOf(spec), view: "trend" });
        const report = await dataset.funnel(toSpec(funnel));
        return new Map(report.trend.map((period) => [period.start, page.isCut(period, { funnel, report }, info)]));
      };
      const [each, chain] = [await marksBy(undefined), await marksBy("chain")];
      for (const [start, isCut] of chain) assert.equal(isCut, each.get(start), toJson([dates, interval, start]));
      if (interval === "month") assert.deepEqual([...each.values()], [true]);
    }
  }
});

test("only the hour that the clocks repeat is named with its offset", () => {
  const calendar = { interval: "hour", timeZone: "America/New_York" };
  const offsets = [4, 5, 6, 7].map((hour) => {
    return /\(.*\)/.exec(page.periodName(Date.UTC(2026, 10, 1, hour), "ms", calendar))?.[0];
  });
  assert.deepEqual(offsets, [undefined, "(UTC-04:00)", "(UTC-05:00)", undefined]);
});

test("names of files are safe and short, and differ where their words do", () => {
  const long = "https://example.com/".repeat(20);
  const words = ["a/b", "a:b", "../a", `${long}1`, `${long}2`, "日本".repeat(200), "é", "'<i>\n"];
  const names = words.map((word) => page.fileName(["funnel", word], "csv"));
  assert.equal(new Set(names).size, words.length);
  for (const name of names) assert.ok(/^[\p{L}\p{N}_-]+\.csv$/u.test(name) && Buffer.byteLength(name) < 255, name);
  assert.equal(page.fileName(["funnel", null, "by device", "A"], "csv"), "funnel-by-device-A.csv");
});
