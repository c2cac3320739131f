import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js";
import { readEvents } from "../../dist/input/read-events.js";
import { openInputs } from "../../dist/node/input-files.js";
import { file, read, refuses } from "./support.mjs";

const CSV = "user_id,ts\na,1\nb,2\n";
const MANY_ROWS = `user_id,ts\n${"a,1\n".repeat(30_000)}`;

async function zip(entries) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { level: 0, useWebWorkers: false });
  for (const [name, content] of Object.entries(entries)) {
    await writer.add(name, new Uint8ArrayReader(Uint8Array.from(Buffer.from(content))));
  }
  return Buffer.from(await writer.close());
}

test("gzip, zstd and zip are unpacked, and are refused when cut short", async () => {
  const packed = [
    gzipSync(CSV),
    Buffer.concat([gzipSync(CSV.slice(0, 13)), gzipSync(CSV.slice(13))]),
    await readFile(new URL("fixtures/events.csv.zst", import.meta.url)),
    await zip({ "day/1.json.gz": gzipSync('{"user_id":"a","ts":1}'), "2.csv": "user_id,ts\nb,2", "__MACOSX/x": "?" }),
  ];
  for (const bytes of packed) {
    assert.deepEqual((await read([file(bytes, { chunkSize: 3 })])).times, [1n, 2n]);
    await refuses(bytes.subarray(0, -6), { skipBadRows: true }, /cut short/);
  }
});

test("a changed byte in a zip is found", async () => {
  const bytes = await zip({ "a.csv": CSV });
  bytes[bytes.indexOf("b,2")] = 0x63;
  await refuses(bytes, {}, /^events\/a\.csv cannot be read/);
});

test("a spreadsheet is refused with its cure", async () => {
  await refuses(await zip({ "[Content_Types].xml": "<Types/>" }), {}, /Save the events as CSV/);
});

test("a folder is read whole, each file once, without its side files", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "edgefunnel-"));
  t.after(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "more"));
  await assert.rejects(openInputs([folder]), { code: "input", message: /no data files/ });
  const parquet = await readFile(new URL("fixtures/snappy.parquet", import.meta.url));
  const files = { "a.csv": CSV, "b.csv": "", "more/c.gz": gzipSync(CSV), _SUCCESS: "?", ".DS_Store": "?" };
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  const progress = [];
  const inputs = await openInputs([folder, join(folder, "a.csv")]);
  assert.deepEqual((await read(inputs, { onProgress: (step) => progress.push(step) })).times, [1n, 2n, 1n, 2n]);
  const size = CSV.length + files["more/c.gz"].length;
  assert.deepEqual(progress.at(-1), { bytesRead: size, totalBytes: size, rows: 4 });

  await writeFile(join(folder, "d"), parquet);
  assert.equal((await read(await openInputs([join(folder, "d")]))).rows.length, 2);
  await assert.rejects(openInputs([join(folder, "absent")]), { code: "not_found" });

  await mkdir(join(folder, "data/segments"), { recursive: true });
  await writeFile(join(folder, "data/segments/0a.efs"), "");
  await assert.rejects(openInputs([folder]), { code: "input", message: /holds a dataset's segments/ });
});

test("- is standard input", () => {
  const script = `
    import { openInputs } from "../../dist/node/input-files.js";
    import { read } from "./support.mjs";
    console.log((await read(await openInputs(["-"]))).times.join());`;
  const options = { input: gzipSync(CSV), cwd: new URL(".", import.meta.url), encoding: "utf8" };
  assert.equal(execFileSync(process.execPath, ["--input-type=module", "-e", script], options), "1,2\n");
});

test("an endless stream is read only as far as needed, and cancelled on any way out", async () => {
  const leave = async (input) => {
    for await (const _ of (await readEvents([input])).batches) break;
  };
  const neverStart = async (input) => (await readEvents([input])).batches[Symbol.asyncIterator]().return();
  const fail = (input) => refuses([input], { user: "absent" }, /absent/);
  for (const use of [leave, neverStart, fail]) {
    let cancelled = false;
    const bytes = new ReadableStream({
      pull: (controller) => controller.enqueue(Buffer.from(MANY_ROWS)),
      cancel() {
        cancelled = true;
      },
    });
    await use({ name: "endless", bytes });
    assert.ok(cancelled, use.name);
  }
});

test("the signal ends a read that has stalled", async () => {
  const controller = new AbortController();
  async function* stall() {
    yield Buffer.from(MANY_ROWS);
    controller.abort();
    await new Promise(() => {});
  }
  const reading = read([{ name: "stalled", bytes: stall() }], { signal: controller.signal });
  await assert.rejects(reading, { name: "AbortError" });
});

test("what is not an input is a usage error", async () => {
  for (const input of ["events.csv", new Uint8Array(1), new Response("")]) await refuses([input], {}, /Blob/, "usage");
  await refuses([new Blob([CSV]).stream()], {}, /input 1 gives bytes.*\{ name, bytes \}/, "usage");
  for (const bytes of [new TextEncoder().encode(CSV), CSV, [CSV], null]) {
    await refuses([{ name: "events.csv", bytes }], {}, /bytes of events.csv must be/, "usage");
  }
  await refuses(CSV, { user: 5 }, /must be text/, "usage");
});
