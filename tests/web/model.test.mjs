// The parts of the page that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { checkSpec, toJson } from "edgefunnel";
import { build } from "esbuild";
import fc from "fast-check";
import { withDataset } from "../support/dataset.mjs";

async function load(name) {
  const entry = fileURLToPath(new URL(`../../web/model/${name}.ts`, import.meta.url));
  const { outputFiles } = await build({ entryPoints: [entry], bundle: true, format: "esm", write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

const { parseConditions, toWhere, withCondition } = await load("conditions");
const { insertStep, moveStep, removeStep } = await load("edits");
const { formatRate } = await load("format");
const { parseFunnel, toSpec } = await load("funnel");
const { guessFunnel } = await load("guess");

const awkwardText = fc.string({ unit: fc.constantFrom(..."a'\"%_\\(),`\n ", " AND ", " OR ", "--"), minLength: 1 });

test("conditions come back from their SQL as they went in", () => {
  const value = fc.oneof(awkwardText, fc.integer(), fc.boolean(), fc.constantFrom(-0.5, 1e-7, 2n ** 60n));
  const condition = (operators, values) =>
    fc.record({ column: awkwardText, operator: fc.constantFrom(...operators), values }, { noNullPrototype: true });
  const any = fc.oneof(
    condition(["in", "notIn"], fc.array(value, { minLength: 1 })),
    condition(["like", "notLike"], fc.tuple(awkwardText)),
    condition([">", ">=", "<", "<="], fc.tuple(value)),
    condition(["null", "notNull"], fc.constant([])),
  );
  const readBack = (all) => parseConditions(toWhere(all)).map(({ written: _, ...rest }) => rest);
  fc.assert(fc.property(fc.array(any), (all) => assert.deepEqual(readBack(all), all)));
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
      const once = withCondition(where, { column: "b", operator: ">", values: [0] });
      const twice = withCondition(once, { column: "c", operator: "notIn", values: ["x4"] });
      assert.deepEqual(await matched(twice), await matched(`(${where}\n) AND b > 0 AND c <> 'x4'`), twice);
    }
  });
});

test("a spec means the same after a trip through the page", () => {
  const specs = [
    { steps: ["a", 7, { event: ["b", "c"], label: "Either" }, { where: "TRUE" }, { event: 2n ** 60n, where: "x" }] },
    { steps: ["a", "b"], from: 1767225600000000001n, exclude: [{ where: "x" }], breakdown: { column: "c", limit: 3 } },
    { steps: ["a"], order: "any", count: "attempts", cohort: { not: "c" }, trend: { interval: "day" }, where: null },
  ];
  for (const spec of specs) assert.deepEqual(checkSpec(toSpec(parseFunnel(toJson(spec)))), checkSpec(spec));
});

test("no edit of the steps leaves a step number that the engine would refuse", () => {
  const exclude = [{ event: "x" }, { event: "y", after: 2, before: 3 }];
  const start = parseFunnel(toJson({ steps: [..."abcd"], exclude, breakdown: { column: "c", step: 4 } }));
  const edit = (funnel, [kind, first, second]) => {
    const count = funnel.steps.length;
    if (kind === "move") return moveStep(funnel, first % count, second % count);
    if (kind === "remove" && count > 1) return removeStep(funnel, first % count);
    return insertStep(funnel, first % (count + 1), { event: [] });
  };
  const edits = fc.array(fc.tuple(fc.constantFrom("move", "remove", "remove", "insert"), fc.nat(), fc.nat()));
  fc.assert(fc.property(edits, (all) => void checkSpec(toSpec(all.reduce(edit, start)))));

  const spans = removeStep(start, 0).exclude.map(({ after, before }) => [after, before]);
  assert.deepEqual(spans.map(String), ["1,3", "1,2"]);
});

test("the guess follows a known journey, or else the commonest events", () => {
  const cases = [
    ["view remove_from_cart cart purchase", "view cart purchase"],
    ["page_view view_item add_to_cart purchase begin_checkout", "view_item add_to_cart begin_checkout purchase"],
    ["$pageview click signed_up project_created subscribed", "$pageview signed_up project_created subscribed"],
    ["red green blue black", "red green blue"],
    ["ping", "ping ping"],
  ];
  for (const [events, steps] of cases) assert.equal(toSpec(guessFunnel(events.split(" "), 0)).steps.join(" "), steps);
  assert.deepEqual(toSpec(guessFunnel([], 0)).steps.map(toJson), Array(2).fill('{"where":"TRUE"}'));
  const windows = [1, 5, 30].map((days) => guessFunnel(["a"], days * 86_400_000).window);
  assert.deepEqual(windows, ["1h", "1d", "7d"]);
});

test("a rate is 0% or 100% only if it is exactly that", () => {
  const shown = [0, 1e-7, 0.5, 1 - 1e-7, 1].map((rate) => formatRate(rate).replace(/[^\d<>]/g, ""));
  assert.deepEqual(shown, ["0", "<01", "500", ">999", "100"]);
});
