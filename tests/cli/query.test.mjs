import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { open } from "edgefunnel";
import { build } from "edgefunnel/write";
import { workloadCsv } from "../query/support.mjs";
import { csvFile } from "../support/dataset.mjs";
import { CLI, edgefunnel, scratchFolder } from "./support.mjs";

const CSV = `user_id,ts,event_name,note,order_id
ann,2026-01-01T10:00:00Z,view,東京,9007199254740993
bob,2026-01-02T10:00:00Z,view,"=1+1",-5
cyd,2026-01-03T10:00:00Z,buy,"\x1b[2J\nx",
`;
const NOTES = "SELECT note, order_id AS id FROM events ORDER BY ts";
const COUNT = "SELECT COUNT(*) AS n FROM events";

const folder = await scratchFolder();
const data = join(folder, "data");
await build([csvFile(CSV)], data, { shards: 1, index: ["note"] });
const query = (...args) => edgefunnel(["query", data, ...args]);

test("a table is aligned, with control characters escaped", async () => {
  const lines = [
    "note                        id",
    "------------  ----------------",
    "東京          9007199254740993",
    "=1+1                        -5",
    "\\u001b[2J\\nx              NULL",
  ];
  assert.deepEqual(await query(NOTES), { status: 0, stdout: `${lines.join("\n")}\n`, stderr: "" });
});

test("JSON is the API's result, with every digit", async () => {
  assert.deepEqual(JSON.parse((await query(COUNT, "--format", "json")).stdout), await (await open(data)).query(COUNT));
  assert.ok((await query(NOTES, "--format", "json")).stdout.includes('["東京",9007199254740993]'));
});

test("CSV guards formulas unless it is raw, and keeps all else", async () => {
  const raw = 'note,id\n東京,9007199254740993\n=1+1,-5\n"\x1b[2J\nx",\n';
  assert.equal((await query(NOTES, "--format", "csv", "--raw")).stdout, raw);
  assert.equal((await query(NOTES, "--format", "csv")).stdout, raw.replace("=1", "'=1"));
});

test("parameters are text, or a JSON array with exact integers", async () => {
  const count = async (condition, ...flags) =>
    (await query(`${COUNT} WHERE ${condition}`, ...flags, "--format=csv")).stdout;
  assert.equal(await count("note = ? AND ts >= ?", "--param", "=1+1", "--param", "2026-01-02"), "n\n1\n");
  assert.equal(await count("order_id = ? OR user_id IN (?)", "--params", '[9007199254740993, ["cyd"]]'), "n\n2\n");
});

test("SQL may come from standard input, or start with a comment", async () => {
  assert.equal(
    (await edgefunnel(["query", data, "-", "--format=csv"], { input: `\ufeff${COUNT}\r\n` })).stdout,
    "n\n3\n",
  );
  assert.equal((await query(`-- all rows\n${COUNT}`, "--format=csv")).stdout, "n\n3\n");
});

test("SQL that is not UTF-8 is refused", async () => {
  const input = Buffer.from(`${COUNT} WHERE note = 'é'`, "latin1");
  const { status, stderr } = await edgefunnel(["query", data, "-"], { input });
  assert.deepEqual([status, stderr.includes("not UTF-8")], [1, true]);
});

test("warnings and, with CSV, the explanation stay off standard output", async () => {
  const sql = "SELECT FUNNEL_COUNT(STEPS(event_name = 'view', event_name = 'bye'), CORRELATE_BY(user_id)) AS f FROM t";
  const { stdout, stderr } = await query(sql, "--format=csv", "--explain");
  assert.equal(stdout, 'f\n"[2,0]"\n');
  assert.match(stderr, /^warning: .*bye.*\nPlan\n/);
  assert.match((await query(sql, "--explain")).stdout, /\[2, 0\]\n\nPlan\n.*segments {2}1 read, 0 skipped/s);
});

test("info prints a summary, or the API's object", async () => {
  const { stdout } = await edgefunnel(["info", data, "--segments"]);
  const info = await (await open(data)).info();
  assert.match(stdout, /^3 rows of 3 users, 2026-01-01T10:00:00Z to 2026-01-03T10:00:00Z\n/);
  assert.match(stdout, /^ts +integer \(ms\) +time$/m);
  assert.match(stdout, /^note +text +indexed$/m);
  assert.ok(stdout.includes(info.segments[0].id));
  assert.deepEqual(JSON.parse((await edgefunnel(["info", data, "--format", "json"])).stdout), info);
});

for (const [status, args, message] of [
  [1, ["query", data, "SELECT ntoe FROM events"], /note.*line 1, column 8\)\n {2}SELECT ntoe FROM events\n {9}\^\n$/],
  [1, ["query", data, 'SELECT "\x1b[2J" FROM events'], /\\u001b/],
  [1, ["info", folder], /no dataset/],
  [2, [], /Usage/],
  [2, ["qeury"], /Did you mean query/],
  [2, ["query", data], /missing required argument 'sql'/],
  [2, ["query", data, "SELECT", "1"], /too many arguments/],
  [2, ["query", data, COUNT, "--format", "xml"], /table, json, csv/],
  [2, ["query", data, COUNT, "--params", "[1,"], /not JSON/],
  [2, ["query", data, COUNT, "--memory", "1"], /16 to 2048/],
  [2, ["info", "ftp://example.invalid/data"], /not supported/],
]) {
  test(`exit ${status} with ${message}`, async () => {
    const result = await edgefunnel(args);
    assert.deepEqual([result.status, result.stdout], [status, ""]);
    assert.match(result.stderr, message);
    assert.ok(!result.stderr.includes("\x1b") && !/^\s+at /m.test(result.stderr), result.stderr);
  });
}

test("help and the version go to standard output", async () => {
  for (const [args, output] of [
    [["--help"], /query .*precompute /s],
    [["query", "--help"], /--explain/],
    [["--version"], /^\d+\.\d+\.\d+/],
  ]) {
    const { status, stdout } = await edgefunnel(args);
    assert.equal(status, 0);
    assert.match(stdout, output);
  }
});

test("a closed pipe ends quietly", async () => {
  const large = join(folder, "large");
  await build([csvFile(workloadCsv(20_000))], large);
  const child = spawn(process.execPath, [CLI, "query", large, "SELECT * FROM events", "--format=csv"]);
  const ending = Promise.all([text(child.stderr), once(child, "exit")]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  assert.deepEqual(await ending, ["", [0, null]]);
});
