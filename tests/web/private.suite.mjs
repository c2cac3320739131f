import assert from "node:assert/strict";
import { test } from "node:test";
import { signToken } from "edgefunnel/token";
import { TOKENS } from "../edge/support.mjs";
import { fragment } from "../support/browser.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import { edge, secret } from "./edge-support.mjs";
import {
  apiCounts,
  button,
  countsOn,
  embed,
  follow,
  newPage,
  passTimeUntil,
  SPEC,
  STEPS,
  settled,
  sharedAs,
  shop,
  visit,
} from "./support.mjs";

const src = "/v1/datasets/shop/files";
const signedFor = (device) => signToken({ secret, dataset: "shop", filter: "device = ?", params: [device] });
const countsFor = (device) => apiCounts({ ...SPEC, where: `device = '${device}'` });

async function enterToken(page, token) {
  await page.getByLabel("Access token").fill(token);
  await page.keyboard.press("Enter");
}

test("a token opens the edge Worker's dataset, and stays out of links and away from other hosts", async (t) => {
  const counts = await apiCounts({ steps: STEPS });

  const page = await visit(t, { src }, { url: `${edge.origin}/` });
  const refusals = [
    ["wrong", "Send a valid token"],
    [TOKENS.TOTALS_TOKEN, "This is a totals token"],
    [TOKENS.WRITE_TOKEN, "This is a write token"],
    ["read…", 'cannot have the character "…"'],
  ];
  for (const [token, reason] of refusals) {
    await enterToken(page, token);
    await page.getByRole("alert").getByText(reason).waitFor();
  }
  await enterToken(page, `Bearer \u200b${TOKENS.READ_TOKEN}\ufeff`);
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(!(page.url() + (await sharedAs(page, "Link"))).includes(TOKENS.READ_TOKEN));
  assert.deepEqual(await page.evaluate(() => caches.keys()), []);

  await button(page, /^shop/).click();
  const posted = page.waitForRequest((request) => request.method() === "POST" && request.url().endsWith("/funnel"));
  await button(page, "Count on the edge Worker").click();
  await posted;
  assert.deepEqual(await countsOn(page), counts);
  await page.locator(".reached-count button").last().click();
  await page.locator("dialog tbody tr").first().waitFor();

  const other = await startHttpHost(shop);
  t.after(() => other.close());
  await follow(page, { src: other.url });
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(other.requests > 0 && other.log.every(({ headers }) => headers.authorization === undefined));

  await follow(page, { src });
  await countsOn(page);
  await button(page, /^shop/).click();
  await button(page, "Forget the token").click();
  await page.getByRole("heading", { name: "This dataset needs a token" }).waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("a signed token opens the dashboard on its own rows, and offers nothing that it cannot have", async (t) => {
  const page = await visit(t, { src, spec: SPEC }, { url: `${edge.origin}/` });
  await enterToken(page, await signedFor("mobile"));
  assert.deepEqual(await countsOn(page), await countsFor("mobile"));
  await page.getByText("Only the events that your token allows").waitFor();
  assert.equal(await page.locator(".reached-count button").count(), 0);
  assert.equal(page.workers().length, 0);
  assert.equal(await page.getByRole("alert").count(), 0);

  const [, url, body] = /^curl '(.*?)' .*?\n(.*)\nJSON$/s.exec(await sharedAs(page, "Command"));
  const { steps } = await edge.ok(new URL(url).pathname, { token: await signedFor("mobile"), body });
  assert.deepEqual(
    steps.map(({ count }) => count),
    await countsFor("mobile"),
  );
});

test("a request that the Worker never answers gets a warning and a timeout, and the page recovers", async (t) => {
  const page = await newPage(t);
  await page.clock.install();
  await page.goto(`${edge.origin}/${fragment({ src, run: "edge", spec: SPEC })}`);
  await enterToken(page, TOKENS.READ_TOKEN);
  await countsOn(page);

  await page.route("**/info", () => {});
  const warning = page.getByText("info did not answer for 8 seconds");
  await passTimeUntil(page, warning);
  await page.unroute("**/info");
  await passTimeUntil(page, page.getByText("There may be newer data"), "hidden");

  await page.route("**/funnel", () => {});
  const spec = { steps: ["search"] };
  await follow(page, { src, run: "edge", spec });
  await passTimeUntil(page, page.getByText("No answer yet"));
  await page.clock.fastForward(60_000);
  const failure = page.getByRole("alert").getByText("did not answer for 60 seconds");
  await failure.waitFor();
  await page.unroute("**/funnel");
  await passTimeUntil(page, failure, "hidden");
  assert.deepEqual(await countsOn(page), await apiCounts(spec));
});

test("an element with a signed token starts no engine, and takes a new token without losing its chart", async (t) => {
  const page = await newPage(t);
  await page.clock.install();
  const set = await embed(t, page, { spec: SPEC });
  const chart = page.locator("edgefunnel-chart");
  await chart.evaluate(
    (element, token) => {
      element.addEventListener("edgefunnel-denied", () => Object.assign(element, { token }), { once: true });
    },
    await signedFor("mobile"),
  );
  await set({ src: edge.origin + src });
  assert.deepEqual(await countsOn(page), await countsFor("mobile"));
  assert.equal(await chart.getAttribute("token"), null);

  const error = { code: "unauthorized", message: "The token has expired" };
  await page.route("**/info", (route) => route.fulfill({ status: 401, json: { error } }));
  await passTimeUntil(page, page.getByText("The token is no longer accepted"), "visible", 60_000);
  await page.unroute("**/info");

  const bars = await page.locator(".steps-chart").elementHandle();
  await set({ token: await signedFor("desktop") });
  const counts = await countsFor("desktop");
  await page.locator(".reached-count").getByText(counts[0].toLocaleString("en-US"), { exact: true }).waitFor();
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(await bars.evaluate((element) => element.isConnected));
  assert.equal(await page.getByText("no longer accepted").count(), 0);
  assert.equal(page.workers().length, 0);

  await set({ token: TOKENS.READ_TOKEN });
  const all = await apiCounts(SPEC);
  await page.locator(".reached-count").getByText(all[0].toLocaleString("en-US"), { exact: true }).waitFor();
});

test("an element with a totals token shows withheld counts as such, and says what it cannot show", async (t) => {
  const page = await newPage(t);
  const set = await embed(t, page, { src: edge.origin + src, token: TOKENS.TOTALS_TOKEN, spec: SPEC });
  await settled(page);
  const shown = (await apiCounts(SPEC)).map((count) => (count < 200 ? "withheld" : count.toLocaleString("en-US")));
  assert.ok(shown.includes("withheld") && shown[0] !== "withheld");
  assert.deepEqual(await page.locator("li .count").allTextContents(), shown);

  await set({ spec: { ...SPEC, breakdown: "device" }, view: "steps" });
  await page.getByRole("rowheader", { name: "mobile" }).waitFor();
  await set({ view: "trend", spec: SPEC });
  await page
    .getByRole("rowheader", { name: /^Week of/ })
    .first()
    .waitFor();
  await set({ view: "steps", spec: { ...SPEC, breakdown: "city" } });
  await page.getByRole("alert").getByText("Allowed: device").waitFor();
  await set({ spec: { analysis: "retention", start: "search" } });
  await page.getByRole("alert").getByText("A totals token gets only").waitFor();
  assert.equal(page.workers().length, 0);
});
