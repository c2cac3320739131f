import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore } from "edgefunnel";
import { withReadAhead } from "../../dist/edge/store/read-ahead.js";
import { pattern } from "../store/conformance.mjs";
import { faultyStore } from "../support/faulty-store.mjs";

const MIB = 2 ** 20;

test("reading ahead gives the same bytes in fewer reads, and holds few of them", async () => {
  const bytes = pattern(10 * MIB + 5);
  const counted = faultyStore(memoryStore());
  await counted.write("a", bytes);
  counted.reset();
  const store = withReadAhead(counted);
  async function check(offset, length) {
    assert.deepEqual(
      (await store.read("a", { range: { offset, length } })).bytes,
      bytes.slice(offset, offset + length),
    );
  }

  await Promise.all([check(0, 10), check(500, 1), check(MIB - 7, 7)]);
  assert.equal(counted.calls.length, 1);
  await check(MIB - 7, 8);
  for (let block = 1; block <= 10; block++) await check(block * MIB + 3, 10);
  assert.equal(counted.calls.length, 12);
  await check(0, 10);
  assert.equal(counted.calls.length, 13);
  assert.equal(await store.read("b", { range: { offset: 0, length: 1 } }), null);
});
