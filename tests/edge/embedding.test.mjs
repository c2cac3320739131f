import assert from "node:assert/strict";
import { after, test } from "node:test";
import { open } from "edgefunnel";
import { signToken } from "edgefunnel/token";
import { build, setProfiles } from "edgefunnel/write";
import { sign } from "hono/jwt";
import { HIDDEN, OWN, PROFILES, QUESTIONS } from "../support/tenants.mjs";
import { ROUTE_TABLE } from "./route-table.mjs";
import { assertRefused, cli, startEdge } from "./support.mjs";

const secret = "0123456789abcdef".repeat(2);
const nextSecret = "fedcba9876543210".repeat(2);
const vars = { SIGNING_SECRET: `${nextSecret} ${secret}`, COLLECT_TOKEN: "public", TOTALS_MIN_COUNT: 1, SCANNERS: 2 };
const edge = await startEdge({ vars });
after(edge.stop);
for (const [name, rows] of Object.entries({ mixed: [...OWN, ...HIDDEN], alone: OWN })) {
  await build([rows], edge.store(name), { shards: 2 });
  await setProfiles([PROFILES], edge.store(name), { key: "id" });
}

const claims = { dataset: "mixed", filter: "account_id = ?", params: [42] };
const tokenFor = (changes) => signToken({ secret, ...claims, ...changes });
const tokens = { mixed: await tokenFor(), alone: await tokenFor({ dataset: "alone" }) };
const COUNT = { sql: "SELECT COUNT(*) FROM events" };
const count = async (token, query = "") => (await edge.ok(`mixed/query${query}`, { token, body: COUNT })).rows[0][0];
const statesInR2 = async () => (await edge.bucket.list({ prefix: "_states/" })).objects.length;

/** They need no token, and read no dataset. */
const PUBLIC = /^\/v1\/openapi\.json$|\/posthog\/(array|flags|decide)\b/;
const FILTERED = { ...QUESTIONS, info: [undefined], access: [undefined] };
const routeOf = (path) => /^\/v1\/datasets\/:name\/(.*)/.exec(path)?.[1];

function sendTo({ method, path }, token) {
  const url = path
    .replace(/:(name|table)\b/, "mixed")
    .replace(":key{.+}", "manifest.json")
    .replace(":key", token)
    .replace(/:\w+(\{.*?\})?/g, "t");
  const key = path === "/v1/batch" ? `mixed.${token}` : token;
  return edge.send(url, { method, token: key, body: method === "GET" ? undefined : { ...COUNT, batch: [] } });
}

test("a token with a filter is denied every route that is not tested to apply it", async () => {
  assert.ok(ROUTE_TABLE.length > 10);
  const token = await sign({ ...claims, scopes: ["read", "totals"], exp: 2 ** 32 }, secret);
  for (const route of ROUTE_TABLE.filter(({ path }) => !PUBLIC.test(path) && !(routeOf(path) in FILTERED))) {
    const { status } = await sendTo(route, token);
    assert.equal(status, 403, `${route.method} ${route.path} needs a question in tests/support/tenants.mjs`);
  }
});

test("the public token is denied every route but those that collect", async () => {
  for (const route of ROUTE_TABLE.filter(
    ({ path }) => !PUBLIC.test(path) && !/\/(segment|posthog)\/|^\/v1\/batch$/.test(path),
  )) {
    assert.equal((await sendTo(route, "public")).status, 403, route.path);
  }
});

test("with a filter, every byte of an answer is the same whatever the other rows are", async () => {
  const wrong = { query: [{ sql: "SELECT cty FROM events" }], values: [{ column: "cty" }] };
  for (const [route, bodies] of Object.entries(FILTERED)) {
    for (const body of [...bodies, ...(wrong[route] ?? [])]) {
      const send = (name, run = "") => edge.send(`${name}/${route}${run}`, { token: tokens[name], body });
      const [alone, ...others] = [await send("alone"), await send("mixed"), await send("mixed", "?run=scanners")];
      assert.equal(alone.status === 200, bodies.includes(body), alone.text);
      for (const { text, headers } of others) {
        assert.equal(text, alone.text, JSON.stringify(body));
        assert.equal(headers.get("edgefunnel-run"), null);
      }
    }
  }
  const info = await edge.ok("mixed/info", { token: tokens.mixed });
  assert.deepEqual([info.rows, info.users, info.maxTime], [OWN.length, 61, OWN.at(-1).ts]);
});

test("scanners agree on the present, to which a relative date refers", async () => {
  const body = { steps: ["view"], from: "-36500d" };
  assert.equal((await edge.ok("mixed/funnel?run=scanners", { token: tokens.mixed, body })).steps[0].count, 61);
});

test("neither a filter nor a totals token writes to R2, and no state answers for a filter", async () => {
  const body = { steps: ["view"] };
  const viewers = async (token) => (await edge.ok("mixed/funnel?run=scanners", { token, body })).steps[0].count;
  assert.equal(await viewers("counter"), 83);
  assert.equal(await viewers(await tokenFor({ scopes: ["totals"] })), 61);
  assert.equal(await statesInR2(), 0);

  await (await open(edge.store("mixed"))).precompute(COUNT.sql);
  assert.equal(await count("reader", "?run=scanners"), OWN.length + HIDDEN.length);
  assert.equal(await statesInR2(), 2);
  for (const run of ["", "?run=scanners"]) assert.equal(await count(tokens.mixed, run), OWN.length);
});

test("a token works for its dataset and scopes, under either secret, until it expires", async () => {
  assert.equal(await count(await tokenFor({ secret: nextSecret })), OWN.length);
  assert.equal(await count(await tokenFor({ filter: null, params: [] })), OWN.length + HIDDEN.length);
  assertRefused(await edge.send("alone/info", { token: tokens.mixed }), 403, "forbidden");
  assertRefused(await edge.send("mixed/info", { token: await tokenFor({ scopes: ["totals"] }) }), 403, "forbidden");

  const good = { ...claims, scopes: ["read"], exp: 2 ** 32 };
  const [header, , signature] = tokens.mixed.split(".");
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  assert.equal(await count(await sign({ ...good, sub: "ann", iat: 2 ** 31 }, secret)), OWN.length);
  for (const token of [
    await sign({ ...good, exp: 1 }, secret),
    await sign({ ...good, exp: undefined }, secret),
    await sign({ ...good, filter: undefined, where: "account_id = 42" }, secret),
    await sign({ ...good, filter: "" }, secret),
    await sign({ ...good, params: [2 ** 60] }, secret),
    await sign({ ...good, scopes: ["collect"] }, secret),
    await sign(good, "another secret"),
    await sign(good, secret, "HS512"),
    `${header}.${encode({ ...good, params: [7] })}.${signature}`,
    `${encode({ alg: "none" })}.${encode(good)}.`,
    secret,
  ]) {
    assertRefused(await edge.send("mixed/info", { token }), 401, "unauthorized");
  }
});

test("a token may come as a Basic password", async () => {
  const basic = (text) => edge.send("mixed/info", { headers: { authorization: `Basic ${btoa(text)}` } });
  assert.equal((await basic("anyone:reader")).status, 200);
  assert.equal((await basic(`anyone:${tokens.mixed}`)).body.rows, OWN.length);
  for (const text of ["reader:wrong", ":", "reader"]) assertRefused(await basic(text), 401, "unauthorized");
});

test("tokens are signed only with a filter that is meant, and by the CLI too", async () => {
  for (const changes of [
    { filter: undefined },
    { params: [undefined] },
    { scopes: ["write"] },
    { secret: "short" },
    { expiresIn: "0s" },
  ]) {
    await assert.rejects(tokenFor(changes), { code: "usage" });
  }
  process.env.SIGNING_SECRET = secret;
  const token = await cli("token", "mixed", "--filter", "account_id = ?", "--params", "[42]", "--expires-in", "5m");
  assert.equal(await count(token.trim()), OWN.length);
  await assert.rejects(cli("token", "mixed"), /--filter, or else --all-rows/);
});
