// A saved funnel is a link's fragment under a name, so these stand for both.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { open } from "edgefunnel";
import { loadPage } from "../support/page-modules.mjs";
import { copyOf, FIXTURES } from "./fixtures.mjs";

const MODELS = ["drill", "funnel", "funnel-sql", "link", "sides", "snippets"];
const page = await loadPage(MODELS.map((name) => `model/${name}`));
const dataset = await open(await copyOf("shop"));
const info = await dataset.info();
after(() => dataset.close());

const lines = readFileSync(join(FIXTURES, "links.ndjson"), "utf8").trim().split("\n");
const countsOf = async (spec) => (await dataset.funnel(spec)).steps.map(({ count }) => count);

for (const [index, line] of lines.entries()) {
  const { fragment, counts, spec, sql } = JSON.parse(line);

  test(`the release's link ${index + 1} opens whole, and gives its counts, its spec and its SQL`, async () => {
    const { route, problem } = page.parseFragment(fragment);
    assert.equal(problem, undefined);
    assert.equal(page.fragmentOf(route), fragment);
    const { funnel, compare, drill = [] } = route;
    const sides = page.sidesOf(funnel, compare, drill, info);
    assert.deepEqual(await Promise.all(sides.map((side) => countsOf(page.toSpec(side.funnel)))), counts);

    const drilled = page.drillInto(funnel, drill);
    assert.deepEqual(await countsOf(JSON.parse(page.specJson(page.toSpec(drilled)))), counts[0]);
    const ownSql = page.funnelSql(drilled, info);
    assert.deepEqual(ownSql && (await dataset.query(ownSql)).rows, sql && counts);
    // A drill puts the link's SQL in parentheses.
    if (drill.length === 0) assert.deepEqual([page.specJson(page.toSpec(drilled)), ownSql], [spec, sql]);
  });
}
