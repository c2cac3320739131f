// The parts of the page that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { checkSpec, toJson } from "edgefunnel";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { fragment } from "../support/browser.mjs";
import { withDataset } from "../support/dataset.mjs";
import { loadPage } from "../support/page-modules.mjs";

const MODULES = "conditions duration format funnel guess link problems sides suggestions".split(" ");
const page = await loadPage(MODULES.map((name) => `model/${name}`));
const { formatRate, fragmentOf, guessFunnel, parseFragment, funnelOf } = page;
const { toSpec, toWhere, withCondition } = page;

const awkwardText = fc.string({ unit: fc.constantFrom(..."a'\"%_\\(),`\n ", " AND ", " OR ", "--"), minLength: 1 });

test("conditions come back from a link as they went in", () => {
  const value = fc.oneof(awkwardText, fc.integer(), fc.boolean(), fc.constantFrom(-0.5, 1e-7, 2n ** 60n));
  const condition = (operators, values) =>
    fc.record({ column: awkwardText, operator: fc.constantFrom(...operators), values }, { noNullPrototype: true });
  const any = fc.oneof(
    condition(["in", "notIn"], fc.array(value, { minLength: 1 })),
    condition(["like", "notLike"], fc.tuple(awkwardText)),
    condition([">", ">=", "<", "<="], fc.tuple(value)),
    condition(["null", "notNull"], fc.constant([])),
  );
  const sql = fc.record({ sql: awkwardText }, { noNullPrototype: true });
  const filter = fc.array(fc.oneof(any, any, sql), { minLength: 1 });
  const roundTrip = (ofStep, ofExclusion, ofAll, ofSegment) => {
    const steps = [{ event: ["a"] }, { event: [], where: ofStep }];
    const exclude = [{ event: ["x"], where: ofExclusion, after: 1, before: 2 }];
    const link = {
      funnel: { steps, exclude, where: ofAll, window: "1d" },
      compare: { by: "segment", where: ofSegment },
    };
    const { funnel, compare } = parseFragment(fragmentOf(link)).route;
    const filters = [funnel.steps[1].where, funnel.exclude[0].where, funnel.where, compare.where];
    assert.deepEqual(filters, [ofStep, ofExclusion, ofAll, ofSegment]);
  };
  fc.assert(fc.property(filter, filter, filter, filter, roundTrip), { seed: SEED });
});

test("a link's spec decides what is counted, whatever its filters say", () => {
  const spec = { steps: ["a"], where: `"city" LIKE '%Oslo%'` };
  const lists = [["Rome"], ["Oslo", "Rome"]].map((values) => toJson([[{ column: "city", operator: "like", values }]]));
  for (const filters of [...lists, "[[]]", "[[7]]", "{"]) {
    const { route, problem } = parseFragment(fragment({ spec, filters }));
    assert.deepEqual([route.funnel.where, problem], [[{ sql: spec.where }], undefined], filters);
  }
});

test("a drill narrows both segments, also when the order is any", () => {
  const funnel = funnelOf({ steps: ["a", "b"], order: "any" });
  const compare = { by: "segment", where: [{ sql: "size > 1" }] };
  const sides = page.sidesOf(funnel, compare, [{ column: "city", step: 1, value: "Oslo" }]);
  assert.deepEqual(
    sides.map((side) => toSpec(side.funnel).where),
    [`"city" = 'Oslo'`, `(size > 1) AND "city" = 'Oslo'`],
  );
});

test("an error names the part of the funnel in the page's words", async () => {
  const steps = ["e", "e"];
  const cases = [
    [{ steps: ["e", { where: "colour = 1" }] }, /^Step 2's filter: unknown column "colour"/],
    [{ steps: [{ event: ["e", null] }] }, /^Step 1's event must be an event name/],
    [{ steps, exclude: [{ where: "1 +" }] }, /^Exclusion 1's filter: /],
    [{ steps, where: "colour = 1" }, /^The filter on all events: unknown column/],
    [{ steps, cohort: { or: [{ did: { where: "colour = 1" } }] } }, /^The cohort's filter: unknown column/],
    [{ steps, window: "soon" }, /^The window: expected a duration/],
    [{ steps, holdConstant: ["colour"] }, /^The same value at every step: /],
    [{ steps, trend: { interval: "year" } }, /^The trend's interval must be one of/],
    [{ steps, windwo: "1h" }, /^The funnel has no field "windwo"/],
  ];
  await withDataset("user_id,ts,event_name\nu,2026-01-01,e\n", {}, async (dataset) => {
    for (const [spec, words] of cases) {
      const error = await dataset.funnel(spec).catch((thrown) => thrown);
      assert.match(page.describeError(new page.EdgefunnelError(error.code, error.message, error)), words);
    }
  });
});

test("a duration is shown in the unit that it is written in, or else the longest that fits", () => {
  const shown = ["60m", "1h30m", "2 hours", "1w", "1500ms"].map((text) => page.describeDuration(text, "ms"));
  assert.deepEqual(shown, ["60 minutes", "90 minutes", "2 hours", "7 days", "1.5 seconds"]);
  assert.deepEqual(
    ["1.5 hours", "90", 90n].map((duration) => page.durationMs(duration, "s")),
    [5_400_000, 90_000, 90_000],
  );
});

test("adding a condition keeps the meaning of SQL that a person wrote", async () => {
  const rows = Array.from({ length: 27 }, (_, n) => `u,2026-01-01,e,${n % 3},${Math.floor(n / 3) % 3},x${n % 10}\n`);
  const predicates = [
    "a = 1 OR b = 1 AND a = 2",
    "(a = 1) OR (b = 2)",
    "(a = 1 OR b = 1) and b <> 2",
    "a BETWEEN 1 AND 2 AND b = 1",
    "NOT a = 1 AND b IN (0, 1)",
    "a = 1 -- AND b = 1",
    "a = 1 /* ) AND ( */ OR b = 1",
    "CASE WHEN a = 1 AND b = 1 THEN FALSE ELSE TRUE END",
    "c LIKE 'x_' AND c NOT LIKE '%1'",
    "c LIKE '%_%' AND A >= 1",
    "TRUE = TRUE AND NULL IS NULL",
  ];
  await withDataset(`user_id,ts,event_name,a,b,c\n${rows.join("")}`, {}, async (dataset) => {
    const matched = async (where) =>
      (await dataset.query(`SELECT a, b, c FROM t WHERE ${where}\nORDER BY 1, 2, 3`)).rows;
    for (const where of predicates) {
      const once = withCondition([{ sql: where }], { column: "b", operator: ">", values: [0] });
      const twice = toWhere(withCondition(once, { column: "c", operator: "notIn", values: ["x4"] }));
      assert.deepEqual(await matched(twice), await matched(`(${where}\n) AND b > 0 AND c <> 'x4'`), twice);
    }
  });
});

test("a spec means the same after a trip through the page", () => {
  const specs = [
    { steps: ["a", 7, { event: ["b", "c"], label: "Either" }, { where: "TRUE" }, { event: 2n ** 60n, where: "x" }] },
    { steps: ["a", "b"], from: 1767225600000000001n, exclude: [{ where: "x" }], breakdown: { column: "c", limit: 3 } },
    { steps: ["a"], order: "any", count: "attempts", cohort: { not: "c" }, trend: { interval: "day" }, where: null },
    { steps: ["a"], cohort: { did: { event: ["b", "c"], where: "x" }, atLeast: 3, from: "2026-01-02", to: 2n ** 60n } },
    { steps: ["a"], cohort: { or: ["c", { not: { did: { where: "TRUE" } } }, { and: ["d", { did: 7 }] }] } },
    { steps: ["a"], cohort: { not: { and: ["c", { not: { or: ["d"] } }] } } },
    {
      steps: [
        { event: "a", firstTime: true },
        { event: "b", optional: true },
        { event: "c", within: "5m", sum: "p" },
      ],
      breakdown: { column: ["c", "d"], attribution: "last" },
      unit: { session: "30m" },
      from: "-30d",
    },
    { steps: ["a"], breakdown: { expression: "p > 2" }, experiment: { column: "v", control: 1 } },
    { steps: ["a"], timeZone: "Asia/Tokyo", cohort: { did: "b", from: "2026-01-02T00:00:00+09:00" } },
    { steps: ["a"], timeZone: "Asia/Tokyo", trend: { interval: "day", timeZone: "UTC" } },
  ];
  for (const spec of specs) assert.deepEqual(checkSpec(toSpec(funnelOf(spec))), checkSpec(spec));
});

test("the guess follows a known journey, or else the commonest events", () => {
  const cases = [
    ["view remove_from_cart cart purchase", "view cart purchase"],
    ["page_view view_item add_to_cart purchase begin_checkout", "view_item add_to_cart begin_checkout purchase"],
    ["$pageview click signed_up project_created subscribed", "$pageview signed_up project_created subscribed"],
    ["review_read add_to_cart purchase", "add_to_cart purchase"],
    ["red green blue black", "red green blue"],
    ["ping", "ping ping"],
  ];
  for (const [events, steps] of cases) assert.equal(toSpec(guessFunnel(events.split(" "), 0)).steps.join(" "), steps);
  assert.deepEqual(toSpec(guessFunnel([], 0)).steps.map(toJson), Array(2).fill('{"where":"TRUE"}'));
  const windows = [1, 5, 30].map((days) => guessFunnel(["a"], days * 86_400_000).window);
  assert.deepEqual(windows, ["1h", "1d", "7d"]);
});

test("a breakdown is suggested by what funnels are usually compared by, and never by an id", () => {
  const suggested = (names) => page.suggestBreakdowns(names.split(" ")).join(" ");
  assert.equal(
    suggested("messageId context.page.url context.userAgent context.ip context.location.country context.device.type"),
    "context.device.type context.location.country",
  );
  assert.equal(suggested("event_date user_session is_paid format $os createdAt"), "$os is_paid format");
  assert.equal(suggested("a b c d e f profile.plan"), "profile.plan a b c d e");
});

test("a rate is 0% or 100% only if it is exactly that", () => {
  const shown = [0, 1e-7, 0.5, 1 - 1e-7, 1].map((rate) => formatRate(rate).replace(/[^\d<>]/g, ""));
  assert.deepEqual(shown, ["0", "<01", "500", ">999", "100"]);
});
