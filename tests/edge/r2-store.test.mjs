import assert from "node:assert/strict";
import { after, test } from "node:test";
import { r2Store } from "../../dist/edge/store/r2-store.js";
import { bytesOf, listKeys, testWritableStore, textOf } from "../store/conformance.mjs";
import { startEdge } from "./support.mjs";

const edge = await startEdge();
after(edge.stop);

let stores = 0;
// Miniflare's proxy cannot carry Node's subclass of Uint8Array.
const plain = ({ buffer, byteOffset, length }) => new Uint8Array(buffer, byteOffset, length);
testWritableStore(() => {
  const store = edge.store(`store-${stores++}`);
  return { ...store, write: (key, bytes, options) => store.write(key, plain(bytes), options) };
});

test("lists every page, and nothing of a folder with a longer name", async () => {
  const inPairs = { list: (options) => edge.bucket.list({ ...options, limit: 2 }) };
  const keys = ["a", "b", "c", "d", "e"];
  for (const key of keys) await edge.store("paged").write(key, bytesOf(key));
  await edge.store("paged-too").write("f", bytesOf("f"));
  assert.deepEqual(await listKeys(r2Store(inPairs, "paged")), keys);
});

test("tries a failed call again, and then gives the code store", async () => {
  let failures = 2;
  const put = (...given) => (failures-- > 0 ? Promise.reject(new Error("put: (10058)")) : edge.bucket.put(...given));
  const store = r2Store({ put }, "flaky");
  assert.equal(await store.write("a", bytesOf("1")), true);
  assert.equal(textOf(await edge.store("flaky").read("a")), "1");
  failures = Infinity;
  await assert.rejects(store.write("a", bytesOf("2")), { code: "store", message: /write flaky\/a.*10058/ });
});
