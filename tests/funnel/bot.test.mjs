// One user with very many rows. Work that grew with the square of them would not end.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BLOCK_ROWS, botRows, WIDE_WINDOW } from "../reference/bot.mjs";
import { column, equals } from "../reference/expressions.mjs";
import { openCsv } from "../support/dataset.mjs";
import { specOf } from "./models.mjs";
import { chainsOf } from "./reference.mjs";
import { countsOf } from "./support.mjs";

const BLOCKS = 200_000 / BLOCK_ROWS;
const is = (event) => equals(column("event_name"), event);

const MODES = {
  sequential: {},
  strict: { order: "strict" },
  any: { order: "any" },
  "any with strictIncrease": { order: "any", strictIncrease: true },
  maxStepDuration: { maxStepDuration: 4 },
  exclude: { exclude: [{ ...is("other"), after: 1, before: 3 }] },
  "one held value": { holdConstant: ["user_id"] },
  "a held value for each block": { holdConstant: ["block"] },
  "strict with held values": { order: "strict", holdConstant: ["block"] },
  "a breakdown": { breakdown: { column: "block", step: 2, limit: 3 } },
};

function rowsOf(blocks) {
  return botRows(blocks).map((row, index) => ({ ...row, block: Math.floor(index / BLOCK_ROWS) }));
}

const rows = rowsOf(BLOCKS);
const lines = rows.map((row) => `${Object.values(row)}\n`);
const dataset = await openCsv(`${Object.keys(rows[0])}\n${lines.join("")}`, { timeUnit: "ms" });

function modelOf(events, changes) {
  const plain = { window: WIDE_WINDOW, order: "sequential", exclude: [], holdConstant: [], count: "users" };
  return { ...plain, steps: events.map(is), asOf: rows.at(-1).ts, ...changes };
}

function referenceCounts(model, blocks) {
  const chains = chainsOf(model, rowsOf(blocks));
  return model.steps.map((_, step) => chains.filter(({ depth }) => depth > step).length);
}

for (const [name, changes] of Object.entries(MODES)) {
  test(`a bot is ordinary input with ${name}`, async () => {
    const deepest = specOf(modelOf(["a", "b", "c", "d", "never"], changes));
    assert.deepEqual(countsOf(await dataset.funnel(deepest)), [1, 1, 1, 1, 0]);

    // Each block adds the same attempts, so two short timelines tell what the long one has.
    const model = modelOf(["a", "b", "c"], { ...changes, count: "attempts" });
    const [two, three] = [2, 3].map((blocks) => referenceCounts(model, blocks));
    const expected = two.map((count, step) => count + (BLOCKS - 2) * (three[step] - count));
    assert.deepEqual(countsOf(await dataset.funnel(specOf(model))), expected);
  });
}

test("a bot can be explained", async () => {
  const { timeline, reason } = await dataset.explainUser({ steps: ["a", "d", "b"], window: 10 }, "bot");
  assert.deepEqual([timeline.length, reason.code], [rows.length, "pending"]);
});
