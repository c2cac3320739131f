import assert from "node:assert/strict";
import { readFile, rename, symlink } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { folderStore, httpStore } from "edgefunnel";
import { editBoards, readBoards } from "edgefunnel/boards";
import { build } from "edgefunnel/write";
import { serveDashboard } from "../../dist/node/dashboard.js";
import { edgefunnel, scratchFolder } from "../cli/support.mjs";
import { csvFile } from "../support/dataset.mjs";
import { startHttpHost } from "../support/http-host.mjs";
import { startMinio } from "../support/minio.mjs";
import { addBoard, assertRacesLoseNothing, board, CSV } from "./support.mjs";

const scratch = await scratchFolder();

async function newDataset(...path) {
  const folder = join(scratch, ...path);
  await build([csvFile(CSV)], folder);
  return folder;
}

/** Serves a dataset, and gives a client of the route that its page names. */
async function serve(location) {
  const server = await serveDashboard(location, 0);
  after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const [, path] = /name="edgefunnel-boards" content="(.*?)"/.exec(await (await fetch(origin)).text());
  const url = `${origin}/${path}`;

  async function post(body, headers) {
    const init = { method: "POST", body, headers: { "content-type": "application/json", origin, ...headers } };
    const response = await fetch(url, init);
    return { status: response.status, ...(await response.json()) };
  }

  const save = async (edits) => (await post(JSON.stringify({ edits }))).error?.code ?? "saved";
  return { url, post, save, read: async () => (await fetch(url)).json() };
}

test("two servers of one folder lose nothing, and serve the file as a static host would", async () => {
  const folder = await newDataset("race");
  const [one, other] = [await serve(folder), await serve(folder)];
  assert.equal((await one.read()).writable, true);
  await assertRacesLoseNothing([one.save, other.save], other.read);

  const files = httpStore(new URL(".", one.url));
  await readBoards(files);
  await other.save([addBoard("later")]);
  assert.deepEqual(await readBoards(files), await readBoards(folderStore(folder)));
});

test("two servers of one bucket lose nothing", async (t) => {
  const minio = await startMinio();
  t.after(() => minio.close());
  Object.assign(process.env, minio.env);
  const location = `s3://${minio.bucket}/shop`;
  await build([csvFile(CSV)], location);
  const [one, other] = [await serve(location), await serve(location)];
  await assertRacesLoseNothing([one.save, other.save], one.read);
});

test("a page of another origin cannot save, and a bad body is refused with its cause", async () => {
  const { url, post, read } = await serve(await newDataset("guarded"));
  const good = JSON.stringify({ edits: [addBoard("x")] });
  const cases = [
    [good, { origin: "http://127.0.0.1:1" }, 403],
    [good, { origin: "null" }, 403],
    [good, { "content-type": "text/plain" }, 415],
    ["{", {}, 400],
    ["[]", {}, 400],
    ["{}", {}, 400],
    ['{"edit":[]}', {}, 400],
    [good.padEnd(2 ** 21 + 1), {}, 413],
  ];
  for (const [body, headers, status] of cases) assert.equal((await post(body, headers)).status, status, body.trim());
  const preflight = await fetch(url, { method: "OPTIONS", headers: { origin: "http://127.0.0.1:1" } });
  assert.deepEqual([preflight.status, preflight.headers.get("access-control-allow-origin")], [405, null]);
  assert.deepEqual((await read()).boards, []);
});

test("a dataset on a web host shows its boards, and says that they are read-only", async (t) => {
  const folder = await newDataset("hosted");
  await editBoards(folderStore(folder), [addBoard("x", "a")]);
  const host = await startHttpHost(folder);
  t.after(() => host.close());
  const { read, post } = await serve(host.url);
  const { boards, writable, readOnly } = await read();
  assert.deepEqual([boards, writable], [[board("x", "a")], false]);
  assert.match(readOnly, /web host/);
  assert.deepEqual((await post('{"edits":[]}')).error, { code: "forbidden", message: readOnly });
});

test("a link in the file's place is not followed", async () => {
  const folder = await newDataset("linked");
  await editBoards(folderStore(folder), [addBoard("x")]);
  await rename(join(folder, "boards.json"), join(scratch, "outside.json"));
  await symlink(join(scratch, "outside.json"), join(folder, "boards.json"));
  const { url, read } = await serve(folder);
  assert.match((await read()).error.message, /is a link/);
  assert.equal((await fetch(`${url}.json`)).status, 404);
});

test("site says which boards it publishes, and gives its page no route for saving", async () => {
  await editBoards(folderStore(await newDataset("public", "my events")), [addBoard("x"), addBoard("y")]);
  const { stderr } = await edgefunnel(["site", join(scratch, "public"), "--dataset", "my events/"]);
  assert.match(stderr, /the dataset's 2 boards, read-only/);
  assert.match(await readFile(join(scratch, "public/index.html"), "utf8"), /name="edgefunnel-boards" content=""/);
});
