import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { parquetWriteBuffer } from "hyparquet-writer";
import { fragment } from "../support/browser.mjs";
import {
  apiCounts,
  button,
  countsOn,
  csv,
  drop,
  follow,
  newPage,
  SPEC,
  STEPS,
  scratch,
  server,
  shop,
  visit,
} from "./support.mjs";

const events = csv
  .trim()
  .split("\n")
  .slice(1)
  .map((line) => line.split(","))
  .map(([user_id, ts, event_name]) => ({ user_id, ts: Number(ts), event_name }));

test("dropped CSV, NDJSON and Parquet files are counted in the tab, with readers loaded only then", async (t) => {
  const page = await newPage(t);
  const requests = [];
  page.context().on("request", (request) => requests.push(request));
  const hasReaders = () => requests.some((request) => /pack-worker|read-csv|parquet/.test(request.url()));
  await page.goto(server.url);
  const counts = await apiCounts({ steps: STEPS });
  assert.deepEqual(await countsOn(page), counts);
  assert.ok(!hasReaders());

  const columnData = Object.keys(events[0]).map((name) => ({ name, data: events.map((event) => event[name]) }));
  columnData[1].data = BigInt64Array.from(columnData[1].data, BigInt);
  const files = {
    "shop.csv": csv,
    "shop.ndjson": events.map((event) => JSON.stringify(event)).join("\n"),
    "shop.parquet": new Uint8Array(parquetWriteBuffer({ columnData })),
  };
  for (const [name, content] of Object.entries(files)) {
    await drop(page, name, content);
    assert.deepEqual(await countsOn(page), counts, name);
  }
  assert.ok(hasReaders());
  assert.ok(requests.every((request) => request.method() === "GET" && request.url().startsWith(server.url)));

  await follow(page, { spec: SPEC, src: "dropped:shop.parquet" });
  await page.reload();
  await page.getByRole("heading", { name: "Drop shop.parquet again" }).waitFor();
  await drop(page, "shop (1).parquet", files["shop.parquet"]);
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC));
  assert.ok(page.url().includes(fragment({ spec: SPEC })));
});

test("a file whose columns cannot be guessed says so, and opens once they are named", async (t) => {
  const page = await visit(t, { src: "" });
  const buffer = Buffer.from(
    "a,b,c\nann,2026-01-01,x\nann,2026-01-02,z\nbob,2026-02-02,x\nbob,2026-01-02,y\ncy,never,x\n",
  );
  await page.getByLabel(/Drop a CSV/).setInputFiles({ name: "odd.csv", mimeType: "text/csv", buffer });
  await page
    .getByRole("alert")
    .getByText(/odd\.csv has no/)
    .waitFor();

  for (const [role, column] of Object.entries({ User: "a", Time: "b", Event: "c" })) {
    await page.getByLabel(`${role} column`).fill(column);
  }
  await button(page, "Read it again").click();
  await page.getByRole("alert").getByText(/never/).waitFor();
  await page.getByLabel("Skip rows").check();
  await button(page, "Read it again").click();
  // Nobody did x, y and z, so the guess leaves y out.
  assert.deepEqual(await countsOn(page), [2, 1]);
  assert.match(
    await page.getByRole("region", { name: "About the file" }).textContent(),
    /Skipped 1 row that could not be read, and kept 4/,
  );
});

test("a file that opens on the wrong column says so, and its columns and types can be corrected", async (t) => {
  const page = await visit(t, { src: "" });
  const rows = ["ann,2026-01-01,track,view,1.50", "ann,2026-01-02,track,buy,1.5", "bob,2026-01-01,track,view,2"];
  await drop(page, "calls.csv", `user_id,timestamp,type,name,version\n${rows.join("\n")}`);
  const note = page.getByRole("region", { name: "About the file" });
  await note.getByText('The event column "type" has only track').waitFor();

  await button(note, "File options").click();
  assert.equal(await page.getByLabel("Event column").getAttribute("placeholder"), "Automatic: type");
  await page.getByLabel("Event column").fill("name");
  await page.getByText("Types of columns").click();
  await page.getByLabel("version").selectOption("integer");
  await button(page, "Read it again").click();
  await page
    .getByRole("alert")
    .getByText(/"version" was asked to be integer/)
    .waitFor();
  await page.getByLabel("version").selectOption("text");
  await button(page, "Read it again").click();
  await note.getByText('the event from "name"').waitFor();
  await follow(page, {
    src: "dropped:calls.csv",
    spec: { steps: ["view", { event: "buy", where: "version = '1.5'" }] },
  });
  assert.deepEqual(await countsOn(page), [2, 1]);
});

test("a dropped folder opens as the dataset that it is, or as its files of events", async (t) => {
  const page = await visit(t, { src: "", spec: SPEC });
  const browser = await page.context().newCDPSession(page);
  async function dropPath(path) {
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await browser.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
    }
  }
  await page.getByLabel(/Drop a CSV/).waitFor();
  await dropPath(join(shop, "manifest.json"));
  await page.getByText("Drop the whole folder").waitFor();
  await button(page, "Open another dataset").click();
  await dropPath(shop);
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC));

  const folder = join(scratch, "days");
  for (const [day, event] of [
    ["01", "view"],
    ["02", "buy"],
  ]) {
    await mkdir(join(folder, `day=${day}`), { recursive: true });
    await writeFile(join(folder, `day=${day}/part.csv`), `user_id,ts,event_name\nann,2026-01-${day},${event}\n`);
  }
  await writeFile(join(folder, "README.md"), "# Not events");
  await dropPath(folder);
  await page.getByText("Read 2 events").waitFor();
  await follow(page, { src: "dropped:days", spec: { steps: ["view", { event: "buy", where: "day = '02'" }] } });
  assert.deepEqual(await countsOn(page), [1, 1]);

  await follow(page, { src: `${server.url}data/shop/manifest.json`, spec: SPEC });
  await page.getByRole("heading", { name: "shop", exact: true }).waitFor();
  assert.deepEqual(await countsOn(page), await apiCounts(SPEC));
  await follow(page, { src: `${server.url}events.csv` });
  await page.getByText("That names a file of events").waitFor();
});
