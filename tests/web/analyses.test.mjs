// What the screens of retention and paths say of a report, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { loadPage } from "../support/page-modules.mjs";

const page = await loadPage(["retention/cells", "paths/diagram", "paths/names", "model/switching"]);

const at = Date.parse;
const node = (value, count) => ({ kind: "value", value, count });
const ended = (count) => ({ kind: "ended", value: null, count });

test("a cohort is cut only where the dates take part of its period, whatever its length", () => {
  const cut = (start, interval, from, to) => {
    const report = { interval, timeZone: "America/New_York", timeUnit: "ms" };
    return page.cutPart({ start: at(start) }, report, { start: at(from), end: at(to) });
  };
  const [february, march, shortDay, nextDay] = ["02-01T05", "03-01T05", "03-08T05", "03-09T04"].map(
    (time) => `2026-${time}:00Z`,
  );
  assert.equal(cut(february, "month", february, march), undefined);
  assert.equal(cut(shortDay, "day", shortDay, nextDay), undefined);
  assert.deepEqual(cut(march, "month", shortDay, nextDay), { start: at(shortDay), end: at(nextDay) });
});

test("one period runs at a time by the calendar, and two can on a rolling clock", () => {
  const report = { interval: "week", timeUnit: "ms", asOf: at("2026-01-21") };
  const begun = (clock, flags) =>
    page.periodsBegun({ asked: { clock }, report }, { start: at("2026-01-05"), ended: flags });
  assert.equal(begun("calendar", [true, true, false, false]), 3);
  assert.equal(begun("rolling", [true, false, false, false]), 3);
  assert.equal(begun("calendar", [true, true]), 2);
});

test("ribbons fill each node without overlap, and the diagram stops once every path has ended", () => {
  const columns = [[node("a", 3), node("b", 2)], [node("c", 4), ended(1)], [ended(5)], [ended(5)]];
  const link = (from, to, count) => ({ from, to, count });
  const links = [[link(1, 0, 2), link(0, 1, 1), link(0, 0, 2)], [link(0, 0, 4), link(1, 0, 1)], [link(0, 0, 5)]];
  const diagram = page.diagramOf({ entered: 5, columns, links });
  assert.equal(diagram.columns.length, 4);
  const stacked = diagram.ribbons[1].map(({ from, to, above }) => [from.value, to.value, above.from, above.to]);
  assert.deepEqual(stacked, [
    ["a", "c", 0, 0],
    ["a", null, 2, 0],
    ["b", "c", 0, 2],
  ]);
});

test("the commonest host is left out of URLs, unless two names would then look alike", () => {
  const names = (...values) => {
    const nodes = values.map((value) => node(value, 1));
    return nodes.map(page.namesOf({ columns: [nodes], paths: [], direction: "after" }).nameOf);
  };
  assert.deepEqual(names("https://a.test/x", "https://a.test/", "https://b.test/x"), ["/x", "/", "https://b.test/x"]);
  assert.deepEqual(names("https://a.test/x", "/x"), ["https://a.test/x", "/x"]);
});

test("retention is guessed from a step that joins, and paths find a name where there is no event column", () => {
  const columns = [{ name: "time", unit: "ms" }, ...["user", "page"].map((name) => ({ name, type: "text" }))];
  const info = { columns, roles: { user: "user", time: "time", event: null }, minTime: 0, maxTime: at("1972-01-01") };
  const chart = { funnel: { steps: [{ event: ["visit"] }, { event: ["Signed Up"], within: "1h" }], window: "1d" } };
  const { start, interval } = page.switched(chart, "retention", undefined, info).retention;
  assert.deepEqual([start.event, start.within, interval], [["Signed Up"], undefined, "month"]);
  assert.equal(page.switched(chart, "paths", undefined, info).paths.by, "page");
});
