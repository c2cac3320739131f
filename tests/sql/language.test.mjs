// Each construct of docs/sql.md, with its value.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openCsv } from "../support/dataset.mjs";
import { SHOP_CSV, STEPS, testRows } from "./support.mjs";

const dataset = await openCsv(SHOP_CSV, { shards: 2 });
const at = Date.parse;

/** Each case is `[text, expected, params]`, for a query that gives one value. */
function testValues(toSql, cases) {
  testRows(
    dataset,
    cases.map(([text, expected, params]) => [toSql(text), [[expected]], params]),
  );
}

describe("expressions", () => {
  testValues(
    (expression) => `SELECT ${expression} FROM events WHERE event_name = 'buy'`,
    [
      ["1 + quantity * 3 - -4", 11],
      ["(1 + quantity) * 3", 9],
      ["10 - quantity - 3", 5],
      ["-quantity", -2],
      ["7 / quantity", 3.5],
      ["-7 % quantity", -1],
      ["price % quantity", 0.25],
      ["price * quantity", 40.5],
      ["1 / (quantity - 2)", null],
      ["1 % (quantity - 2)", null],
      ["-9223372036854775808 % (1 - quantity)", 0],
      ["9223372036854775805 + quantity", 2n ** 63n - 1n],
      ["quantity + NULL", null],
      ["1.5e2 + .5", 150.5],
      ["'it''s'", "it's"],
      ["NOT paid OR paid AND quantity = 2", true],
      ["NULL AND NOT paid", false],
      ["NULL OR paid", true],
      ["NULL OR NOT paid", null],
      ["9007199254740993 > 9007199254740992.0", true],
      ["'😀' > '\uffff' AND 'Z' < 'a'", true],
      ["CASE WHEN quantity > 2 THEN 'many' WHEN quantity > 1 THEN 'two' ELSE 'one' END", "two"],
      ["CASE city WHEN 'Lima' THEN 1 WHEN 'Oslo' THEN 2.5 END", 2.5],
      ["CASE WHEN NULL THEN 1 END", null],
      ["COALESCE(NULL, quantity, 1.5)", 2],
      ["ABS(1 - price)", 19.25],
      ["ABS(-quantity)", 2],
      ["FLOOR(-price)", -21],
      ["CAST(-price AS BIGINT)", -20],
      ["CAST(price AS VARCHAR)", "20.25"],
      ["CAST(paid AS VARCHAR)", "true"],
      ["CAST(' 12 ' AS INT)", 12],
      ["CAST('1e3' AS DOUBLE)", 1000],
      ["CAST(quantity AS BOOLEAN)", true],
      ["CAST(city AS BIGINT)", null],
      ["CAST(1e19 AS BIGINT)", null],
      ["ts - INTERVAL '1' DAY + INTERVAL 90 MINUTES", at("2026-01-30T10:00Z")],
      ["device.category", "desktop"],
      ['"device.category"', "desktop"],
      ["events.device.category", "desktop"],
      ["CITY", "Oslo"],
    ],
  );
});

describe("conditions", () => {
  testValues(
    (condition) => `SELECT COUNT(*) FROM events WHERE ${condition}`,
    [
      ["quantity = 2", 2],
      ["quantity != 2", 3],
      ["quantity <> 2", 3],
      ["1 < quantity", 2],
      ["quantity <= 1", 3],
      ["quantity >= 0.5", 3],
      ["quantity = '2'", 2],
      ["quantity < price", 4],
      ["quantity IN (1, 2.0, 0.5, NULL)", 3],
      ["quantity NOT IN (1, 2)", 2],
      ["quantity NOT IN (1, 0.5)", 4],
      ["quantity NOT IN (1, NULL)", 0],
      ["price IN (3, 0.5, quantity)", 2],
      ["quantity BETWEEN 0 AND 1", 2],
      ["quantity NOT BETWEEN 0 AND 1", 3],
      ["city LIKE 'S_o%'", 1],
      ["city LIKE 'oslo'", 0],
      ["city NOT LIKE '%o'", 1],
      ["city LIKE '%\\%\\_%'", 1],
      ["city IS NULL", 1],
      ["city IS NOT NULL", 5],
      ["city = NULL OR NOT city = NULL", 0],
      ["paid", 1],
      ["NOT paid", 2],
      ["paid = 0", 2],
      ["paid = 'true'", 1],
      ["user_id > 'ann'", 3],
      ["user_id IN ('ann', 'bob') AND user_id IN ('bob', 'cyd')", 2],
      ["user_id IS NOT NULL", 6],
      ["ts >= '2026-02-01'", 3],
      ["ts = '2026-01-31 09:30:00+01:00'", 1],
      ["ts < DATE '2026-02-02'", 4],
      ["ts <= TIMESTAMP '2026-01-31 08:10:00'", 2],
      ["ts >= '2026-01-31 08:10:00.0001'", 4],
      ["ts < '2026-01-31 08:10:00.0001'", 2],
      ["ts = '2026-01-31 08:10:00.0001'", 0],
      ["ts IN ('2026-01-31 08:10:00', TIMESTAMP '2026-01-31 08:30:00')", 2],
      ["ts > DATE '2026-02-01' + INTERVAL '1' DAY", 2],
      ["quantity BETWEEN ? AND ? AND city != ?", 3, [0, 2.5, "100%_sure"]],
      ["quantity NOT IN (?, 0)", 1, [[1, 2n]]],
      ["quantity NOT IN (?)", 0, [[1, null]]],
      ["ts IN (?)", 1, [[new Date("2026-04-15T12:00Z"), new Date(0)]]],
      ["city LIKE ? OR city = '?' -- ?", 3, ["O%"]],
    ],
  );
});

describe("aggregates", () => {
  testValues(
    (aggregate) => `SELECT ${aggregate} FROM events`,
    [
      ["COUNT(*)", 6],
      ["COUNT(city)", 5],
      ["COUNT(user_id)", 6],
      ["COUNT(DISTINCT city)", 3],
      ["COUNT(DISTINCT user_id, device.category)", 4],
      ["COUNT(DISTINCT city, user_id)", 3],
      ["DISTINCTCOUNT(price)", 4],
      ["distinct_count_bitmap(user_id)", 3],
      ["bitmap_union_count(to_bitmap(user_id))", 3],
      ["SUM(quantity)", -2],
      ["SUM(price)", 45.5],
      ["SUM(paid)", 1],
      ["AVG(quantity)", -0.4],
      ["AVG(price)", 9.1],
      ["MIN(city)", "100%_sure"],
      ["MAX(user_id)", "cyd"],
      ["MAX(price) - MIN(price)", 19.75],
      ["MAX(ts) > '2026-04-15'", true],
      ["COUNT(*) FILTER (WHERE paid IS NULL)", 3],
      ["COUNT(*) FILTER (WHERE user_id IS NOT NULL)", 6],
      ["SUM(CASE WHEN user_id IS NULL THEN 1 ELSE 0 END)", 0],
      ["COUNT(DISTINCT user_id) FILTER (WHERE event_name = 'cart')", 2],
      ["SUM(price) FILTER (WHERE quantity = 2)", 40.5],
      ["MIN(price) FILTER (WHERE quantity = 9)", null],
    ],
  );
});

describe("arrays", () => {
  const counts = `FUNNEL_COUNT(STEPS(${STEPS}), CORRELATE_BY(user_id))`;
  testValues(
    (expression) => `SELECT ${expression} FROM (SELECT ${counts} AS counts FROM events)`,
    [
      ["counts", [2, 2, 1]],
      ["counts[3] / counts[1]", 0.5],
      ["counts[0]", null],
      ["counts[4]", null],
      ["arrayLength(counts)", 3],
      ["arraySumInt(counts)", 5],
      ["array_sum_long(counts)", 5],
      ["arrayElementAtInt(counts, 3)", 1],
      ["arrayElementAtLong(counts, 1)", 2],
      ["arrayElementAtDouble(counts, 2)", 2],
      ["arrayElementAtString(counts, 2)", "2"],
    ],
  );
});

describe("windows and options", () => {
  // Ann takes 10 and then 20 minutes.
  testValues(
    ([window, ...options]) =>
      `SELECT FunnelMaxStep(${["ts", window, 3, STEPS, ...options].join(", ")}) FROM events WHERE user_id = 'ann'`,
    [
      [["1800000"], 2],
      [["'1800001'"], 3],
      [["30 * 60 * 1000 + 1"], 3],
      [["'30m'"], 2],
      [["'30m 1s'"], 3],
      [["'0.1h'"], 1],
      [["INTERVAL '31' MINUTE"], 3],
      [["'1d'", "'maxStepDuration=1199999'"], 2],
      [["'1d'", "'MAXSTEPDURATION = 20m'"], 3],
      [["'1d'", "'mode=strict_order, keep_all'"], 3],
      [["?", "?"], 1, ["7d", "maxStepDuration=5m"]],
    ],
  );
});

describe("clauses", () => {
  const column = (...values) => values.map((value) => [value]);
  testRows(dataset, [
    ["SELECT DISTINCT city FROM events", column("100%_sure", "Oslo", "São Paulo", null)],
    ["SELECT DISTINCT user_id IS NULL FROM events", [[false]]],
    ["SELECT DISTINCT COUNT(*) > 1 FROM events GROUP BY user_id", column(false, true)],
    ["SELECT quantity FROM events ORDER BY quantity DESC", column(null, 2, 2, 1, 0, -7)],
    ["SELECT quantity FROM events ORDER BY 1 DESC NULLS LAST LIMIT 1", [[2]]],
    ["SELECT quantity AS q FROM events ORDER BY q NULLS FIRST LIMIT 2", column(null, -7)],
    ["SELECT -quantity AS quantity FROM events ORDER BY quantity LIMIT 1", [[-2]]],
    ["SELECT event_name FROM events ORDER BY user_id DESC LIMIT 3 OFFSET 1", column("cart", "view", "buy")],
    ["SELECT event_name FROM events ORDER BY ts OFFSET 5", [["help"]]],
    ["SELECT event_name FROM events ORDER BY ts LIMIT ? OFFSET ?", [["buy"]], [1, 2]],
    ["SELECT city FROM events LIMIT 0", []],
    ["SELECT user_id FROM events GROUP BY 1 ORDER BY SUM(quantity)", column("bob", "cyd", "ann")],
    ["SELECT quantity > 0 AS some, COUNT(*) n FROM events GROUP BY some HAVING n > 2", [[true, 3]]],
    ["SELECT SUM(price) AS price FROM events GROUP BY user_id HAVING SUM(price) > 3 AND price > 3", [[42]]],
    ["SELECT (quantity + 1) * 2 FROM events WHERE quantity > 0 GROUP BY quantity + 1", column(4, 6)],
    ["SELECT 1 FROM events HAVING true", [[1]]],
    ["SELECT COUNT(*), SUM(price), MAX(city) FROM events WHERE false", [[0, null, null]]],
    ["SELECT city, COUNT(*) FROM events WHERE false GROUP BY city", []],
    ["SELECT SUM(t.quantity) FROM (SELECT * FROM events ORDER BY ts LIMIT 3) AS t WHERE paid IS NOT NULL", [[3]]],
    ["SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM events GROUP BY user_id) WHERE n > 2 GROUP BY n", [[3, 1]]],
    ["WITH a AS (SELECT * FROM t WHERE price > 1), b AS (SELECT city FROM a) SELECT COUNT(*) FROM b", [[4]]],
    ["WITH events AS (SELECT * FROM events WHERE paid) SELECT COUNT(*) FROM events", [[1]]],
    ["SET a = 1; SET b = ';'; SELECT /*+ hint(x='y') */ COUNT(*) FROM db.t OPTION(timeoutMs=5); -- end", [[6]]],
  ]);

  test("a column is named by its alias, or else as written", async () => {
    const { columns } = await dataset.query('SELECT e.city, count( * ), MAX(ts) AS "last seen" FROM t e GROUP BY 1');
    assert.deepEqual(columns, ["city", "count( * )", "last seen"]);
    assert.equal((await dataset.query("SELECT * FROM t")).columns.join(), SHOP_CSV.split("\n")[0]);
  });
});
