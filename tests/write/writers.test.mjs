// Writers that really run side by side, on each kind of store.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { append, build, compact, deleteUser, expire, sweep } from "edgefunnel/write";
import { locate } from "../../dist/node/locate.js";
import { startMinio } from "../support/minio.mjs";
import { assertHolds, events, orphansOf, START, tempFolder } from "./support.mjs";

const minio = await startMinio();
after(minio.close);
Object.assign(process.env, minio.env);

const newS3Url = () => `s3://${minio.bucket}/${randomUUID()}`;

/** Data takes so long to store that every attempt to commit outlasts the gap between the other writer's commits. */
function slowed(store, delayMs) {
  const write = (key, ...rest) => sleep(key === "manifest.json" ? 0 : delayMs).then(() => store.write(key, ...rest));
  return { ...store, write };
}

/** Appends new users until `work` is done, and resolves to all that it appended. */
async function appendBeside(target, work) {
  let isDone = false;
  const rows = [];
  async function keepAppending() {
    while (!isDone) {
      const batch = events(`live${rows.length}-`, 6);
      await append([batch], target);
      rows.push(...batch);
      await sleep(60);
    }
  }
  const finished = work().finally(() => {
    isDone = true;
  });
  await Promise.all([finished, keepAppending()]);
  return rows;
}

for (const [kind, newTarget] of Object.entries({ "a folder": tempFolder, MinIO: newS3Url })) {
  describe(`in ${kind}`, { concurrency: true }, () => {
    test("four racing appends all land, even where there is no dataset yet", async (t) => {
      const target = await newTarget(t);
      const all = [];
      for (const round of ["x", "y"]) {
        const batches = ["a", "b", "c", "d"].map((own) => [
          ...events(round + own, 30, { [own]: 1 }),
          ...events(`${round}shared`, 30),
        ]);
        await Promise.all(batches.map((batch) => append([batch], target, { create: true, shards: 2 })));
        all.push(...batches.flat());
      }
      await assertHolds(target, all);
      assert.deepEqual(await orphansOf(await locate(target)), []);
    });

    test("a long append, a compaction and a resharding land beside a writer that never stops", async (t) => {
      const target = await newTarget(t);
      await build([events("old", 50)], target, { shards: 2 });
      const slow = slowed(await locate(target), 120);
      const live = await appendBeside(target, async () => {
        await append([events("long", 500)], slow);
        assert.ok((await compact(slow)).removedSegments >= 4);
        await compact(slow, { shards: 3 });
      });
      assert.ok(live.length >= 30, "the other writer must have kept committing");
      await assertHolds(target, [...events("old", 50), ...events("long", 500), ...live]);
    });
  });
}

test("rows are expired, a user is deleted and files are swept in MinIO", async () => {
  const [url, rows] = [newS3Url(), events("u", 30, { users: 5 })];
  await build([rows], url);
  await expire(url, new Date(START + 1));
  await deleteUser(url, "u1");
  assert.ok((await sweep(url, { graceMs: 0 })).deleted >= 3);
  const left = rows.slice(1).filter((row) => row.user_id !== "u1");
  await assertHolds(url, left);
});
