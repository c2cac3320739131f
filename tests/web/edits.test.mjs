// What the builder's edits do to a chart, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { checkSpec, toJson } from "edgefunnel";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { withDataset } from "../support/dataset.mjs";
import { loadPage } from "../support/page-modules.mjs";

const MODULES = "compare conflicts dates duration edits funnel numbers problems rule-words step-order switching".split(
  " ",
);
const page = await loadPage(MODULES.map((name) => `model/${name}`));
const { funnelOf, insertStep, moveStep, removeStep, toSpec } = page;

const plain = (value) => JSON.parse(toJson(value));
/** An event at noon UTC of each day of March 2020, in which clocks changed. */
const MARCH = Array.from(
  { length: 31 },
  (_, day) => `u${day},2020-03-${String(day + 1).padStart(2, "0")} 12:00:00,a\n`,
);
const withMarch = (work) => withDataset(`user_id,ts,event_name\n${MARCH.join("")}`, {}, work);

test("whatever names a step stays on its event through any edits, or the edit says what it lost", () => {
  const steps = ["a", { event: "b", within: "1h" }, { event: "c", optional: true }, "d", "e"];
  const exclude = [{ event: "x" }, { event: "y", after: 2, before: 4 }];
  const funnel = funnelOf({ steps, exclude, breakdown: { column: "city", step: 4 } });
  const start = { funnel, drill: [{ column: "os", step: 2, value: "ios" }], step: 4 };

  function named({ funnel: { steps, exclude, breakdown }, drill = [], step }) {
    const eventAt = (number) => steps[number - 1]?.event[0];
    return {
      exclude: exclude.map(({ event, after, before }) => [event, [eventAt(after), eventAt(before)].sort()]),
      others: [eventAt(breakdown.step ?? 1), drill.map((own) => eventAt(own.step)), eventAt(step)],
      rules: ["within", "optional"].map((rule) => steps.find((own) => own[rule])?.event),
    };
  }

  function edit(chart, [kind, first, second], turn) {
    const { steps } = chart.funnel;
    const at = first % steps.length;
    const isRemoval = kind === "remove" && steps.length > 1;
    let outcome = insertStep(chart, first % (steps.length + 1), { event: [`new ${turn}`] });
    if (isRemoval) outcome = removeStep(chart, at);
    if (kind === "move") outcome = moveStep(chart, at, second % steps.length);

    const next = { ...chart, ...outcome.changes };
    checkSpec(toSpec(next.funnel));
    // A removed step takes its own rules with it, and that needs no word.
    const expected = named(
      isRemoval ? { ...chart, funnel: page.replaceStep(chart.funnel, at, { event: steps[at].event }) } : chart,
    );
    assert.equal(toJson(named(next)) === toJson(expected), outcome.losses.length === 0, toJson(outcome));
    return next;
  }

  const edits = fc.array(fc.tuple(fc.constantFrom("move", "move", "remove", "insert"), fc.nat(), fc.nat()));
  fc.assert(
    fc.property(edits, (all) => void all.reduce(edit, start)),
    { seed: SEED },
  );
  assert.deepEqual(removeStep(start, 3).losses, [
    "The exclusion of y went with it.",
    "The breakdown now takes its value at a.",
    "The view was about that step, and is back at its start.",
  ]);
  assert.deepEqual(removeStep(start, 4).losses, ["The exclusion of x is now between a and d."]);
});

test("a step's own name lasts only while it has the events that it was given for", () => {
  const labelWith = (before, event) => page.withMatch({ event: before, label: "Mine" }, { event }).label;
  assert.deepEqual([labelWith(["a"], ["a"]), labelWith(["a"], ["a", "b"]), labelWith([], [])], Array(3).fill("Mine"));
  const changed = [labelWith(["a"], ["b"]), labelWith(["a", "b"], ["b"]), labelWith(["a"], []), labelWith([], ["a"])];
  assert.deepEqual(changed, Array(4).fill(undefined));
});

test("no order or unit leaves a funnel that the engine refuses, and each names what it removes", async () => {
  const funnel = funnelOf({
    steps: [
      { event: "a", firstTime: true },
      { event: "b", optional: true },
      { event: "c", within: "1h", sum: "n" },
    ],
    exclude: [{ event: "x" }],
    maxStepDuration: "2h",
    breakdown: { column: "n", attribution: "each" },
    experiment: { column: "n", control: 1 },
  });
  const cases = [
    [{}, /^$/],
    [{ order: "strict" }, /^Removed the rule that a step is optional\.$/],
    [{ order: "any" }, /^Removed exclusions, the longest wait .*, steps' time limits, first-time rules, sums, /],
    [{ count: "attempts" }, /^Removed the experiment\.$/],
    [{ unit: { session: "1h" } }, /^Removed the experiment\.$/],
  ];
  await withDataset("user_id,ts,event_name,n\nu,2026-01-01,a,1\n", {}, async (dataset) => {
    for (const [choice, words] of cases) {
      const { changes, losses } = page.withoutConflicts({ ...funnel, ...choice });
      assert.match(losses.join(), words);
      await dataset.funnel(toSpec(changes.funnel));
    }
    const bySession = { funnel: funnelOf({ steps: ["a"], count: "attempts", unit: { session: "1h" } }) };
    await dataset.funnel(toSpec(page.withExperiment(bySession, funnel.experiment).changes.funnel));

    const overlapping = { steps: ["b", "a", { event: "a", where: "n = 1" }], order: "any" };
    assert.deepEqual(page.overlappingSteps(funnelOf(overlapping)), [2, 3]);
    assert.equal(page.overlappingSteps(funnelOf({ steps: ["a", "b", "a"] })), undefined);
    const refused = [
      [overlapping, /^The order cannot be "in any order" while one event matches both step 2 and step 3\./],
      [
        { steps: ["a", "b"], order: "any", exclude: [{ event: "x" }] },
        /^The list of exclusions cannot be used with "in/,
      ],
      [{ steps: [{ event: "a", sum: "n" }], order: "any" }, /^Step 1's sum cannot be used with "in any order"$/],
      [{ steps: ["a"], from: "2026-02-01", to: "2026-01-01" }, /^The last day must not be before the first day$/],
    ];
    for (const [spec, words] of refused) {
      const error = await dataset.funnel(spec).catch((thrown) => thrown);
      assert.match(page.describeError(new page.EdgefunnelError(error.code, error.message, error)), words);
    }
  });
});

test("a comparison of periods has as many days on each side, and ends on the dates that it began with", async () => {
  await withMarch(async (dataset) => {
    const info = await dataset.info();
    const entered = async (funnel) => (await dataset.funnel(toSpec(funnel))).steps[0].count;
    const cases = [
      [{}, 15, 15],
      [{ to: "2020-03-11" }, 5, 5],
      [{ from: "2020-03-28", to: "2020-03-31", timeZone: "Europe/Berlin" }, 3, 3],
      [{ from: "-7d", to: "-2d" }, 5, 5],
      // The newest event is itself a multiple of a day after the start.
      [{ from: "-7d" }, 8, 7],
    ];
    for (const [dates, ...expected] of cases) {
      const given = funnelOf({ steps: ["a"], ...dates });
      const { funnel, compare } = page.withPeriodBefore(given, info);
      assert.equal(compare.to, funnel.from);
      assert.deepEqual(
        [await entered(funnel), await entered({ ...funnel, from: compare.from, to: compare.to })],
        expected,
      );
      assert.deepEqual(plain(page.withoutComparison(funnel, compare)), plain(given));
    }
    const { funnel, compare } = page.withPeriodBefore(funnelOf({ steps: ["a"] }), info);
    assert.equal(page.withoutComparison({ ...funnel, from: "2020-03-20" }, compare).from, "2020-03-20");
  });
});

test("an open range ends at asOf, in its words and in the periods that are compared", async () => {
  await withMarch(async (dataset) => {
    const info = await dataset.info();
    const words = (dates) => page.describeRange(dates, info).replace(/\s/g, " ");
    assert.equal(words({ asOf: "2020-03-11" }), "Mar 1 – 10, 2020");
    assert.equal(words({ asOf: "2020-03-10 23:59:59.999" }), "Mar 1 – 10, 2020");
    assert.equal(words({ asOf: "2021-01-01" }), "Mar 1 – 31, 2020");
    assert.equal(words({ asOf: "2020-03-11", from: "-7d" }), "Mar 4 – 10, 2020");
    assert.equal(words({ asOf: "2020-05-11", from: "-7d" }), "May 4 – 10, 2020");

    for (const [from, days] of [
      [undefined, 5],
      ["2020-03-08", 3],
    ]) {
      const { funnel, compare } = page.withPeriodBefore(funnelOf({ steps: ["a"], from, asOf: "2020-03-11" }), info);
      for (const side of [funnel, { ...funnel, from: compare.from, to: compare.to }]) {
        assert.equal((await dataset.funnel(toSpec(side))).steps[0].count, days);
      }
    }
  });
});

test("another analysis takes nothing from a comparison's side A, and gives its scope to both sides", async () => {
  await withMarch(async (dataset) => {
    const info = await dataset.info();
    const funnel = funnelOf({ steps: ["a"] });
    const leave = (chart) => page.switched(chart, "retention", undefined, info).retention;
    const comeBack = (chart, changes) =>
      page.switched({ retention: { ...leave(chart), ...changes } }, "funnel", chart, info);

    const periods = page.withPeriodBefore(funnel, info);
    assert.equal(leave(periods).from, undefined);
    assert.deepEqual(plain(comeBack(periods)), plain(periods));
    const { compare } = comeBack(periods, { from: "2020-03-10", to: "2020-03-12" });
    assert.deepEqual(compare, { by: "period", from: "2020-03-08", to: "2020-03-10" });

    const [shared, a, b, other] = ["shared", "a", "b", "other"].map((sql) => [{ sql }]);
    const segments = page.withSegments(funnel, { shared, a, b });
    assert.deepEqual(leave(segments).where, shared);
    assert.deepEqual(
      plain(comeBack(segments, { where: other })),
      plain(page.withSegments(funnel, { shared: other, a, b })),
    );
  });
});

test("the days that the page shows are those that the engine counts, in any zone", async () => {
  await withMarch(async (dataset) => {
    const info = await dataset.info();
    for (const timeZone of ["UTC", "Pacific/Auckland", "America/Los_Angeles", "Asia/Kolkata", "+13:00"]) {
      for (const dates of [{ from: "2020-03-05", to: "2020-03-30" }, { from: "-36h" }, { to: "2020-03-02" }]) {
        const funnel = funnelOf({ steps: ["a"], timeZone, ...dates });
        const { start, end } = page.boundsOf(funnel, info);
        const expected = MARCH.map((row) => Date.parse(`${row.split(",")[1]}Z`)).filter(
          (ms) => ms >= start && ms < end,
        );
        assert.equal((await dataset.funnel(toSpec(funnel))).steps[0].count, expected.length, timeZone);
      }

      // A spec's cohort knows no zone, yet its days are the chart's.
      const days = { from: "2020-03-01", to: "2020-03-03" };
      const cohort = { join: "and", rules: [{ isNegated: false, did: { event: ["a"] }, atLeast: 1, ...days }] };
      const spec = toSpec({ ...funnelOf({ steps: ["a"], timeZone }), cohort });
      const [inCohort, inRange] = await Promise.all(
        [spec, { steps: ["a"], timeZone, ...days }].map((own) => dataset.funnel(own)),
      );
      assert.equal(inCohort.steps[0].count, inRange.steps[0].count, timeZone);
      assert.deepEqual(plain(funnelOf(spec).cohort), cohort);
    }
    assert.equal(page.describeRange({ from: "-30d" }, info), "in the data's last 30 days");
    assert.match(page.describeRange({ timeZone: "Pacific/Auckland" }, info), /^Mar 2\s–\sApr 1, 2020$/);
  });
  assert.throws(() => funnelOf({ steps: ["a"], timeZone: "Mars/Olympus" }), /does not know "Mars\/Olympus"/);
});

test("a link of version 0.1 keeps its dates in UTC and its trend's zone, until a zone is chosen", () => {
  const spec = { steps: ["a"], window: "1d", from: "2026-01-05", trend: { interval: "day", timeZone: "Asia/Tokyo" } };
  const funnel = funnelOf(spec);
  assert.deepEqual(plain(toSpec(page.withDates(funnel, { to: undefined }))), spec);
  const moved = page.withDates(funnel, { timeZone: "Europe/Oslo" });
  assert.deepEqual([page.trendZoneOf(funnel), page.trendZoneOf(moved)], ["Asia/Tokyo", "Europe/Oslo"]);
});

test("a number is read as people type it, and never as another", () => {
  const read = (texts, mark) => texts.map((text) => page.readNumber(text, mark));
  assert.deepEqual(read([".5", "1,000", " +3 ", "−2.", "1 234.5", "1e3"], "."), [0.5, 1000, 3, -2, 1234.5, 1000]);
  assert.deepEqual(read([",5", "1.000", "1.000,5", "2.5", "0.125"], ","), [0.5, 1000, 1000.5, 2.5, 0.125]);
  assert.deepEqual(
    read(["abc", "", "1,5", "1,00", "0,500", "1.2.3", "1e999", "0x10", "-"], "."),
    Array(9).fill(undefined),
  );
  assert.equal(page.readNumber("9,007,199,254,740,993", "."), 9007199254740993n);
  const comesBack = (number, mark) => page.readNumber(page.writeNumber(number, mark), mark) === number;
  fc.assert(
    fc.property(
      fc.integer().map((thousandths) => thousandths / 1000),
      fc.constantFrom(".", ","),
      comesBack,
    ),
    {
      seed: SEED,
    },
  );
});

test("any duration of a link fills the editor's two boxes with that very duration", () => {
  const parts = ["90 minutes", "1.5h", "1h30m", "2w", "1500ms", 5400, "90"].map((own) =>
    page.durationParts(own, "s").join(""),
  );
  assert.deepEqual(parts, ["90m", "1.5h", "90m", "14d", "1.5s", "90m", "90s"]);
});

test("the words for a folded builder name every rule that its sentence does not", async () => {
  const funnel = funnelOf({
    steps: [{ event: "a", where: "n > 1", firstTime: true }, "b"],
    where: "n < 9",
    exclude: [{ event: "x" }],
    cohort: { and: ["vip", { not: { or: [{ did: "c", atLeast: 2 }, { not: { did: "d" } }] } }] },
    holdConstant: ["n"],
    asOf: "2020-03-09",
  });
  await withMarch(async (dataset) => {
    assert.deepEqual(page.describeRules(funnel, await dataset.info()), [
      "Only events where n < 9",
      "Only users who are in vip and do not match (did c at least 2 times or never did d)",
      "As of 2020-03-09",
      "Step 1: n > 1, first time only",
      "Stopped by x between steps 1 and 2",
      "The same n at every step",
    ]);
  });
});
