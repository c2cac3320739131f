import assert from "node:assert/strict";
import { test } from "node:test";
import { loadPage } from "../support/page-modules.mjs";

const { sharingReads } = await loadPage(["data/shared-reads"]);
const range = { offset: 8, length: 4 };

function heldStore() {
  const requests = [];
  const read = sharingReads((_key, { signal }) => {
    return new Promise((resolve, reject) => requests.push({ resolve, reject, signal }));
  });
  return { requests, read };
}

test("a range is fetched once for all who want it, and outlives the one who asked first", async () => {
  const { requests, read } = heldStore();
  const prefetch = new AbortController();
  const first = read("a", { range, signal: prefetch.signal });
  const second = read("a", { range });
  read("a", { range: { ...range, length: 5 } });
  assert.equal(requests.length, 2);

  prefetch.abort(new Error("left"));
  await assert.rejects(first, /left/);
  assert.equal(requests[0].signal.aborted, false);
  requests[0].resolve("bytes");
  assert.equal(await second, "bytes");
});

test("a read that nobody waits for is cancelled, and neither that nor a failure is remembered", async () => {
  const { requests, read } = heldStore();
  const query = new AbortController();
  const cancelled = read("a", { range, signal: query.signal });
  query.abort();
  await assert.rejects(cancelled);
  assert.equal(requests[0].signal.aborted, true);

  const failed = read("a", { range });
  requests[1].reject(new Error("503"));
  await assert.rejects(failed, /503/);
  read("a", { range });
  assert.equal(requests.length, 3);
});
