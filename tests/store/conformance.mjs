import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

export const bytesOf = (text) => new TextEncoder().encode(text);
export const textOf = (object) => new TextDecoder().decode(object.bytes);

/** Bytes with no short period, so that a read from the wrong offset shows. */
export function pattern(length, seed = 1) {
  return Uint8Array.from({ length }, (_, index) => Math.imul(index + seed, 2654435761) >>> 24);
}

export async function listKeys(store, prefix = "") {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys.sort();
}

export async function temporaryFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "edgefunnel-"));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

const AWKWARD_KEYS = ["a b+c", "100%/%41", "q?x=1&y#z", "é/日本", "<it's>\"(*)", "a:b"];

/** `create(t)` gives an empty `store`, and a `writer` to fill it with. */
export function testReading(create) {
  test("reads an object whole and by range", async (t) => {
    const { store, writer } = await create(t);
    const bytes = pattern(300_000);
    await writer.write("a/b.bin", bytes);
    assert.deepEqual((await store.read("a/b.bin")).bytes, bytes);
    for (const [offset, length] of [
      [0, 1],
      [7, 100],
      [299_999, 1],
      [1000, 250_000],
      [0, 300_000],
    ]) {
      const object = await store.read("a/b.bin", { range: { offset, length } });
      assert.deepEqual(object.bytes, bytes.subarray(offset, offset + length));
    }
  });

  test("gives what there is of a range that a truncated object lacks", async (t) => {
    const { store, writer } = await create(t);
    await writer.write("a", bytesOf("0123456789"));
    assert.equal(textOf(await store.read("a", { range: { offset: 8, length: 5 } })), "89");
    assert.equal(textOf(await store.read("a", { range: { offset: 20, length: 5 } })), "");
  });

  test("tells a missing object from an empty one", async (t) => {
    const { store, writer } = await create(t);
    await writer.write("empty", new Uint8Array(0));
    assert.equal((await store.read("empty")).bytes.length, 0);
    assert.equal(await store.read("no/such"), null);
    assert.equal(await store.read("nothing", { range: { offset: 0, length: 4 } }), null);
  });

  test("sees a replacement at once, under another version", async (t) => {
    const { store, writer } = await create(t);
    await writer.write("a", bytesOf("one"));
    const before = await store.read("a");
    await writer.write("a", bytesOf("two"));
    const after = await store.read("a");
    assert.equal(textOf(after), "two");
    assert.notEqual(after.version, before.version);
  });

  test("keeps a key's text as it is", async (t) => {
    const { store, writer } = await create(t);
    for (const key of AWKWARD_KEYS) await writer.write(key, bytesOf(key));
    for (const key of AWKWARD_KEYS) assert.equal(textOf(await store.read(key)), key);
    assert.deepEqual(await listKeys(writer), AWKWARD_KEYS.toSorted());
    assert.deepEqual(await listKeys(writer, "a b+"), ["a b+c"]);
  });

  test("refuses a key that leaves the store", async (t) => {
    const { store } = await create(t);
    for (const key of ["../a", "a/../../b", "/a", "a//b", "..\\a", ""]) {
      await assert.rejects(store.read(key), { code: "usage" });
    }
  });

  test("does not read once aborted", async (t) => {
    const { store } = await create(t);
    await assert.rejects(store.read("a", { signal: AbortSignal.abort() }), { name: "AbortError" });
  });
}

export function testWriting(create) {
  test("writes only the viewed part of a buffer, and keeps no hold on it", async (t) => {
    const { store } = await create(t);
    const buffer = Buffer.from("0123456789");
    await store.write("a", buffer.subarray(2, 5));
    buffer.fill(0);
    (await store.read("a")).bytes.fill(0);
    assert.equal(textOf(await store.read("a")), "234");
  });

  test("writes on a condition only if it holds", async (t) => {
    const { store } = await create(t);
    assert.equal(await store.write("a", bytesOf("1"), { ifVersion: null }), true);
    assert.equal(await store.write("a", bytesOf("x"), { ifVersion: null }), false);
    const { version } = await store.read("a");
    assert.equal(await store.write("a", bytesOf("2"), { ifVersion: version }), true);
    assert.equal(await store.write("a", bytesOf("x"), { ifVersion: version }), false);
    assert.equal(textOf(await store.read("a")), "2");
    assert.deepEqual(await listKeys(store), ["a"]);
  });

  test("lets exactly one of several racing writes win", async (t) => {
    const { store } = await create(t);
    for (const round of [0, 1, 2]) {
      const ifVersion = (await store.read("a"))?.version ?? null;
      const texts = Array.from({ length: 8 }, (_, writer) => `${round}.${writer}`);
      const won = await Promise.all(texts.map((text) => store.write("a", bytesOf(text), { ifVersion })));
      assert.deepEqual(
        texts.filter((_, writer) => won[writer]),
        [textOf(await store.read("a"))],
      );
    }
  });

  test("lists by prefix, with sizes and times", async (t) => {
    const { store } = await create(t);
    assert.deepEqual(await listKeys(store), []);
    for (const key of ["ab", "a/1", "a/b/2", "b/1"]) await store.write(key, bytesOf(key));
    assert.deepEqual(await listKeys(store, "a/"), ["a/1", "a/b/2"]);
    assert.deepEqual(await listKeys(store, "a"), ["a/1", "a/b/2", "ab"]);
    assert.deepEqual(await listKeys(store, "c/"), []);
    for await (const { key, bytes, modified } of store.list("")) {
      assert.equal(bytes, key.length);
      assert.ok(Math.abs(Date.now() - modified) < 600_000);
    }
  });

  test("deletes, also what is not there", async (t) => {
    const { store } = await create(t);
    await store.write("a/b", bytesOf("1"));
    await store.delete("a/b");
    await store.delete("a/b");
    assert.equal(await store.read("a/b"), null);
  });

  test("does not write once aborted, or outside the store", async (t) => {
    const { store } = await create(t);
    await assert.rejects(store.write("a", bytesOf("1"), { signal: AbortSignal.abort() }), { name: "AbortError" });
    await assert.rejects(store.write("../a", bytesOf("1")), { code: "usage" });
    await assert.rejects(store.delete("../a"), { code: "usage" });
    assert.deepEqual(await listKeys(store), []);
  });
}

/** `createStore(t)` gives an empty store. */
export function testWritableStore(createStore) {
  async function create(t) {
    const store = await createStore(t);
    return { store, writer: store };
  }
  testReading(create);
  testWriting(create);
}
