// What could show the order in which rows arrive: a sort that keeps only the first rows, and sums of floats.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { build } from "edgefunnel/write";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { openCsv, withDataset } from "../support/dataset.mjs";
import { listOf, mergedRows } from "./support.mjs";

describe("LIMIT and OFFSET give a slice of the whole order", async () => {
  const lines = listOf(12_000, (n) => `u${n % 5000},${n},view,${n % 11 ? (n * 7919) % 500 : ""},t${(n * 31) % 9973}\n`);
  const dataset = await openCsv(`user_id,ts,event_name,score,label\n${lines.join("")}`, { shards: 2, timeUnit: "s" });
  const queries = [
    "SELECT label, score FROM t ORDER BY score DESC",
    "SELECT label FROM t ORDER BY score NULLS FIRST, ts DESC",
    "SELECT ts FROM t ORDER BY ts",
    "SELECT user_id, SUM(score) AS total FROM t GROUP BY user_id ORDER BY total",
  ];
  for (const sql of queries) {
    test(sql, async () => {
      const { rows } = await dataset.query(sql);
      for (const [limit, offset] of [
        [1, 0],
        [10, 5],
        [700, 900],
        [5, 11_998],
      ]) {
        const paged = `${sql} LIMIT ${limit} OFFSET ${offset}`;
        assert.deepEqual((await dataset.query(paged)).rows, rows.slice(offset, offset + limit), paged);
        assert.deepEqual(await mergedRows(dataset, paged), rows.slice(offset, offset + limit), paged);
      }
    });
  }
});

test("texts and integers sort by all their bytes, in either direction and with NULL at either end", async () => {
  const texts = ["", "\0", "a", "a\0", "abcdefgh", "abcdefgh\0", "abcdefghi", "abcdefgi", "z", "é", "😀😀", "😀😀a"];
  const integers = [-(2n ** 63n), -1, 0, 1, 2n ** 63n - 1n];
  const rows = [...texts, null].map((text, index) => ({ user_id: "u", ts: index, text, n: integers[index] ?? null }));
  const store = memoryStore();
  await build([rows.toReversed()], store);
  const dataset = await open(store);
  for (const [column, ascending] of Object.entries({ text: texts, n: integers })) {
    for (const [direction, values] of Object.entries({ ASC: ascending, DESC: ascending.toReversed() })) {
      for (const [nulls, expected] of Object.entries({ FIRST: [null, ...values], LAST: [...values, null] })) {
        const sql = `SELECT DISTINCT ${column} FROM t ORDER BY 1 ${direction} NULLS ${nulls}`;
        assert.deepEqual((await dataset.query(sql)).rows.flat(), expected, sql);
      }
    }
  }
});

test("a row of over 64 columns keeps each value in its place through a sort and its state", async () => {
  const width = 130;
  const cellsOf = (row) => listOf(width, (column) => ((row + column) % 7 < 2 ? row * width + column : null));
  const names = listOf(width, (column) => `c${column}`);
  const lines = listOf(20, (row) => `u${row},${row},${cellsOf(row).join()}\n`);
  const dataset = await openCsv(`user_id,ts,${names}\n${lines.join("")}`, { shards: 2, timeUnit: "s" });
  const sql = `SELECT ${names} FROM t ORDER BY c129 DESC NULLS LAST, ts`;
  const expected = listOf(20, cellsOf).sort((a, b) => (b[129] ?? -1) - (a[129] ?? -1));
  assert.deepEqual((await dataset.query(sql)).rows, expected);
  assert.deepEqual(await mergedRows(dataset, sql), expected);
});

test("a sum of floats is the exact sum, rounded once", async () => {
  const UNIT = 2 ** -80;
  const float = fc
    .tuple(fc.integer({ min: -(2 ** 20), max: 2 ** 20 }), fc.integer({ min: -80, max: 80 }))
    .map(([digits, exponent]) => digits * 2 ** exponent);
  const groups = [
    listOf(10, () => 0.1),
    [2 ** 80, 0.5, -(2 ** 80)],
    // Halfway between two floats, but for a part too small to see.
    [1, 2 ** -53, UNIT],
    [1, 2 ** -53, -UNIT],
    [1 + 2 ** -52, 2 ** -53, -UNIT],
    ...fc.sample(fc.array(float, { minLength: 1, maxLength: 12 }), { seed: SEED, numRuns: 300 }),
  ];
  const exactSum = (floats) => Number(floats.reduce((sum, value) => sum + BigInt(value / UNIT), 0n)) * UNIT;
  const expected = groups.map((floats) => [exactSum(floats), exactSum(floats) / floats.length]);

  const lines = groups.flatMap((floats, group) => floats.map((x, i) => `u${i},1,view,${group},${x.toExponential()}\n`));
  const sql = "SELECT SUM(x), AVG(x) FROM t GROUP BY g ORDER BY g";
  for (const shards of [1, 5]) {
    await withDataset(`user_id,ts,event_name,g,x\n${lines.join("")}`, { shards, timeUnit: "s" }, async (dataset) => {
      assert.deepEqual((await dataset.query(sql)).rows, expected);
      assert.deepEqual(await mergedRows(dataset, sql), expected);
    });
  }
});

test("every power of two, as JavaScript writes it, is read as a float", async () => {
  const powers = listOf(400, (index) => 2 ** (index - 200));
  const lines = powers.map((x) => `u,1,view,${x.toExponential()}\n`);
  await withDataset(`user_id,ts,event_name,x\n${lines.join("")}`, { timeUnit: "s" }, async (dataset) => {
    assert.deepEqual((await dataset.query("SELECT x FROM t ORDER BY x LIMIT 400")).rows.flat(), powers);
  });
});

test("a sum of integers may pass 64 bits on its way", async () => {
  const most = 2n ** 63n - 1n;
  const lines = [most, most, -most, -most, most, -5n].map((x, i) => `u${i},1,view,${x}\n`);
  await withDataset(`user_id,ts,event_name,x\n${lines.join("")}`, { shards: 3, timeUnit: "s" }, async (dataset) => {
    assert.deepEqual((await dataset.query("SELECT SUM(x) FROM t")).rows, [[most - 5n]]);
    assert.deepEqual(await mergedRows(dataset, "SELECT SUM(x) FROM t"), [[most - 5n]]);
  });
});
