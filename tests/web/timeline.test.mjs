// What the drawer says of a number, and how it lays out a timeline. These need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { collect, openTimelines } from "../funnel/support.mjs";
import { loadPage } from "../support/page-modules.mjs";

const page = await loadPage(["model/chart", "model/listings/of-chart", "model/significance", "model/timeline"]);
const { allRows, attemptsIn, explainedMarks, listingOf, propertyPicker, readChart, sessionsOf, shownStretches } = page;

const DAY = 86_400;
const spec = { steps: ["view", "cart"], window: "1h" };
const listingFor = async (dataset, stored, people) => listingOf(readChart(stored), people, await dataset.info());

test("the timeline's sessions are those that the funnel counts, filtered rows and all", async () => {
  const dataset = await openTimelines({
    ann: "view@0:oslo help@1800:lima view@3600:oslo view@5401:oslo help@5402 view@5403:rome cart@5404:oslo",
  });
  for (const [unit, where, numbers] of [
    [{ session: "30m" }, "city = 'oslo'", [1, 1, 1, 2, 2, 2, 2]],
    [{ session: 1801 }, undefined, [1, 1, 1, 1, 1, 1, 1]],
    [{ sessionColumn: "city" }, "event_name <> 'help'", [1, 2, 1, 1, undefined, 3, 1]],
  ]) {
    const listing = await listingFor(dataset, { spec: { ...spec, unit, where } });
    const rows = allRows(await dataset.explainUser(listing.spec, "ann", { filteredOut: true }));
    const sessions = sessionsOf(rows, listing.sessions, "s");
    assert.deepEqual(
      sessions.map((session) => session?.number),
      numbers,
    );
    const entered = new Set(sessions.filter((session, index) => session && rows[index].event === "view"));
    assert.equal(entered.size, await dataset.count(listing.spec, listing.selection));
  }
});

test("only the explained attempt has numbered steps, and the timeline's attempts are the list's", async () => {
  const dataset = await openTimelines({ ann: "view@0 cart@1 view@2 cart@3 view@4 cart@9999" });
  const attempts = { ...spec, count: "attempts" };
  const listed = await collect(dataset.users(attempts, { step: 1 }));
  const marked = [];
  for (const { start, depth } of listed) {
    const explanation = await dataset.explainUser(attempts, "ann", { start, depth });
    assert.deepEqual(
      attemptsIn(explanation, readChart({ spec: attempts }).funnel),
      listed.map((row) => ({ start: row.start, depth: row.depth, unit: undefined })),
    );
    marked.push([...explainedMarks(explanation)].map(([{ time }, { step = "blamed" }]) => `${step}@${time}`).join(" "));
  }
  assert.deepEqual(marked, ["1@0 2@1", "1@2 2@3", "1@4 blamed@9999"]);
});

test("the returns marked in a timeline are the cells that the user counts in, on any clock and in any zone", async () => {
  const times = [3.9, 4.05, 4.95, 10.9, 11.02, 30.95, 31.1, 70].map((days) => Math.round(days * DAY));
  const dataset = await openTimelines({ ann: `view@${times[0]} ${times.map((time) => `cart@${time}`).join(" ")}` });
  for (const rules of [
    { interval: "day" },
    { interval: "day", clock: "rolling", periods: 40 },
    { interval: "week", timeZone: "Asia/Tokyo" },
    { interval: "week", timeZone: "America/Lima" },
    { interval: "week", clock: "rolling" },
    { interval: "month", timeZone: "+08:00" },
  ]) {
    const listing = await listingFor(dataset, {
      spec: { analysis: "retention", start: "view", return: "cart", ...rules },
    });
    const { timeline } = await dataset.explainUser(listing.timeline.spec, "ann");
    const [{ returned }] = (await dataset.analyze(listing.spec)).cohorts;
    const returns = returned.flatMap((count, period) => (count ? [`return, ${rules.interval} ${period}`] : []));
    assert.deepEqual([...listing.timeline.mark(timeline, times[0]).values()], ["entry", ...returns]);
  }
});

test("each analysis's number has a title, and a list that can be counted", async () => {
  const dataset = await openTimelines({ ann: "view@0:oslo help@1 cart@2", bob: `view@0:lima view@${2 * DAY}` });
  const retention = { analysis: "retention", start: "view", interval: "day" };
  const paths = { analysis: "paths", anchor: "view" };
  const help = { kind: "value", value: "help" };
  const experiment = { column: "city", control: "oslo" };
  for (const [chart, people, expected] of [
    [{ spec: { ...spec, unit: { session: "1h" } } }, { step: 1 }, "3 session: Sessions that reached view"],
    [{ spec: { ...spec, unit: { column: "city" } } }, { step: 1 }, "2 account: Accounts that reached view"],
    [
      { spec: { ...spec, experiment }, view: "experiment" },
      { step: 2, variant: { value: "oslo" } },
      "1 user: Users who reached cart; city: oslo",
    ],
    [
      { spec: { ...spec, experiment, breakdown: "city" }, view: "drivers" },
      { driver: { column: "city", value: "oslo" }, having: "without", outcome: "dropped" },
      "1 user: Users who did not go on from view to cart; Without city = oslo; Only those whose time to go on is over",
    ],
    [{ spec: { ...retention, entry: "each" } }, {}, "3 entry: Entries of users who entered with view"],
    [
      { spec: { ...retention, return: "cart", mode: "onOrAfter" } },
      { period: 0, outcome: "absent" },
      "1 user: Users who did not return with cart on day 0 or later; Cohorts whose day 0 has ended",
    ],
    [{ spec: paths }, { column: 0, node: help }, "1 user: Users with help as step 1 after view"],
    [
      { spec: { ...paths, anchor: "cart", direction: "before" } },
      { path: ["help", "view"] },
      "1 user: Users with the path nothing more → view → help → cart",
    ],
    [
      { spec: { ...paths, anchor: { funnel: spec, selection: { step: 2 } } } },
      {},
      "1 user: Users with a path after cart; Of those who reached cart",
    ],
  ]) {
    const listing = await listingFor(dataset, chart, people);
    const count = await dataset.count(listing.spec, listing.selection);
    assert.equal(`${count} ${listing.noun}: ${[listing.title, ...listing.facts].join("; ")}`, expected);
  }
});

test("a long timeline shows what is near each marked row, however far apart they are", () => {
  const shown = (...args) => shownStretches(...args).map((stretch) => stretch.join("-"));
  assert.deepEqual(shown(40, [20], []), ["0-40"]);
  assert.deepEqual(shown(5000, [], []), ["0-40"]);
  assert.deepEqual(shown(5000, [5, 700, 710, 4994], []), ["0-10", "696-715", "4990-5000"]);
  assert.deepEqual(shown(5000, [700], [[496, 696]]), ["496-705"]);
});

test("the properties beside an event are those that the spec names, and then those of the event itself", () => {
  const usual = { agent: "Firefox", country: "PE", language: "es" };
  const rows = [
    { properties: { ...usual, message: "a", path: "/" } },
    { event: "Cart", properties: { ...usual, name: "Cart", message: "b", path: "/cart", price: 5 } },
  ];
  const pick = propertyPicker(rows, `{"where":"country = 'PE'"}`, ["message"]);
  assert.deepEqual(pick(rows[1]), ["country", "price", "path"]);
});

test("a p is shown on its own side of the level", () => {
  assert.deepEqual([0.04999, 0.05, 0.0004, 1].map(page.formatP), ["0.049", "0.05", "<0.001", "1"]);
});
