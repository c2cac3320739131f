import assert from "node:assert/strict";
import { test } from "node:test";
import { apiCounts, button, countsOn, follow, SPEC, STEPS, settled, sharedAs, visit } from "./support.mjs";

test("the copied link and spec give the numbers on screen, drill-down included", async (t) => {
  const drill = [{ column: "device", step: 1, value: "mobile" }];
  const page = await visit(t, { drill }, { permissions: ["clipboard-read", "clipboard-write"] });
  const counts = await countsOn(page);
  assert.deepEqual(await apiCounts(JSON.parse(await sharedAs(page, "Spec"))), counts);

  await button(page, "Share").click();
  await button(page, "Copy").click();
  await button(page, "Copied").waitFor();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(link, /#spec=/);
  await page.goto("about:blank");
  await page.goto(link);
  assert.deepEqual(await countsOn(page), counts);
});

test("the SQL of a funnel gives its counts, and a funnel that has none says so", async (t) => {
  const page = await visit(t);
  await settled(page);
  const specs = [
    { ...SPEC, where: "device <> 'tablet' OR city = 'city_1' -- a note", order: "strict", strictIncrease: true },
    { steps: [{ where: "TRUE" }, { event: STEPS, where: "price > 5 -- a note" }, "search"], maxStepDuration: "1m" },
    { steps: [STEPS[0], STEPS[0]], window: 90_000, maxStepDuration: 20_000 },
  ];
  for (const spec of specs) {
    await follow(page, { spec, view: "sql" });
    await settled(page);
    assert.deepEqual((await page.locator("td").allTextContents()).map(Number), await apiCounts(spec));
  }
  await follow(page, { spec: { ...SPEC, from: "2026-01-10" } });
  await button(page, "Share").click();
  await button(page.getByRole("dialog"), "SQL").click();
  await page.getByText("SQL has no form for dates").waitFor();
});

test("the chosen theme outlasts the visit", async (t) => {
  const page = await visit(t);
  await button(page, "Use the dark theme").click();
  await page.reload();
  await button(page, "Use the light theme").waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.style.colorScheme), "dark");
});
