// Datasets and questions for merged runs. A handle that caches nothing never derives one, so it gives the plain answer.
import assert from "node:assert/strict";
import { memoryStore, open } from "edgefunnel";
import { append } from "edgefunnel/write";
import { randomIntegers } from "../dialects/table.mjs";
import { ZONE_HOURS } from "../funnel/reference.mjs";
import { collect, numbersOf } from "../funnel/support.mjs";
import { SEED } from "../reference/check.mjs";
import { listOf } from "../sql/support.mjs";
import { losingTo, segmentsOf } from "../write/support.mjs";

const START = Date.UTC(2026, 0, 20);
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const DAYS = 24;
const EVENTS = ["view", "view", "view", "cart", "buy", "search", null];
/** The minutes of a UTC day at which a day starts in some zone. */
const MIDNIGHTS = Object.values(ZONE_HOURS).map((hours) => (1440 - hours * 60) % 1440);

export const LAYOUTS = {
  "months in milliseconds": { rows: 8000, users: 500 },
  "microseconds, too far apart for offsets": { timeUnit: "us", scale: 1000 },
  "seconds by the day, before 1970": { timeUnit: "s", scale: 1 / 1000, partition: "day", start: -20 * DAY, shards: 2 },
  "segments that overlap, with remaps and masks": { isScattered: true },
};

/** Sessions of a few rows, many of them tied, and half of them around a midnight. */
function randomRows(draw, count, { users = 200, scale = 1, start = START }) {
  const rows = [];
  while (rows.length < count) {
    const anon = `a${draw(users)}`;
    const minute = draw(2) > 0 ? MIDNIGHTS[draw(MIDNIGHTS.length)] - draw(3) : draw(1440);
    let time = start + draw(DAYS) * DAY + minute * MINUTE;
    for (let left = 1 + draw(8); left > 0; left--) {
      const event_name = draw(8) === 0 ? `rare ${draw(200)}` : EVENTS[draw(EVENTS.length)];
      const ts = Math.floor((time - (draw(6) === 0 ? 1 : 0)) * scale);
      rows.push({ anon, ts, event_name, city: ["Oslo", "Rome", null][draw(3)], price: draw(4) / 2 });
      time += [0, 1, 1, 1, 2, 7, 29, 31][draw(8)] * MINUTE;
    }
  }
  return rows;
}

async function storeOf(draw, layout) {
  const { rows = 2500, timeUnit = "ms", partition = "month", shards = 1 } = layout;
  const store = memoryStore();
  const options = { create: true, timeUnit, partition, shards, user: "user_id", anonymous: "anon" };
  const write = (batch, target) => append([batch.map((row) => ({ user_id: null, ...row }))], target, options);
  await write(randomRows(draw, rows, layout), store);
  if (!layout.isScattered) return store;

  const later = (users) => randomRows(draw, 600, { ...layout, users });
  await write(
    later(400),
    losingTo(store, () => write(later(300), store)),
  );
  await write(
    listOf(5, (n) => ({ ...later(1)[0], anon: `a${n}`, user_id: "someone" })),
    store,
  );
  const segments = await segmentsOf(store);
  assert.ok(segments.some(({ remap }) => remap) && segments.some(({ mask }) => mask));
  return store;
}

function questionsOf(draw, { scale = 1, start = START }) {
  const pick = (...choices) => choices[draw(choices.length)];
  const midnight = () => start + draw(DAYS) * DAY;
  const time = () => Math.floor((midnight() + pick(0, 0, 0, 60, 15, 7) * MINUTE) * scale);
  const rarely = (value) => pick(value, undefined, undefined, undefined);
  const step = () => pick("view", "buy", { event: ["cart", "rare 7"] }, { event: "view", where: "price > 0" });
  const range = () => {
    const [from, to] = [time(), time()].sort((a, b) => a - b);
    return { from: rarely(from), to: rarely(to + 1 - draw(2) + DAY * scale), asOf: rarely(time() - draw(2)) };
  };
  const timeTest = () => {
    const [low, high] = [time(), time()].sort((a, b) => a - b);
    const between = `ts >= ${low} AND ts < ${high}`;
    return pick(between, between, `NOT (${between})`, `ts > ${low}`, `ts <= ${high}`, `ts != ${low}`);
  };
  const where = () => rarely(pick(timeTest(), timeTest(), "city = 'Oslo'", "event_name != 'cart'", "price * ts != 0"));
  return {
    retention: () => ({
      analysis: "retention",
      start: step(),
      return: rarely({ where: timeTest() }),
      interval: pick("day", "day", "week", "month"),
      periods: pick(3, 9, 30, 70),
      entry: pick("first", "first", "each"),
      mode: pick("on", "on", "onOrAfter"),
      timeZone: pick(...Object.keys(ZONE_HOURS)),
      breakdown: rarely({ column: "city" }),
      where: where(),
      ...range(),
    }),
    paths: () => ({
      analysis: "paths",
      anchor: step(),
      direction: pick("after", "before"),
      depth: pick(1, 4, 4, 7),
      by: pick(undefined, undefined, "city", "price", "CONCAT(city, event_name)"),
      collapse: pick(true, true, false),
      gap: pick("30m", "30m", "1m", "3d"),
      pathLimit: 100,
      where: where(),
      ...range(),
    }),
    sql: () => {
      const conditions = [pick(timeTest(), "event_name = 'buy'"), timeTest(), timeTest()];
      const each = `SELECT retention(${conditions}) AS r FROM events WHERE ${where() ?? "TRUE"} GROUP BY user_id`;
      return `SET dialect = 'clickhouse'; SELECT sum(r[1]), sum(r[2]), sum(r[3]) FROM (${each})`;
    },
  };
}

function ask(dataset, question) {
  return typeof question === "string" ? dataset.query(question) : dataset.analyze(question);
}

/** Gives the `store`, and a function that compares `count` questions of each kind, with and without merged runs. */
export async function openLayout(layout) {
  const draw = randomIntegers(SEED);
  const store = await storeOf(draw, layout);
  const [plain, caching] = [await open(store, { cacheBytes: 0 }), await open(store)];
  async function check(count) {
    await caching.query("SELECT SUM(ts % 2) FROM events");
    for (const [kind, drawQuestion] of Object.entries(questionsOf(draw, layout))) {
      let merged = 0;
      for (let asked = 0; asked < count || merged === 0; asked++) {
        assert.ok(asked < count + 100, `no question of ${kind} read a merged run`);
        const question = drawQuestion();
        const [expected, actual] = [await ask(plain, question), await ask(caching, question)];
        assert.deepEqual(numbersOf(actual), numbersOf(expected), JSON.stringify(question));
        if (actual.stats.runsRead < expected.stats.runsRead) merged++;
        if (asked > 1 || kind === "sql") continue;
        const selection = kind === "paths" ? { path: [] } : { period: 1 };
        const usersIn = (dataset) => collect(dataset.users(question, selection));
        assert.deepEqual(await usersIn(caching), await usersIn(plain), JSON.stringify(question));
      }
    }
  }
  return { store, check };
}
