// Retention and paths on screen, against the API's answers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { answerTable, toCsv } from "edgefunnel";
import {
  buildDataset,
  button,
  checkAccessible,
  countsOn,
  dataset,
  downloadedBy,
  fieldOf,
  follow,
  pick,
  SPEC,
  serve,
  settled,
  sharedAs,
  specOf,
  toNumber,
  visit,
} from "./support.mjs";

const RETENTION = { analysis: "retention", start: "view_product", return: "add_to_cart", periods: 6 };
const PATHS = { analysis: "paths", anchor: "add_to_cart", depth: 3, limit: 2 };
const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, colorScheme: "dark" };

/** For each row of the triangle, its size and then the count in each cell. One that has not ended is negative. */
async function triangleOn(page) {
  await settled(page);
  const rows = await page.locator(".triangle tbody tr").evaluateAll((all) => {
    return all.map((row) =>
      [...row.querySelectorAll(":scope > td > .count")].map(
        (count) => (count.querySelector("small") ?? count).textContent,
      ),
    );
  });
  return rows.map((texts) =>
    texts.map((text) => (text.includes("so far") ? `${toNumber(text)} so far` : toNumber(text))),
  );
}

/** The rows that a slice of a report should have. By the calendar, a cohort has one running period. */
function rowsOf({ entered, curve, cohorts }) {
  const average = [entered, ...curve.filter(({ size }) => size > 0).map(({ returned }) => returned)];
  const own = cohorts.map(({ size, returned, ended }) => {
    const whole = ended.filter(Boolean).length;
    return [size, ...returned.slice(0, whole), ...returned.slice(whole, whole + 1).map((count) => `${count} so far`)];
  });
  return [average, ...own];
}

async function nodesOn(page) {
  await settled(page);
  const texts = await page.locator(".nodes").evaluateAll((columns) => {
    return columns.map((column) => [...column.querySelectorAll(".node > p .count")].map((count) => count.textContent));
  });
  return texts.map((column) => column.map(toNumber));
}

const nodesOf = ({ entered, columns }) => [[entered], ...columns.map((nodes) => nodes.map(({ count }) => count))];

/** Presses a number, and checks that the drawer lists the users of a selection. */
async function checkOpens(page, press, spec, selection) {
  await press();
  const expected = [];
  for await (const { user } of dataset.users(spec, selection)) expected.push(String(user));
  assert.ok(expected.length > 0);
  const drawer = page.locator("dialog.drawer");
  await drawer.locator("tbody tr").first().waitFor();
  await settled(page);
  const listed = await drawer.locator("tbody th").allTextContents();
  assert.deepEqual(
    listed.map((text) => text.trim()),
    expected.slice(0, listed.length),
  );
  assert.equal(toNumber(await drawer.locator("h3").first().textContent()), expected.length);
  await page.keyboard.press("Escape");
  await drawer.waitFor({ state: "detached" });
}

async function choose(page, setting, option) {
  await button(page, new RegExp(`^${setting}: `)).click();
  await button(page.locator(":popover-open"), option).click();
}

test("retention shows the API's numbers, marks what is unfinished or cut, and opens each number's users", async (t) => {
  const { cohorts: all } = await dataset.analyze(RETENTION);
  const wednesday = new Date(all[1].start + 2 * 86_400_000).toISOString().slice(0, 10);
  const spec = { ...RETENTION, entry: "each", from: wednesday, timeZone: "Asia/Tokyo" };
  const report = await dataset.analyze(spec);
  const page = await visit(t, { spec });
  assert.deepEqual(await triangleOn(page), rowsOf(report));
  const rows = page.locator(".triangle tbody tr");
  assert.equal(await rows.nth(1).locator(".cut").count(), 1);
  assert.equal(await rows.nth(2).locator(".cut").count(), 0);
  await checkAccessible(page, "retention");

  const { start } = report.cohorts[0];
  const cell = (row, period) => rows.nth(row).locator(".cell > .count").nth(period);
  await checkOpens(page, () => cell(1, 1).click(), spec, { start, period: 1 });
  assert.equal(await cell(1, 1).evaluate((own) => own === document.activeElement), true);
  const byKeys = async () => {
    for (const key of ["ArrowLeft", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  };
  await checkOpens(page, byKeys, spec, { period: 0 });
  assert.equal(await page.locator('.triangle button:not([tabindex="-1"])').count(), 1);
  await button(page, "Did not return").click();
  await checkOpens(page, () => cell(1, 1).click(), spec, { start, period: 1, outcome: "absent" });
  await button(page, "Returned").click();

  const broken = { ...spec, breakdown: { column: "device", limit: 1 } };
  await follow(page, { spec: broken });
  const split = await dataset.analyze(broken);
  const other = split.breakdown.at(-1);
  await button(page, "All other values").click();
  const averages = [split, ...split.breakdown.slice(0, -1)].map((slice) => rowsOf(slice)[0]);
  assert.deepEqual(await triangleOn(page), [...averages, ...rowsOf(other)]);
  await checkOpens(page, () => cell(averages.length, 1).click(), broken, { period: 1, bucket: other });
  assert.equal(await downloadedBy(page, button(page, "CSV")), toCsv(answerTable(broken, split, { readable: true })));
});

test("paths show the API's numbers, and each node, link and path opens its users", async (t) => {
  const report = await dataset.analyze(PATHS);
  const page = await visit(t, { spec: PATHS });
  assert.deepEqual(await nodesOn(page), nodesOf(report));
  const listed = await page.locator(".common-paths .count").allTextContents();
  assert.deepEqual(
    listed.map(toNumber),
    report.paths.map(({ count }) => count),
  );
  assert.equal(await page.locator(".ribbons path").count(), report.columns[0].length + report.links.flat().length);
  await checkAccessible(page, "paths");

  const second = page.locator(".nodes").nth(2);
  await checkOpens(page, () => second.locator(".other > p .count").click(), PATHS, {
    column: 1,
    node: { kind: "other" },
  });
  await checkOpens(page, () => page.locator(".common-paths .count").nth(1).click(), PATHS, {
    path: report.paths[1].values,
  });

  const { to } = report.links[0].filter(({ from }) => from === 0).toSorted((a, b) => a.to - b.to)[0];
  const link = { column: 0, node: report.columns[0][0], next: report.columns[1][to] };
  const ribbon = page.locator(".ribbons").nth(1).locator("path").first();
  await checkOpens(page, () => ribbon.dispatchEvent("click"), PATHS, link);
  const byKeys = async () => {
    await page.locator(".node-name").first().focus();
    for (const key of ["ArrowRight", "Enter"]) await page.keyboard.press(key);
    await page.getByRole("table", { name: "Went on to" }).getByRole("button").first().press("Enter");
  };
  await checkOpens(page, byKeys, PATHS, link);
  assert.equal(await page.locator(".node-name:focus").count(), 1);
  assert.equal(await downloadedBy(page, button(page, "CSV")), toCsv(answerTable(PATHS, report, { readable: true })));

  await page.keyboard.press("Escape");
  await page.locator(".node-name").nth(1).click();
  await button(page, "Leave it out of paths").click();
  await choose(page, "Direction", /^before/);
  await choose(page, "Steps", "2 steps");
  const edited = { ...PATHS, hide: [link.node.value], direction: "before", depth: 2 };
  assert.deepEqual(await specOf(page), edited);
  assert.deepEqual(await nodesOn(page), nodesOf(await dataset.analyze(edited)));
});

test("another analysis keeps the scope, and a funnel's drop-off leads to its paths and back", async (t) => {
  const scope = { where: "device <> 'tablet'", from: "-20d", timeZone: "Asia/Tokyo", cohort: { did: "search" } };
  const funnel = { ...SPEC, ...scope };
  const drill = [{ column: "device", step: 1, value: "mobile" }];
  const page = await visit(t, { spec: funnel, drill });
  const counts = await countsOn(page);

  await button(page, "Paths around begin_checkout").click();
  await button(page, /^What those who dropped did instead/).click();
  const lost = await specOf(page);
  assert.deepEqual(lost.anchor.selection, { step: 2, outcome: "dropped" });
  const { steps } = await dataset.funnel(lost.anchor.funnel);
  assert.deepEqual(
    steps.map(({ count }) => count),
    counts,
  );
  await page.locator(".sankey").waitFor();
  assert.equal((await nodesOn(page))[0][0], steps[1].dropped);
  assert.deepEqual(JSON.parse(await sharedAs(page, "Spec")), lost);
  const [, input] = /^edgefunnel paths .* --spec - <<'SPEC'\n(.*)\nSPEC$/s.exec(await sharedAs(page, "Command"));
  assert.equal((await dataset.paths(JSON.parse(input))).entered, steps[1].dropped);
  await checkAccessible(page, "paths from a funnel");
  await button(page, "Back to the funnel").click();
  assert.deepEqual([await specOf(page), JSON.parse(await fieldOf(page, "drill"))], [funnel, drill]);
  await page.locator('[aria-label="Paths around begin_checkout"]:focus').waitFor();

  await button(page, "Retention").click();
  const guess = await specOf(page);
  assert.deepEqual(guess, { analysis: "retention", start: "view_product", interval: "day", ...scope });
  assert.equal(await fieldOf(page, "drill"), null);
  await button(page, /^Event of the return/).click();
  await pick(page, "purchase");
  await choose(page, "Clock", /^since their entry/);
  await choose(page, "Interval", /^month/);
  await button(page, "Remove device <> 'tablet'").click();
  const { where, ...wider } = scope;
  assert.deepEqual(await specOf(page), {
    analysis: "retention",
    start: "view_product",
    return: "purchase",
    interval: "month",
    ...wider,
  });
  await button(page, "Funnel").click();
  assert.deepEqual(await specOf(page), { ...SPEC, ...wider });
});

test("a screen whose code could not be fetched is tried again without a reload", async (t) => {
  const page = await visit(t, { spec: SPEC });
  await settled(page);
  await page.route("**/paths-view-*.js", (route) => route.abort(), { times: 1 });
  await page.evaluate(() => Object.assign(window, { isSameLoad: true }));
  await button(page, "Paths").click();
  await button(page, "Try again").click();
  await page.locator(".sankey").waitFor();
  assert.equal(await page.evaluate(() => window.isSameLoad), true);
});

test("long and hostile names stay text, and both screens fit a phone", async (t) => {
  const hostile = '<img src=x onerror="alert(1)">';
  const urls = ["a", "b"].map((end) => `https://shop.example/${"very-long-folder/".repeat(5)}${end}`);
  const rows = [0, 1, 2].flatMap((day) => {
    return [hostile, ...urls, "=1+1"].map((event, index) => {
      return { user: `u${day % 2}`, time: `2026-01-0${day + 1}T10:0${index}:00Z`, event, [hostile]: event };
    });
  });
  const url = await serve(t, await buildDataset("analyses", rows.map((row) => JSON.stringify(row)).join("\n")));

  const spec = { analysis: "paths", anchor: hostile, by: hostile, hide: [`</title>${hostile}`] };
  const page = await visit(t, { spec }, { url, ...PHONE });
  await settled(page);
  const shown = await page.locator(".node-name").allTextContents();
  assert.deepEqual(shown, [hostile, ...urls.map((own) => new URL(own).pathname), "=1+1", "Nothing more"]);
  await checkAccessible(page, "paths on a phone");
  await page.locator(".node-name").nth(1).tap();
  await page.locator(":popover-open .node-links").first().waitFor();
  await checkAccessible(page, "a node's panel");

  await follow(page, {
    spec: { analysis: "retention", start: hostile, interval: "day", breakdown: hostile, where: "event <> 'x'" },
  });
  await button(page.locator(".triangle"), hostile).tap();
  await page.getByText("Only events where event <> 'x'").waitFor();
  await checkAccessible(page, "retention on a phone");
  assert.equal(await page.locator("main img, .builder img").count(), 0);
});
