import assert from "node:assert/strict";
import { test } from "node:test";
import * as web from "./support.mjs";

const { button, apiCounts, countsOn, follow, pick, SPEC, STEPS, specOf, toNumber, visit } = web;

test("it opens on a guessed funnel with the API's numbers, in the reader's locale", async (t) => {
  const page = await visit(t, {}, { locale: "de-DE" });
  const { steps, conversion } = await web.dataset.funnel({ steps: STEPS });
  assert.deepEqual(
    await countsOn(page),
    steps.map(({ count }) => count),
  );
  const losses = steps.slice(0, -1).flatMap(({ dropped, pending }) => [dropped, pending]);
  assert.deepEqual((await page.locator(".facts .count").allTextContents()).map(toNumber), losses);
  const [rate, loss] = await page.locator(".figures > div").allTextContents();
  assert.ok(rate.includes(conversion.toLocaleString("de-DE", { style: "percent", minimumFractionDigits: 1 })), rate);
  assert.ok(loss.includes(`${steps[0].dropped} dropped before add_to_cart`), loss);
  assert.match(await page.locator("footer").textContent(), /\d ms · .*Newest event 30\. Jan\. 2026/);
});

test("each control of the builder reaches the URL and the counts, and Back undoes it", async (t) => {
  const page = await visit(t, { spec: { steps: ["page_view", "add_to_cart"] } });
  const first = await countsOn(page);
  assert.match(await page.locator("footer").textContent(), /\d ms · .*B read in/);
  const isClosed = () => page.locator(":popover-open").waitFor({ state: "detached" });

  await button(page, /^Event of step 1/).click();
  await pick(page, "view_pro");
  await isClosed();
  await button(page, "Add step").click();
  await pick(page, "purch");
  await button(page, "Filter step 3").waitFor();

  await button(page, "Filter step 1").click();
  await pick(page, "dev");
  await page.getByRole("option", { name: /^mobile \d/ }).click();
  await button(page, "device is mobile").click();
  await page.getByRole("option", { name: /^tablet \d/ }).click();
  await page.keyboard.press("Escape");

  await button(page, "Filter step 2").click();
  await pick(page, "price");
  await page.getByLabel("Number").fill("2.5");
  await page.keyboard.press("Enter");

  await button(page, "Exclude").click();
  await pick(page, "search");
  await page.getByLabel("Start of exclusion 1").selectOption({ label: "step 2" });
  await button(page, /^Window/).click();
  await button(page, "1 hour").click();
  await button(page, /^Dates/).click();
  await page.getByLabel("First day").fill("2026-01-05");
  await page.getByLabel("Last day").fill("2026-01-20");
  await page.keyboard.press("Escape");
  await button(page, /^Count/).click();
  await button(page, /^Attempts/).click();

  const spec = {
    steps: [
      { event: "view_product", where: `"device" IN ('mobile', 'tablet')` },
      { event: "add_to_cart", where: '"price" > 2.5' },
      "purchase",
    ],
    window: "1h",
    from: "2026-01-05",
    to: "2026-01-21",
    exclude: [{ event: "search", after: 2, before: 3 }],
    count: "attempts",
  };
  assert.deepEqual(await specOf(page), spec);
  const counts = await apiCounts(spec);
  assert.ok(counts[2] > 0);
  assert.deepEqual(await countsOn(page), counts);

  await page.reload();
  assert.deepEqual(await countsOn(page), counts);
  await button(page, "device is mobile or tablet").waitFor();
  await page.goBack();
  await button(page, "Count: Users").waitFor();
  assert.deepEqual(await countsOn(page), await apiCounts({ ...spec, count: "users" }));
  await follow(page, { spec: { steps: ["page_view", "add_to_cart"] } });
  assert.deepEqual(await countsOn(page), first);
});

test("steps are reordered by keyboard and by drag, and removed", async (t) => {
  const page = await visit(t, { spec: SPEC });
  const [view, cart, checkout, purchase] = STEPS;
  await button(page, /^Move step 1/).focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  assert.deepEqual((await specOf(page)).steps, [cart, checkout, view, purchase]);

  await button(page, /^Move step 4/).dragTo(button(page, /^Move step 2/));
  assert.deepEqual((await specOf(page)).steps, [cart, purchase, checkout, view]);
  await button(page, "Remove step 3").click();
  assert.deepEqual(await countsOn(page), await apiCounts({ ...SPEC, steps: [cart, purchase, view] }));
});

test("a saved cohort is chosen, turned round and dropped", async (t) => {
  const folder = await web.buildDataset("with-cohort", web.csv);
  const dataset = await web.openDataset(t, folder);
  await dataset.saveCohort("searchers", { steps: ["search"] }, { step: 1 });
  const page = await visit(t, { spec: SPEC }, { url: await web.serve(t, folder) });
  const everyone = await countsOn(page);
  await button(page, "Are in a cohort").click();
  await button(page, /^searchers/).click();
  const inside = await countsOn(page);
  assert.deepEqual(inside, await apiCounts({ ...SPEC, cohort: "searchers" }, dataset));
  await page.getByLabel("In or out").selectOption({ label: "Not in" });
  assert.deepEqual(
    await countsOn(page),
    everyone.map((count, step) => count - inside[step]),
  );

  await follow(page, { spec: { ...SPEC, cohort: "gone" } });
  await page.getByText('The dataset has no cohort "gone"').waitFor();
  await button(page, "Remove user rule 1").click();
  assert.deepEqual(await countsOn(page), everyone);
});

test("an empty step says why, and a wrong link or spec says what is wrong", async (t) => {
  const page = await visit(t, { spec: { ...SPEC, steps: [STEPS[0], { event: STEPS[1], where: "price > 9999" }] } });
  const counts = await apiCounts({ ...SPEC, steps: STEPS.slice(0, 2) });
  await page.getByText(`Without the filter on step 2, ${counts[1]} users would.`).waitFor();
  await button(page, "Remove that rule").press("Enter");
  assert.deepEqual(await countsOn(page), counts);
  await page.locator("main :focus").waitFor();

  const cases = [
    [{ steps: [STEPS[0], "add_to_kart"] }, "The data has no event named add_to_kart."],
    [{ ...SPEC, from: "2030-01-01" }, "Without the dates"],
    [{ ...SPEC, window: 1 }, "Without the time limit"],
    [{ ...SPEC, where: "colour = 'red'" }, /^The filter on all events: unknown column "colour"/],
    [{ steps: [STEPS[0], { where: "colour = 'red'" }] }, /^Step 2's filter: unknown column "colour"/],
    [{ ...SPEC, windwo: "1h" }, /windwo/],
    ['{"steps": [', "The spec is not JSON"],
  ];
  for (const [spec, message] of cases) {
    await follow(page, { spec });
    await page.locator(".notice").getByText(message).waitFor();
  }
  await button(page, "Start a new funnel").click();
  assert.deepEqual(await countsOn(page), await apiCounts({ steps: STEPS }));
});

test("a behavioural cohort is built rule by rule, and comes back from its link", async (t) => {
  const page = await visit(t, { spec: SPEC });
  const seen = new Set([String(await countsOn(page))]);
  async function expectCohort(cohort) {
    const counts = await countsOn(page);
    assert.deepEqual((await web.specOf(page)).cohort, cohort);
    assert.deepEqual(counts, await apiCounts({ ...SPEC, cohort }));
    assert.ok(!seen.has(String(counts)), "the change should change the counts");
    seen.add(String(counts));
  }

  await button(page, "Did an event").click();
  await web.pick(page, "search");
  await page.getByLabel("Times of user rule 1").fill("2");
  await page.keyboard.press("Tab");
  await button(page, "Filter user rule 1").click();
  await web.pick(page, "device");
  await web.pick(page, "mobile");
  const searched = { did: { event: "search", where: `"device" = 'mobile'` }, atLeast: 2 };
  await expectCohort(searched);

  await button(page, "Did an event").click();
  await web.pick(page, "purchase");
  await page.getByLabel("Frequency of user rule 2").selectOption({ label: "Never" });
  const rules = [searched, { not: { did: "purchase" } }];
  await expectCohort({ and: rules });
  await button(page, "Any of these").click();
  await page.reload();
  await button(page, "device is mobile").waitFor();
  await expectCohort({ or: rules });
});
