import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { open } from "edgefunnel";
import { build } from "edgefunnel/write";
import { serveDashboard } from "../../dist/node/dashboard.js";
import { edgefunnel, scratchFolder } from "../cli/support.mjs";
import { shopCsv } from "../edge/support.mjs";
import { fragment, launchBrowser, serveDataset } from "../support/browser.mjs";

export const STEPS = ["view_product", "add_to_cart", "begin_checkout", "purchase"];
export const SPEC = { steps: STEPS, window: "1d" };

const POLL_MS = 10_000;
/** Only ends a test that would hang. */
const DEADLINE_MS = 60_000;

export const scratch = await scratchFolder();
export const csv = await shopCsv(20_000);
export const shop = await buildDataset("shop", csv, { shards: 3 });
/** The shop, as the API answers for it. */
export const dataset = await open(shop, { threads: 1 });
export const server = await serveDataset(shop);
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), server.close(), dataset.close()]));

/** Starting the command is slow, so it is only for tests that are about the command. */
export async function cli(args, input) {
  const { status, stdout, stderr } = await edgefunnel(args, { input });
  assert.equal(status, 0, stderr);
  return stdout;
}

/** `text` is CSV or NDJSON. Resolves to the dataset's folder. */
export async function buildDataset(name, text, options = {}) {
  const folder = join(scratch, name);
  await build([new File([text], `${name}.txt`)], folder, options);
  return folder;
}

/** Opens another dataset until the end of the test. */
export async function openDataset(t, folder) {
  const opened = await open(folder, { threads: 1 });
  t.after(() => opened.close());
  return opened;
}

/** Serves the dashboard on another dataset until the end of the test. Resolves to its URL. */
export async function serve(t, folder) {
  const host = await serveDashboard(folder, 0);
  t.after(() => host.close().closeAllConnections());
  return `http://127.0.0.1:${host.address().port}/`;
}

export async function apiCounts(spec, from = dataset) {
  return (await from.funnel(spec)).steps.map(({ count }) => count);
}

/** A page in a profile of its own. The test fails if the page throws or shows an alert box. */
export async function newPage(t, options = {}) {
  const context = await browser.newContext({ locale: "en-US", viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(DEADLINE_MS);
  const mishaps = [];
  context.on("weberror", (error) => mishaps.push(error.error()));
  context.on("dialog", (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  t.after(async () => {
    await context.close();
    assert.deepEqual(mishaps, []);
  });
  return context.newPage();
}

export async function visit(t, fields = {}, { url = server.url, ...options } = {}) {
  const page = await newPage(t, options);
  await page.goto(url + fragment(fields));
  return page;
}

/** Moves a page that is open to another link, which is much quicker than a visit. */
export function follow(page, fields) {
  return page.evaluate((hash) => {
    if (location.hash === hash) return;
    location.hash = hash;
    return new Promise((resolve) => addEventListener("hashchange", () => setTimeout(resolve), { once: true }));
  }, fragment(fields));
}

export function fieldOf(page, name) {
  return page.evaluate((field) => new URLSearchParams(location.hash.slice(1)).get(field), name);
}

export const specOf = async (page) => JSON.parse(await fieldOf(page, "spec"));
export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });
export const toNumber = (text) => Number(text.replace(/\D/g, ""));

/** Waits until an answer is shown and nothing is being counted. */
export async function settled(page) {
  await page.locator('.loaded[aria-busy="false"]').first().waitFor();
  await page.locator('[aria-busy="true"]').first().waitFor({ state: "detached" });
}

/** Moves the page's installed clock on, a poll at a time, until something is visible or "hidden". */
export async function passTimeUntil(page, locator, state = "visible", pollMs = POLL_MS) {
  // The page's deadlines pass with its clock, so each round leaves a slow machine more real time.
  for (let timeout = 200; ; timeout *= 1.5) {
    try {
      return await locator.first().waitFor({ state, timeout });
    } catch (error) {
      if (timeout > DEADLINE_MS / 2) throw error;
      await page.clock.runFor(pollMs);
    }
  }
}

/** The count under each bar. */
export async function countsOn(page) {
  await settled(page);
  return (await page.locator(".reached-count .count").allTextContents()).map(toNumber);
}

/** For each row of the first table in `scope`, its name and then its counts. */
export async function tableIn(scope) {
  const rows = await scope
    .locator("tbody")
    .first()
    .locator("tr")
    .evaluateAll((all) => {
      return all.map((row) => [...row.querySelectorAll("th, .count")].map((cell) => cell.textContent));
    });
  return rows.map(([name, ...counts]) => [name, ...counts.map(toNumber)]);
}

/** Types into the open picker, and takes its first choice. */
export async function pick(page, text) {
  await page.locator(":popover-open [role=combobox]:focus").fill(text);
  // Enter would wait for the values too, but the test's next press could close the picker first.
  await page.locator(':popover-open [aria-busy="true"]').first().waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
}

export async function downloadedBy(page, press) {
  const [download] = await Promise.all([page.waitForEvent("download"), press.click()]);
  return readFile(await download.path(), "utf8");
}

/** A plain static host for pages and their scripts. It ignores Range. Resolves to its URL. */
export async function servePages(t, folder) {
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };
  const host = createServer(async (request, response) => {
    const path = new URL(request.url, "http://host").pathname.replace(/\/$/, "/index.html");
    const body = await readFile(join(folder, path)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, { "content-type": types[extname(path)] ?? "binary/octet-stream" }).end(body);
  });
  await once(host.listen(0, "127.0.0.1"), "listening");
  t.after(() => host.close().closeAllConnections());
  return `http://127.0.0.1:${host.address().port}/`;
}

/** Opens a page with one element. Resolves to a function that changes its attributes, where null removes one. */
export async function embed(t, page, attributes) {
  const scripts = await servePages(t, fileURLToPath(new URL("../../dist", import.meta.url)));
  const html = `<!doctype html><meta charset="utf-8"><script src="${scripts}element.js"></script><edgefunnel-chart>`;
  await writeFile(join(scratch, "embedded.html"), html);
  await page.goto(`${await servePages(t, scratch)}embedded.html`);
  const set = (changes) =>
    page.locator("edgefunnel-chart").evaluate((element, entries) => {
      for (const [name, value] of entries) {
        if (value === null) element.removeAttribute(name);
        else element.setAttribute(name, typeof value === "string" ? value : JSON.stringify(value));
      }
    }, Object.entries(changes));
  await set(attributes);
  return set;
}

/** The text that the share dialog offers in one of its forms. */
export async function sharedAs(page, form) {
  await button(page, "Share").click();
  await button(page.getByRole("dialog"), form).click();
  const text = await page.getByRole("textbox", { name: form }).inputValue();
  await button(page, "Close").click();
  return text;
}

/** Drops a file on the page, and waits for a heading. By default that is the open dataset's name. */
export async function drop(page, name, content, heading = name) {
  const dataTransfer = await page.evaluateHandle(
    ([fileName, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], fileName));
      return transfer;
    },
    [name, Buffer.from(content).toString("base64")],
  );
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await page.getByRole("heading", { name: heading, exact: true }).waitFor();
}

/** Fails on a serious finding of axe, or on a page that is wider than its window. */
export async function checkAccessible(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  assert.deepEqual(found, [], name);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
}
