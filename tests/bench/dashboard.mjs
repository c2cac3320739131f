#!/usr/bin/env node
// Times the dashboard in Chromium, over loopback, on a dataset of workload.mjs's events. Prints Markdown.
// usage: node tests/bench/dashboard.mjs DATASET_FOLDER [RUNS]
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { open } from "../../dist/node/index.js";
import { launchBrowser, serveDataset } from "../support/browser.mjs";
import { count, duration, heading, paragraph, size, table } from "./support/report.mjs";
import { median } from "./support/timing.mjs";

const [folder, runs = 6] = process.argv.slice(2);
if (!folder || !(runs >= 2)) {
  console.error("usage: node tests/bench/dashboard.mjs DATASET_FOLDER [RUNS]");
  process.exit(2);
}

/** The funnel that the page guesses, and the events that its second step is changed to. */
const STEPS = ["view_product", "add_to_cart", "begin_checkout", "purchase"];
const OTHER_EVENTS = ["search", "scroll", "ui_0"];
/** A reader's pause, in which the page finishes writing its cache. */
const PAUSE_MS = 1500;
const REST_MS = 300;

/** Runs in the page. Notes each click, and each complete chart once its frame has been drawn. */
function watchCharts() {
  let shown = "";
  const next = () => {
    window.nextChart = new Promise((resolve) => {
      window.onChart = resolve;
    });
  };
  window.expectChart = next;
  next();
  addEventListener("click", ({ timeStamp }) => Object.assign(window, { clickedAt: timeStamp }), true);
  new MutationObserver(() => {
    const cells = document.querySelectorAll('[aria-busy="false"] .reached-count .count');
    const counts = [...cells].map((cell) => Number(cell.textContent.replace(/\D/g, "")));
    if (counts.length === 0 || String(counts) === shown) return;
    shown = String(counts);
    const report = () => window.onChart({ counts, ms: performance.now() - (window.clickedAt ?? 0) });
    requestAnimationFrame(() => setTimeout(report));
  }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
}

const dataset = await open(folder);
const rightCounts = new Map();
for (const event of [STEPS[1], ...OTHER_EVENTS]) {
  const { steps } = await dataset.funnel({ steps: STEPS.with(1, event) });
  rightCounts.set(
    event,
    steps.map((step) => step.count),
  );
}

async function chartMs(page, secondStep) {
  const { counts, ms } = await page.evaluate(() => window.nextChart);
  assert.deepEqual(counts, rightCounts.get(secondStep));
  await sleep(PAUSE_MS);
  return ms;
}

async function visit(context) {
  const page = await context.newPage();
  await page.addInitScript(watchCharts);
  await sleep(PAUSE_MS);
  await page.goto(server.url, { waitUntil: "commit" });
  return { page, ms: await chartMs(page, STEPS[1]) };
}

/** `restMs` is how long the pointer is on the event before the click. */
async function changeStep(page, event, restMs) {
  await page.getByRole("button", { name: "Event of step 2" }).click();
  const option = page.getByRole("option", { name: new RegExp(`^${event} `) });
  await option.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await option.boundingBox();
  await page.evaluate(() => window.expectChart());
  await sleep(PAUSE_MS / 5);
  await page.mouse.move(x + width / 2, y + height / 2);
  await sleep(restMs);
  await page.mouse.down();
  await page.mouse.up();
  return chartMs(page, event);
}

/** Each run has a new profile, with nothing cached. */
async function timeRun(times, restMs) {
  const context = await browser.newContext();
  const { page, ms } = await visit(context);
  times.first.push(ms);
  for (const event of OTHER_EVENTS) times[restMs > 0 ? "rested" : "unread"].push(await changeStep(page, event, restMs));
  for (const event of OTHER_EVENTS) times.read.push(await changeStep(page, event, restMs));
  await page.close();
  times.again.push((await visit(context)).ms);
  await context.close();
}

/** All that the page and its workers ask for, but the dataset. */
async function gzippedCode() {
  const context = await browser.newContext();
  const urls = new Set();
  context.on("request", (request) => urls.add(request.url()));
  await visit(context);
  await context.close();
  const files = [...urls].filter((url) => url.startsWith(server.url) && !url.startsWith(`${server.url}data/`));
  assert.ok([/\.wasm$/, /query-worker/].every((name) => files.some((url) => name.test(url))));
  const bodies = await Promise.all(files.map(async (url) => (await fetch(url)).arrayBuffer()));
  return bodies.reduce((sum, body) => sum + gzipSync(body).length, 0);
}

const server = await serveDataset(folder);
const browser = await launchBrowser();
try {
  const code = await gzippedCode();
  const times = { first: [], again: [], read: [], rested: [], unread: [] };
  for (let run = 0; run < runs; run++) await timeRun(times, run % 2 === 0 ? REST_MS : 0);

  const row = (name, laps, target) => {
    return { Measure: name, Median: duration(median(laps)), Slowest: duration(Math.max(...laps)), Target: target };
  };
  heading("Dashboard");
  paragraph(
    `${count((await dataset.info()).rows)} events from \`edgefunnel serve\`, in headless Chromium ${browser.version()}, ` +
      `over ${runs} runs. Each time ends when the whole chart has been drawn, and its counts were checked.`,
  );
  table([
    row("Navigation to the guessed funnel, nothing cached", times.first, "1 s"),
    row("The same on a later visit", times.again, ""),
    row("A step changed to an event that was read before", times.read, "100 ms"),
    row(`To a new event, clicked after ${REST_MS} ms on it`, times.rested, "100 ms"),
    row("To a new event, clicked at once", times.unread, "100 ms"),
    { Measure: "Gzipped before the first chart: scripts, Wasm, styles, font", Median: size(code), Target: "400 KB" },
  ]);
} finally {
  await browser.close();
  await server.close();
}
