// The parts of boards that need no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseBoards } from "edgefunnel/boards";
import { addBoard, idsOf } from "../boards/support.mjs";
import { fragment } from "../support/browser.mjs";
import { loadPage } from "../support/page-modules.mjs";

const page = await loadPage(["boards/browser-boards", "boards/scope", "model/chart", "model/link"]);
const { BrowserBoards, chartIn, parseFragment, readChart, showOnBoard, storeChart, unsavedPart } = page;

const fixture = (path) => readFileSync(new URL(`../fixtures/${path}`, import.meta.url), "utf8");
const DATASET = "https://data.example.com/shop";
const spec = { steps: ["view", "buy"] };

function fakeStorage(entries = {}) {
  const items = new Map(Object.entries(entries));
  return {
    items,
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index],
    getItem: (key) => items.get(key),
    setItem: (key, value) => items.set(key, value),
  };
}

const savedUnder = (url, ...funnels) => ({ [`edgefunnel:saved:${url}`]: JSON.stringify(funnels) });
const named = (name, fields) => ({ name, fragment: fragment({ spec, ...fields }) });
const chartsIn = (boards) => boards.read().boards.flatMap(({ charts }) => charts);
const namesIn = (boards) => chartsIn(boards).map(({ name }) => name);

test("each funnel that the release saved becomes the chart that its link shows", () => {
  const links = fixture("release/afda490/links.ndjson").trim().split("\n").map(JSON.parse);
  const funnels = links.map(({ fragment }, index) => ({ name: `Funnel ${index}`, fragment }));
  const storage = fakeStorage(savedUnder(DATASET, ...funnels));
  const charts = chartsIn(new BrowserBoards(DATASET, () => storage));
  assert.deepEqual(
    charts.map(({ content }) => storeChart(readChart(content))),
    links.map(({ fragment }) => storeChart(chartIn(parseFragment(fragment).route))),
  );
});

test("funnels are found under every spelling of the dataset's URL, once each and without its token", () => {
  const storage = fakeStorage({
    ...savedUnder(DATASET, named("Plain"), named("Twice")),
    ...savedUnder(`${DATASET}/`, named("Slash"), named("Twice", { src: `${DATASET}/` }), named("Plain", { step: 2 })),
    ...savedUnder(`${DATASET}/?token=old`, named("Token", { src: `${DATASET}/?token=old` }), { name: "Bad" }, null),
    ...savedUnder(`${DATASET}-2`, named("Of another dataset")),
    ...savedUnder("https://data.example.com:8443/shop", named("Of another server")),
    ...savedUnder("http://localhost:9001/shop/", named("Local")),
    ...savedUnder("dropped:events.csv", named("Dropped")),
    [`edgefunnel:saved:${DATASET}//`]: "not JSON",
  });
  const open = (url) => new BrowserBoards(url, () => storage);
  const boards = open(`${DATASET}?token=new`);
  assert.deepEqual(namesIn(boards), ["Plain", "Twice", "Slash", "Plain", "Token"]);
  assert.doesNotMatch(JSON.stringify(boards.read()), /token=/);
  assert.deepEqual(namesIn(open("http://127.0.0.1:9002/shop")), ["Local"]);
  assert.deepEqual(namesIn(open("dropped:events.csv")), ["Dropped"]);

  boards.edit([addBoard("mine")]);
  assert.ok(idsOf(open(`${DATASET}/`).read().boards).includes("mine"));
});

test("a funnel that was removed stays away, one saved later appears, and the release's list is never changed", () => {
  const released = savedUnder(DATASET, named("Old"), named("Kept"));
  const storage = fakeStorage(released);
  const boards = new BrowserBoards(DATASET, () => storage);
  const [{ id, charts }] = boards.read().boards;
  boards.edit([{ type: "removeChart", boardId: id, chartId: charts[0].id, expect: charts[0] }]);
  assert.deepEqual(namesIn(boards), ["Kept"]);

  const [[key, text]] = Object.entries(released);
  assert.equal(storage.getItem(key), text);
  storage.setItem(key, JSON.stringify([named("Later"), ...JSON.parse(text)]));
  assert.deepEqual(namesIn(boards), ["Kept", "Later"]);
});

test("more funnels than a board may have fill several boards", () => {
  const funnels = Array.from({ length: 130 }, (_, index) => named(`${index}`.padEnd(300, "x")));
  const storage = fakeStorage(savedUnder(DATASET, ...funnels));
  const { boards } = new BrowserBoards(DATASET, () => storage).read();
  const sizes = boards.map(({ name, charts }) => [name, charts.length, charts[0].name.length]);
  assert.deepEqual(sizes, [
    ["Saved funnels", 100, 200],
    ["Saved funnels 2", 30, 200],
  ]);
});

test("storage that is full or blocked says so, and loses nothing", () => {
  const refuse = (name) => () => {
    throw new DOMException("Refused", name);
  };
  const storage = Object.assign(fakeStorage(savedUnder(DATASET, named("Old"))), {
    setItem: refuse("QuotaExceededError"),
  });
  const full = new BrowserBoards(DATASET, () => storage);
  assert.throws(() => full.edit([addBoard("x")]), /storage is full, so nothing was saved/);
  assert.deepEqual(namesIn(full), ["Old"]);

  const blocked = new BrowserBoards(DATASET, refuse("SecurityError"));
  assert.deepEqual(namesIn(blocked), []);
  assert.throws(() => blocked.edit([addBoard("x")]), /blocks the page's storage/);
});

const SCOPE = { dates: { from: "2026-01-05" }, timeZone: "Asia/Tokyo", filter: { where: "a = 1 OR b = 2" } };
const OWN = { from: "2026-02-01", to: "2026-02-09", timeZone: "Europe/Oslo", where: "c = 3" };
const BOTH = "(c = 3) AND (a = 1 OR b = 2)";
const scopeIn = ({ from, to, timeZone, where }) => ({ from, to, timeZone, where });
const counted = (content, entry, scope = SCOPE) => storeChart(showOnBoard({ content, ...entry }, scope).chart);

test("a board's dates and zone replace those of any analysis, and its filter is added", () => {
  const shared = { from: "2026-01-05", to: undefined, timeZone: "Asia/Tokyo", where: BOTH };
  for (const analysis of [spec, { analysis: "retention", start: "view" }, { analysis: "paths", anchor: "view" }]) {
    const content = { spec: { ...analysis, ...OWN } };
    assert.deepEqual(scopeIn(counted(content).spec), shared);
    assert.deepEqual(scopeIn(counted(content, { ownDates: true }).spec), { ...OWN, where: BOTH });
    assert.deepEqual(scopeIn(counted(content, {}, { dates: null, timeZone: null, filter: null }).spec), OWN);
  }
  const trend = { interval: "day", timeZone: "America/Lima" };
  assert.notEqual(counted({ spec: { ...spec, trend } }).spec.trend.timeZone, trend.timeZone);
});

test("both sides of a comparison get the filter, periods keep their dates, and SQL says that it takes nothing", () => {
  const own = { ...spec, ...OWN };
  assert.equal(counted({ spec: own, compare: { by: "segment", where: "c = 3" } }).compare.where, BOTH);
  assert.equal(counted({ spec: own, compare: { by: "segment" } }).compare.where, SCOPE.filter.where);

  const periods = { spec: own, compare: { by: "period", from: "2026-01-01", to: "2026-01-09" } };
  assert.deepEqual(scopeIn(counted(periods).spec), { ...OWN, where: BOTH });
  assert.match(showOnBoard({ content: periods }, SCOPE).exception, /own dates/);

  const sql = { spec: own, view: "sql", sql: "SELECT 1" };
  assert.deepEqual(scopeIn(counted(sql).spec), OWN);
  assert.match(showOnBoard({ content: sql }, SCOPE).exception, /do not apply/);
});

test("a link holds only what differs from the saved board", () => {
  assert.equal(unsavedPart({ dates: { from: "2026-01-05", to: undefined }, filter: undefined }, SCOPE), undefined);
  assert.deepEqual(unsavedPart({ ...SCOPE, filter: null }, SCOPE), { filter: null });
});

test("the stored fixture's charts are read with their board's scope, and one of a later release is refused", () => {
  const [growth, later] = parseBoards(fixture("boards/1.json"), "The fixture").boards;
  const where = `"device" = 'mobile'`;
  const shared = { from: "2026-01-05", to: "2026-01-25", timeZone: "Europe/Oslo", where };
  const own = { from: undefined, to: "2026-01-10", timeZone: undefined, where };
  const shown = growth.charts.map((entry) => storeChart(showOnBoard(entry, growth).chart));
  assert.deepEqual(
    shown.map(({ spec, view }) => [spec.analysis ?? view, scopeIn(spec)]),
    [
      [undefined, shared],
      ["trend", shared],
      [undefined, own],
      ["retention", shared],
      ["paths", shared],
    ],
  );
  assert.throws(() => showOnBoard(later.charts[0], later), { code: "spec" });
});
