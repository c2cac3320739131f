import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { open } from "edgefunnel";
import { build } from "edgefunnel/write";
import { assertRefused, numbered, startEdge } from "./support.mjs";

const edge = await startEdge({ vars: { READ_TOKEN: "reader next-reader" } });
after(edge.stop);
for (const name of ["app", "other"]) await build([numbered(0, 3000)], edge.store(name));
const [segment] = (await edge.ok("app/info")).segments;
const FILE = `segments/${segment.id}.efs`;

const sql = "SELECT COUNT(*) FROM events";
const spec = { steps: ["view", "buy"] };
/** A good request for each route, and the tokens that may make it. */
const REQUESTS = [
  { path: "/v1/datasets", tokens: ["reader"] },
  { path: "app/access", tokens: ["reader", "writer", "deleter", "counter"] },
  { path: "app/info", tokens: ["reader"] },
  { path: "app/query", body: { sql }, tokens: ["reader"] },
  { path: "app/funnel", body: spec, tokens: ["reader", "counter"] },
  { path: "app/values", body: { column: "user_id" }, tokens: ["reader"] },
  { path: "app/next", body: { spec, step: 1 }, tokens: ["reader"] },
  { path: "app/retention", body: { start: "view" }, tokens: ["reader"] },
  { path: "app/paths", body: { anchor: "view" }, tokens: ["reader"] },
  { path: "app/drivers", body: { spec }, tokens: ["reader"] },
  { path: "app/states", body: { spec }, tokens: ["reader"] },
  { path: `app/files/${FILE}`, tokens: ["reader"] },
  { path: "app/delete-user", body: { user: "nobody" }, tokens: ["deleter"] },
  { path: "app/profiles?key=id", body: [], tokens: ["writer"] },
  { path: "live/events", body: numbered(0, 1), tokens: ["writer"] },
  { path: "live/events", tokens: ["reader", "writer"] },
  { path: "live/aside", tokens: ["reader"] },
  { path: "app/boards", tokens: ["reader"] },
  { path: "app/boards", body: { edits: [] }, tokens: ["writer"] },
];

test("each route takes its own scopes and no other", async () => {
  for (const { path, body, tokens } of REQUESTS) {
    for (const token of ["reader", "writer", "deleter", "counter"]) {
      const answer = await edge.send(path, { body, token });
      if (tokens.includes(token)) assert.equal(answer.status, 200, answer.text);
      else assertRefused(answer, 403, "forbidden");
    }
    for (const token of [null, "reade", "readerr", "READER", "undefined", "reader next-reader"]) {
      const answer = await edge.send(path, { body, token });
      assertRefused(answer, 401, "unauthorized");
      assert.equal(answer.headers.get("www-authenticate"), "Bearer");
    }
  }
  assert.equal((await edge.ok("app/info", { token: "next-reader" })).rows, 3000);
});

test("a totals token cannot reach another analysis through the funnel's route", async () => {
  const body = { analysis: "next", spec, step: 1 };
  assertRefused(await edge.send("app/funnel", { body, token: "counter" }), 400, "spec");
});

test("the OpenAPI description has exactly those routes and scopes", async () => {
  const { paths } = await edge.ok("/v1/openapi.json", { token: null });
  const scopes = { reader: "read", writer: "write", deleter: "delete", counter: "totals" };
  // The SDKs' routes take their token in other ways, and have tests of their own.
  const own = Object.entries(paths).filter(([path]) => !/\/(segment|posthog)\/|^\/v1\/batch$/.test(path));
  const described = own.flatMap(([path, methods]) => {
    return Object.entries(methods).map(([method, { security }]) => [
      method,
      path,
      security.flatMap(Object.keys).sort(),
    ]);
  });
  const served = REQUESTS.map(({ path, body, tokens }) => [
    body ? "post" : "get",
    path
      .replace(/^\w+\//, "/v1/datasets/{name}/")
      .replace(FILE, "{key}")
      .split("?")[0],
    tokens.map((token) => scopes[token]).sort(),
  ]);
  assert.deepEqual(described, served);
});

test("with no token configured, everything is refused", async (t) => {
  const bare = await startEdge({ vars: { READ_TOKEN: "", WRITE_TOKEN: " ", DELETE_TOKEN: "", TOTALS_TOKEN: "" } });
  t.after(bare.stop);
  for (const { path, body } of [...REQUESTS, { path: "/" }, { path: "/v1/openapi.json" }]) {
    for (const token of [null, " ", "reader"])
      assertRefused(await bare.send(path, { body, token }), 401, "unauthorized");
  }
});

test("a name or key cannot reach outside its dataset", async () => {
  for (const name of ["app%2F..%2Fother", "app%2Fsegments", "_states", "a.b", "a%00", "%C3%A9", "%", "a".repeat(65)]) {
    assertRefused(await edge.send(`${name}/info`), 400, "usage");
    assertRefused(await edge.post(name, numbered(0, 1)), 400, "usage");
  }
  await edge.bucket.put("app/notes.txt", "not the dataset's");
  for (const key of ["..%2Fother%2Fmanifest.json", "segments%2F..%2F..%2Fother%2Fmanifest.json", "notes.txt"]) {
    assertRefused(await edge.send(`app/files/${key}`), 404, "not_found");
  }
  assertRefused(await edge.send("ap/info"), 404, "not_found");
  await edge.ok("app/query?run=scanners", { body: { sql } });
  assert.deepEqual((await edge.ok("/v1/datasets")).datasets, ["app", "live", "other"]);
});

test("ranges of a file are served, and then cached behind the token", async () => {
  const { bytes } = await edge.store("app").read(FILE);
  const size = bytes.length;
  const get = (range, options) => edge.send(`app/files/${FILE}`, { headers: { range: `bytes=${range}` }, ...options });
  for (const [range, first, last] of [
    ["0-0", 0, 0],
    ["10-99", 10, 99],
    [`100-${size + 50}`, 100, size - 1],
    ["200-", 200, size - 1],
    ["200-99999999999999999999", 200, size - 1],
    ["-99999999999999999999", 0, size - 1],
    ["-5", size - 5, size - 1],
  ]) {
    for (const answer of [await get(range), await get(range)]) {
      assert.deepEqual([answer.status, answer.headers.get("content-range")], [206, `bytes ${first}-${last}/${size}`]);
      assert.deepEqual(answer.bytes, bytes.slice(first, last + 1));
    }
  }
  for (const range of [`${size}-`, `${size}-${size + 9}`, "99999999999999999999-"])
    assertRefused(await get(range), 416, "range");
  for (const range of ["0-1,5-6", "9-2", "-0", "x"]) assert.deepEqual((await get(range)).bytes, bytes);

  await edge.store("app").delete(FILE);
  assert.deepEqual((await get("10-99")).bytes, bytes.slice(10, 100));
  assertRefused(await get("10-99", { token: null }), 401, "unauthorized");
  assertRefused(await get("10-98"), 404, "not_found");
  await edge.store("app").write(FILE, bytes);
  assert.equal((await get("10-98")).status, 206);
  assert.match((await get("10-98")).headers.get("cache-control"), /^private/);
});

test("a client with the token opens the dataset, and sees its next commit", async () => {
  const dataset = await open(`${edge.origin}/v1/datasets/other/files`, { headers: { authorization: "Bearer reader" } });
  const { rows, warnings } = await dataset.query("SELECT MAX(n) FROM events");
  assert.deepEqual([rows, warnings], [[[2999]], []]);
  await build([numbered(0, 5)], edge.store("other"), { overwrite: true });
  await dataset.refresh();
  assert.deepEqual((await dataset.query(sql)).rows, [[5]]);
});

test("pages on other origins may call, and read errors", async () => {
  const origin = "http://localhost:1";
  const headers = { origin, "access-control-request-method": "GET" };
  const preflight = await edge.send(`app/files/${FILE}`, { method: "OPTIONS", token: null, headers });
  assert.equal(preflight.status, 204);
  assert.match(preflight.headers.get("access-control-allow-headers"), /authorization.*range/);
  for (const token of ["reader", null]) {
    const answer = await edge.send(`app/files/${FILE}`, { token, headers: { origin, range: "bytes=0-9" } });
    assert.equal(answer.headers.get("access-control-allow-origin"), "*");
    assert.match(answer.headers.get("access-control-expose-headers"), /content-range,etag/);
  }
});

test("the dashboard is served, and other paths and methods get JSON errors", async () => {
  const page = await readFile(new URL("../../dist/site/index.html", import.meta.url), "utf8");
  assert.equal(await edge.ok("/", { token: null }), page);
  for (const path of ["/nonesuch", "app/nonesuch", "app"]) assertRefused(await edge.send(path), 404, "not_found");
  const answer = await edge.send("app/query");
  assertRefused(answer, 405, "method");
  assert.equal(answer.headers.get("allow"), "POST");
});
