import assert from "node:assert/strict";
import { after, test } from "node:test";
import { open } from "edgefunnel";
import { buildStore } from "../support/dataset.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import { coldRows, rejectsWith, SQL, workloadCsv } from "./support.mjs";

const csv = workloadCsv(60_000);
const monthly = await buildStore(csv, { shards: 8 });
const daily = await buildStore(csv, { shards: 4, partition: "day" });
const host = await startHttpHost(monthly);
after(() => host.close());

for (const name of ["set", "window"]) {
  test(`a cold ${name} query takes three rounds, and a warm one none`, async () => {
    host.reset({ roundMs: 200 });
    const dataset = await open(host.url);
    const manifestBytes = host.bytes;
    const cold = await dataset.query(SQL[name]);
    assert.deepEqual(cold.rows, await coldRows(monthly, SQL[name]));
    assert.equal(host.rounds, 3);
    assert.deepEqual([cold.stats.requests, cold.stats.bytesRead], [host.requests - 1, host.bytes - manifestBytes]);
    assert.ok(cold.stats.bytesRead < (await dataset.info()).bytes / 4);
    assert.ok(!host.log.some(({ key }) => key.startsWith("users/")), "no user is named");

    const warm = await dataset.query(SQL[name]);
    assert.deepEqual([warm.rows, warm.stats.requests, warm.stats.bytesRead], [cold.rows, 0, 0]);
  });
}

test("a warm query does not wait for the event loop", async () => {
  const dataset = await open(monthly);
  await dataset.query(SQL.set);
  let turned = false;
  setImmediate(() => {
    turned = true;
  });
  await dataset.query(SQL.set);
  assert.equal(turned, false);
});

test("segments are skipped by time", async () => {
  const sql = "SELECT COUNT(*), MIN(price) FROM events WHERE ts >= ? AND ts < ?";
  const params = [new Date("2026-01-10"), new Date("2026-01-12")];
  const { rows, stats } = await (await open(daily)).query(sql, { params });
  assert.deepEqual(rows, await coldRows(monthly, sql, { params }));
  assert.deepEqual([stats.segmentsRead, stats.segmentsSkipped], [2 * 4, 28 * 4]);
});

test("a query that no segment can answer reads nothing", async () => {
  const { rows, stats } = await (await open(daily)).query("SELECT COUNT(*) FROM events WHERE ts < 0");
  assert.deepEqual([rows, stats.requests], [[[0]], 0]);
});

test("a query that names a user reads one shard", async () => {
  const user = csv.split("\n", 2)[1].split(",")[0];
  const dataset = await open(monthly);
  const { rows, stats } = await dataset.query("SELECT COUNT(*) FROM events WHERE user_id = ?", { params: [user] });
  assert.deepEqual(rows, [[csv.split(`\n${user},`).length - 1]]);
  assert.deepEqual([stats.shardsRead, stats.segmentsSkipped], [1, 7]);
});

test("a host that ignores Range gives the right answers, each file once, and a warning", async () => {
  host.reset({ fault: "ignore-range" });
  const dataset = await open(host.url);
  const names = Object.keys(SQL);
  const results = await Promise.all(names.map((name) => dataset.query(SQL[name])));
  for (const [index, { rows, warnings }] of results.entries()) {
    assert.deepEqual(rows, await coldRows(monthly, SQL[names[index]]));
    assert.match(warnings.join(), /ignores Range/);
  }
  assert.equal(new Set(host.log.map(({ key }) => key)).size, host.requests);
});

for (const fault of [503, 429, "cut", "reset"]) {
  test(`a passing fault (${fault}) is retried`, async () => {
    host.reset({ fault, times: 3, only: /^segments/ });
    const dataset = await open(host.url, { retryDelayMs: 1 });
    assert.deepEqual((await dataset.query(SQL.window)).rows, await coldRows(monthly, SQL.window));
  });
}

test("a shard that cannot be read is an error that names its file, and the handle recovers", async () => {
  host.reset();
  const dataset = await open(host.url, { retryDelayMs: 1 });
  const { id } = (await dataset.info()).segments[5];
  for (const [fault, code] of [
    [404, "not_found"],
    [500, "store"],
  ]) {
    host.reset({ fault, only: new RegExp(id) });
    await rejectsWith(dataset.query(SQL.window), code, id);
  }
  host.reset();
  assert.deepEqual((await dataset.query(SQL.window)).rows, await coldRows(monthly, SQL.window));
});

test("a signal ends a query whose host hangs", async () => {
  host.reset({ fault: "hang", only: /^segments/ });
  const dataset = await open(host.url);
  await assert.rejects(dataset.query(SQL.window, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  host.reset();
  assert.deepEqual((await dataset.query(SQL.window)).rows, await coldRows(monthly, SQL.window));
});

test("queries that run at once, even with no cache, answer as they do alone", async () => {
  const queries = [...Object.values(SQL), "SELECT user_id, COUNT(*) FROM events GROUP BY 1 ORDER BY 2 DESC LIMIT 9"];
  const alone = [];
  for (const sql of queries) alone.push(await coldRows(monthly, sql));
  for (const cacheBytes of [undefined, 0, 50_000]) {
    const dataset = await open(daily, { cacheBytes });
    const results = await Promise.all([...queries, ...queries].map((sql) => dataset.query(sql)));
    assert.deepEqual(
      results.map(({ rows }) => rows),
      [...alone, ...alone],
    );
  }
});
