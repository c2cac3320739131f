// The builder's editors: each option reaches the counts, and none shows what is not counted.

import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { append } from "edgefunnel/write";
import { fragment } from "../support/browser.mjs";
import { csvFile } from "../support/dataset.mjs";
import * as web from "./support.mjs";

const { button, countsOn, follow, pick, SPEC, STEPS, specOf, visit } = web;
const [VIEW, CART, CHECKOUT, PURCHASE] = STEPS;

async function expectSpec(page, spec) {
  const counts = await countsOn(page);
  assert.deepEqual(await specOf(page), spec);
  assert.deepEqual(counts, await web.apiCounts(spec));
}

async function enter(page, label, text) {
  await page.getByRole("textbox", { name: label, exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function pickIn(page, opener, text) {
  await button(page, opener).click();
  await pick(page, text);
}

const pressEscape = (page) => page.keyboard.press("Escape");
const isDimmed = (page) => page.locator(".results").evaluate((results) => getComputedStyle(results).opacity < 1);
const focused = (page, name) => page.locator(":focus").and(button(page, name)).waitFor();

test("each option of a funnel has an editor", async (t) => {
  const page = await visit(t, { spec: SPEC }, { timezoneId: "Asia/Tokyo" });
  await countsOn(page);
  const scripts = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .map(({ name }) => name)
      .filter((name) => name.endsWith(".js")),
  );
  assert.ok(new Set(scripts).size < 12 && !scripts.some((name) => name.includes("step-options")), String(scripts));

  await button(page, "Options of step 2").click();
  await page.getByRole("checkbox", { name: "Optional" }).check();
  await page.getByRole("checkbox", { name: "First time only" }).check();
  await pressEscape(page);
  await button(page, "Options of step 4").click();
  assert.ok(await page.getByRole("checkbox", { name: "Optional" }).isDisabled());
  await enter(page, "Time limit after step 3", "1.5");
  await pickIn(page, /^Sum/, "price");
  await pressEscape(page);
  const steps = [
    VIEW,
    { event: CART, optional: true, firstTime: true },
    CHECKOUT,
    { event: PURCHASE, within: "1.5h", sum: "price" },
  ];

  await button(page, /^Count/).click();
  await button(page, /^Sessions One/).click();
  await enter(page, "A session ends at a pause longer than", "45");
  await pressEscape(page);
  await button(page, /^Dates:/).click();
  await button(page, "Last 14 days").click();
  await button(page, /^Dates:/).click();
  await button(page, /^Time zone/).click();
  await page.getByRole("listbox").getByRole("option").first().waitFor();
  const [own, second] = await page.getByRole("listbox").getByRole("option").allTextContents();
  assert.deepEqual([own, second], ["Asia/Tokyothis browser, UTC+09:00", "UTC"]);
  await pick(page, "new york");
  await pressEscape(page);

  await button(page, /^Breakdown/).click();
  await page.getByLabel("By several properties").check();
  await page.getByRole("option", { name: /^device/ }).click();
  await page.getByRole("option", { name: /^city/ }).click();
  await page.getByLabel("Attribution").selectOption({ label: "First touch" });
  await pressEscape(page);
  const breakdown = { column: ["device", "city"], attribution: "first" };
  const spec = { ...SPEC, steps, from: "-14d", timeZone: "America/New_York", breakdown };
  await expectSpec(page, { ...spec, unit: { session: "45m" } });

  await button(page, /^Count/).click();
  await pickIn(page, /^Accounts/, "city");
  await pickIn(page, /^Breakdown/, "SQL");
  await enter(page, "SQL expression", "prize > 20");
  await page
    .getByRole("alert")
    .getByText(/Unknown column "prize"/)
    .waitFor();
  await enter(page, "SQL expression", "price > 20");
  await button(page, "Breakdown: first price > 20").waitFor();
  spec.breakdown = { expression: "price > 20", attribution: "first" };
  await expectSpec(page, { ...spec, unit: { column: "city" } });

  await button(page, "Variants").click();
  await pickIn(page, "Set up the experiment", "device");
  await page.getByRole("option", { name: /^desktop/ }).click();
  await page.getByText("The funnel now counts users").waitFor();
  await page.getByLabel("meant to be uneven").check();
  await enter(page, "Share of mobile", "3");
  await pressEscape(page);
  await pickIn(page, "Put an exposure event first", "page_view");
  assert.equal(await web.fieldOf(page, "view"), "experiment");
  await button(page, "Steps").click();
  const experiment = { column: "device", control: "desktop", weights: { desktop: 1, mobile: 3, tablet: 1 } };
  await expectSpec(page, {
    ...spec,
    steps: ["page_view", ...steps],
    breakdown: { ...spec.breakdown, step: 2 },
    experiment,
  });

  await follow(page, { spec: { ...SPEC, timeZone: "Asia/Tokyo", cohort: { did: "search" } } });
  await pickIn(page, "Group", PURCHASE);
  await page.getByLabel("Users match in user rule 2").selectOption({ label: "None of these" });
  await button(page, /^Dates of user rule 2.1/).click();
  await page.getByLabel("First day").fill("2026-01-10");
  await pressEscape(page);
  const cohort = { and: [{ did: "search" }, { not: { or: [{ did: PURCHASE, from: "2026-01-10T00:00:00+09:00" }] } }] };
  await expectSpec(page, { ...SPEC, timeZone: "Asia/Tokyo", cohort });
});

test("what is typed outlasts a new commit, and what is not counted says so at its control", async (t) => {
  const folder = join(web.scratch, "polled");
  await cp(web.shop, folder, { recursive: true });
  const page = await web.newPage(t);
  await page.clock.install();
  const link = fragment({ spec: { ...SPEC, window: "90 minutes" } });
  await page.goto((await web.serve(t, folder)) + link);

  /** It moves the data's last day, and changes no count. */
  async function commitOn(day) {
    await append([csvFile(`user_id,ts,event_name\nlate,${Date.UTC(2026, 5, day)},scroll\n`)], folder);
    await web.passTimeUntil(page, page.getByText(`Newest event Jun ${day}, 2026`));
  }
  await button(page, "Window: 90 minutes").click();
  const box = page.getByRole("textbox", { name: "From the first step to the last" });
  assert.equal(await box.inputValue(), "90");
  await box.fill("1");
  await commitOn(1);
  await page.keyboard.type("4");
  assert.deepEqual([await box.inputValue(), await isDimmed(page)], ["14", true]);
  await page.keyboard.press("Enter");
  await button(page, "Window: 14 minutes").waitFor();
  await enter(page, "From the first step to the last", "0");
  await button(page.getByRole("alert"), "Keep 14").click();
  assert.deepEqual([await box.inputValue(), await isDimmed(page)], ["14", false]);
  await box.fill("20");
  await page.goBack();
  await page.locator(":popover-open").waitFor({ state: "detached" });
  assert.equal((await specOf(page)).window, "90 minutes");

  await button(page, /^Dates:/).click();
  await page.getByLabel("First day").fill("2026-07-25");
  await page.getByText("The first day is after the last.").waitFor();
  assert.deepEqual([(await specOf(page)).from, await isDimmed(page)], [undefined, true]);
  await button(page, "Keep the days as they were").click();
  await page.getByLabel("First day").focus();
  await page.keyboard.type("0125202");
  await page.getByText("A day is not complete yet.").waitFor();
  await commitOn(2);
  await page.keyboard.type("6");
  await pressEscape(page);
  await expectSpec(page, { ...SPEC, window: "90 minutes", from: "2026-01-25" });

  await follow(page, { spec: SPEC });
  await pickIn(page, "Filter step 2", "price");
  await enter(page, "Number", "abc");
  await page.getByRole("alert").getByText("Type a number").waitFor();
  await enter(page, "Number", "1,000");
  await button(page, "price > 1000").waitFor();

  await pickIn(page, "Filter step 1", "device");
  await pick(page, "mobile");
  await button(page, "device is mobile").click();
  await page.getByRole("option", { name: /^mobile/ }).click();
  await page.getByText("A filter needs a value.").waitFor();
  await page.getByRole("option", { name: /^tablet/ }).click();
  await page.getByLabel("Operator").selectOption({ label: "contains" });
  await page.getByText('still counts "device is mobile or tablet"').waitFor();
  for (const label of ["is set", "is not"]) await page.getByLabel("Operator").selectOption({ label });
  await button(page, "device is not mobile, tablet").waitFor();
  await pressEscape(page);

  const urls = ["Mens", "Womens"].map((end) => `https://shop.example.com/${"apparel/".repeat(9)}${end}`);
  const filters = [[{ column: "city", operator: "in", values: urls }]];
  await follow(page, { spec: { ...SPEC, where: `"city" IN ('${urls.join("', '")}')` }, filters });
  const chip = button(page, `city is ${urls.join(" or ")}`);
  assert.ok(await chip.evaluate((own) => own.scrollWidth <= own.clientWidth), "the chip cuts its text");

  await follow(page, { spec: { ...SPEC, steps: [VIEW, { event: CART, label: "Cart" }] } });
  await button(page, /^Event of step 2/).click();
  await page.getByLabel("Match any of several").check();
  await page.getByRole("option", { name: /^add_to_cart/ }).click();
  await page.getByText("One event has to stay.").waitFor();
  await page.getByLabel("Match any of several").uncheck();
  await page.getByRole("option", { name: /^purchase/ }).click();
  await expectSpec(page, { ...SPEC, steps: [VIEW, PURCHASE] });
});

test("a removal takes one thing, says what went with it, and can be undone", async (t) => {
  const spec = { ...SPEC, exclude: [{ event: "search", after: 2, before: 3 }] };
  const drill = [{ column: "device", step: 3, value: "mobile" }];
  const page = await visit(t, { spec, drill });
  await button(page, "Remove step 1").dblclick();
  await focused(page, /^Move step 1/);
  const moved = { ...spec, steps: STEPS.slice(1), exclude: [{ event: "search", after: 1, before: 2 }] };
  assert.deepEqual(await specOf(page), moved);
  assert.deepEqual(JSON.parse(await web.fieldOf(page, "drill")), [{ ...drill[0], step: 2 }]);

  await button(page, "Remove step 2").press("Enter");
  await page.getByText("The exclusion of search went with it. The drill into mobile went with its step.").waitFor();
  await focused(page, /^Move step 2/);
  await button(page, "Undo").click();
  await focused(page, /^Move step 2/);
  assert.deepEqual(await specOf(page), moved);

  await follow(page, { spec, drill });
  await button(page, /^Order/).click();
  await button(page, /^in any order .* This removes exclusions/).click();
  await expectSpec(page, { ...SPEC, order: "any" });
  await page.keyboard.press("Control+z");
  assert.deepEqual([await specOf(page), JSON.parse(await web.fieldOf(page, "drill"))], [spec, drill]);
  await follow(page, { spec: { ...spec, order: "any" } });
  await button(page, "Count them in order").click();
  await expectSpec(page, spec);
  const overlapping = { ...SPEC, steps: ["device = 'mobile'", "price > 1"].map((where) => ({ event: CART, where })) };
  await follow(page, { spec: { ...overlapping, order: "any" } });
  await page.locator(".sentence").getByText("One event can match both step 1 and step 2").waitFor();
  await button(page, "Count them in order").click();
  await expectSpec(page, overlapping);

  const filtered = { ...SPEC, where: "device = 'mobile'" };
  await follow(page, { spec: filtered });
  await button(page, "Segments").click();
  assert.equal(JSON.parse(await web.fieldOf(page, "compare")).where, filtered.where);
  await pickIn(page, "Add filter to A", "city");
  await pick(page, "city_0");
  await button(page, "city is city_0").waitFor();
  await button(page, "Periods").click();
  await button(page, "Off").click();
  await expectSpec(page, filtered);
});

test("no key changes the funnel in passing, and a phone shows the folded rules and large targets", async (t) => {
  const spec = { ...SPEC, where: "device = 'mobile'", exclude: [{ event: "search", after: 1, before: 4 }] };
  const page = await visit(t, { spec }, { viewport: { width: 390, height: 800 } });
  const rules = page.getByRole("list", { name: "Rules in force" });
  await rules.getByText("Only events where device = 'mobile'").waitFor();
  await rules.getByText("search between steps 1 and 4").waitFor();
  await button(page, /^Edit the 4 steps/).click();

  await button(page, /^Event of step 3/).press("Enter");
  await page.getByRole("listbox").getByRole("option").first().waitFor();
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.locator(":popover-open").waitFor({ state: "detached" });
  await page.getByLabel("End of exclusion 1").press("ArrowUp");
  await pressEscape(page);
  await expectSpec(page, spec);

  const small = await page
    .locator(":is(.builder, .tabs) :is(button, select, summary):visible")
    .evaluateAll((controls) => {
      const isSmall = ({ width, height }) => Math.min(width, height) < 43.5;
      return controls.filter((control) => isSmall(control.getBoundingClientRect())).map(({ outerHTML }) => outerHTML);
    });
  assert.deepEqual(small, []);
  const heights = await page.locator("button.count:visible").evaluateAll((all) => all.map((own) => own.offsetHeight));
  assert.equal(Math.min(...heights), 44);
  await web.checkAccessible(page, "the unfolded builder");
});
