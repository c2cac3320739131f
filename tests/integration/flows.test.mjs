// The dashboard's main flows in Firefox and WebKit, against the Worker and a real S3 server.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { readBoards } from "edgefunnel/boards";
import { TOKENS } from "../edge/support.mjs";
import { fragment, launchBrowser } from "../support/browser.mjs";
import { launchOtherBrowser, OTHER_BROWSERS } from "../support/webdriver.mjs";
import { dataset, edge, exportFile, inBucket, publicDataset, publicSite, putPage, served } from "./hosts.mjs";
import { Page } from "./page.mjs";

const SIGNUP = { steps: ["Landing", "Signed Up", "Order Completed"], window: "14d" };
const RETENTION = { analysis: "retention", start: "Landing" };
const PATHS = { analysis: "paths", anchor: "Product Added", depth: 2 };
const ON_WORKER = "/v1/datasets/product/files";

const STEP_COUNTS = ".reached-count .count";
const SHOWN_USERS = 50;

const countsOf = async (spec) => (await dataset.funnel(spec)).steps.map(({ count }) => count);
const showsFunnel = async (page, spec) => page.showsNumbers(STEP_COUNTS, await countsOf(spec));

async function editsAndGoesBack(page) {
  await showsFunnel(page, SIGNUP);
  await page.press(/^Event of step 2/);
  await page.says(":popover-open [role=option]", /^Product Added/);
  await page.type(":popover-open [role=combobox]", "product add");
  await page.press(/^Product Added/, ":popover-open [role=option]");
  await showsFunnel(page, { ...SIGNUP, steps: SIGNUP.steps.with(1, "Product Added") });
  await page.driver.navigate().back();
  await showsFunnel(page, SIGNUP);
}

async function opensUsers(page) {
  const users = [];
  for await (const { user } of dataset.users(SIGNUP, { step: 3 })) users.push(user);
  await page.press(new RegExp(`^${users.length}$`), STEP_COUNTS);
  await page.shows("dialog .users tbody th", users.slice(0, SHOWN_USERS));
  await page.press(new RegExp(`^${users[0]}$`), "dialog .users button");
  const { reason } = await dataset.explainUser(SIGNUP, users[0]);
  await page.shows("dialog .verdict .message", [`${reason.message}.`]);
  await page.press(/^Close$/);
}

async function showsRetention(page) {
  const { entered, cohorts } = await dataset.analyze(RETENTION);
  await page.showsNumbers(".triangle tbody td:first-of-type .count", [entered, ...cohorts.map(({ size }) => size)]);
}

async function showsOtherAnalyses(page, fields = {}) {
  await page.follow({ ...fields, spec: RETENTION });
  await showsRetention(page);
  await page.follow({ ...fields, spec: PATHS });
  const { entered, columns } = await dataset.analyze(PATHS);
  await page.showsNumbers(".node > p .count", [entered, ...columns.flat().map(({ count }) => count)]);
}

/** The form for saving is open. */
async function savesChart(page, name, store) {
  await page.says(".save-form .hint", /for everyone who can read it/);
  await page.submit(".save-form input", name);
  await page.press(/^Open the board$/);
  await page.showsNumbers(`article[aria-label="${name}"] ${STEP_COUNTS}`, await countsOf(SIGNUP));
  const { charts } = (await readBoards(store)).boards[0];
  assert.deepEqual(charts.find((chart) => chart.name === name).content.spec, SIGNUP);
}

for (const name of OTHER_BROWSERS) {
  describe(name, () => {
    let browser;
    let page;
    before(async () => {
      browser = await launchOtherBrowser(name);
      page = new Page(browser.driver);
    });
    after(() => browser?.close());

    test("through serve, on a private bucket: edit, list users, ask each analysis, and save to a board", async () => {
      await page.visit(served.url, { spec: SIGNUP });
      await editsAndGoesBack(page);
      await opensUsers(page);
      await showsOtherAnalyses(page);

      const byDevice = { ...SIGNUP, breakdown: { column: "context.device.type", attribution: "each" } };
      await page.follow({ spec: byDevice });
      const { breakdown } = await dataset.funnel(byDevice);
      const devices = breakdown.map(({ value }) => value);
      await page.shows(".slices tbody th", devices);
      await page.follow({ spec: SIGNUP, view: "trend" });
      await page.says("canvas", /^/);

      await page.follow({ spec: SIGNUP });
      await page.press(/^Save to a board$/);
      await savesChart(page, name, inBucket);
    });

    test("from a public bucket, with the page on another origin", async () => {
      await page.visit(`${publicSite}index.html`, { spec: SIGNUP });
      await editsAndGoesBack(page);
      await opensUsers(page);
    });

    test("on the Worker: enter a token, count in the browser and there, and save with a write token", async () => {
      await page.visit(`${edge.origin}/`, { src: ON_WORKER, spec: SIGNUP });
      await page.submit("input[type=password]", TOKENS.READ_TOKEN);
      await showsFunnel(page, SIGNUP);

      const atEdge = { src: ON_WORKER, run: "edge" };
      await showsOtherAnalyses(page, atEdge);
      await page.follow({ ...atEdge, spec: SIGNUP });
      await editsAndGoesBack(page);
      await opensUsers(page);

      await page.press(/^Save to a board$/);
      await page.press(/^Enter a write token$/);
      await page.submit("input[type=password]", TOKENS.WRITE_TOKEN);
      await savesChart(page, name, edge.store("product"));
    });

    test("a chosen export is read and stitched in the tab", async () => {
      await page.visit(served.url, { src: "", spec: SIGNUP });
      await page.chooseFile(exportFile);
      await page.press(/^Stitch ids$/);
      await showsFunnel(page, SIGNUP);
    });

    test("the element draws from a bucket", async () => {
      const chart = `<edgefunnel-chart src="${publicDataset}" spec='${JSON.stringify(SIGNUP)}'></edgefunnel-chart>`;
      await putPage("embed.html", `<!doctype html><meta charset="utf-8"><script src="element.js"></script>${chart}`);
      await page.visit(`${publicSite}embed.html`, {});
      await showsFunnel(page, SIGNUP);
      const setSpec = 'document.querySelector("edgefunnel-chart").setAttribute("spec", arguments[0])';
      await page.driver.executeScript(setSpec, JSON.stringify(RETENTION));
      await showsRetention(page);
    });
  });
}

test("Chromium, in which tests/web runs all the rest, reads a public bucket too", async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage({ locale: "en-US" });
  await page.goto(`${publicSite}index.html${fragment({ spec: SIGNUP })}`);
  await page.locator('.loaded[aria-busy="false"]').waitFor({ timeout: 90_000 });
  assert.deepEqual((await page.locator(STEP_COUNTS).allTextContents()).map(Number), await countsOf(SIGNUP));
});
