import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { answerTable, toCsv } from "edgefunnel";
import { collect } from "../funnel/support.mjs";
import * as web from "./support.mjs";

const { button, checkAccessible, follow, settled, toNumber, visit } = web;

const START = Date.parse("2026-01-05T23:30:00Z");
const row = (user, minute, event, city = "oslo", arm = "") =>
  [user, new Date(START + minute * 60_000).toISOString(), event, city, arm].join();

/** Ann converts, and later tries again: her cart then comes after 300 other events, and in another city. */
const ANN = [
  ...[row("ann", 0, "view"), row("ann", 1, "cart"), row("ann", 100, "view")],
  ...Array.from({ length: 300 }, (_, index) => row("ann", 100.1 + index / 10, "scroll")),
  ...[row("ann", 140, "cart", "lima"), row("ann", 3000, "view")],
];
/** Those who read a review mostly buy, and so do those in the arm B. Ten of them are in both arms. */
const CROWD = Array.from({ length: 400 }, (_, n) => {
  const [user, arm, hasRead] = [`u${n}`, n % 2 ? "B" : "A", n % 4 < 2];
  const buys = n % 11 < 2 + (hasRead ? 4 : 0) + (arm === "B" ? 3 : 0);
  return [
    hasRead && row(user, 1, "review"),
    n % 3 === 0 && row(user, 1, "help"),
    row(user, 2, "view", "oslo", arm),
    buys && row(user, 3, "cart"),
    n < 10 && row(user, 2000, "help", "oslo", "C"),
  ].filter(Boolean);
});
const csv = [
  "user_id,ts,event_name,city,arm",
  ...ANN,
  ...CROWD.flat(),
  row("newcomer", 2999, "view", "oslo", "B"),
].join("\n");
const folder = await web.buildDataset("drawer", csv, { shards: 3 });
const dataset = await web.openDataset({ after }, folder);
const url = await web.serve({ after }, folder);

const spec = { steps: ["view", "cart"], window: "1h" };
const drawerOf = (page) => page.locator("dialog.drawer");

async function listOn(page) {
  await page.locator("dialog tbody").waitFor();
  await settled(page);
  const total = toNumber(await page.locator("dialog h3").textContent());
  return { total, keys: await page.locator("dialog tbody th").allTextContents() };
}

async function listOf(query, selection) {
  const keys = (await collect(dataset.users(query, selection))).map(({ user }) => user);
  return { total: keys.length, keys: keys.slice(0, 50) };
}

function isInView(locator) {
  return locator.evaluate((element) => {
    const { x, y, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + 5, y + height / 2));
  });
}

test("the attempt that was pressed is explained, also by its link, with the filtered row to blame in view", async (t) => {
  const own = {
    ...spec,
    unit: { session: "45m" },
    where: "city = 'oslo'",
    cohort: { did: "scroll" },
    timeZone: "Asia/Tokyo",
  };
  const page = await visit(t, { spec: own, people: { step: 1 } }, { url, viewport: { width: 390, height: 600 } });
  const verdict = page.locator(".verdict");
  assert.deepEqual(await listOn(page), { total: 3, keys: ["ann", "ann", "ann"] });
  assert.match(await page.locator("dialog tbody td").first().textContent(), /^Jan 6, 2026, 8:30\sAM$/);
  await button(page, "ann").nth(1).click();
  await verdict.waitFor();

  await page.reload();
  await verdict.getByText("cart came 40 min after view, but does not pass the filter").waitFor();
  await verdict.getByText("Attempt 2 of 3").waitFor();
  const blamed = page.locator(".timeline li", { hasText: "the reason" });
  assert.match(await blamed.textContent(), /^cartthe reasonfiltered outcity lima10:50:00\sAM/);
  assert.deepEqual([await isInView(blamed), await isInView(verdict)], [true, true]);
  assert.deepEqual(await page.locator(".timeline .filled .name").allTextContents(), ["view"]);
  await page.getByText("305 events, of which the filter leaves out 1. A session ends after 45 minutes").waitFor();
  await checkAccessible(page, "a folded timeline");
  await button(page, "Show more events (292)").click();
  await button(page, "Show more events (92)").waitFor();

  await button(page, "Earlier attempt").click();
  await verdict.getByText("completed in 1 min").waitFor();
  await follow(page, { spec: own, user: "ann", attempt: { start: 5 } });
  await verdict.getByText("The attempt that the link names is not counted now").waitFor();
});

test("back from a timeline, a list has its rows, its scroll and its focus", async (t) => {
  const page = await visit(t, { spec, people: { step: 1 } }, { url });
  await button(page, "Show more than these 50").click();
  const user = page.locator("dialog tbody button").nth(120);
  const scrolled = () => page.locator(".dialog-body").evaluate(({ scrollTop }) => scrollTop);
  await user.scrollIntoViewIfNeeded();
  const top = await scrolled();
  for (const goBack of [() => page.keyboard.press("Enter"), () => page.goBack()]) {
    await user.press("Enter");
    await page.locator(".verdict").waitFor();
    await goBack();
    await user.and(page.locator(":focus")).waitFor();
    assert.deepEqual([await scrolled(), await page.locator("dialog tbody tr").count()], [top, 150]);
  }
});

test("an export outlasts a timeline and the drawer, has readable times, and ends only by Cancel", async (t) => {
  const own = { ...spec, timeZone: "Asia/Tokyo" };
  const compare = { by: "segment", where: "city = 'oslo'" };
  const page = await visit(t, { spec: own, compare, people: { step: 1, side: "B" } }, { url });
  const { keys } = await listOn(page);
  const saved = [];
  page.on("download", (download) => saved.push(download.suggestedFilename()));
  // The list has read only the first shard's keys, so an export waits for the others.
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await button(page, keys[0]).click();
  await page.locator(".verdict").waitFor();
  await button(page, "Back to the list").click();
  await page.context().route("**/users/*", (route) => released.then(() => route.continue()));

  await button(drawerOf(page), "NDJSON").click();
  await button(drawerOf(page), "Cancel").click();
  await button(drawerOf(page), "CSV").click();
  await drawerOf(page).locator("progress[max='3']").waitFor();
  await button(page, keys[0]).click();
  await button(page, "Close").click();
  await button(page, "Trend").click();
  await page.getByRole("progressbar", { name: "Shards exported" }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), release()]);

  const file = await readFile(await download.path(), "utf8");
  assert.equal(
    file,
    await text(dataset.exportUsers({ ...own, where: compare.where }, { step: 1 }, { readable: true })),
  );
  assert.match(file, /,2026-01-06T08:32:00.*\+09:00\n/);
  assert.match(saved.join(), /^B-Users-who-reached-view-[\w-]*city-oslo-\w+\.csv$/);
  await page.getByRole("list", { name: "Exports" }).waitFor({ state: "detached" });
});

test("the other analyses", async (t) => {
  const page = await visit(t, { spec }, { url });

  await t.test("retention and paths list their users, whose timelines mark the rows that count", async () => {
    const retention = { analysis: "retention", start: "view", return: "help", interval: "day" };
    await follow(page, { spec: retention, people: { period: 0, outcome: "absent" } });
    assert.deepEqual(await listOn(page), await listOf(retention, { period: 0, outcome: "absent" }));
    await follow(page, { spec: retention, people: { start: "2026-01-05", period: 2 } });
    await button(page, "u1").click();
    await page.locator(".timeline").waitFor();
    assert.deepEqual(await page.locator(".timeline .badge").allTextContents(), ["entry", "return, day 2"]);

    const paths = { analysis: "paths", anchor: "view" };
    await follow(page, { spec: paths, people: { path: ["cart"] } });
    const { keys, total } = await listOf(paths, { path: ["cart"] });
    assert.deepEqual(await listOn(page), { keys, total });
    await button(page, keys[0]).click();
    await page.locator(".timeline li", { hasText: "the path starts here" }).getByText("view").waitFor();
    assert.equal(await page.locator(".verdict").count(), 0);
  });

  await t.test("drivers say what is significant, take columns, and open the users of each count", async () => {
    await follow(page, { spec: { ...spec, count: "attempts" } });
    await button(page, "Drivers").click();
    await button(page, "Count users").click();
    await button(page, "Add property").click();
    await web.pick(page, "arm");
    await page.getByRole("rowheader", { name: "arm = A" }).waitFor();
    await settled(page);
    const namesIn = (group) => page.locator(`tbody.${group} .name`).allTextContents();
    assert.deepEqual(await Promise.all(["higher", "lower", "unclear"].map(namesIn)), [
      ["review", "arm = B"],
      ["arm = A"],
      ["help"],
    ]);
    const query = { analysis: "drivers", spec, columns: ["arm"] };
    const { drivers } = await dataset.analyze(query);
    const [review] = drivers;
    assert.deepEqual(
      (await page.locator("tr", { hasText: "review" }).locator(".count").allTextContents()).map(toNumber),
      [review.with, review.without].flatMap(({ converted, users }) => [converted, users]),
    );
    assert.equal(await web.downloadedBy(page, button(page, "CSV")), toCsv(answerTable(query, { drivers })));
    await checkAccessible(page, "drivers");

    await page.getByTitle("Show who reached view too recently to tell").click();
    assert.deepEqual(await listOn(page), { total: 1, keys: ["newcomer"] });
    await button(page, "Close").click();
    await page.getByTitle("Show who reached the step without review").click();
    assert.deepEqual(await listOn(page), await listOf(query, { driver: review, side: "without" }));
    await button(page, "Dropped").click();
    await page.getByRole("dialog", { name: "Users who did not go on from view to cart" }).waitFor();
    assert.deepEqual(await listOn(page), await listOf(query, { driver: review, side: "without", outcome: "dropped" }));
  });

  await t.test(
    "an experiment is set up from its tab, and shows lift, who is left out, and a mismatch of sizes",
    async () => {
      await follow(page, { spec, view: "experiment" });
      await button(page, "Set up an experiment").click();
      await web.pick(page, "arm");
      await page.getByRole("option", { name: /^A/ }).click();
      await page.getByText("Significantly higher").waitFor();
      await page.keyboard.press("Escape");

      const own = { ...spec, experiment: { column: "arm", control: "A" } };
      const report = await dataset.funnel(own);
      const [, { lift, liftInterval, counts }] = report.experiment.variants;
      const [shown, low, high] = [lift, ...liftInterval].map((share) => `+${(100 * share).toFixed(1)}%`);
      assert.equal(await page.locator(".variants .estimated:has(.higher)").textContent(), `${shown}${low} to ${high}`);
      const steps = page.getByRole("region", { name: "Steps of the variants" });
      assert.deepEqual((await web.tableIn(steps))[1], ["B", ...counts]);
      assert.deepEqual(await page.locator(".stats dd").allTextContents(), ["10", "1", "1"]);
      assert.equal(
        await web.downloadedBy(page, button(page, "CSV")),
        toCsv(answerTable(own, report, { readable: true })),
      );
      await checkAccessible(page, "an experiment");

      await steps.getByTitle("Show who reached cart").last().click();
      assert.deepEqual(await listOn(page), await listOf(own, { step: 2, variant: { value: "B" } }));
      await button(page, "Close").click();
      await page.getByTitle("Show who is in several variants").click();
      assert.deepEqual(await listOn(page), await listOf(own, { step: 1, variant: { kind: "mixed" } }));
      await button(page, "Close").click();
      await page.getByTitle("Show who entered too recently").click();
      assert.deepEqual(await listOn(page), { total: 1, keys: ["newcomer"] });

      const experiment = { ...own.experiment, weights: { A: 9, B: 1 } };
      await follow(page, { spec: { ...spec, experiment }, view: "experiment" });
      await page.getByText("(A 50.0%, B 50.0%) are too far from the intended split (A 90.0%, B 10.0%)").waitFor();
      assert.deepEqual(await page.locator(".variants .badge").allTextContents(), ["Control", "Not to be trusted"]);
    },
  );
});
