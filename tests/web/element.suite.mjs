import assert from "node:assert/strict";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import * as vite from "vite";
import { until } from "../edge/support.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import {
  apiCounts,
  countsOn,
  dataset,
  embed,
  newPage,
  passTimeUntil,
  SPEC,
  scratch,
  servePages,
  settled,
  shop,
} from "./support.mjs";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const manual = await readFile(join(PACKAGE, "docs/element.md"), "utf8");
const [example, bundlerTag] = [...manual.matchAll(/```html\n(.*?)```/gs)].map(([, html]) => html);
const exampleSpec = JSON.parse(/spec='(.*)'/.exec(example)[1]);

/** Writes the manual's example into a new folder, with this script tag and a dataset on another origin. */
async function writeExample(t, name, scriptTag) {
  const host = await startHttpHost(shop);
  t.after(() => host.close());
  const folder = join(scratch, name);
  await mkdir(join(folder, "node_modules"), { recursive: true });
  const html = example.replace("https://data.example.com/shop/", host.url).replace(/<script.*\n/, scriptTag);
  await writeFile(join(folder, "index.html"), html);
  return folder;
}

test("the manual's element works from a script tag on another origin, and follows its attributes", async (t) => {
  const scripts = await servePages(t, join(PACKAGE, "dist"));
  const folder = await writeExample(t, "plain", `<script src="${scripts}element.js"></script>`);
  const page = await newPage(t);
  await page.goto(await servePages(t, folder));
  assert.deepEqual(await countsOn(page), await apiCounts(exampleSpec));

  const chart = page.locator("edgefunnel-chart");
  const setSpec = (json) => chart.evaluate((element, spec) => element.setAttribute("spec", spec), json);
  await setSpec('{"steps": []}');
  await page.getByRole("alert").getByText(/steps/).waitFor();
  await setSpec(JSON.stringify(SPEC));
  const counts = await apiCounts(SPEC);
  assert.deepEqual(await countsOn(page), counts);

  const filters = [[{ column: "device", operator: "in", values: ["mobile"] }]];
  await chart.evaluate((element, json) => element.setAttribute("filters", json), JSON.stringify(filters));
  await setSpec(JSON.stringify({ steps: [{ where: `"device" = 'mobile'` }] }));
  await page.getByText("device is mobile").waitFor();
  await setSpec(JSON.stringify(SPEC));
  assert.deepEqual(await countsOn(page), counts);

  const workers = page.workers().length;
  await chart.evaluate((element) => element.after(element.cloneNode()));
  assert.deepEqual(await countsOn(page), [...counts, ...counts]);
  assert.equal(page.workers().length, workers);
  await chart.evaluateAll((elements) => elements.map((element) => element.remove()));
  await until(() => page.workers().length === 0);
});

test("it works under Vite, in development and built", async (t) => {
  const root = await writeExample(t, "vite", bundlerTag);
  await symlink(PACKAGE, join(root, "node_modules/edgefunnel"));
  // Vite then treats the link as it would an installed copy, which it bundles ahead of time.
  const config = { root, configFile: false, logLevel: "error", resolve: { preserveSymlinks: true } };
  const counts = await apiCounts(exampleSpec);
  const page = await newPage(t);

  await vite.build(config);
  await page.goto(await servePages(t, join(root, "dist")));
  assert.deepEqual(await countsOn(page), counts);

  const development = await vite.createServer({ ...config, server: { host: "127.0.0.1", port: 0, watch: null } });
  t.after(() => development.close());
  await development.listen();
  await page.goto(development.resolvedUrls.local[0]);
  assert.deepEqual(await countsOn(page), counts);
});

test("it draws each analysis and view, and a breakdown only when it has a view", async (t) => {
  const host = await startHttpHost(shop);
  t.after(() => host.close());
  const page = await newPage(t);
  const spec = { ...SPEC, breakdown: "device" };
  const set = await embed(t, page, { src: host.url, spec });
  await settled(page);
  assert.equal(await page.locator("table").count(), 0);
  await set({ view: "steps" });
  await page.getByRole("rowheader", { name: "mobile" }).waitFor();
  await set({ view: "trend" });
  await page.locator("canvas").first().waitFor();

  await set({ view: null, spec: { analysis: "drivers", spec: SPEC, columns: ["device"] } });
  await page.getByText("What goes with getting from view_product").first().waitFor();

  const retention = { analysis: "retention", start: "view_product" };
  await set({ view: null, spec: retention });
  const [{ size }] = (await dataset.analyze(retention)).cohorts;
  await page.getByText(size.toLocaleString("en-US"), { exact: true }).first().waitFor();
  await set({ spec: { analysis: "paths", anchor: "purchase" } });
  await page.getByText("purchase → scroll").first().waitFor({ state: "attached" });
  assert.equal(await page.getByRole("alert").count(), 0);
  assert.equal(await page.locator("button.count").count(), 0);
});

test("it says when its host is gone, and recovers with no reload", async (t) => {
  const host = await startHttpHost(shop, { fault: 503 });
  t.after(() => host.close());
  const page = await newPage(t);
  await page.clock.install();
  await embed(t, page, { src: host.url, spec: SPEC });
  await page.getByRole("alert").getByText("answered 503").waitFor();
  host.reset();
  await passTimeUntil(page, page.locator(".reached-count"));
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC));

  host.reset({ fault: "reset" });
  const note = page.getByText("The host is not answering");
  await passTimeUntil(page, note);
  host.reset();
  await passTimeUntil(page, note, "hidden");
});

test("it suits a dark page that declares no scheme, and keeps its size under a small root font", async (t) => {
  const host = await startHttpHost(shop);
  t.after(() => host.close());
  const page = await newPage(t);
  await embed(t, page, { src: host.url, spec: SPEC });
  await settled(page);
  const figure = page.locator(".figure").first();
  const isLight = () => figure.evaluate((own) => Number(/\d+/.exec(getComputedStyle(own).color)) > 128);
  const box = await page.locator("edgefunnel-chart").boundingBox();
  assert.equal(await isLight(), false);

  await page.evaluate(() => {
    document.documentElement.style.fontSize = "62.5%";
    document.body.style.background = "oklch(0.2 0.02 260)";
  });
  assert.equal(await isLight(), true);
  assert.deepEqual(await page.locator("edgefunnel-chart").boundingBox(), box);
  assert.equal(await page.evaluate(() => document.documentElement.style.colorScheme), "");
});
