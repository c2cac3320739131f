// A chart of any analysis as a value: in a link, stored, and with another scope.

import assert from "node:assert/strict";
import { test } from "node:test";
import { toJson } from "edgefunnel";
import { loadPage } from "../support/page-modules.mjs";

const page = await loadPage(["model/chart", "model/json", "model/link"]);
const { chartIn, fragmentOf, parseExactly, parseFragment, readChart, scopeOf, specOf, storeChart, withScope } = page;

const plain = (value) => parseExactly(toJson(value));

const SCOPE = {
  where: "country = 'DE'",
  from: "-30d",
  to: 2n ** 60n,
  asOf: "2026-03-01",
  timeZone: "Asia/Tokyo",
  cohort: { and: ["paying", { not: { did: "refund", atLeast: 2 } }] },
};
const FUNNEL = { steps: ["view", "buy"], window: "1d", ...SCOPE };
const RETENTION = {
  analysis: "retention",
  start: { event: ["sign_up", "invite"], where: "plan = 'pro'", label: "Joined" },
  return: "buy",
  ...{ interval: "day", periods: 14, entry: "each", clock: "rolling", mode: "onOrAfter" },
  breakdown: { column: ["device", "plan"], limit: 3 },
  ...SCOPE,
};
const RULES = { direction: "before", depth: 6, by: "url", hide: ["/", 7], collapse: false, gap: "1h", limit: 9 };
const PATHS = { analysis: "paths", anchor: { where: "url = '/'" }, ...RULES, pathLimit: 0, ...SCOPE };
const FROM_FUNNEL = { analysis: "paths", anchor: { funnel: FUNNEL, selection: { step: 1, outcome: "dropped" } } };
const SPECS = [FUNNEL, RETENTION, PATHS, FROM_FUNNEL, { analysis: "retention", start: "view" }];

test("every field of every analysis comes back from a link and from storage", () => {
  for (const spec of SPECS) {
    const chart = readChart({ spec });
    assert.deepEqual(plain(specOf(chart)), spec);
    assert.deepEqual(chartIn(parseFragment(fragmentOf(chart)).route), chart);
    assert.deepEqual(readChart(plain(storeChart(chart))), chart);
  }
});

test("a scope with its conditions goes into any analysis, and comes back from its link", () => {
  const scope = { where: [{ column: "plan", operator: "in", values: ["pro"] }], from: "2026-01-05", to: undefined };
  for (const spec of SPECS) {
    const linked = chartIn(parseFragment(fragmentOf(withScope(readChart({ spec }), scope))).route);
    const { where, from, to } = scopeOf(linked);
    assert.deepEqual({ where, from, to }, scope);
  }
});

test("a spec that the page would misread is refused by name", () => {
  const refusals = [
    [{ analysis: "retention" }, /no field "start"/],
    [{ ...RETENTION, window: "1d" }, /unknown field "window"/],
    [{ ...RETENTION, interval: "year" }, /wrong value in the field "interval"/],
    [{ ...PATHS, anchor: {} }, /field "anchor"/],
    [{ ...FROM_FUNNEL, from: "2026-01-01" }, /"from" belongs in the anchor's funnel/],
    [{ analysis: "sankey" }, /"analysis" must be/],
  ];
  for (const [spec, message] of refusals) assert.throws(() => readChart({ spec }), message);
});
