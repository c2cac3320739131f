// Generators of event tables and of the options to build them with.
//
// A shape fixes what a table and the queries on it must agree on (names, the clock, sizes), so that the two are
// generated and shrunk apart. Times are counted in ticks, and lie close enough for ties and window edges to be common.
import fc from "fast-check";

export const EVENTS = ["a", "b", "c", "d", "e"];
export const CITIES = ["oslo", "lima", "são paulo", "o'fallon"];
export const DEVICES = ["mobile", "desktop"];
export const QUANTITIES = [-1, 0, 1, 2, 3, 300];
/** Sums of these are exact in any order, and each prints in one way only. */
export const PRICES = [0.5, 1.25, 20.5, 99.75];

const NEW_YEAR = Date.UTC(2026, 0, 1);
const HOUR = 3_600_000;

const TINY = {
  users: 4,
  userType: "text",
  /** A name that `build` does not recognise leaves the dataset without an event column. */
  eventColumn: "event_name",
  rareEvents: 0,
  timeUnit: "ms",
  origin: NEW_YEAR,
  tick: 1,
  /** A session is a burst of one user's rows that starts at one of this many ticks. */
  ticks: 12,
  sessions: { minLength: 1, maxLength: 5 },
  sessionRows: 7,
  /** The most steps that a funnel has. */
  steps: 5,
  /** Which timelines are short enough for the reference to try any funnel on: "all", "users" or "none". */
  shortTimelines: "all",
};

function shapes(base, changesByName) {
  return Object.entries(changesByName).map(([name, changes]) => ({ ...base, ...changes, name }));
}

function exactly(length) {
  return { minLength: length, maxLength: length };
}

/** Quick to build and small enough to shrink. */
export const SMALL_SHAPES = shapes(TINY, {
  "a few users": {},
  "one user": { users: 1, origin: 0, timeUnit: "s" },
  "integer users around midnight": { users: 12, userType: "integer", origin: NEW_YEAR - 8 },
  "several days": { users: 3, origin: NEW_YEAR - 48 * HOUR, tick: 6 * HOUR },
  "microseconds over several days": { users: 2, timeUnit: "us", origin: NEW_YEAR * 1000, tick: 5000 * HOUR },
  "both sides of 1970": { users: 2, origin: -40 * HOUR, tick: 5 * HOUR },
  "no event column": { users: 3, eventColumn: "marker", tick: 4 * HOUR },
  "up to 64 steps": { users: 1, sessionRows: 90, steps: 64, tick: HOUR, shortTimelines: "none" },
});

const LARGE = { ...TINY, tick: 10_000, ticks: 40_000, sessionRows: 8, shortTimelines: "users" };

/** Large enough to fill several pages, bitmap words and Roaring containers. */
export const LARGE_SHAPES = shapes(LARGE, {
  "hundreds of rare events": { users: 300, rareEvents: 900, sessions: exactly(800), ticks: 4000, tick: 100_000 },
  "a few busy users": { users: 3, sessions: exactly(2000), ticks: 10_000, shortTimelines: "none" },
  "thousands of users with no event column": { users: 2000, eventColumn: "marker", sessions: exactly(3000) },
  "thousands of users": { users: 6000, userType: "integer", rareEvents: 300, sessions: exactly(10_000) },
  "over 65,536 users": { users: 1_000_000, sessions: exactly(70_000), sessionRows: 2, ticks: 200_000, tick: 1000 },
});

export function columnsOf(shape) {
  return ["user_id", "ts", shape.eventColumn, "city", "device", "quantity", "price"];
}

export function userArbitrary(shape) {
  return fc.nat(shape.users - 1).map((user) => (shape.userType === "text" ? `u${user}` : user));
}

export function rareEventArbitrary(shape) {
  return fc.nat(shape.rareEvents).map((n) => `rare${n}`);
}

/** Picks among `[weight, arbitrary]` pairs. */
export function weighted(...choices) {
  return fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));
}

function sessionArbitrary(shape) {
  // Undefined stands for the likely value: the next of EVENTS, or the session's own city and device.
  const likely = fc.constant(undefined);
  const row = fc.record({
    gap: fc.constantFrom(1, 0, 0, 1, 2, 3),
    event: weighted(
      [10, likely],
      [8, fc.constantFrom(...EVENTS.slice(0, 3))],
      [2, fc.constantFrom(...EVENTS, null)],
      [shape.rareEvents > 0 ? 8 : 2, rareEventArbitrary(shape)],
    ),
    city: weighted([3, likely], [1, fc.constantFrom(null, ...CITIES)]),
    device: weighted([5, likely], [1, fc.constantFrom(...DEVICES)]),
    quantity: fc.constantFrom(null, ...QUANTITIES),
    price: fc.constantFrom(null, ...PRICES),
  });
  return fc.record({
    user: userArbitrary(shape),
    start: fc.nat(shape.ticks),
    city: fc.constantFrom(null, ...CITIES),
    device: fc.constantFrom(...DEVICES),
    backwards: fc.boolean(),
    rows: fc.array(row, { minLength: 1, maxLength: shape.sessionRows, size: "max" }),
  });
}

function rowsOfSession(shape, session) {
  let tick = session.start;
  let next = 0;
  const rows = session.rows.map(({ gap, event, city, device, quantity, price }) => {
    tick += gap;
    return {
      user_id: session.user,
      ts: shape.origin + tick * shape.tick,
      [shape.eventColumn]: event === undefined ? EVENTS[next++ % EVENTS.length] : event,
      city: city === undefined ? session.city : city,
      device: device ?? session.device,
      quantity,
      price,
    };
  });
  return session.backwards ? rows.reverse() : rows;
}

/** Lists of rows, in no order of user or time. Never empty. */
export function rowsArbitrary(shape) {
  return fc
    .array(sessionArbitrary(shape), { ...shape.sessions, size: "max" })
    .map((sessions) => sessions.flatMap((session) => rowsOfSession(shape, session)));
}

/** Options for `build`, none of which may change an answer. */
export function layoutArbitrary(shape) {
  return fc.record({
    timeUnit: fc.constant(shape.timeUnit),
    shards: fc.constantFrom(1, 2, 3, 8),
    partition: fc.constantFrom("month", "day", "day", "week"),
    index: fc.constantFrom([], [], ["city"], ["city", "device"], ["device", "quantity"]),
  });
}

/** No generated value needs quoting. */
export function toCsv(shape, rows) {
  const columns = columnsOf(shape);
  const lines = rows.map((row) => columns.map((name) => row[name] ?? "").join(","));
  return `${columns.join(",")}\n${lines.join("\n")}\n`;
}
