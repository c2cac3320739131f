import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { toCsv } from "edgefunnel";
import { collect } from "../funnel/support.mjs";
import * as web from "./support.mjs";

const { button, apiCounts, countsOn, dataset, downloadedBy, follow, settled, tableIn, visit } = web;
const { SPEC, STEPS } = web;

/** The open drawer's total, and the keys that it lists. */
async function usersOn(page) {
  await page.locator("dialog h3", { hasText: /\d/ }).waitFor();
  await settled(page);
  const keys = await page.locator("dialog tbody th").allTextContents();
  return { total: web.toNumber(await page.locator("dialog h3").textContent()), keys };
}

async function usersOf(spec, selection) {
  const keys = (await collect(dataset.users(spec, selection))).map(({ user }) => user);
  return { total: keys.length, keys: keys.slice(0, 50) };
}

/** What a command prints for a spec on the shop. */
function cliText(command, spec, args) {
  return web.cli([command, web.shop, ...args, "--spec", "-"], JSON.stringify(spec));
}

test("the breakdown sorts, exports and drills down, and the breadcrumb leads back", async (t) => {
  const spec = { ...SPEC, breakdown: { column: "device", attribution: "each" } };
  const page = await visit(t, { spec: { ...SPEC, breakdown: "device" } });
  const { breakdown } = await dataset.funnel(spec);
  const rows = breakdown.map(({ value, counts }) => [value, ...counts]);
  await settled(page);
  assert.deepEqual(await tableIn(page), rows);
  await page.locator("thead").getByText("device").click();
  assert.deepEqual(await tableIn(page), rows.toSorted());
  const table = await cliText("funnel", spec, ["--format", "csv", "--readable"]);
  assert.equal(await downloadedBy(page, button(page, "CSV")), table);

  await page.locator("tbody").getByText("tablet").click();
  const steps = STEPS.with(0, { event: STEPS[0], where: "device = 'tablet'" });
  assert.deepEqual(await countsOn(page), await apiCounts({ ...SPEC, steps }));
  await button(page, "city").click();
  await page.locator("tbody").getByText("city_0", { exact: true }).click();
  const deeper = STEPS.with(0, { event: STEPS[0], where: "device = 'tablet' AND city = 'city_0'" });
  assert.deepEqual(await countsOn(page), await apiCounts({ ...SPEC, steps: deeper }));
  const crumbs = page.getByRole("navigation", { name: "Drill-down" }).getByRole("listitem");
  assert.deepEqual(await crumbs.allTextContents(), ["Everyone", "device is tablet", "city is city_0"]);

  await button(page, "Everyone").click();
  await settled(page);
  assert.deepEqual(await tableIn(page), rows.toSorted());
});

test("a number opens its users, who export as in the CLI, and a user opens their timeline", async (t) => {
  const spec = { ...SPEC, breakdown: { column: "device", attribution: "each" } };
  const page = await visit(t, { spec: { ...SPEC, breakdown: "device" } });
  const args = ["--at", "2", "--outcome", "dropped", "--readable"];
  const exported = await cliText("users", spec, args);
  const everyKey = exported.match(/(?<=\n)[^,\n]+/g);

  await page.locator('.facts [title="Show who dropped between add_to_cart and begin_checkout"]').click();
  assert.deepEqual(await usersOn(page), { total: everyKey.length, keys: everyKey.slice(0, 50) });
  assert.equal(await downloadedBy(page, button(page.getByRole("dialog"), "CSV")), exported);
  const lines = await text(
    dataset.exportUsers(spec, { step: 2, outcome: "dropped" }, { format: "ndjson", readable: true }),
  );
  assert.equal(await downloadedBy(page, button(page, "NDJSON")), lines);

  await button(page, everyKey[1]).click();
  const { reason, timeline } = await dataset.explainUser(spec, everyKey[1]);
  assert.equal(await page.locator(".verdict").textContent(), `Reached 2 of 4 steps${reason.message}.`);
  const filled = timeline.filter(({ step }) => step).map(({ event }) => event);
  assert.deepEqual(await page.locator(".timeline .filled .name").allTextContents(), filled);

  await page.keyboard.press("Escape");
  await page.locator("tr", { hasText: "tablet" }).getByTitle("Show who reached purchase").click();
  assert.deepEqual(await usersOn(page), await usersOf(spec, { step: 4, bucket: { kind: "value", value: "tablet" } }));
});

test("the trend, the times, the next events and SQL show the API's numbers", async (t) => {
  const page = await visit(t, { spec: SPEC });
  const isDrawn = () =>
    page.waitForFunction(() => {
      const canvas = document.querySelector("canvas");
      return canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    });

  await button(page, "Trend").click();
  await button(page, "Week").click();
  await settled(page);
  const { trend, steps } = await dataset.funnel({ ...SPEC, trend: { interval: "week", attribution: "each" } });
  assert.deepEqual(
    (await tableIn(page)).map(([, ...counts]) => counts),
    trend.map(({ counts }) => counts),
  );
  await isDrawn();
  await page.locator("tr", { hasText: "Week of Jan 5, 2026" }).getByTitle("Show who reached add_to_cart").click();
  assert.equal((await usersOn(page)).total, trend[1].counts[1]);
  await button(page, "Close").click();

  await button(page, "Time to convert").click();
  await page.getByLabel("Between which steps").selectOption({ label: "add_to_cart → begin_checkout" });
  await settled(page);
  const bars = steps[2].timeToConvert.histogram.map(({ count }) => count);
  assert.deepEqual(
    (await tableIn(page)).map(([, count]) => count),
    bars,
  );
  await isDrawn();
  await page.locator("tr", { hasText: "1 min to 2 min" }).locator(".count").click();
  const timeToConvert = { after: 2, from: 60_000, to: 120_000 };
  assert.deepEqual(await usersOn(page), await usersOf(SPEC, { step: 3, timeToConvert }));
  await button(page, "Close").click();
  await page.locator("canvas").click();
  const picked = await usersOn(page);
  assert.ok(bars.includes(picked.total));
  assert.equal(picked.keys.length, Math.min(picked.total, 50));
  await button(page, "Close").click();

  await button(page, "Next events").click();
  await settled(page);
  const { events } = await dataset.analyze({ analysis: "next", spec: SPEC, step: 1 });
  const rows = events.map(({ event, converted, pending, dropped }) => {
    return [event ?? "Nothing more", converted + pending + dropped, converted, pending, dropped];
  });
  assert.deepEqual(await tableIn(page), rows.slice(0, 12));
  await page.locator("tr", { hasText: "search" }).getByTitle("Show who dropped").click();
  const { total, keys } = await usersOn(page);
  assert.deepEqual([total, keys.length], Array(2).fill(events.find(({ event }) => event === "search").dropped));
  await button(page, "Close").click();

  await button(page, "SQL").click();
  const sql = "SELECT city, COUNT(DISTINCT user_id) AS users FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 7";
  await page.getByLabel("SQL query").fill(sql);
  await page.getByRole("heading", { name: "7 rows" }).waitFor();
  const answer = toCsv(await dataset.query(sql));
  assert.deepEqual(await page.locator("th, td").allTextContents(), answer.trim().split(/[,\n]/));
  assert.equal(await downloadedBy(page, button(page, "CSV")), answer);
  await page
    .getByLabel("SQL query")
    .fill("SELECT DISTINCT city FROM events WHERE match(city, '_[12]$') AND ts < now64()");
  await page.getByRole("heading", { name: "2 rows" }).waitFor();
  await page.getByLabel("SQL query").fill("SELECT nope FROM events");
  await page.getByRole("alert").getByText("The SQL has a mistake").waitFor();
});

test("two segments or two periods stand side by side", async (t) => {
  const page = await visit(t, { spec: { ...SPEC, where: "device = 'mobile'" }, compare: { by: "segment" } });
  const sideBySide = async (a, b) => {
    const [first, second] = await Promise.all([apiCounts({ ...SPEC, ...a }), apiCounts({ ...SPEC, ...b })]);
    return first.flatMap((count, index) => [count, second[index]]);
  };
  await button(page, "Add filter to B").click();
  await web.pick(page, "device");
  await page.getByRole("option", { name: /^desktop/ }).click();
  const expected = await sideBySide({ where: "device = 'mobile'" }, { where: "device = 'desktop'" });
  assert.deepEqual(await countsOn(page), expected);
  await page.locator(".side-b .reached-count .count").last().click();
  assert.equal((await usersOn(page)).total, expected.at(-1));

  await follow(page, { spec: SPEC });
  await button(page, "Periods").click();
  const halves = await sideBySide({ from: "2026-01-16" }, { to: "2026-01-16" });
  assert.deepEqual(await countsOn(page), halves);
});
