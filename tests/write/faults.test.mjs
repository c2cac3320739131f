import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { memoryStore } from "edgefunnel";
import { append, build, compact, deleteUser, expire, sweep, verify } from "edgefunnel/write";
import { findSnapshot, readSnapshot } from "../../dist/manifest/snapshot.js";
import { locate } from "../../dist/node/locate.js";
import { faultyStore } from "../support/faulty-store.mjs";
import { assertHolds, events, keysOf, losingTo, orphansOf, refuses, START, tempFolder } from "./support.mjs";

const OLD = [...events("a", 12, { users: 6 }), ...events("b", 6)];
const NEW = [...events("a", 3), ...events("c", 6, { city: "oslo" })];

const original = memoryStore();
await build([OLD.slice(0, 12)], original, { shards: 2 });
await append([OLD.slice(12)], original);

async function copyOfOriginal() {
  const store = memoryStore();
  for (const key of await keysOf(original)) await store.write(key, (await original.read(key)).bytes);
  return store;
}

/** Calls `attempt` with a fault at the first call, then the second and so on, until there is no such call. */
async function failEachCall(fault, attempt) {
  let failAt = 1;
  while (await attempt({ ...fault, failAt })) failAt++;
  assert.ok(failAt > 3);
}

const FAULTS = {
  "is refused, as by a full disk": { when: "before" },
  "loses its answer": { when: "after" },
  "is the last before a crash": { when: "after", staysDown: true },
};

const OPERATIONS = {
  append: [(store) => append([NEW], store, { batchId: "new" }), [...OLD, ...NEW]],
  compact: [(store) => compact(store), OLD],
  reshard: [(store) => compact(store, { shards: 3 }), OLD],
  overwrite: [(store) => build([NEW], store, { overwrite: true }), NEW],
  expire: [(store) => expire(store, new Date(START + 1)), OLD.filter((row) => row.ts > START)],
  deleteUser: [(store) => deleteUser(store, "a1"), OLD.filter((row) => row.user_id !== "a1")],
};

for (const [kind, fault] of Object.entries(FAULTS)) {
  describe(`when any one store call ${kind}`, () => {
    for (const [name, [operation, after]] of Object.entries(OPERATIONS)) {
      test(`${name} leaves the old or the new dataset, and can be repeated`, () =>
        failEachCall(fault, async (placed) => {
          const store = await copyOfOriginal();
          const faulty = faultyStore(store, placed);
          const [{ reason }] = await Promise.allSettled([operation(faulty)]);
          const hasLanded = (await readSnapshot(store)).revision === 3;
          assert.equal(reason?.code, hasLanded && !reason ? undefined : "store", reason?.stack);
          await sweep(store, { graceMs: 0 });
          await assertHolds(store, hasLanded ? after : OLD);
          await operation(store);
          assert.equal((await verify(store)).rows, after.length);
          return faulty.failed;
        }));
    }

    test("a build leaves a whole dataset or none", () =>
      failEachCall(fault, async (placed) => {
        const store = memoryStore();
        const faulty = faultyStore(store, placed);
        const [{ status }] = await Promise.allSettled([build([OLD], faulty, { shards: 2 })]);
        if (status === "rejected" && !(await findSnapshot(store))) await build([OLD], store);
        await assertHolds(store, OLD);
        return faulty.failed;
      }));

    test("an append that is rebasing lands whole or not at all", () =>
      failEachCall(fault, async (placed) => {
        const store = await copyOfOriginal();
        const rival = () => append([events("r", 6)], store, { batchId: "rival" });
        const faulty = faultyStore(losingTo(store, rival), placed);
        await Promise.allSettled([append([events("c", 6)], faulty, { batchId: "new" })]);
        await rival();
        const hasLanded = (await readSnapshot(store)).hasBatch("new");
        await assertHolds(store, [...OLD, ...events("r", 6), ...(hasLanded ? events("c", 6) : [])]);
        return faulty.failed;
      }));
  });
}

test("a compaction never turns damaged bytes into a sound segment", async () => {
  const store = await copyOfOriginal();
  const key = (await keysOf(store)).find((name) => name.endsWith(".efs"));
  const { bytes } = await store.read(key);
  await store.write(key, bytes.with(20, bytes[20] ^ 1));
  await refuses(compact(store), "corrupt", /./);
  await refuses(compact(store, { shards: 3 }), "corrupt", /./);
  assert.deepEqual(await keysOf(store), await keysOf(original));
});

test("kill -9 while appending and compacting loses no committed batch, and leaves no part of another", async (t) => {
  const folder = await tempFolder(t);
  const script = fileURLToPath(new URL("doomed-writer.mjs", import.meta.url));
  await build([OLD], folder);
  let batches = 0;
  for (const delayMs of [0, 3, 7, 13, 23, 41]) {
    const writer = spawn(process.execPath, [script, folder, String(batches)], { stdio: ["ignore", "pipe", "inherit"] });
    const closed = once(writer, "close");
    let printed = "";
    writer.stdout.on("data", (text) => {
      printed += text;
    });
    await Promise.race([once(writer.stdout, "data"), closed]);
    await sleep(delayMs);
    writer.kill("SIGKILL");
    assert.deepEqual(await closed, [null, "SIGKILL"]);

    batches = (await readSnapshot(await locate(folder))).manifest.batches.length;
    assert.ok(batches > Number(printed.trim().split("\n").at(-1)));
    const appended = Array.from({ length: batches }, (_, batch) => events(`batch${batch}-`, 10));
    await assertHolds(folder, [...OLD, ...appended.flat()]);
  }
  await sweep(folder, { graceMs: 0 });
  assert.deepEqual(await orphansOf(await locate(folder)), []);
});
