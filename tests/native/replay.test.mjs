// Random queries and funnels, which the Wasm must answer as the reference does, and the native build as the Wasm does.
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";
import { open } from "edgefunnel";
import fc from "fast-check";
import { LAYOUTS, openLayout } from "../analyses/merged-runs.mjs";
import * as analyses from "../analyses/scenario.mjs";
import { AWKWARD_ROWS, EXPRESSIONS, storeOfRows, valuesOf } from "../functions/clickhouse-cases.mjs";
import * as quickWays from "../funnel/quick-ways.mjs";
import { checkRules } from "../funnel/rules-check.mjs";
import { BUSY_DAYS, quickModelArbitrary, rulesModelArbitrary } from "../funnel/rules-models.mjs";
import * as funnels from "../funnel/scenario.mjs";
import { assertAnswers, RUNS, runParameters, SEED, scenarioArbitrary } from "../reference/check.mjs";
import { LARGE_SHAPES, SMALL_SHAPES } from "../reference/tables.mjs";
import { buildStore } from "../support/dataset.mjs";
import { assertNativeAgrees } from "./recorder.mjs";

const LARGE = LARGE_SHAPES.filter(({ name }) => ["hundreds of rare events", "a few busy users"].includes(name));

/** Shrinking would start the native program thousands of times. */
function testShape(shape, runs, arbitrary, check) {
  const parameters = { ...runParameters(shape, Math.ceil(runs)), endOnFailure: true };
  test(shape.name, () => fc.assert(fc.asyncProperty(arbitrary, check), parameters));
}

function testQueries(shape, runs, count) {
  const arbitrary = scenarioArbitrary(shape, { minLength: count, maxLength: count });
  testShape(shape, runs, arbitrary, async ({ rows, csv, layout, queries }) => {
    const store = await buildStore(csv, layout);
    const dataset = await open(store);
    await assertNativeAgrees(store, async () => {
      await assertAnswers(dataset, queries, rows);
      await buffer(dataset.exportEvents({ format: "csv" }));
      await buffer(dataset.exportQuery("SELECT * FROM events"));
    });
  });
}

function testFunnels(shape, runs, count) {
  testShape(shape, runs, funnels.scenarioArbitrary(shape, count), async (scenario) => {
    const { store, dataset, funnels: drawn } = await funnels.openScenario(shape, scenario);
    await assertNativeAgrees(store, () => funnels.checkFunnels(dataset, drawn, scenario));
  });
}

describe(`SQL under the sanitizers (TEST_SEED=${SEED})`, () => {
  for (const shape of SMALL_SHAPES) testQueries(shape, RUNS / 40, 40);
  for (const shape of LARGE) testQueries(shape, RUNS / 40, 15);
});

describe(`funnels under the sanitizers (TEST_SEED=${SEED})`, () => {
  for (const shape of SMALL_SHAPES) testFunnels(shape, RUNS / 40, 12);
  testFunnels(funnels.CROWDED, RUNS / 40, 20);
  testFunnels(LARGE[0], RUNS / 40, 2);
  const models = fc.oneof(rulesModelArbitrary(BUSY_DAYS), quickModelArbitrary(BUSY_DAYS));
  testShape(BUSY_DAYS, RUNS / 40, funnels.scenarioArbitrary(BUSY_DAYS, 24, models), async (scenario) => {
    const { store, dataset, funnels: drawn } = await funnels.openScenario(BUSY_DAYS, scenario);
    await assertNativeAgrees(store, () => checkRules(dataset, drawn, scenario));
  });
});

describe(`retention, paths, drivers and sessions under the sanitizers (TEST_SEED=${SEED})`, () => {
  for (const shape of analyses.SHAPES.slice(-4)) {
    testShape(shape, RUNS / 40, analyses.scenarioArbitrary(shape, 4), async (scenario) => {
      const { store, check } = await analyses.openScenario(shape, scenario);
      await assertNativeAgrees(store, check);
    });
  }
  for (const [name, layout] of Object.entries(LAYOUTS).slice(1)) {
    test(`merged runs: ${name}`, async () => {
      const { store, check } = await openLayout(layout);
      await assertNativeAgrees(store, () => check(Math.ceil(RUNS / 2)));
    });
  }
  for (const [name, layout] of Object.entries(quickWays.LAYOUTS).slice(1, 4)) {
    test(`sessions and "each": ${name}`, async () => {
      const { store, check } = await quickWays.openQuickWays(layout);
      await assertNativeAgrees(store, () => check(Math.ceil(RUNS / 5)));
    });
  }
});

test("scalar functions under the sanitizers", async () => {
  // The native host has no real zones, letter case or patterns, and its logarithms may round differently.
  const needsHost = /'\w+\/\w+'|(lower|upper)UTF8|ILIKE|regexp|match|\bextract(All)?\(s|log/i;
  const store = await storeOfRows(AWKWARD_ROWS);
  const dataset = await open(store);
  await assertNativeAgrees(store, async () => {
    for (const expression of EXPRESSIONS) if (!needsHost.test(expression)) await valuesOf(dataset, expression);
  });
});
