import assert from "node:assert/strict";
import { utimes } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { readSnapshot } from "../../dist/manifest/snapshot.js";
import { sweep } from "../../dist/manifest/sweep.js";
import { folderStore } from "../../dist/node/folder-store.js";
import { memoryStore } from "../../dist/store/memory-store.js";
import { bytesOf, listKeys, temporaryFolder } from "../store/conformance.mjs";
import { faultyStore } from "../support/faulty-store.mjs";
import { apply, chunk, createDataset, DAY, manySegments, objectKeys, segment } from "./fixtures.mjs";

async function put(store, keys) {
  for (const key of keys) await store.write(key, bytesOf("x"));
}

async function makeOld(store) {
  const longAgo = new Date(Date.now() - 2 * DAY);
  for (const key of await listKeys(store)) await utimes(join(store.location, key), longAgo, longAgo);
}

test("deletes only old, unreferenced files of its own", async (t) => {
  const store = folderStore(await temporaryFolder(t));
  await createDataset(store, {
    addSegments: [segment({ id: "s", remap: { id: "r", bytes: 1, headBytes: 1 } })],
    addChunks: [chunk({ id: "u" })],
    cohorts: { buyers: { id: "c", bytes: 1, users: 1, checksum: "0" } },
  });
  const live = ["segments/s.efs", "users/r.efr", "users/u.efu", "cohorts/c.efc"];
  const foreign = ["index.html", "x.efs", "segments/notes.txt", "users/list.json", "segments/other/segments/a.efs"];
  const strays = ["segments/x.efs", "users/x.efu", "users/x.efr", "cohorts/x.efc", "manifests/x.json"];
  const leftovers = [".edgefunnel-1/1", "segments/.edgefunnel-2"];
  await put(store, [...live, ...foreign, ...strays, ...leftovers]);
  await makeOld(store);
  const uncommitted = ["segments/new.efs", "segments/.edgefunnel-3"];
  await put(store, uncommitted);

  assert.deepEqual(await sweep(store), { deleted: 7, deletedBytes: 7, spared: 2 });
  assert.deepEqual(await listKeys(store), ["manifest.json", ...live, ...foreign, ...uncommitted].sort());
});

const DROPS = {
  removal: (segments) => ({ removeSegments: segments.slice(1), cohorts: { buyers: null } }),
  replacement: (segments) => ({ replaceAll: true, addSegments: segments.slice(0, 1) }),
};

for (const [name, drop] of Object.entries(DROPS)) {
  test(`old files dropped by a ${name} outlive it by the grace period`, async (t) => {
    const store = folderStore(await temporaryFolder(t));
    const segments = manySegments(260);
    const cohorts = { buyers: { id: "c", bytes: 1, users: 1, checksum: "0" } };
    const reader = await createDataset(store, { addSegments: segments, cohorts });
    await put(store, ["cohorts/c.efc", ...segments.slice(0, 5).map(({ id }) => `segments/${id}.efs`)]);
    await makeOld(store);
    await apply(store, drop(segments));

    assert.equal((await sweep(store)).deleted, 0);
    assert.equal((await reader.segments()).length, 260);
    await makeOld(store);
    await sweep(store);
    assert.deepEqual(await listKeys(store), ["manifest.json", ...(await objectKeys(await readSnapshot(store)))].sort());
  });
}

test("deletes nothing unless it has read the whole manifest", async () => {
  const store = faultyStore(memoryStore());
  await put(store, ["segments/x.efs"]);
  await assert.rejects(sweep(store, { graceMs: 0 }), { code: "not_found" });
  await createDataset(store, { addSegments: manySegments(300) });
  for (const graceMs of [Number.NaN, -1, null, "", false]) {
    await assert.rejects(sweep(store, { graceMs }), { code: "usage" });
  }
  await store.delete((await listKeys(store, "manifests/"))[0]);
  store.reset();
  await assert.rejects(sweep(store, { graceMs: 0 }), { code: "not_found" });
  assert.deepEqual(
    store.calls.filter(({ method }) => method === "delete"),
    [],
  );
});
