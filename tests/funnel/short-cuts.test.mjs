// Traced chains, the kernels and dropping users late must give what the plain matcher gives on the rows that pass.
// The table is large enough for durations to be counted in buckets, and for chains to come in several batches.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { build, setProfiles } from "edgefunnel/write";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { DAY, START } from "../write/support.mjs";
import { collect, numbersOf } from "./support.mjs";

const MINUTE = 60_000;
const STEPS = ["view", "cart", "buy"];
const USERS = 9000;

const SESSIONS = fc.sample(
  fc.record({
    // A tenth of the sessions are those of a few busy users.
    user: fc.oneof({ weight: 9, arbitrary: fc.nat(USERS - 1) }, { weight: 1, arbitrary: fc.nat(40) }),
    minute: fc.nat(3 * 24 * 60),
    events: fc.constantFrom("view", "view cart", "view cart buy", "view help cart buy", "view view cart", "cart view"),
    gap: fc.integer({ min: 1, max: 25 * MINUTE }),
    city: fc.constantFrom("Oslo", "Lima", "Rome", null),
  }),
  { seed: SEED, numRuns: 12_000, unbiased: true },
);

/** Times are multiples of `grain`, so a coarse one gives ties. */
async function openSessions(grain, layout) {
  const rows = SESSIONS.flatMap(({ user, minute, events, gap, city }, session) =>
    events.split(" ").map((event_name, n) => {
      const ts = START + Math.floor((minute * MINUTE + session + n * gap) / grain) * grain;
      return { user_id: user, ts, event_name, city, seats: user % 10, same: 1 };
    }),
  );
  const store = memoryStore();
  await build([rows], store, { timeUnit: "ms", ...layout });
  const profiles = Array.from({ length: USERS }, (_, id) => ({ id, seats: id % 10 }));
  await setProfiles([profiles], store, { key: "id" });
  return open(store);
}

const DATASETS = {
  "one segment": await openSessions(1, { shards: 1 }),
  "a segment for each day, with ties": await openSessions(10 * MINUTE, { shards: 2, partition: "day" }),
};

const SPECS = [
  { window: "30m" },
  { window: "1d", breakdown: { column: "city", step: 2 }, trend: { interval: "hour" } },
  { window: "2h", strictIncrease: true, breakdown: "city", from: START + DAY / 2, to: START + 2 * DAY },
  { window: "2h", steps: ["view", { event: ["cart", "help"] }, "buy"], asOf: START + 2 * DAY },
  { window: "1d", order: "strict", breakdown: "city" },
  { window: "1d", order: "strict", maxStepDuration: "20m", from: START + DAY / 2, to: START + 2.5 * DAY },
  { window: "2h", trend: { interval: "hour", attribution: "each" } },
  { window: "2h", breakdown: { column: "city", step: 2, attribution: "each" } },
  { window: "40m", unit: { session: "20m" }, trend: { interval: "day" } },
].map((spec) => ({ steps: STEPS, ...spec }));

/** Holding a column constant takes each user's timeline, with every row that matters in it. */
const plain = (spec) => ({ ...spec, holdConstant: ["same"] });

for (const [layout, dataset] of Object.entries(DATASETS)) {
  describe(layout, () => {
    const reportOf = async (spec) => numbersOf(await dataset.funnel(spec));
    for (const spec of SPECS) {
      test(JSON.stringify(spec), async () => {
        const report = await reportOf(spec);
        assert.ok(report.steps[2].count > 100);
        assert.deepEqual(report, await reportOf(plain(spec)));
        for (const filter of ["seats > 0", "seats < 4"]) {
          const expected = await reportOf(plain({ ...spec, where: filter }));
          assert.deepEqual(await reportOf({ ...spec, where: `profile.${filter}` }), expected, filter);
        }
      });
    }

    test("the users who dropped out", async () => {
      const listOf = (spec) => collect(dataset.funnelUsers(spec, { step: 1, outcome: "dropped" }));
      const users = await listOf({ ...SPECS[1], where: "profile.seats > 0" });
      assert.ok(users.length > 100);
      assert.deepEqual(users, await listOf(plain({ ...SPECS[1], where: "seats > 0" })));
    });

    test("SQL's counts of depths", async () => {
      const operands = `ts, '30m', 3, ${STEPS.map((step) => `event_name = '${step}'`)}`;
      for (const filter of ["seats > 0", "seats < 4", "seats > 9"]) {
        const users = (call, where) => `(SELECT ${call}(${operands}) AS x FROM events WHERE ${where} GROUP BY user_id)`;
        for (const sqlOver of [
          (where) => `SELECT sumArrayLong(x), COUNT(*) FROM ${users("FunnelMatchStep", where)}`,
          (where) => `SELECT x, COUNT(*) FROM ${users("FunnelMaxStep", where)} GROUP BY x ORDER BY x`,
        ]) {
          const { rows } = await dataset.query(sqlOver(filter).replace("BY user_id", "BY user_id LIMIT 100000"));
          assert.deepEqual((await dataset.query(sqlOver(`profile.${filter}`))).rows, rows, filter);
        }
      }
    });
  });
}
