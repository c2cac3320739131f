// Times are searched as 32-bit offsets where a run's are close enough, and in one go where all runs share an origin.
// Each layout reaches another mix of those ways, and all must give what the plain matcher does.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { build } from "edgefunnel/write";
import fc from "fast-check";
import { SEED } from "../reference/check.mjs";
import { START } from "../write/support.mjs";
import { numbersOf } from "./support.mjs";

const TICKS = 2000;
const SESSIONS = fc.sample(
  fc.record({
    // The busy users have more rows of a step than one round of a search takes.
    user: fc.oneof({ weight: 4, arbitrary: fc.nat(199) }, { weight: 1, arbitrary: fc.nat(3) }),
    start: fc.nat(TICKS - 100),
    events: fc.constantFrom("a", "a a a", "a b", "a b c", "a a b c d", "a b b c d", "a e c d", "b", "c a", "d c b a"),
    gap: fc.nat(12),
    cities: fc.array(fc.constantFrom("Oslo", "Oslo", "Lima", "Rome", null), { minLength: 1, maxLength: 2 }),
  }),
  { seed: SEED, numRuns: 600, unbiased: true },
);
const ROWS = SESSIONS.flatMap(({ user, start, events, gap, cities }, session) =>
  events.split(" ").map((event_name, n) => {
    const city = cities[n % cities.length];
    return { user_id: user, tick: start + n * gap, event_name, city, session: `s${session % 300}`, same: 1 };
  }),
);
const MOST_OFFSET = 2 ** 32 - 2;
const spanning = (span) => [0, span].map((extra) => ({ ...ROWS[0], tick: 0, extra }));

/** `tick` is in the layout's unit. */
const LAYOUTS = {
  "one origin": { timeUnit: "ms", tick: 1000 },
  "an origin for each month, more than 32 bits apart": { timeUnit: "ms", tick: 5_000_000 },
  "times that need more than 32 bits": { timeUnit: "us", tick: 5_000_000 },
  "the greatest offset": { timeUnit: "us", tick: 2_000_000, more: spanning(MOST_OFFSET) },
  "one run just too long for offsets": { timeUnit: "us", tick: 2_000_000, more: spanning(MOST_OFFSET + 1) },
};
const STEPS = [
  ["a", "b", "c", "d"],
  ["a", ["b", "e"], "c"],
  ["b", "a"],
  ["a", "a", "b"],
];
const WINDOWS = [1, 25, 10 * TICKS];

for (const [name, { timeUnit, tick, more = [] }] of Object.entries(LAYOUTS)) {
  const origin = timeUnit === "us" ? START * 1000 : START;
  const rows = [...ROWS, ...more].map(({ tick: at, extra = 0, ...row }) => ({
    ...row,
    ts: origin + at * tick + extra,
  }));
  const store = memoryStore();
  await build([rows], store, { timeUnit, shards: 1, partition: "month" });
  const dataset = await open(store);

  describe(name, () => {
    test("depths", async () => {
      for (const steps of STEPS) {
        const tests = steps.map((step) => `event_name IN (${[step].flat().map((event) => `'${event}'`)})`);
        for (const [index, window] of WINDOWS.entries()) {
          const mode = index % 2 ? ", 'strict_increase'" : "";
          const depth = `FunnelMaxStep(ts, ${window * tick}, ${steps.length}, ${tests}${mode}{limit}) AS d`;
          for (const sql of [
            `SELECT user_id, ${depth} FROM events GROUP BY user_id`,
            `SELECT d, COUNT(*) FROM (SELECT ${depth} FROM events GROUP BY user_id) GROUP BY d`,
            `SELECT MAX(d), COUNT(*) FILTER (WHERE d = 1) FROM (SELECT ${depth} FROM events GROUP BY user_id)`,
            `SELECT user_id, ${depth} FROM events WHERE city = 'Oslo' GROUP BY user_id`,
            `SELECT user_id, city, ${depth} FROM events GROUP BY city, user_id`,
            `SELECT city, d, COUNT(*) FROM (SELECT city, ${depth} FROM events GROUP BY user_id, city) GROUP BY 1, 2`,
            `SELECT user_id, session, ${depth} FROM events GROUP BY user_id, session`,
          ]) {
            // A limit on steps takes each group's timeline, and past a LIMIT no column is read by its raw values.
            const plain = sql
              .replace("{limit}", `, 'maxStepDuration=${100 * TICKS * tick}'`)
              .replace("FROM events", "FROM (SELECT * FROM events LIMIT 1000000)");
            const quick = sql.replace("{limit}", "");
            assert.deepEqual((await dataset.query(quick)).rows, (await dataset.query(plain)).rows, quick);
          }
        }
      }
    });

    test("next events", async () => {
      for (const events of STEPS) {
        const steps = events.map((event) => ({ event }));
        for (const options of [{}, { breakdown: "city", count: "attempts" }, { where: "city != 'Lima'" }]) {
          const spec = { steps, window: 25 * tick, ...options };
          const next = async (asked) => (await dataset.nextEvents(asked, { step: steps.length - 1 })).events;
          assert.deepEqual(await next(spec), await next({ ...spec, holdConstant: ["same"] }), JSON.stringify(spec));
        }
      }
    });

    test("chains", async () => {
      for (const events of STEPS) {
        const steps = events.map((event) => ({ event }));
        for (const [index, window] of WINDOWS.entries()) {
          const breakdown = { column: "city", step: 1 + (index % steps.length) };
          for (const options of [{}, { strictIncrease: true, from: origin + 300 * tick, to: origin + 1500 * tick }]) {
            const spec = { steps, window: window * tick, breakdown, ...options };
            const plain = await dataset.funnel({ ...spec, holdConstant: ["same"] });
            assert.deepEqual(numbersOf(await dataset.funnel(spec)), numbersOf(plain), JSON.stringify(spec));
          }
        }
      }
    });

    /** With `asOf`, it is known from the first row on which attempts cannot be pending. */
    async function assertEqualsPlain(rules) {
      const range = { from: origin + 300 * tick, to: origin + 1500 * tick, asOf: origin + 1510 * tick };
      const times = [{}, { asOf: origin + 1800 * tick }, { strictIncrease: true, ...range }];
      for (const [turn, events] of STEPS.entries()) {
        for (const [index, window] of WINDOWS.entries()) {
          const options = times[(turn + index) % times.length];
          const spec = { steps: events.map((event) => ({ event })), window: window * tick, ...rules, ...options };
          const plain = await dataset.funnel({ ...spec, holdConstant: ["same"] });
          assert.deepEqual(numbersOf(await dataset.funnel(spec)), numbersOf(plain), JSON.stringify(spec));
        }
      }
    }

    test("a long window, in which many are pending", async () => {
      const trend = { interval: tick > 1000 ? "day" : "hour", attribution: "each" };
      await assertEqualsPlain({ window: 600 * tick, trend });
    });

    test("sessions", async () => {
      // The second is as wide as a cell, and the last joins all of a user's rows.
      for (const session of [3 * tick, 2 ** Math.ceil(Math.log2(8 * tick)), 40 * tick, TICKS * tick]) {
        await assertEqualsPlain({ unit: { session } });
      }
    });

    test("each period and value", async () => {
      const trend = { interval: tick > 1000 ? "day" : "hour", attribution: "each" };
      for (const step of [1, 2]) {
        await assertEqualsPlain({ trend, breakdown: { column: "city", step, attribution: "each" } });
      }
    });
  });
}
