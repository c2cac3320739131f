import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "edgefunnel";
import { append, compact } from "edgefunnel/write";
import { coldRows, rejectsWith, SQL, workloadCsv } from "../query/support.mjs";
import { buildStore, csvFile } from "../support/dataset.mjs";
import { startHttpHost } from "../support/http-host.mjs";

const csv = workloadCsv(20_000);
const LAYOUT = { shards: 3, partition: "week" };
const ONE_MORE = csvFile("user_id,ts,event_name\nnew,1767300000000,view_product\n");

const store = await buildStore(csv, LAYOUT);
const dataset = await open(store);
const { segments } = await dataset.info();
const ids = segments.map(({ id }) => id);
const expected = await coldRows(store, SQL.window);

async function stateOf(options, sql = SQL.window, handle = dataset) {
  return (await handle.partial(sql, options)).state;
}

const byShard = await Promise.all([0, 1, 2].map((shard) => stateOf({ shards: [shard] })));
const bySegment = await Promise.all(ids.map((id) => stateOf({ segments: [id] })));

test("states of whole shards are tiny, and merge on another handle with nothing read", async () => {
  for (const state of byShard) assert.ok(state.length < 400, `${state.length} bytes`);
  const result = await (await open(store)).merge(SQL.window, byShard.toReversed());
  assert.deepEqual([result.rows, result.stats.requests, "missingShards" in result], [expected, 0, false]);
});

test("the parts of a shard become tiny once they are all in one state", async () => {
  const parts = bySegment.filter((_, index) => segments[index].shard === 0);
  assert.ok(parts[0].length > 400);
  const { state } = await dataset.combine(SQL.window, parts);
  assert.equal(state.length, byShard[0].length);
  assert.deepEqual((await dataset.merge(SQL.window, [byShard[2], state, byShard[1]])).rows, expected);
});

test("a sketch gives one estimate however it was split", async () => {
  const sql = SQL.set.replace("(user_id)", "(user_id), SETTINGS('theta_sketch', 'nominalEntries=64')");
  const states = await Promise.all(ids.map((id) => stateOf({ segments: [id] }, sql)));
  assert.deepEqual((await dataset.merge(sql, states)).rows, await coldRows(store, sql));
});

test("a missing state is named by its segments and shards", async () => {
  await rejectsWith(dataset.merge(SQL.window, bySegment.slice(1)), "state", "missing", ids[0], "shard 0");
  await rejectsWith(dataset.merge(SQL.window, [byShard[1]]), "state", "missing", "shards 0, 2");
  await rejectsWith(dataset.merge(SQL.window, []), "state", "missing");
});

test("an incomplete set merges on request, and says so", async () => {
  const count = "SELECT COUNT(*) FROM events";
  const states = [await stateOf({ shards: [1], segments: [ids[0]] }, count)];
  const { rows, missingShards, warnings } = await dataset.merge(count, states, { allowIncomplete: true });
  const covered = segments.filter(({ id, shard }) => shard === 1 || id === ids[0]);
  assert.deepEqual(rows, [[covered.reduce((sum, { rows }) => sum + rows, 0)]]);
  assert.deepEqual(missingShards, [0, 2]);
  assert.match(warnings.join(), /incomplete/);
});

test("a repeated state is named, even inside another", async () => {
  await rejectsWith(dataset.merge(SQL.window, [...byShard, byShard[1]]), "state", "repeated", "state 2 and state 4");
  const { state } = await dataset.combine(SQL.window, bySegment.slice(0, 2));
  await rejectsWith(dataset.combine(SQL.window, [state, bySegment[1]]), "state", "repeated", ids[1]);
  await rejectsWith(dataset.merge(SQL.window, [...byShard, bySegment[0]]), "state", "repeated", ids[0]);
});

test("a state of another query, parameter or dataset is foreign", async () => {
  await rejectsWith(dataset.merge(SQL.strict, byShard), "state", "state 1 is foreign", "another query");
  const sql = "SELECT COUNT(*) FROM events WHERE city = ?";
  const state = await stateOf({ params: ["city_1"] }, sql);
  await rejectsWith(dataset.merge(sql, [state], { params: ["city_2"] }), "state", "foreign");
  const twin = await open(await buildStore(csv, LAYOUT));
  await rejectsWith(twin.merge(SQL.window, byShard), "state", "foreign", "another dataset");
});

test("a state from before a column changed type is foreign", async () => {
  const codes = await buildStore("user_id,ts,event_name,code\na,1767300000000,view,7\n", { shards: 1 });
  const handle = await open(codes);
  const sql = "SELECT code, COUNT(*) FROM events WHERE ts < 1767400000000 GROUP BY code";
  const state = await stateOf({}, sql, handle);
  await append([csvFile("user_id,ts,event_name,code\nb,1777300000000,view,x\n")], codes);
  await handle.refresh();
  await rejectsWith(handle.merge(sql, [state]), "state", "changed type");
});

test("after an append a whole shard's state is stale, but its parts hold until compaction", async () => {
  const growing = await buildStore(csv, { shards: 1, partition: "week" });
  const handle = await open(growing);
  const idsNow = async () => (await handle.info()).segments.map(({ id }) => id);
  const before = await idsNow();
  const whole = await stateOf({}, SQL.window, handle);
  const parts = await Promise.all(before.map((id) => stateOf({ segments: [id] }, SQL.window, handle)));

  await append([ONE_MORE], growing);
  await handle.refresh();
  const [added] = (await idsNow()).filter((id) => !before.includes(id));
  await rejectsWith(handle.merge(SQL.window, [whole]), "state", "state 1 is stale", added);
  await rejectsWith(handle.merge(SQL.window, parts), "state", "missing", added);
  parts.push(await stateOf({ segments: [added] }, SQL.window, handle));
  assert.deepEqual((await handle.merge(SQL.window, parts)).rows, await coldRows(growing, SQL.window));

  await compact(growing);
  await handle.refresh();
  await rejectsWith(handle.merge(SQL.window, parts), "state", "is stale", "no longer has");
});

test("segments that the query rules out need no state, and do no harm", async () => {
  const late = await dataset.partial(SQL.filtered, { segments: ids.slice(3) });
  const early = await dataset.partial(SQL.filtered, { segments: ids.slice(0, 3) });
  assert.deepEqual(early.segments, []);
  for (const states of [[late.state], [early.state, late.state]]) {
    assert.deepEqual((await dataset.merge(SQL.filtered, states)).rows, await coldRows(store, SQL.filtered));
  }
});

test("a damaged or newer state is named", async () => {
  const mergeWith = (state) => dataset.merge(SQL.window, [byShard[0], state, byShard[2]]);
  for (let place = 8; place < byShard[1].length; place++) {
    await rejectsWith(mergeWith(byShard[1].with(place, byShard[1][place] ^ 4)), "state", "state 2");
    await rejectsWith(mergeWith(byShard[1].subarray(0, place - 8)), "state", "state 2");
  }
  await rejectsWith(mergeWith(byShard[1].with(4, 2)), "version", "state 2", "upgrade");
  await rejectsWith(mergeWith({}), "usage", "State 2");
});

test("partial refuses what the dataset lacks", async () => {
  await rejectsWith(stateOf({ segments: [ids[0], "nope"] }), "not_found", "nope");
  await rejectsWith(stateOf({ segments: [ids[0], ids[0]] }), "usage", "repeated", ids[0]);
  await rejectsWith(stateOf({ shards: [3] }), "usage", "0 to 2");
  await rejectsWith(stateOf({ segments: ids[0] }), "usage", "array");
});

test("states are written to files and fetched from URLs, whose signatures stay out of messages", async (context) => {
  const folder = await mkdtemp(join(tmpdir(), "edgefunnel-states-"));
  const host = await startHttpHost(folder);
  context.after(() => Promise.all([host.close(), rm(folder, { recursive: true })]));
  for (const shard of [0, 1]) await dataset.partial(SQL.window, { shards: [shard], out: join(folder, `${shard}.efq`) });

  const inputs = [join(folder, "0.efq"), `${host.url}1.efq?signature=secret`, byShard[2]];
  const { rows, stats } = await dataset.merge(SQL.window, inputs);
  assert.deepEqual([rows, stats.requests, stats.bytesRead], [expected, 2, byShard[0].length + byShard[1].length]);
  await rejectsWith(dataset.merge(SQL.window, [...inputs, inputs[1]]), "state", "1.efq", /^(?!.*secret)/);
  await rejectsWith(dataset.merge(SQL.window, [join(folder, "2.efq")]), "not_found", "2.efq");
});
