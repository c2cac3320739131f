// Predicates become ranges or tallies of a segment's raw integers. Whatever the stored form, they must select the rows
// that JavaScript's comparisons do, which are exact between numbers and bigints.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { append } from "edgefunnel/write";
import { csvFile } from "../support/dataset.mjs";
import { listOf } from "./support.mjs";

const MOST = 2n ** 63n - 1n;
const LEAST = -(2n ** 63n);

/** The values that each append brings, and further constants to compare with. */
const COLUMNS = {
  "few integers": { batches: [[-3, 0, 1, 2, 7, null]], others: [-4, 0.5, 3, 8, MOST, LEAST, 1e300] },
  "integers with no NULL": { batches: [[0, 255], [256], [5, 70_000]], others: [-1, 254.5, 69_999] },
  "extreme integers": {
    batches: [[LEAST, LEAST + 1n, -1, 0, 2n ** 53n, 2n ** 53n + 1n, MOST - 1n, MOST, null], [MOST], [LEAST, null]],
    others: [2 ** 53, 2 ** 63, -(2 ** 63), -1e19, 0.5],
  },
  "floats of each scale": {
    batches: listOf(11, (scale) => [Number(`-11e-${scale}`), Number(`3e-${scale}`), Number(`7e-${scale}`), 0.5, null]),
    others: [0, 1, 0.1 + 0.2, 0.7 - 1e-16, -11.5],
  },
  "floats of any bits": {
    batches: [[-Number.MAX_VALUE, -1 / 3, -3e-308, 0, 3e-308, 0.1 + 0.2, 2 ** 53, 1e300, null]],
    others: [0.3, 2n ** 53n + 1n, MOST, Number.MAX_VALUE],
  },
  "integers widened to floats": { batches: [[1, 2, 4, null], [-1000, 2 ** 40], [1.5, 2], [null]], others: [2.5, 3] },
  text: { batches: [["b", "d", "é", "ab", "f", "h", null], ["d"], [null]], others: ["", "a", "c", "z"] },
  "numbers widened to text": {
    batches: [
      [9, 10, null],
      [1, 5000],
      [2.5, 10],
      ["x", "10"],
    ],
    others: ["2", "9.0"],
  },
  booleans: { batches: [[true, false, null], [true], [false, null]], others: [] },
};

const COMPARISONS = {
  "=": (a, b) => a <= b && a >= b,
  "!=": (a, b) => a < b || a > b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function cell(value) {
  return typeof value === "number" && Math.abs(value) >= 2 ** 53 ? value.toExponential() : String(value ?? "");
}

function literal(value) {
  return typeof value === "string" ? `'${value}'` : cell(value);
}

/** Pairs of SQL and the same as a function of a value that is not NULL. */
function predicatesFor(constants) {
  const comparisons = constants.flatMap((constant) =>
    Object.entries(COMPARISONS).map(([op, holds]) => [`x ${op} ${literal(constant)}`, (x) => holds(x, constant)]),
  );
  const lists = [1, 2, 3].flatMap((stride) => listOf(stride, (n) => constants.filter((_, i) => i % stride === n)));
  const memberships = lists
    .filter((list) => list.length > 0)
    .map((list) => [`x IN (${list.map(literal)})`, (x) => list.some((item) => COMPARISONS["="](x, item))]);
  const ranges = constants.slice(1).map((high, i) => {
    const low = constants[i];
    return [`x BETWEEN ${literal(low)} AND ${literal(high)}`, (x) => x >= low && x <= high];
  });
  return [...comparisons, ...memberships, ...ranges];
}

function casesFor(constants, values) {
  const count = (holds) => values.filter(holds).length;
  return predicatesFor(constants).flatMap(([sql, holds]) => [
    [sql, count((x) => x !== null && holds(x))],
    [`NOT (${sql})`, count((x) => x !== null && !holds(x))],
    [`${sql} OR x IS NULL`, count((x) => x === null || holds(x))],
    [`NOT (${sql} AND x IS NOT NULL AND ts > 0)`, count((x) => x === null || !holds(x))],
  ]);
}

/** Every row is a new user. One event has every value, and each of the others has two, so statistics settle some. */
async function openBatches(batches, index) {
  const store = memoryStore();
  const values = [];
  for (const batch of batches) {
    const lines = listOf(300, (row) => {
      const place = Math.floor(Math.sqrt(row)) % batch.length;
      values.push(batch[place]);
      return `u${values.length},1,${row % 2 === 0 ? "any" : `pair${place >> 1}`},${cell(batch[place])}\n`;
    });
    const type = batch.some((value) => typeof value === "string") ? { x: "text" } : {};
    const input = csvFile(`user_id,ts,event_name,x\n${lines.join("")}`);
    await append([input], store, { create: true, shards: 1, timeUnit: "s", index, type });
  }
  return { dataset: await open(store), values };
}

for (const [name, { batches, others }] of Object.entries(COLUMNS)) {
  describe(name, () => {
    const isText = batches.flat().some((value) => typeof value === "string");
    const widened = (value) => (isText && value !== null ? String(value) : value);
    const constants = [...new Set([...batches.flat(), ...others].filter((value) => value !== null).map(widened))];

    for (const index of [[], ["x"]]) {
      test(index.length > 0 ? "from an index" : "from rows", async () => {
        const { dataset, values } = await openBatches(batches, index);
        const cases = casesFor(constants, values.map(widened));
        // A distinct count's FILTER is compiled as WHERE is, so one query tries them all.
        const counts = cases.map(([sql]) => `COUNT(DISTINCT user_id) FILTER (WHERE ${sql})`);
        const { rows, stats } = await dataset.query(`SELECT ${counts} FROM events`);
        for (const [i, [sql, count]] of cases.entries()) assert.equal(rows[0][i], count, sql);
        assert.equal(stats.shardsFromBitmaps, index.length);

        for (const [sql, count] of cases.filter((_, i) => i % 23 === 0)) {
          assert.deepEqual((await dataset.query(`SELECT COUNT(*) FROM events WHERE ${sql}`)).rows, [[count]], sql);
        }
        await dataset.close();
      });
    }
  });
}
