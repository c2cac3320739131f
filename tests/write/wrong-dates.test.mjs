import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { append, build, checkAppend } from "edgefunnel/write";
import { DAY, events } from "./support.mjs";

const START = Date.UTC(2020, 0, 1);
const SPEC = { steps: ["view", "buy"], window: "7d" };
const ordinary = events("u", 20, { start: START });
const dated = (ts) => ({ user_id: "clock", ts, event_name: "other" });

async function funnel(store, spec) {
  const dataset = await open(store);
  const { steps, warnings } = await dataset.funnel(spec);
  await dataset.close();
  return { pending: steps[0].pending, warnings: warnings.filter((warning) => /newest event/.test(warning)) };
}

for (const [name, ts, finding, stillPending] of [
  ["in the future", Date.UTC(2199, 0, 1), /dated 2199-01-01T00:00:00Z, in the future/, 20],
  ["years after the others", Date.UTC(2024, 0, 1), /dated 2024-01-01T00:00:00Z, more than a year after/, 0],
]) {
  test(`an event ${name} is named by the write that adds it, and by reports`, async () => {
    assert.match((await build([[...ordinary, dated(ts)]], memoryStore())).notices.join(), finding);
    const store = memoryStore();
    assert.deepEqual((await build([ordinary], store)).notices, []);
    assert.deepEqual(await funnel(store, SPEC), { pending: 20, warnings: [] });

    const { notices } = await append([[dated(ts)]], store);
    assert.equal(notices.length, 1);
    assert.match(notices[0], finding);
    const { pending, warnings } = await funnel(store, SPEC);
    assert.equal(pending, stillPending);
    assert.match(warnings.join(), finding);
    assert.deepEqual(await funnel(store, { ...SPEC, asOf: "2020-01-02" }), { pending: 20, warnings: [] });
    assert.deepEqual((await append([[dated(START)]], store)).notices, []);
  });
}

test("a chain that starts in the future ends no other's window", async () => {
  // With several shards, some users are counted after the one whose clock is wrong.
  const recent = events("u", 300, { start: Date.now() - DAY, event_name: "view" });
  const store = memoryStore();
  await build([[{ ...dated(Date.UTC(2199, 0, 1)), event_name: "view" }, ...recent]], store, { shards: 4 });
  const whole = await open(store);
  for (const dataset of [whole, whole.where("event_name = 'view'")]) {
    for (const rules of [{}, { unit: { session: "7d" } }, { trend: { interval: "month", attribution: "each" } }]) {
      const { steps, trend } = await dataset.funnel({ ...SPEC, ...rules });
      assert.deepEqual([steps[0].pending, steps[0].dropped], [301, 0], JSON.stringify(rules));
      for (const { dropped } of trend ?? []) assert.equal(dropped[0], 0);
    }
  }
});

test("a check names the line of an event in the future", async () => {
  const file = new File(["user_id,ts,event_name\na,2020-01-01,view\nb,2199-01-01,view\nc,2020-01-02,view\n"], "a.csv");
  const { notices } = await checkAppend([file], memoryStore(), { create: true });
  assert.match(notices.join(), /a\.csv, line 3: the event is dated 2199/);
});

test("a clock that is hours fast, and a dataset that is resumed, are not warned of", async () => {
  const store = memoryStore();
  await build([ordinary], store);
  assert.deepEqual((await append([events("v", 10, { start: Date.now() + DAY / 2 })], store)).notices, []);
  assert.deepEqual((await funnel(store, SPEC)).warnings, []);
});
