import assert from "node:assert/strict";
import { cp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { folderStore } from "edgefunnel";
import { editBoards, readBoards } from "edgefunnel/boards";
import { siteFiles } from "../../dist/node/dashboard.js";
import { TOKENS } from "../edge/support.mjs";
import { copyOf, FIXTURES } from "../release/fixtures.mjs";
import { fragment } from "../support/browser.mjs";
import { edge } from "./edge-support.mjs";
import {
  apiCounts,
  button,
  checkAccessible,
  countsOn,
  follow,
  newPage,
  passTimeUntil,
  SPEC,
  scratch,
  serve,
  servePages,
  settled,
  sharedAs,
  shop,
  visit,
} from "./support.mjs";

const SEARCH = { steps: ["search", "purchase"], window: "1h" };

const site = join(scratch, "boards-site");
const folder = join(site, "shop");
await cp(shop, folder, { recursive: true });
const store = folderStore(folder);
const url = await serve({ after }, folder);

/** Leaves the dataset with one board, "team", of the given specs by name. */
async function startWith(specs, fields = {}) {
  await rm(join(folder, "boards.json"), { force: true });
  const charts = Object.entries(specs).map(([name, spec]) => ({ id: name, name, content: { spec } }));
  if (charts.length > 0) await colleague({ type: "addBoard", board: { id: "team", name: "Team", charts, ...fields } });
}

const colleague = (edit) => editBoards(store, [edit]);
const onTeam = (type, chartId, fields) => ({ type, boardId: "team", chartId, ...fields });
const stored = async (from = store) => (await readBoards(from)).boards[0];
const storedNames = async (from) => (await stored(from)).charts.map(({ name }) => name);

const card = (page, name) => page.getByRole("article", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name, exact: typeof name === "string" });
const rulesOn = (scope) => scope.locator(".chart-rules li").allTextContents();

async function showsCharts(page, names) {
  await page.waitForFunction((expected) => {
    const shown = [...document.querySelectorAll("article")].map((article) => article.ariaLabel);
    return String(shown) === String(expected) && document.querySelector('.chart-cards[aria-busy="false"]');
  }, names);
}

async function choose(page, menu, choice) {
  await button(page, `Options of ${menu}`).click();
  await button(page, choice).click();
}

async function saveAs(page, name) {
  await button(page, "Save to a board").click();
  await typeName(page, name);
}

/** The dialog's box has the focus, and what is typed replaces the name in it. */
async function typeName(page, name) {
  await page.locator("dialog input:focus").waitFor();
  await page.keyboard.type(name);
  await page.keyboard.press("Enter");
}

async function openBoard(page, name) {
  await button(page, "Boards").click();
  await link(page, name).click();
}

test("charts are saved with the dataset, a name in use is asked about, and another port has them", async (t) => {
  await startWith({});
  const page = await visit(t, { spec: SPEC }, { url });
  await saveAs(page, "Checkout");
  await page.getByText("It is on My board").waitFor();
  await button(page, "Keep exploring").click();

  await follow(page, { spec: SEARCH });
  await saveAs(page, "Checkout");
  await page.getByText("already has a chart named").waitFor();
  await page.keyboard.press("Enter");
  await checkAccessible(page, "the save dialog");
  assert.deepEqual((await stored()).charts[0].content.spec, SPEC);
  await button(page, "Keep both").click();
  await page.getByText("It is on My board").waitFor();
  const specs = (await stored()).charts.map(({ content }) => content.spec);
  assert.deepEqual(specs, [SPEC, SEARCH]);

  await page.goto(await serve(t, folder));
  await openBoard(page, /^My board/);
  for (const [index, spec] of specs.entries()) {
    assert.deepEqual(await countsOn(card(page, "Checkout").nth(index)), await apiCounts(spec));
  }
  await checkAccessible(page, "a board");
});

test("a board is made, renamed and duplicated, and a chart that was replaced on request comes back by undo", async (t) => {
  await startWith({ Checkout: SPEC }, { timeZone: "Asia/Tokyo" });
  const before = await stored();
  const page = await visit(t, { spec: SEARCH }, { url });
  await saveAs(page, "Checkout");
  await page.getByLabel("Keep this chart's dates").check();
  await button(page, "Save chart").click();
  await button(page, "Replace it").click();
  await button(page, "Keep exploring").click();
  assert.deepEqual((await stored()).charts, [{ ...before.charts[0], content: { spec: SEARCH }, ownDates: true }]);
  const undone = page.waitForResponse((response) => response.request().method() === "POST");
  await button(page, "Undo").click();
  await undone;
  assert.deepEqual(await stored(), before);

  await button(page, "Boards").click();
  await button(page, "New board").click();
  await page.getByLabel("Board name").fill("Draft");
  await page.keyboard.press("Enter");
  await choose(page, "the board", "Rename…");
  await page.getByLabel("Name", { exact: true }).fill("Launch");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Launch" }).waitFor();
  await choose(page, "the board", "Duplicate");
  await page.getByRole("heading", { name: "Copy of Launch" }).waitFor();
  const names = (await readBoards(store)).boards.map(({ name }) => name);
  assert.deepEqual(names, ["Team", "Launch", "Copy of Launch"]);
});

test("a board's dates and filter count on each chart, are named there, and stay in the link until saved", async (t) => {
  const own = { ...SEARCH, to: "2026-01-10", where: "price > 0 OR price IS NULL" };
  const dates = { from: "2026-01-05", to: "2026-01-20" };
  const paths = { analysis: "paths", anchor: { funnel: own, selection: { step: 1 } }, where: "price > 9" };
  await startWith({ Checkout: SPEC, Search: own, Paths: paths }, { dates, timeZone: "Asia/Tokyo" });
  const where = "device = 'mobile'";
  const page = await visit(t, { board: "team", scope: { filter: { where } } }, { url });
  const shared = { ...dates, timeZone: "Asia/Tokyo", where };
  const both = `(${own.where}) AND ${where}`;
  assert.deepEqual(await countsOn(card(page, "Checkout")), await apiCounts({ ...SPEC, ...shared }));
  assert.deepEqual(await countsOn(card(page, "Search")), await apiCounts({ ...own, ...shared, where: both }));
  const [days, ...rules] = await rulesOn(card(page, "Search"));
  assert.match(days, /^Jan 5\W+19/);
  const [ofBoard, ofChart] = [where, own.where].map((filter) => `Only events where ${filter}`);
  assert.deepEqual(rules, ["Asia/Tokyo", ofBoard, "In order within 1 hour", ofChart]);
  const ofPaths = ["search → purchase, in order within 1 hour", "Paths follow only events where price > 9"];
  assert.deepEqual(await rulesOn(card(page, "Paths")), [days, "Asia/Tokyo", ofBoard, ...ofPaths, ofChart]);

  const reached = (await apiCounts({ ...SPEC, ...shared })).at(-1);
  await card(page, "Checkout").locator(".reached-count button").last().click();
  await page.locator("dialog tbody tr").first().waitFor();
  await settled(page);
  assert.match(await page.getByRole("dialog").textContent(), new RegExp(`(?<![\\d,])${reached} users`));
  await button(page, "Close").click();

  await choose(page, "Search", "Keep its own dates");
  await card(page, "Search").getByText("Keeps its own dates").waitFor();
  assert.deepEqual(await countsOn(card(page, "Search")), await apiCounts({ ...own, where: both }));

  await button(page, "Share").click();
  const shareable = await page.getByRole("textbox", { name: "Link" }).inputValue();
  assert.equal(shareable, url + fragment({ board: "team", scope: { filter: { where } } }));
  await button(page, "Close").click();

  assert.equal((await stored()).filter, undefined);
  // The dates are changed while the filter is being saved.
  let release;
  const changed = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/boards", (route) => changed.then(() => route.continue()));
  await button(page, "Save for everyone").click();
  await button(page, "Use each chart's own dates").click();
  release();
  await page.getByText("Saved the dates and filters").waitFor();
  assert.deepEqual((await stored()).filter, { where });
  await button(page, "Reset").waitFor();
  assert.deepEqual(await countsOn(card(page, "Checkout")), await apiCounts({ ...SPEC, where }));
});

test("a colleague's filter is shown before it can be overwritten", async (t) => {
  await startWith({ A: SEARCH });
  const [own, other] = ["device = 'tablet'", "device = 'mobile'"].map((where) => ({ filter: { where } }));
  const page = await visit(t, { board: "team", scope: own }, { url });
  await card(page, "A").waitFor();
  await colleague({ type: "changeBoard", boardId: "team", set: other });
  await button(page, "Save for everyone").click();
  await page.getByText("Someone else has changed").waitFor();
  await page.getByText(`in place of ${other.filter.where}`).waitFor();
  assert.deepEqual((await stored()).filter, other.filter);
});

test("charts are renamed, moved and removed one at a time, and a removal is undone", async (t) => {
  await startWith({ A: SEARCH, B: SEARCH, C: SEARCH, Later: { analysis: "forecast" } });
  const page = await visit(t, { board: "team" }, { url });
  await card(page, "Later").getByRole("alert").waitFor();
  await choose(page, "B", "Rename…");
  await typeName(page, "<b>B</b>");
  await showsCharts(page, ["A", "<b>B</b>", "C", "Later"]);
  await button(page, "Move A").press("ArrowRight");
  await showsCharts(page, ["<b>B</b>", "A", "C", "Later"]);
  await page.locator('[aria-label="Move A"]:focus').waitFor();
  await button(page, "Move A").dragTo(card(page, "<b>B</b>"));
  await showsCharts(page, ["A", "<b>B</b>", "C", "Later"]);

  // The second click comes after the next chart has moved under the pointer.
  await button(page, "Remove A").click();
  await showsCharts(page, ["<b>B</b>", "C", "Later"]);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await button(page, "Undo").click();
  await showsCharts(page, ["A", "<b>B</b>", "C", "Later"]);

  const before = await stored();
  await choose(page, "the board", "Delete…");
  await button(page, "Delete the board").click();
  await page.getByText("Deleted Team").waitFor();
  assert.equal(await stored(), undefined);
  await button(page, "Undo").click();
  await card(page, "A").waitFor();
  assert.deepEqual(await stored(), before);
});

test("the focus stays in the page when the button that was pressed goes", async (t) => {
  await startWith({ A: SEARCH }, { timeZone: "Asia/Tokyo" });
  const page = await visit(t, { spec: SPEC }, { url });
  await saveAs(page, "B");
  await button(page, "Open the board").press("Enter");
  await page.locator("main.board:focus .board-head").waitFor();
  await button(page, "Use each chart's own dates").press("Enter");
  await page.locator(".scope-bar:focus-within").waitFor();
  await button(page, "Save for everyone").press("Enter");
  await page.getByText("Saved the dates and filters").waitFor();
  await page.locator(".scope-bar:focus-within").waitFor();
  await link(page, "A").press("Enter");
  await page.locator("main.results:focus").waitFor();
});

test("a colleague's change shows without a reload, and saving back never overwrites one unasked", async (t) => {
  await startWith({ Checkout: SPEC }, { filter: { where: "device = 'mobile'" } });
  const page = await newPage(t);
  await page.clock.install();
  await page.goto(url + fragment({ board: "team" }));
  await showsCharts(page, ["Checkout"]);
  await colleague({ type: "addChart", boardId: "team", chart: { id: "s", name: "Search", content: { spec: SEARCH } } });
  await passTimeUntil(page, card(page, "Search"));
  await showsCharts(page, ["Checkout", "Search"]);

  async function editInExplorer(view) {
    await link(page, "Checkout").click();
    await page.getByText("without the board's dates and filters").waitFor();
    await button(page.getByRole("navigation", { name: "Views" }), view).click();
  }

  await editInExplorer("Time to convert");
  assert.doesNotMatch(await sharedAs(page, "Link"), /editing=/);
  await colleague(onTeam("changeChart", "s", { set: { name: "Searches" } }));
  await button(page, "Save changes").click();
  await showsCharts(page, ["Checkout", "Searches"]);
  assert.deepEqual((await stored()).charts[0].content, { spec: SPEC, view: "time" });

  await editInExplorer("Trend");
  // No poll may tell the page first.
  await page.route("**/boards", async (route) => {
    const isSave = route.request().method() === "POST";
    if (isSave) await colleague(onTeam("changeChart", "Checkout", { set: { content: { spec: SEARCH } } }));
    await route.continue();
  });
  await button(page, "Save changes").click();
  await page.getByText("It has been changed there since you opened it").waitFor();
  await button(page, "Keep both").click();
  await showsCharts(page, ["Checkout", "Copy of Checkout", "Searches"]);
  const contents = (await stored()).charts.map(({ content }) => content);
  assert.deepEqual(contents.slice(0, 2), [{ spec: SEARCH }, { spec: SPEC, view: "trend" }]);
});

test("a static host's boards are read-only, and saving goes to the browser or says why not", async (t) => {
  await startWith({ Checkout: SPEC });
  for (const [name, bytes] of await siteFiles("shop/")) await folderStore(site).write(name, bytes);
  const page = await visit(t, { board: "team" }, { url: await servePages(t, site) });
  assert.deepEqual(await countsOn(card(page, "Checkout")), await apiCounts(SPEC));
  await page.getByText("on a static host, which can only be read").waitFor();
  assert.equal(await button(page, "Remove Checkout").count(), 0);

  await link(page, "Checkout").click();
  await saveAs(page, "Mine");
  await page.getByRole("status").getByText("Saved in this browser only").waitFor();
  await button(page, "Keep exploring").click();

  await follow(page, { src: "shop?token=new", spec: SEARCH });
  await page.evaluate(() => {
    for (let size = 2 ** 22; size >= 1; size /= 2) {
      try {
        localStorage.setItem("filler", (localStorage.getItem("filler") ?? "") + "x".repeat(size));
      } catch {}
    }
  });
  await saveAs(page, "One too many");
  await page.getByText("storage is full, so nothing was saved").waitFor();
  await button(page, "Close").click();
  await openBoard(page, /^My board/);
  await showsCharts(page, ["Mine"]);
  await button(page, "Share").click();
  await page.getByText("would open for nobody else").waitFor();
});

test("a funnel that the release saved is on a board, and leaves the browser only once the dataset has it", async (t) => {
  const lines = (await readFile(join(FIXTURES, "links.ndjson"), "utf8")).split("\n");
  const { fragment, counts } = JSON.parse(lines[1]);
  const released = folderStore(join(scratch, "released"));
  await copyOf("shop", released);
  const page = await visit(t, {}, { url: await serve(t, released.location) });
  await page.evaluate(
    (saved) => localStorage.setItem(`edgefunnel:saved:${location.origin}/data/released/`, saved),
    JSON.stringify([{ name: "Two cities", fragment }]),
  );
  await openBoard(page, /^Saved funnels/);
  assert.deepEqual(await countsOn(card(page, "Two cities")), counts[0]);

  const failing = (route) => (route.request().method() === "POST" ? route.abort() : route.continue());
  await page.route("**/boards", failing);
  await button(page, "Save with the dataset").click();
  await page.getByText("The save was not confirmed").waitFor();
  await showsCharts(page, ["Two cities"]);

  await link(page, "Two cities").click();
  await button(page, "Save to a board").click();
  await page.getByRole("dialog").getByRole("combobox").selectOption("A new board…");
  await page.getByLabel("Chart name").fill("Fallback");
  await button(page, "Save chart").click();
  await button(page, "Use a board in this browser instead").click();
  await button(page, "Save chart").click();
  await button(page, "Open the board").click();
  await showsCharts(page, ["Two cities", "Fallback"]);

  await page.unroute("**/boards");
  await button(page, "Save with the dataset").click();
  await page.getByText("for everyone who can read it").waitFor();
  assert.deepEqual(await storedNames(released), ["Two cities", "Fallback"]);
  await button(page, "Boards").click();
  assert.equal(
    await link(page, /^Saved funnels/)
      .first()
      .textContent(),
    "Saved funnels 2 charts",
  );
  assert.equal(await link(page, /^Saved funnels/).count(), 1);
});

test("on the Worker, a reader saves in the browser until a write token is entered", async (t) => {
  const page = await visit(t, { src: "/v1/datasets/shop/files", spec: SEARCH }, { url: `${edge.origin}/` });
  async function enter(label, token) {
    await page.getByLabel(label).fill(token);
    await page.keyboard.press("Enter");
  }

  await enter("Access token", TOKENS.READ_TOKEN);
  await button(page, "Save to a board").click();
  await page.getByText(/in this browser only.*needs a write token/).waitFor();
  await button(page, "Enter a write token").click();
  await enter("Write token", TOKENS.READ_TOKEN);
  await page.getByText("That token cannot save").waitFor();
  await enter("Write token", TOKENS.WRITE_TOKEN);
  await page.getByText("for everyone who can read it").waitFor();
  await enter("Chart name", "Search");
  await button(page, "Open the board").click();
  assert.deepEqual(await countsOn(card(page, "Search")), await apiCounts(SEARCH));
  assert.deepEqual(await storedNames(edge.store("shop")), ["Search"]);
  assert.ok(!page.url().includes(TOKENS.WRITE_TOKEN));

  await button(page, "Boards").click();
  await button(page, "Forget the write token").click();
  await button(page, "Remove Search").waitFor({ state: "detached" });
});
