import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { open, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { folderStore } from "../../dist/node/folder-store.js";
import { bytesOf, listKeys, temporaryFolder, testWritableStore, textOf } from "./conformance.mjs";

const WRITER = fileURLToPath(new URL("folder-writer.mjs", import.meta.url));

function startWriter(...args) {
  const child = spawn(process.execPath, [WRITER, ...args.map(String)], { stdio: ["ignore", "pipe", "inherit"] });
  return { child, exited: once(child, "exit") };
}

async function counterStore(t) {
  const folder = await temporaryFolder(t);
  const store = folderStore(folder);
  await store.write("counter", bytesOf("0"));
  return { folder, store };
}

async function setCounter(store, text) {
  const { version } = await store.read("counter");
  assert.equal(await store.write("counter", bytesOf(text), { ifVersion: version }), true);
}

testWritableStore(async (t) => folderStore(join(await temporaryFolder(t), "new", "dataset")));

test("leaves plain files and nothing else", async (t) => {
  const { folder, store } = await counterStore(t);
  await setCounter(store, "7");
  await store.write("counter", bytesOf("8"), { ifVersion: null });
  assert.deepEqual(await readdir(folder), ["counter"]);
  assert.equal(await readFile(join(folder, "counter"), "utf8"), "7");
});

test("loses no update between four processes", async (t) => {
  const { folder, store } = await counterStore(t);
  const exits = await Promise.all([1, 2, 3, 4].map(() => startWriter(folder, 25).exited));
  assert.deepEqual(
    exits.map(([code]) => code),
    [0, 0, 0, 0],
  );
  assert.equal(textOf(await store.read("counter")), "100");
});

test("is whole and writable after kill -9 at each step of a swap", async (t) => {
  const outcomes = await Promise.all(
    Array.from({ length: 13 }, async (_, index) => {
      const { folder, store } = await counterStore(t);
      const [, signal] = await startWriter(folder, 1, "SIGKILL", index + 1).exited;
      const counter = textOf(await store.read("counter"));
      await setCounter(store, "next");
      return `${signal} ${counter}`;
    }),
  );
  assert.deepEqual([...new Set(outcomes)], ["SIGKILL 0", "SIGKILL 1", "null 1"]);
});

test("a writer that was frozen while it held the lock cannot overwrite a later write", async (t) => {
  const { folder, store } = await counterStore(t);
  const { child, exited } = startWriter(folder, 1, "SIGSTOP", "commit");
  t.after(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  await setCounter(store, "10");
  child.kill("SIGCONT");
  await exited;
  assert.equal(textOf(await store.read("counter")), "11");
});

test("what a killed writer leaves can be listed and deleted", async (t) => {
  const { folder, store } = await counterStore(t);
  await startWriter(folder, 1, "SIGKILL", "commit").exited;
  const [leftover] = await listKeys(store, ".edgefunnel-");
  await store.delete(leftover);
  assert.deepEqual(await readdir(folder), ["counter"]);
});

test("a full disk is named, and leaves the old file and no litter", async (t) => {
  const { folder, store } = await counterStore(t);
  const { version } = await store.read("counter");
  const handle = await open(join(folder, "counter"));
  await handle.close();
  t.mock.method(Object.getPrototypeOf(handle), "writeFile", async function (bytes) {
    await this.write(bytes.subarray(0, 1));
    throw Object.assign(new Error("no space left on device"), { code: "ENOSPC", syscall: "write" });
  });
  for (const ifVersion of [undefined, version]) {
    await assert.rejects(store.write("counter", bytesOf("12"), { ifVersion }), {
      code: "store",
      message: /counter: the disk is full/,
    });
  }
  assert.equal(textOf(await store.read("counter")), "0");
  assert.deepEqual(await readdir(folder), ["counter"]);
});

test("a file where the folder should be is named", async (t) => {
  const path = join(await temporaryFolder(t), "events.csv");
  await writeFile(path, "");
  assert.equal(await folderStore(path).read("manifest.json"), null);
  await assert.rejects(folderStore(path).write("a", bytesOf("1")), { code: "store", message: /a file, not a folder/ });
});
