// What Share offers, with no browser.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { open, toJson } from "edgefunnel";
import { build } from "edgefunnel/write";
import { scratchFolder } from "../cli/support.mjs";
import { loadPage } from "../support/page-modules.mjs";

const page = await loadPage(["model/chart", "model/sharing", "model/snippets", "model/token", "data/store-config"]);
const { offerCommand, offerEmbed, offerLink, readChart } = page;

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const folder = join(await scratchFolder(), "it's");
const events = Array.from({ length: 300 }, (_, n) => {
  return {
    user_id: `user ${n % 31}`,
    ts: Date.UTC(2026, 0, 1, n),
    event_name: ["view", "cart", "buy"][n % 3],
    odd: n % 2,
  };
});
await build([events], folder);
const dataset = await open(folder);
after(() => dataset.close());
const info = await dataset.info();

const spec = { steps: ["view", "buy"] };
const chart = readChart({ spec });
const [shown] = page.queriesOf(chart, info);
const hosted = { link: "https://a.example/#spec=1", dataset: "https://b.example/shop/", hasToken: false };

test("the command of each analysis and view prints what the page asks for", async () => {
  const charts = [
    { spec: { analysis: "retention", start: "view", interval: "day" } },
    { spec: { analysis: "paths", anchor: "cart" } },
    { spec, view: "next", step: 2 },
    { spec, view: "sql", sql: "SELECT COUNT(*) AS\nSQL\nFROM events -- $HOME" },
  ];
  const queries = charts.map((stored) => page.queriesOf(readChart(stored), info)[0].query);
  queries.push({ analysis: "drivers", spec, step: 1, lookback: "1d", columns: ["odd"] });
  const commands = queries.map((query) => page.cliCommand(query, folder));
  const script = `edgefunnel() { "$NODE" "$CLI" "$@" --format json; }\n${commands.join("\n")}`;
  const { stdout } = await promisify(execFile)("sh", ["-ec", script], { env: { NODE: process.execPath, CLI } });
  const withoutStats = (json) => ({ ...JSON.parse(json), stats: undefined });
  const printed = stdout.trim().split("\n").map(withoutStats);
  for (const [index, query] of queries.entries()) {
    const answer = await (typeof query === "string" ? dataset.query(query) : dataset.analyze(query));
    assert.deepEqual(printed[index], withoutStats(toJson(answer)));
  }
});

test("whatever holds a query string says so", () => {
  assert.equal(offerLink(hosted).caution, undefined);
  const dataset = "https://b.example/shop/?token=abc";
  const place = { ...hosted, dataset, link: `https://a.example/#src=${encodeURIComponent(dataset)}` };
  const signedPage = { ...hosted, link: "https://a.example/?token=abc#spec=1" };
  for (const offer of [offerLink(place), offerLink(signedPage), offerCommand(shown, place), offerEmbed(chart, place)]) {
    assert.match(offer.text, /abc/);
    assert.match(offer.caution, /\?token=…/);
  }
  // The page names this dataset itself, so the link does not.
  assert.equal(offerLink({ ...hosted, dataset }).caution, undefined);
});

test("a snippet that cannot work is not offered, and one that works only here says so", () => {
  const dropped = { ...hosted, dataset: undefined };
  const served = { link: "http://127.0.0.1:4780/#spec=1", dataset: "http://127.0.0.1:4780/data/shop/" };
  const secured = { ...hosted, hasToken: true };
  const refused = [
    offerCommand(shown, dropped),
    offerEmbed(chart, dropped),
    offerEmbed(chart, served),
    offerCommand(shown, secured),
  ];
  for (const { text, hint } of refused) assert.equal(text, undefined, hint);
  assert.match(offerLink(dropped).hint, /not your file/);
  for (const { caution } of [offerLink(served), offerCommand(shown, served)]) assert.match(caution, /this computer/);
  assert.match(offerEmbed(chart, secured).text, /token='TOKEN'/);
  assert.match(offerEmbed(chart, secured).caution, /every event/);
});

test("a pasted token loses what came along with it, and an address its manifest", () => {
  for (const pasted of ["\u200ba.b-c\u2060", " 'a.b-c'\n", "Authorization: Bearer a.b-c", "a.b\u00ad-\nc\u00a0"]) {
    assert.equal(page.cleanToken(pasted), "a.b-c");
  }
  assert.throws(() => page.cleanToken("a–b"), /character "–"/);
  const addresses = {
    "https://a.example/shop/manifest.json?sig=1": "https://a.example/shop/?sig=1",
    "manifest.json": "./",
    "shop/old-manifest.json": "shop/old-manifest.json",
    "shop/?next=/manifest.json": "shop/?next=/manifest.json",
  };
  for (const [given, folder] of Object.entries(addresses)) assert.equal(page.withoutManifest(given), folder);
});
