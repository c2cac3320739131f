import assert from "node:assert/strict";
import { test } from "node:test";
import { answerTable, toCsv } from "edgefunnel";
import { fragment } from "../support/browser.mjs";
import * as web from "./support.mjs";

const { apiCounts, button, countsOn, dataset, downloadedBy, follow, SPEC, STEPS, settled, tableIn, visit } = web;

const money = (sum) => sum.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const onDevice = (steps, device) => steps.with(0, { event: STEPS[0], where: `device = '${device}'` });

/** Presses a number, and gives the total of the drawer that it opens. */
async function totalBehind(page, number) {
  await number.click();
  const total = await page.locator("dialog h3", { hasText: /\d/ }).first().textContent();
  await button(page, "Close").click();
  return Number(/[\d,]+/.exec(total)[0].replaceAll(",", ""));
}

test("optional steps, sums and sessions are drawn as the report has them", async (t) => {
  const steps = [STEPS[0], { event: "search", optional: true }, { event: STEPS[1], within: "10m", sum: "price" }];
  const spec = { steps, window: "1d", unit: { session: "30m" } };
  const report = await dataset.funnel(spec);
  const [first, optional, last] = report.steps;
  const page = await visit(t, { spec });
  assert.deepEqual(await countsOn(page), [first.count, optional.count, last.count]);
  assert.deepEqual(await page.locator(".step-title small").allTextContents(), [
    "optional",
    "within 10 minutes · sum of price",
  ]);
  assert.deepEqual(await page.locator(".optional dt").allTextContents(), ["From step 1", "Median"]);
  assert.match(await page.locator(".headlines").textContent(), /of [\d,]+ sessions.*dropped before add_to_cart/);
  const dropped = page.locator(".facts").getByTitle("Show who dropped between view_product and add_to_cart");
  assert.equal(web.toNumber(await dropped.textContent()), first.dropped);
  assert.equal(await totalBehind(page, dropped), first.dropped);
  assert.equal(await totalBehind(page, page.locator(".facts").getByText(money(last.sum))), last.count);

  await button(page, "Time to convert").click();
  await page.getByLabel("Between which steps").selectOption({ label: "view_product → search" });
  const bin = optional.timeToConvert.histogram.find(({ count }) => count > 0);
  assert.equal(await totalBehind(page, page.locator("tbody button.count").first()), bin.count);
  await follow(page, { spec, view: "next", step: 2 });
  await settled(page);
  const [[, , wentOn]] = (await tableIn(page)).filter(([name]) => name === STEPS[1]);
  const cell = page.locator("tr", { hasText: STEPS[1] }).getByTitle("Show who reached add_to_cart");
  assert.equal(await totalBehind(page, cell), wentOn);

  const trend = { interval: "week", attribution: "each" };
  const zoned = { ...spec, timeZone: "Asia/Tokyo", from: "2026-01-07" };
  const periods = (await dataset.funnel({ ...zoned, trend })).trend;
  await follow(page, { spec: { ...zoned, trend: { interval: "week" } }, view: "trend", step: 3 });
  await page.getByRole("heading", { name: "Sum of price by week of entry" }).waitFor();
  await settled(page);
  assert.deepEqual(
    await page.locator("tbody td:last-child").allTextContents(),
    periods.map(({ sums }) => money(sums[2])),
  );
  assert.deepEqual((await tableIn(page)).slice(0, 2), [
    ["Week of Jan 5, 2026 part of the week", ...periods[0].counts],
    ["Week of Jan 12, 2026", ...periods[1].counts],
  ]);
  assert.deepEqual((await dataset.funnel(JSON.parse(await web.sharedAs(page, "Spec")))).trend, periods);
  assert.match(await downloadedBy(page, button(page, "CSV")), /\nperiod,2026-01-12T00:00:00\+09:00,/);
});

test("a drill agrees with its row, and the way back finds the table as it was left", async (t) => {
  const breakdown = { column: ["city", "device"], limit: 10 };
  const page = await visit(t, { spec: { ...SPEC, breakdown } });
  await page.getByText("may add up to more than the whole").waitFor();
  await page.locator("thead").getByText("Conversion").click();
  await page.getByText(/^Only the 10 largest of \d+ values are sorted/).waitFor();
  await button(page, "Show more values").click();
  await settled(page);
  const rows = await tableIn(page);
  assert.equal(rows.length, 40);
  const shared = await dataset.funnel(JSON.parse(await web.sharedAs(page, "Spec")));
  assert.deepEqual(shared.breakdown.map(({ value, counts }) => [value.join(" · "), ...counts]).sort(), rows.toSorted());
  const [name, ...counts] = rows[30];
  const place = () => page.evaluate(() => [scrollY, document.activeElement.textContent]);

  for (const goBack of [() => button(page, "Everyone").click(), () => page.goBack()]) {
    await button(page, name).focus();
    const left = await place();
    assert.ok(left[0] > 0);
    await page.keyboard.press("Enter");
    assert.deepEqual(await countsOn(page), counts);
    await goBack();
    await page.locator("table").waitFor();
    await settled(page);
    assert.deepEqual([await tableIn(page), await place()], [rows, left]);
  }

  await follow(page, { spec: { ...SPEC, order: "any", breakdown: "device" } });
  await page.getByText("Rows do not drill down").waitFor();
  assert.equal(await page.getByTitle(/^Drill into/).count(), 0);
  const [[, entered]] = await tableIn(page);
  assert.equal(await totalBehind(page, page.locator("tbody .count").first()), entered);
});

test("a table edits the funnel once for a double click, and never when it is of an older funnel", async (t) => {
  const page = await visit(t, { spec: SPEC, view: "next" });
  const stepCount = async () => (await web.specOf(page)).steps.length;
  const add = button(page, /^Add .* as step/).first();
  await settled(page);
  await add.hover();
  // The next table is there by the second click.
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await settled(page);
  }
  assert.equal(await stepCount(), STEPS.length + 1);

  /** Presses before the edit can have been counted. */
  async function pressAfterEdit(target, fields) {
    await settled(page);
    await target.evaluate((element, hash) => {
      history.pushState(null, "", hash);
      dispatchEvent(new Event("hashchange"));
      queueMicrotask(() => element.click());
    }, fragment(fields));
    await settled(page);
  }

  await pressAfterEdit(add, { spec: SPEC, view: "next", step: 3 });
  assert.equal(await stepCount(), STEPS.length);

  const spec = { ...SPEC, breakdown: "device" };
  await follow(page, { spec });
  await pressAfterEdit(page.getByTitle(/^Drill into/).first(), { spec: { ...spec, order: "any" } });
  assert.equal(await web.fieldOf(page, "drill"), null);
});

test("every view shows the breakdown and the drill, or says that it does not", async (t) => {
  const spec = { ...SPEC, breakdown: "device", trend: { interval: "month" } };
  const page = await visit(t, { spec, view: "trend" });
  const trend = { interval: "month", attribution: "each" };
  const ofMobile = { ...SPEC, steps: onDevice(STEPS, "mobile") };
  const [{ counts }] = (await dataset.funnel({ ...ofMobile, trend })).trend;
  await button(page, "mobile").waitFor();
  assert.deepEqual((await tableIn(page))[0].slice(3, 5), [counts[3], counts[0]]);
  assert.equal(await totalBehind(page, page.locator("tbody .count").nth(2)), counts[3]);
  await button(page, "Share").click();
  await button(page, "Command").click();
  await page.getByText("It gives the trend of the whole funnel").waitFor();
  await button(page, "Close").click();

  await button(page, "Time to convert").click();
  await page.getByRole("region", { name: "Times by value" }).waitFor();
  assert.deepEqual((await tableIn(page))[0], ["mobile", (await apiCounts(ofMobile))[3]]);
  await button(page, "Next events").click();
  await page.getByText("is not split by device").waitFor();
  await button(page, "mobile").click();

  const trail = page.getByRole("navigation", { name: "Drill-down" });
  await button(page, "SQL").click();
  await page.getByRole("heading", { name: "1 row" }).waitFor();
  assert.deepEqual((await page.locator("td").allTextContents()).map(Number), await apiCounts(ofMobile));
  assert.equal(await trail.count(), 1);
  await page.getByLabel("SQL query").fill("SELECT COUNT(*) FROM events");
  await page.getByText("This is your own query").waitFor();
  assert.equal(await trail.count(), 0);

  await follow(page, { spec: { ...SPEC, from: "2026-01-10", exclude: [{ event: "search" }] }, view: "sql" });
  await page.getByText("SQL has no form for dates or exclusions. The query is an example").waitFor();
  await follow(page, { spec: { ...SPEC, breakdown: { column: "device", attribution: "first" } }, view: "trend" });
  await page.getByText("It cannot be split by device").waitFor();
});

test("only a whole and current result is saved, and each side under its own name", async (t) => {
  const page = await web.newPage(t);
  // While `held` is a list, the scan of the last shard waits in it.
  await page.addInitScript(() => {
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (...message) {
      const send = () => post.apply(this, message);
      return window.held && /"partial".*,\[2\],/.test(JSON.stringify(message)) ? window.held.push(send) : send();
    };
  });
  const saved = [];
  page.on("download", (download) => saved.push(download.suggestedFilename()));
  const pressCsv = () => button(page, "CSV").first().dispatchEvent("click");
  async function whileCounting(act) {
    await settled(page);
    await page.evaluate(() => {
      window.held = [];
    });
    await act();
    await page.evaluate(() => {
      const { held } = window;
      window.held = undefined;
      for (const send of held) send();
    });
    await settled(page);
  }

  await page.goto(web.server.url);
  await follow(page, { spec: SPEC, view: "sql", sql: "SELECT MAX(price) AS one FROM events" });
  await page.getByRole("columnheader", { name: "one" }).waitFor();
  await whileCounting(async () => {
    await page.getByLabel("SQL query").fill("SELECT COUNT(DISTINCT device) AS two FROM events");
    await pressCsv();
    await page.locator('.loaded[aria-busy="true"]').waitFor();
    await pressCsv();
  });
  assert.equal(await downloadedBy(page, button(page, "CSV")), "two\n3\n");

  const compare = { by: "period", to: "2026-01-16" };
  await follow(page, { spec: { ...SPEC, breakdown: "device" }, compare });
  await page.locator("tfoot").last().waitFor();
  await whileCounting(async () => {
    await follow(page, { spec: { ...SPEC, breakdown: "city" }, compare });
    await pressCsv();
    await page.getByText("Partial: 4 of 6 shards counted").waitFor();
    await pressCsv();
  });
  const ofB = { ...SPEC, to: compare.to, breakdown: { column: "city", attribution: "each" } };
  const table = toCsv(answerTable(ofB, await dataset.funnel(ofB), { readable: true }));
  assert.equal(await downloadedBy(page, button(page, "CSV").last()), table);
  await downloadedBy(page, button(page, "CSV").first());
  const ofSides = ["B", "A"].map((letter) => `funnel-${letter}-by-city-view_product-to-purchase.csv`);
  assert.deepEqual(saved, ["query-two.csv", ...ofSides]);
});

test("five steps, or four compared, fit at 1280 pixels with their long names whole", async (t) => {
  const steps = [...STEPS, "page_view"].map((event) => ({ event, label: `onboarding_privacy_policy_${event}_shown` }));
  const page = await visit(t);
  const overflowing = () =>
    page.locator("main").evaluate((main) => {
      const boxes = [...main.querySelectorAll(".scroller, .step-title, .step-title *, .facts, th *")];
      return boxes
        .filter((box) => box.clientWidth > 0 && box.scrollWidth > box.clientWidth + 1)
        .map((box) => box.textContent);
    });
  const breakdown = { expression: "'https://shop.example.com/catalogue/apparel/for+everyone/' || device" };
  await follow(page, { spec: { steps, breakdown } });
  await page.locator("tfoot").waitFor();
  assert.deepEqual(await overflowing(), []);
  await follow(page, { spec: { steps: steps.slice(0, 4) }, compare: { by: "period", to: "2026-01-16" } });
  await page.locator(".paired").waitFor();
  assert.deepEqual(await overflowing(), []);
});
