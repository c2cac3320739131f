import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore } from "edgefunnel";
import { append, build, compact, deleteUser, expire } from "edgefunnel/write";
import { readSnapshot } from "../../dist/manifest/snapshot.js";
import { csvFile } from "../support/dataset.mjs";
import { faultyStore } from "../support/faulty-store.mjs";
import { assertHolds, events, losingTo, orphansOf, refuses, START, segmentsOf } from "./support.mjs";

const OLD = [...events("old", 30, { users: 10, n: 1 }), ...events("old", 10, { n: 2 })];
const MINE = [...events("mine", 20), ...events("both", 20), ...events("old", 10, { n: 3 })];
const THEIRS = [...events("theirs", 25), ...events("both", 20).reverse()];

async function oldStore() {
  const store = memoryStore();
  await build([OLD.slice(0, 30)], store, { shards: 2 });
  await append([OLD.slice(30)], store);
  return store;
}

const without = (user, rows) => rows.filter((row) => row.user_id !== user);

describe("an append that loses the race", () => {
  test("rebases with a remap, and encodes nothing twice", async () => {
    const store = await oldStore();
    const rivals = [THEIRS, events("later", 9)].map((rows) => () => append([rows], store));
    const mine = faultyStore(losingTo(store, ...rivals));
    assert.equal((await append([MINE], mine)).newUsers, 20);
    assert.equal(mine.calls.filter(({ method, key }) => method === "write" && key.endsWith(".efs")).length, 2);
    assert.equal((await segmentsOf(store)).filter((segment) => segment.remap).length, 2);
    assert.deepEqual(await orphansOf(store), []);

    const all = [...OLD, ...MINE, ...THEIRS, ...events("later", 9)];
    await assertHolds(store, all);
    await deleteUser(store, "both3");
    await assertHolds(store, without("both3", all));
    await compact(store);
    assert.ok((await segmentsOf(store)).every((segment) => !segment.remap));
    await assertHolds(store, without("both3", all));
  });

  const rivals = {
    "a compaction": [(store) => compact(store), OLD],
    "a resharding": [(store) => compact(store, { shards: 3 }), OLD],
    "an overwrite": [(store) => build([THEIRS], store, { overwrite: true, shards: 2 }), THEIRS],
    "the deletion of one of its users": [(store) => deleteUser(store, "old3"), without("old3", OLD)],
    "a new column": [(store) => append([events("c", 3, { b: "x" })], store), [...OLD, ...events("c", 3, { b: "x" })]],
    "a widening": [(store) => append([events("c", 3, { n: 0.5 })], store), [...OLD, ...events("c", 3, { n: 0.5 })]],
  };
  for (const [name, [rival, left]] of Object.entries(rivals)) {
    test(`to ${name} still lands`, async () => {
      for (const rows of [MINE, events("old", 10), events("mine", 5, { a: 1 })]) {
        const store = await oldStore();
        const racing = losingTo(store, () => rival(store));
        await append([rows], racing);
        await assertHolds(store, [...left, ...rows]);
      }
    });
  }

  test("to its own retry counts once", async () => {
    const store = await oldStore();
    const racing = losingTo(store, () => append([MINE], store, { batchId: "b" }));
    assert.equal((await append([MINE], racing, { batchId: "b" })).repeated, true);
    await assertHolds(store, [...OLD, ...MINE]);
    assert.deepEqual(await orphansOf(store), []);
  });

  test("to create the dataset joins the winner's, unless their times disagree", async () => {
    const store = memoryStore();
    const racing = losingTo(store, () => append([THEIRS], store, { create: true }));
    await append([MINE], racing, { create: true });
    await assertHolds(store, [...MINE, ...THEIRS]);

    const other = memoryStore();
    const inSeconds = () => build([csvFile("user_id,ts,event_name\na,1767225600,view\n")], other);
    await refuses(append([MINE], losingTo(other, inSeconds), { create: true }), "conflict", /time units/);
  });
});

describe("an append that gets in first", () => {
  const late = [...THEIRS, ...events("old", 10, { city: "oslo" })];
  const all = [...OLD, ...late];
  const operations = {
    compact: [(store) => compact(store), all],
    "a change of indexes": [(store) => compact(store, { index: "n" }), all],
    resharding: [(store) => compact(store, { shards: 3 }), all],
    deleteUser: [(store) => deleteUser(store, "old3"), without("old3", all)],
    expire: [(store) => expire(store, new Date(START + 1)), all.filter((row) => row.ts > START)],
  };
  for (const [name, [operation, left]] of Object.entries(operations)) {
    test(`is taken into account by ${name}`, async () => {
      const store = await oldStore();
      await operation(losingTo(store, () => append([late], store)));
      assert.equal((await readSnapshot(store)).revision, 4);
      await assertHolds(store, left);
    });
  }
});

test("a compaction does not bring a deleted user back, and commits its other merges", async () => {
  const store = await oldStore();
  const { addedSegments } = await compact(losingTo(store, () => deleteUser(store, "old3")));
  assert.equal(addedSegments, 1);
  await assertHolds(store, without("old3", OLD));
});

test("a deletion follows rows that a compaction has moved", async () => {
  const store = await oldStore();
  const racing = losingTo(store, () => compact(store));
  assert.equal((await deleteUser(racing, "old3")).removedRows, 4);
  await assertHolds(store, without("old3", OLD));
});

test("of two compactions, the second finds its work done", async () => {
  const store = await oldStore();
  assert.equal((await compact(losingTo(store, () => compact(store)))).addedSegments, 0);
  await assertHolds(store, OLD);
});

test("a resharding whose inputs are gone changes nothing", async () => {
  const store = await oldStore();
  const racing = losingTo(store, () => deleteUser(store, "old3"));
  await refuses(compact(racing, { shards: 3 }), "conflict", /nothing was changed/);
  await assertHolds(store, without("old3", OLD));
});
