import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "edgefunnel";
import { append, build, compact, deleteUser, sweep } from "edgefunnel/write";
import { KEPT_QUERIES } from "../../dist/manifest/precomputed.js";
import { coldRows, heldStore, keysIn, rejectsWith, SQL, workloadCsv } from "../query/support.mjs";
import { buildStore, csvFile } from "../support/dataset.mjs";
import { faultyStore } from "../support/faulty-store.mjs";
import { startHttpHost } from "../support/http-host.mjs";

const csv = workloadCsv(10_000);
const ONE_MORE = csvFile("user_id,ts,event_name\nnew,1767300000000,view_product\n");
const BY_USER = "SELECT user_id, COUNT(*) FROM events GROUP BY 1 ORDER BY 1";

async function precomputedStore(sql = SQL.window) {
  const store = await buildStore(csv, { shards: 8 });
  await (await open(store)).precompute(sql);
  return store;
}

/** Asks a fresh handle, and checks the answer against one from the segments. */
async function ask(store, sql = SQL.window) {
  const result = await (await open(store)).query(sql);
  const scanned = await (await open(store)).query(sql, { precomputed: false });
  assert.deepEqual([result.rows, scanned.stats.shardsPrecomputed], [scanned.rows, 0]);
  return { ...result, shards: [result.stats.shardsPrecomputed, result.stats.shardsRead] };
}

test("any reader merges the stored states, in two rounds and a few kilobytes", async (context) => {
  const store = await precomputedStore();
  const host = await startHttpHost(store, { roundMs: 200 });
  context.after(() => host.close());
  const dataset = await open(host.url);
  const { rows } = await dataset.query(SQL.window);
  assert.deepEqual(rows, (await ask(store)).rows);
  assert.deepEqual([host.rounds, host.requests], [2, 9]);
  assert.ok(host.bytes < 10_000, `${host.bytes} bytes`);
  assert.equal((await dataset.query(SQL.window)).stats.requests, 0);

  host.reset();
  await rejectsWith(dataset.precompute(SQL.set), "usage", "can only be read");
});

test("another query or parameter uses none of them", async () => {
  const store = await precomputedStore();
  assert.deepEqual((await ask(store, SQL.strict)).shards, [0, 8]);
  const dataset = await open(store);
  const sql = "SELECT COUNT(*) FROM events WHERE city = ?";
  await dataset.precompute(sql, { params: ["city_1"] });
  assert.equal((await dataset.query(sql, { params: ["city_1"] })).stats.shardsPrecomputed, 8);
  assert.equal((await dataset.query(sql, { params: ["city_2"] })).stats.shardsPrecomputed, 0);
});

test("after an append only the changed shard is read, by readers and by the next precompute", async () => {
  const store = await precomputedStore();
  const dataset = await open(store);
  await append([ONE_MORE], store);
  assert.deepEqual((await ask(store)).shards, [7, 1]);

  const { states, stats } = await dataset.precompute(SQL.window);
  assert.deepEqual([states, stats.shardsPrecomputed, stats.shardsRead], [8, 7, 1]);
  assert.deepEqual((await ask(store)).shards, [8, 0]);
  const { revision } = await dataset.info();
  await dataset.precompute(SQL.window);
  assert.equal((await dataset.info()).revision, revision, "nothing to commit");
});

test("partial uses them too", async () => {
  const dataset = await open(await precomputedStore());
  const halves = await Promise.all(
    [0, 4].map((n) => dataset.partial(SQL.window, { shards: [n, n + 1, n + 2, n + 3] })),
  );
  assert.equal(halves[0].stats.shardsPrecomputed, 4);
  const { rows } = await dataset.merge(SQL.window, [halves[0].state, halves[1].state]);
  assert.deepEqual(rows, (await dataset.query(SQL.window, { precomputed: false })).rows);
});

test("a damaged, missing or misplaced state is computed around, and precompute mends it", async () => {
  const store = await precomputedStore();
  const warmed = await open(store);
  await warmed.query(SQL.window);
  const [damaged, missing, misplaced, other] = await keysIn(store, "states/");
  const { bytes } = await store.read(damaged);
  await store.write(damaged, bytes.with(bytes.length - 12, bytes.at(-12) ^ 1));
  await store.delete(missing);
  await store.write(misplaced, (await store.read(other)).bytes);

  const { shards, warnings } = await ask(store);
  assert.deepEqual(shards, [5, 3]);
  for (const key of [damaged, missing]) assert.ok(warnings.join().includes(key), warnings.join());
  await warmed.precompute(SQL.window);
  assert.deepEqual((await ask(store)).shards, [8, 0]);
});

test("a sweep keeps the states in use, and takes those removed", async () => {
  const store = await precomputedStore();
  await sweep(store, { graceMs: 0 });
  assert.deepEqual((await ask(store)).shards, [8, 0]);
  await (await open(store)).precompute(SQL.window, { remove: true });
  assert.deepEqual((await ask(store)).shards, [0, 8]);
  await sweep(store, { graceMs: 0 });
  assert.deepEqual(await keysIn(store, "states/"), []);
});

test("resharding and overwriting drop them", async () => {
  for (const change of [(to) => compact(to, { shards: 3 }), (to) => build([ONE_MORE], to, { overwrite: true })]) {
    const store = await precomputedStore();
    await change(store);
    await sweep(store, { graceMs: 0 });
    assert.deepEqual([(await ask(store)).shards[0], await keysIn(store, "states/")], [0, []]);
  }
});

test("a deleted user lives on in no state, even one being computed meanwhile", async () => {
  const [user, racer] = (await coldRows(await buildStore(csv), BY_USER)).map(([key]) => key);
  const store = await precomputedStore(BY_USER);
  async function isStored(key) {
    await sweep(store, { graceMs: 0 });
    const states = await Promise.all((await keysIn(store, "states/")).map((state) => store.read(state)));
    return states.some(({ bytes }) => Buffer.from(bytes).includes(key));
  }
  assert.equal(await isStored(user), true);
  await deleteUser(store, user);
  assert.equal(await isStored(user), false);

  const held = heldStore(store);
  const dataset = await open(held);
  held.hold();
  const computing = dataset.precompute(BY_USER);
  await held.arrival;
  await deleteUser(store, racer);
  held.release();
  assert.match((await computing).warnings.join(), /1 of the shards changed/);
  assert.equal(await isStored(racer), false);
  assert.deepEqual((await ask(store, BY_USER)).shards, [7, 1]);
});

test("the oldest query makes room for a new one", async () => {
  const dataset = await open(await buildStore("user_id,ts,event_name\na,1767300000000,view\n"));
  const sqlOf = (number) => `SELECT COUNT(*) + ${number} FROM events`;
  for (let number = 0; number <= KEPT_QUERIES; number++) await dataset.precompute(sqlOf(number));
  assert.equal((await dataset.query(sqlOf(0))).stats.shardsPrecomputed, 0);
  assert.equal((await dataset.query(sqlOf(1))).stats.shardsPrecomputed, 1);
});

test("a precompute that dies at any call leaves right answers", async () => {
  const small = workloadCsv(500);
  for (let failAt = 1, failed = true; failed; failAt++) {
    const store = await buildStore(small, { shards: 2 });
    const faulty = faultyStore(store);
    const dataset = await open(faulty);
    faulty.reset({ failAt, when: "after", staysDown: true });
    await dataset.precompute(SQL.window).catch((error) => assert.equal(error.code, "store"));
    ({ failed } = faulty);
    assert.ok([0, 2].includes((await ask(store)).shards[0]));
  }
});
