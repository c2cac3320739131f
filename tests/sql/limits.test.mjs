// The limits on queries in docs/limits.md: what is within them runs, and what is past them is refused by name.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openCsv } from "../support/dataset.mjs";
import { listOf, SHOP_CSV } from "./support.mjs";

const dataset = await openCsv(SHOP_CSV, { shards: 1 });

const nest = (depth, before, core, after = "") => before.repeat(depth) + core + after.repeat(depth);
const count = (condition) => `SELECT COUNT(*) FROM t WHERE ${condition}`;
const over = (depth, items) => nest(depth, `SELECT ${items} FROM (`, "SELECT MAX(quantity) AS n FROM t", ")");
const steps = (length) => listOf(length, () => "price > 0");

describe("a large query runs", () => {
  const cases = {
    "100,000 integers in IN, on floats": [count(`price IN (${listOf(100_000, (n) => n)})`), [1]],
    "100,000 users in IN": [count(`user_id IN (${listOf(100_000, (n) => `'${n}'`)}, 'bob')`), [2]],
    "10,000 conditions": [count(listOf(10_000, (n) => `quantity = ${n}`).join(" OR ")), [4]],
    "5,000 branches": [
      `SELECT MAX(CASE quantity ${listOf(5000, (n) => `WHEN ${n} THEN ${-n}`).join(" ")} END) FROM t`,
      [0],
    ],
    "190 parentheses": [count(nest(190, "(", "paid", ")")), [1]],
    "190 calls": [`SELECT MAX(${nest(190, "ABS(", "quantity", ")")}) FROM t`, [7]],
    "190 subqueries": [over(190, "MAX(n) + 1 AS n"), [192]],
    "10,000 columns": [
      `SELECT ${listOf(10_000, (n) => `quantity + ${n}`)} FROM t WHERE paid`,
      listOf(10_000, (n) => 2 + n),
    ],
    "3,000 aggregates": [`SELECT ${listOf(3000, (n) => `MAX(quantity + ${n})`)} FROM t`, listOf(3000, (n) => 2 + n)],
    "64 steps": [`SELECT FUNNEL_COUNT(STEPS(${steps(64)}), CORRELATE_BY(user_id)) FROM t`, [listOf(64, () => 3)]],
  };
  for (const [name, [sql, row]] of Object.entries(cases)) {
    test(name, async () => assert.deepEqual((await dataset.query(sql)).rows, [row]));
  }
});

describe("a query past a limit is refused", () => {
  const cases = {
    length: [count(`city = '${"x".repeat(8 << 20)}'`), /at most 8 MiB/],
    parentheses: [count(nest(20_000, "(", "paid", ")")), /at most 200 deep/],
    NOT: [count(nest(20_000, "NOT ", "paid")), /at most 200 deep/],
    signs: [count(nest(20_000, "- ", "price > 0")), /at most 200 deep/],
    sums: [count(nest(20_000, "1 + ", "price > 0")), /at most 200 deep/],
    subqueries: [over(20_000, "n"), /at most 200 deep/],
    "a chain of WITH tables": [
      `WITH ${listOf(300, (n) => `t${n + 1} AS (SELECT * FROM t${n})`)} SELECT * FROM t300`,
      /at most 200 deep/,
    ],
    columns: [`SELECT ${listOf(10_001, () => 1)} FROM t`, /at most 10000 columns/],
    keys: [`SELECT 1 FROM t GROUP BY ${listOf(10_001, () => 1)}`, /at most 10000 terms in GROUP BY/],
    aggregates: [`SELECT COALESCE(${listOf(10_001, (n) => `SUM(${n})`)}) FROM t`, /at most 10000 aggregates/],
    "stars that double": [over(100, "*, *"), /at most 10000 columns/],
    "aliases that double": [over(100, "n + n AS n"), /expression is too large/],
    "operands that double": [count(nest(60, "(", "paid", " BETWEEN false AND true)")), /expression is too large/],
    "a large alias used often": [
      `SELECT ${listOf(9000, () => "n")} FROM (${over(16, "n + n AS n")})`,
      /too many terms/,
    ],
  };
  for (const [name, [sql, message]] of Object.entries(cases)) {
    test(name, () => assert.rejects(dataset.query(sql), { code: "limit", message }));
  }

  test("65 steps", async () => {
    for (const call of [
      `FUNNEL_COUNT(STEPS(${steps(65)}), CORRELATE_BY(city))`,
      `FunnelMaxStep(ts, 1, 65, ${steps(65)})`,
    ]) {
      await assert.rejects(dataset.query(`SELECT ${call} FROM t`), { code: "sql", message: /a funnel has 1 to 64/ });
    }
  });
});
