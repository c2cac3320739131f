import assert from "node:assert/strict";
import { test } from "node:test";
import { fragment } from "../support/browser.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import {
  apiCounts,
  button,
  countsOn,
  csv,
  drop,
  newPage,
  passTimeUntil,
  SPEC,
  server,
  shop,
  visit,
} from "./support.mjs";

const counts = await apiCounts(SPEC);

test("a failing host gets a warning in view, and the page recovers by itself", async (t) => {
  const host = await startHttpHost(shop, { fault: 503, only: /segments/ });
  t.after(() => host.close());
  const page = await newPage(t, { viewport: { width: 390, height: 500 } });
  await page.clock.install();
  await page.goto(server.url + fragment({ src: host.url, spec: SPEC }));
  await page.getByRole("alert").getByText("answered 503").waitFor();
  host.reset();
  await passTimeUntil(page, page.locator(".reached-count"));
  assert.deepEqual(await countsOn(page), counts);

  host.reset({ fault: "hang" });
  const warning = page.getByRole("status").filter({ hasText: "The host is not answering" });
  await passTimeUntil(page, warning);
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  const { y, height } = await warning.boundingBox();
  assert.ok(y >= 0 && y + height < 500);
  host.reset();
  await passTimeUntil(page, warning, "hidden");
});

test("workers whose scripts failed or never came are replaced", async (t) => {
  const page = await newPage(t);
  await page.clock.install();
  const context = page.context();
  await context.route("**/query-worker-*", () => {});
  await page.goto(server.url + fragment({ spec: SPEC }), { waitUntil: "commit" });
  await passTimeUntil(page, page.getByText("did not answer for 30 seconds"));
  await context.unroute("**/query-worker-*");
  await passTimeUntil(page, page.locator(".reached-count"));
  assert.deepEqual(await countsOn(page), counts);

  await page.locator(".reached-count button").last().click();
  await context.route("**/explain-user-*", (route) => route.abort());
  await page.locator("dialog tbody button").first().click();
  const failure = page.getByRole("alert").getByText("could not be loaded");
  await failure.waitFor();
  await context.unroute("**/explain-user-*");
  await passTimeUntil(page, failure, "hidden");
  await page.locator("dialog").getByText(SPEC.steps[0]).first().waitFor();
});

test("with storage blocked, the page counts, changes its theme and takes a token", async (t) => {
  const host = await startHttpHost(shop, { fault: 401 });
  t.after(() => host.close());
  const page = await newPage(t);
  await page.addInitScript(() => {
    for (const name of ["localStorage", "sessionStorage", "indexedDB"]) {
      Object.defineProperty(window, name, {
        get() {
          throw new DOMException("Access is denied for this document.", "SecurityError");
        },
      });
    }
  });
  await page.goto(server.url + fragment({ src: host.url, spec: SPEC }));
  await page.getByLabel("Access token").fill("secret");
  host.reset();
  await page.keyboard.press("Enter");
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(host.log.some(({ headers }) => headers.authorization === "Bearer secret"));
  await button(page, "Use the dark theme").click();
  await button(page, "Use the light theme").waitFor();
});

test("a chart whose library failed to load is tried again without losing a dropped file", async (t) => {
  const page = await visit(t, { src: "" });
  await drop(page, "shop.csv", csv.split("\n", 500).join("\n"));
  await page.route("**/draw-*", (route) => route.abort(), { times: 1 });
  await button(page, "Trend").click();
  await button(page, "Try again").click();
  await page.locator("canvas").first().waitFor();
});

test("a list of users whose code could not be fetched opens once the host is back", async (t) => {
  const page = await newPage(t);
  await page.clock.install();
  await page.goto(server.url + fragment({ spec: SPEC }));
  await countsOn(page);
  await page.route("**/people-drawer-*", (route) => route.abort(), { times: 1 });
  await page.locator(".reached-count button.count").last().click();
  await page.getByText("A part of the dashboard could not be fetched").waitFor();
  await passTimeUntil(page, page.locator("dialog tbody tr"));
});
