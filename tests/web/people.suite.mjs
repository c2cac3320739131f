import assert from "node:assert/strict";
import { test } from "node:test";
import { button, checkAccessible, countsOn, drop, pick, tableIn, visit } from "./support.mjs";

const spec = { steps: ["land", "sign_up", "buy"], window: "1d" };
const at = (minute) => `2026-01-01T00:0${minute}:00Z`;

/** Ann lands on her phone and buys on her laptop. Bob signs up, and one visitor only lands. */
const ROWS = [
  ["phone", "", at(1), "land"],
  ["phone", "ann", at(2), "sign_up"],
  ["laptop", "", at(3), "browse"],
  ["laptop", "ann", at(4), "buy"],
  ["<b>tablet", "", at(1), "land"],
  ["<b>tablet", "bob", at(2), "sign_up"],
  ["kiosk", "", at(1), "land"],
];
const CSV = ["anonymous_id,user_id,ts,event_name", ...ROWS].join("\n");
const ndjson = (events) => events.map((event) => JSON.stringify(event)).join("\n");
const fileOf = (name, text) => ({ name, mimeType: "text/csv", buffer: Buffer.from(text) });

async function summaryOf(page) {
  await page.locator(".button.dataset").click();
  await page.locator(".about").waitFor();
  const cells = await page.locator(".about > *").allTextContents();
  await page.keyboard.press("Escape");
  return cells.slice(2, 6);
}

async function openOptions(page) {
  await page.locator(".button.dataset").click();
  await button(page, "File options…").click();
}

async function readAgain(page) {
  await button(page, "Read it again").click();
  await page.locator("form.card").waitFor({ state: "detached" });
  return countsOn(page);
}

test("a file with anonymous ids offers to stitch them, and any id then opens the person's timeline", async (t) => {
  const page = await visit(t, { src: "", spec });
  await drop(page, "visits.csv", CSV, "visits.csv was not opened");
  await button(page, "Stitch ids").click();
  assert.deepEqual(await countsOn(page), [3, 2, 1]);
  assert.deepEqual(await summaryOf(page), ["Persons", "3", "Ids", "6"]);
  await page.getByText("3 links made, 0 passed over").waitFor();
  assert.equal(await button(page, "Stitch ids").count(), 0);

  await page.getByTitle("Show who reached land").first().click();
  await page.getByLabel("Look up any user").fill("laptop");
  await page.keyboard.press("Enter");
  await page.getByText("Reached 3 of 3 steps").waitFor();
  assert.deepEqual(await page.locator(".person .id").allTextContents(), ["ann", "phone", "laptop"]);
  const entries = await page.locator(".timeline li:not(.session)").evaluateAll((all) => {
    return all.map((entry) => [...entry.querySelectorAll(".name, .id")].map((part) => part.textContent).join(" "));
  });
  assert.deepEqual(entries, ["land phone", "phone ann", "sign_up ann", "browse laptop", "laptop ann", "buy ann"]);
  await checkAccessible(page, "a person's timeline");

  await button(page, "Back to the list").click();
  await button(page, "bob").click();
  await page.locator(".id-link").getByText("<b>tablet").waitFor();
});

test("a file that was read without stitching says so, and is stitched by a button or a file of links", async (t) => {
  const page = await visit(t, { src: "", spec });
  await drop(page, "visits.csv", CSV, "visits.csv was not opened");
  await page.getByLabel("User column").fill("user_id,anonymous_id");
  assert.deepEqual(await readAgain(page), [3, 0, 0]);
  assert.deepEqual(await summaryOf(page), ["Users", "6", "Ids", "not stitched"]);
  await page.getByRole("region", { name: "About the file" }).getByText("Ids are not stitched").waitFor();
  await button(page, "Stitch ids").click();
  await page.getByText("3 links made").waitFor();
  assert.deepEqual(await countsOn(page), [3, 2, 1]);

  await openOptions(page);
  assert.equal(await page.getByLabel("Anonymous id column").inputValue(), "anonymous_id");
  await page.getByText("More options").click();
  await checkAccessible(page, "the file's options");
  await page.getByLabel("Links between ids").setInputFiles(fileOf("wrong.csv", "a,b\nkiosk,bob\n"));
  await button(page, "Read it again").click();
  await page
    .getByRole("alert")
    .getByText(/wrong\.csv.*from/)
    .waitFor();
  await page.getByText("More options").click();
  await button(page, "Remove wrong.csv").click();
  await page.getByLabel("Links between ids").setInputFiles(fileOf("links.csv", "from,to\nkiosk,bob\n"));
  await button(page, "Read it again").click();
  assert.deepEqual(await countsOn(page), [2, 2, 1]);
});

test("a product's export is stitched once its preset is chosen", async (t) => {
  const events = [
    { distinct_id: "phone", timestamp: at(1), event: "land" },
    { distinct_id: "ann", timestamp: at(2), event: "$identify", properties: { $anon_distinct_id: "phone" } },
    { distinct_id: "ann", timestamp: at(3), event: "sign_up" },
  ];
  const page = await visit(t, { src: "", spec });
  await drop(page, "export.ndjson", ndjson(events));
  assert.deepEqual(await countsOn(page), [1, 0, 0]);
  await button(page, "Stitch ids").click();
  await page.getByLabel("Exported from").selectOption({ label: "PostHog" });
  assert.deepEqual(await readAgain(page), [1, 1, 0]);
  assert.deepEqual(await summaryOf(page), ["Persons", "1", "Ids", "2"]);
});

test("a file of profiles, keyed by any id, gives filters, breakdowns and a line in the timeline", async (t) => {
  const page = await visit(t, { src: "", spec: { ...spec, breakdown: "profile.plan" } });
  await drop(page, "visits.csv", CSV, "visits.csv was not opened");
  await page.getByLabel("Anonymous id column").fill("anonymous_id");
  await page
    .getByLabel("Profiles, one row")
    .setInputFiles(fileOf("users.csv", "who,plan,seats\nlaptop,pro,12\nbob,free,3\n"));
  await page.getByLabel("Id column of the profiles").fill("email");
  await button(page, "Read it again").click();
  await page
    .getByRole("alert")
    .getByText(/users\.csv.*"email".*fill in "Id column of the profiles"/)
    .waitFor();
  await page.getByLabel("Id column of the profiles").fill("who");
  assert.deepEqual(await readAgain(page), [3, 2, 1]);
  assert.deepEqual((await tableIn(page.locator("table.slices"))).toSorted(), [
    ["(not set)", 1, 0, 0],
    ["free", 1, 1, 0],
    ["pro", 1, 1, 1],
  ]);

  await button(page, "Add filter to all events").click();
  await page.getByText("Of the person", { exact: true }).waitFor();
  await pick(page, "profile.seats");
  await page.getByLabel("Operator").selectOption({ label: ">" });
  await page.getByLabel("Number").fill("5");
  await page.keyboard.press("Enter");
  await button(page, "profile.seats > 5").waitFor();
  assert.deepEqual(await countsOn(page), [1, 1, 1]);

  await page.getByTitle("Show who reached buy").first().click();
  await button(page, "ann").click();
  await page.getByRole("region", { name: "Profile" }).getByText("plan pro").waitFor();
});
