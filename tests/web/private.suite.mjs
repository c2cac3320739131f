import assert from "node:assert/strict";
import { test } from "node:test";
import { uploadDataset } from "../../edge/local/runtime.mjs";
import { startEdge, TOKENS } from "../edge/support.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import { button, cliCounts, countsOn, follow, STEPS, sharedAs, shop, visit } from "./support.mjs";

const src = "/v1/datasets/shop/files";

async function enterToken(page, token) {
  await page.getByLabel("Access token").fill(token);
  await page.keyboard.press("Enter");
}

test("a token opens the edge Worker's dataset, and stays out of links and away from other hosts", async (t) => {
  const edge = await startEdge();
  t.after(() => edge.stop());
  await uploadDataset(edge.runtime, "shop", shop);
  const counts = await cliCounts({ steps: STEPS });

  const page = await visit(t, { src }, { url: `${edge.origin}/` });
  await enterToken(page, TOKENS.TOTALS_TOKEN);
  await page.getByRole("heading", { name: "That token was refused" }).waitFor();
  await enterToken(page, TOKENS.READ_TOKEN);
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
});
