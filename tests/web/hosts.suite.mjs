import assert from "node:assert/strict";
import { cp, mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { folderStore } from "edgefunnel";
import { editBoards } from "edgefunnel/boards";
import { append, compact } from "edgefunnel/write";
import { until } from "../edge/support.mjs";
import { fragment } from "../support/browser.mjs";
import { csvFile } from "../support/dataset.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import * as web from "./support.mjs";

const { button, cli, apiCounts, countsOn, SPEC, STEPS, scratch, shop, visit } = web;

async function hostOf(t, folder, behaviour) {
  const host = await startHttpHost(folder, behaviour);
  t.after(() => host.close());
  return host;
}

async function copyOfShop(name) {
  await cp(shop, join(scratch, name), { recursive: true });
  return join(scratch, name);
}

const segmentsOf = async (dataset) => (await dataset.info()).segments;
const segmentReads = (host) => host.log.filter(({ key }) => key.startsWith("segments/"));

function cachedRanges(page) {
  return page.evaluate(async () => {
    const entries = await Promise.all((await caches.keys()).map(async (name) => (await caches.open(name)).keys()));
    return entries.flat().map(({ url }) => url);
  });
}

test("all that is loaded before the first chart is within 400 KB gzipped", async (t) => {
  const { url } = web.server;
  const page = await web.newPage(t);
  const requested = new Set();
  page.context().on("request", (request) => requested.add(request.url().split("#")[0]));
  await page.goto(url);
  await countsOn(page);
  const files = [...requested].filter((file) => file.startsWith(url) && !file.startsWith(`${url}data/`));
  for (const name of [/edgefunnel-core-\w+\.wasm$/, /query-worker/]) assert.ok(files.some((file) => name.test(file)));
  let bytes = 0;
  for (const file of files) bytes += gzipSync(await (await fetch(file)).arrayBuffer()).length;
  t.diagnostic(`${bytes} bytes gzipped`);
  assert.ok(bytes <= 400_000, `${bytes} bytes in ${files.join(" ")}`);
});

test("resting on an event in the picker fetches it before it is chosen", async (t) => {
  const host = await hostOf(t, shop);
  const page = await visit(t, { src: host.url, spec: SPEC });
  await countsOn(page);
  await button(page, /^Event of step 2/).click();
  const option = page.getByRole("option", { name: /^scroll / });
  await option.waitFor();
  host.reset();
  await option.hover();
  const segments = (await segmentsOf(web.dataset)).length;
  await until(() => new Set(segmentReads(host).map(({ key }) => key)).size === segments);
  assert.deepEqual(await web.specOf(page), SPEC);
  await option.click();
  assert.deepEqual(await countsOn(page), await apiCounts({ ...SPEC, steps: STEPS.with(1, "scroll") }));

  // Now the workers have its pages.
  await button(page, /^Event of step 1/).click();
  await option.waitFor();
  await page.evaluate(() => {
    window.posts = 0;
    Worker.prototype.postMessage = () => window.posts++;
  });
  await option.hover();
  await page.mouse.down();
  assert.equal(await page.evaluate(() => window.posts), 0);
});

test("a written site reads a second origin by range, caches across visits, and picks up new data and boards", async (t) => {
  const folder = await copyOfShop("growing");
  const host = await hostOf(t, folder);
  await cli(["site", join(scratch, "public/funnels"), "--dataset", host.url]);
  const page = await visit(t, { spec: SPEC }, { url: `${await web.servePages(t, join(scratch, "public"))}funnels/` });
  const counts = await apiCounts(SPEC);
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(segmentReads(host).every(({ status }) => status === 206));
  assert.equal(await page.evaluate(() => crossOriginIsolated), false);

  const ranges = new Set(segmentReads(host).map(({ key, range }) => key + range)).size;
  await until(async () => (await cachedRanges(page)).length === ranges);
  host.reset();
  await page.reload();
  assert.deepEqual(await countsOn(page), counts);
  assert.deepEqual(segmentReads(host), []);

  const rows = STEPS.map((event, index) => `newcomer,${Date.UTC(2026, 0, 20, index)},${event}\n`);
  await append([csvFile(`user_id,ts,event_name\n${rows.join("")}`)], folder);
  await compact(folder);
  const dataset = await web.openDataset(t, folder);
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await until(async () => (await countsOn(page))[0] !== counts[0]);
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC, dataset));
  const listed = (await segmentsOf(dataset)).map(({ id }) => id);
  await until(async () => (await cachedRanges(page)).every((url) => listed.some((id) => url.includes(id))));

  const charts = [{ id: "checkout", name: "Checkout", content: { spec: SPEC } }];
  await editBoards(folderStore(folder), [{ type: "addBoard", board: { id: "team", name: "Team", charts } }]);
  await button(page, "Boards").click();
  await page.getByRole("link", { name: /^Team/ }).click();
  await page.getByRole("article", { name: "Checkout" }).waitFor();
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC, dataset));
});

test("a slow shard leaves the chart marked as partial, and a change dims it and cancels the query", async (t) => {
  const page = await web.newPage(t);
  const [slow] = await segmentsOf(web.dataset);
  let held = [];
  const hold = (route) => (held ? held.push(route) : route.continue());
  await page.context().route(`**/${slow.id}.efs`, hold);
  await page.goto(web.server.url + fragment({ spec: SPEC }));
  await page.getByText(/Partial: [12] of 3 shards counted/).waitFor();
  const partial = web.toNumber(await page.locator(".reached-count .count").first().textContent());
  assert.ok(partial > 0 && partial < (await apiCounts(SPEC))[0]);

  const changed = { ...SPEC, steps: STEPS.with(1, "search") };
  const cancelled = page.context().waitForEvent("requestfailed");
  // The other shards have yet to fetch this event, so now they all wait.
  await page.context().route("**/*.efs", hold);
  await web.follow(page, { spec: changed });
  await page.locator(".stale .steps-chart").waitFor();
  for (const old of [".reached-count .count", ".bar .reached"]) await page.locator(old).first().dispatchEvent("click");
  assert.equal(await web.fieldOf(page, "people"), null);
  assert.match((await cancelled).url(), new RegExp(slow.id));

  for (const route of held) route.continue().catch(() => {});
  held = undefined;
  assert.deepEqual(await countsOn(page), await apiCounts(changed));
  assert.equal(await page.getByText("Partial").count(), 0);
});

test("a failing host says why and shows no numbers, and a retry mends it", async (t) => {
  const folder = await copyOfShop("damaged");
  const host = await hostOf(t, folder, { fault: 404 });
  const page = await visit(t, { src: "" });
  await page.getByLabel(/by its URL/).fill(host.url);
  await page.keyboard.press("Enter");

  async function failsWith(reason, nextBehaviour) {
    await page.getByRole("alert").getByText(reason).waitFor();
    assert.equal(await page.locator(".count").count(), 0);
    host.reset(nextBehaviour);
  }
  await failsWith("There is no dataset at", { cors: false });
  await button(page, "Try again").click();
  await failsWith("lacks the CORS header", { fault: 503, only: /segments/ });
  await button(page, "Try again").click();
  const path = join(folder, `segments/${(await segmentsOf(web.dataset))[0].id}.efs`);
  const whole = await readFile(path);
  await writeFile(path, Buffer.from(whole).fill(7, 100, 110));
  await failsWith("the host answered 503");
  await button(page, "Try again").click();
  await failsWith("The data arrived damaged");
  await writeFile(path, whole);
  await button(page, "Try again").click();
  assert.deepEqual(await countsOn(page), await apiCounts({ steps: STEPS }));
});

test("a page imports the package as it is shipped, with no bundler or import map", async (t) => {
  const folder = join(scratch, "unbundled");
  await mkdir(folder);
  await symlink(fileURLToPath(new URL("../../dist", import.meta.url)), join(folder, "dist"));
  await symlink(shop, join(folder, "shop"));
  await writeFile(join(folder, "index.html"), "<!doctype html><title>Unbundled</title>");
  const page = await visit(t, {}, { url: await web.servePages(t, folder) });
  const counts = await page.evaluate(async (spec) => {
    const { open } = await import("./dist/index.js");
    const { steps } = await (await open("shop/")).funnel(spec);
    return steps.map(({ count }) => count);
  }, SPEC);
  assert.deepEqual(counts, await apiCounts(SPEC));
});
