import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { CLI } from "../cli/support.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import * as web from "./support.mjs";

const { button, apiCounts, countsOn, downloadedBy, follow, settled, sharedAs, visit } = web;

const EVENTS = ["<img id=made src=x onerror=alert(1)>", "x' OR '1'='1", "$(echo ran) `echo ran`\nSPEC\n&amp; #%+"];
const COLUMN = 'a"b <b id=made>';
const VALUES = ["</td><script id=made>alert(2)</script>", "=1+1", "it's 100%_\\", "__proto__"];
const keyOf = (user) => `=<i id=made>${user}`;

/** User n has value n % 4, and does the first n % 3 + 1 events. */
const rows = Array.from({ length: 24 }, (_, user) =>
  EVENTS.slice(0, (user % 3) + 1).map((event_name, step) => {
    return { user_id: keyOf(user), ts: Date.UTC(2026, 0, 1, 0, step), event_name, [COLUMN]: VALUES[user % 4] };
  }),
).flat();

test("hostile names stay text in the page, in SQL, in a shell, in markup and in a spreadsheet", async (t) => {
  const folder = await web.buildDataset("hostile", rows.map((row) => JSON.stringify(row)).join("\n"));
  const dataset = await web.openDataset(t, folder);
  // Share offers no element for a dataset that only its own page can read.
  const host = await startHttpHost(folder);
  t.after(() => host.close());
  // Without the page's policy, markup that got in would run.
  const page = await visit(t, { src: host.url }, { bypassCSP: true });
  const holdsNoMarkup = async () => assert.equal(await page.locator("#made").count(), 0);

  assert.deepEqual(await countsOn(page), [24, 16, 8]);
  assert.deepEqual(await page.locator(".step-title bdi").allTextContents(), EVENTS);
  await button(page, /^Event of step 1/).click();
  await page.getByRole("option", { name: EVENTS[0] }).waitFor();
  await holdsNoMarkup();
  await page.keyboard.press("Escape");

  await button(page, COLUMN).click();
  await settled(page);
  assert.deepEqual((await web.tableIn(page)).toSorted(), VALUES.map((value) => [value, 6, 4, 2]).toSorted());
  assert.match(await downloadedBy(page, button(page, "CSV")), /,'=1\+1,/);
  for (const value of VALUES) {
    await page.locator("tbody").getByText(value).click();
    assert.deepEqual(await countsOn(page), [6, 4, 2], value);
    await holdsNoMarkup();
    await button(page, "Everyone").click();
  }

  await button(page, "Filter step 1").click();
  await web.pick(page, COLUMN);
  await page.getByLabel("Operator").selectOption({ label: "contains" });
  await page.getByLabel("Text", { exact: true }).fill("%_\\");
  await page.keyboard.press("Enter");
  await button(page, `${COLUMN} contains %_\\`).waitFor();
  assert.deepEqual(await countsOn(page), [6, 4, 2]);
  const spec = await web.specOf(page);
  assert.deepEqual(await apiCounts(spec, dataset), [6, 4, 2]);

  const script = `edgefunnel() { "$NODE" "$CLI" "$@" --format json; }\n${await sharedAs(page, "Command")}`;
  const { stdout } = await promisify(execFile)("sh", ["-c", script], { env: { NODE: process.execPath, CLI } });
  assert.deepEqual(JSON.parse(stdout).steps, (await dataset.funnel(spec)).steps);
  const embedded = await page.evaluate(
    (markup) => new DOMParser().parseFromString(markup, "text/html").body.firstChild.getAttribute("spec"),
    await sharedAs(page, "Embed"),
  );
  assert.deepEqual(JSON.parse(embedded), spec);

  for (const view of ["trend", "time", "next", "sql"]) {
    await follow(page, { src: host.url, spec, view });
    await settled(page);
    await holdsNoMarkup();
  }
  assert.deepEqual(await page.locator("td").allTextContents(), ["6", "4", "2"]);

  await follow(page, { src: host.url, spec, people: { step: 3 } });
  assert.match(await downloadedBy(page, button(page.getByRole("dialog"), "CSV")), /\n'=<i id=made>2,/);
  await button(page, keyOf(2)).click();
  await page.getByText("Reached 3 of 3 steps").waitFor();
  assert.deepEqual(await page.locator(".timeline .name").allTextContents(), EVENTS);
  await holdsNoMarkup();
});
