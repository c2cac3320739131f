import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { httpStore, memoryStore, open, s3Store, toCsv } from "edgefunnel";
import * as write from "edgefunnel/write";
import { buildStore, csvFile } from "../support/dataset.mjs";

const CSV = "user_id,ts,event_name\nann,2026-01-01,view\nann,2026-01-02,buy\n";
const SQL = "SELECT COUNT(*) FROM events";
const SPEC = { steps: ["view", "buy"], window: "7d" };
const REACHED = { step: 1 };

const store = await buildStore(CSV);
const dataset = await open(store);
const refuses = (call, message) => assert.rejects(async () => call(), { code: "usage", message });
const first = (iterable) => iterable[Symbol.asyncIterator]().next();

/** For each function: a misspelling, what it was meant as, and the call. */
const CALLS = {
  open: ["memorybytes", "memoryBytes", (options) => open(store, options)],
  httpStore: ["header", "headers", (options) => httpStore("http://127.0.0.1/data", options)],
  s3Store: ["accessKey", "accessKeyId", (options) => s3Store("s3://bucket/data", options)],
  toCsv: ["Raw", "raw", (options) => toCsv({ columns: [], rows: [] }, options)],
  query: ["parameters", "params", (options) => dataset.query(SQL, options)],
  explain: ["param", "params", (options) => dataset.explain(SQL, options)],
  funnel: ["precompute", "precomputed", (options) => dataset.funnel(SPEC, options)],
  analyze: ["precompute", "precomputed", (options) => dataset.analyze(SPEC, options)],
  count: ["singal", "signal", (options) => dataset.count(SPEC, REACHED, options)],
  funnelUsers: ["singal", "signal", (options) => first(dataset.funnelUsers(SPEC, REACHED, options))],
  exportUsers: ["fromat", "format", (options) => first(dataset.exportUsers(SPEC, REACHED, options))],
  nextEvents: ["progress", "onProgress", (options) => dataset.nextEvents(SPEC, REACHED, options)],
  explainUser: ["singal", "signal", (options) => dataset.explainUser(SPEC, "ann", options)],
  values: ["events", "event", (options) => dataset.values("event_name", options)],
  cohortUsers: ["singal", "signal", (options) => dataset.cohortUsers("all", options)],
  saveCohort: ["overWrite", "overwrite", (options) => dataset.saveCohort("all", SPEC, REACHED, options)],
  combineCohorts: ["overWrite", "overwrite", (options) => dataset.combineCohorts("none", { not: "all" }, options)],
  importCohort: ["overWrite", "overwrite", (options) => dataset.importCohort("some", ["ann"], options)],
  readIds: ["Key", "key", (options) => write.readIds([csvFile(CSV)], options)],
  deleteCohort: ["singal", "signal", (options) => dataset.deleteCohort("all", options)],
  plan: ["param", "params", (options) => dataset.plan(SQL, options)],
  partial: ["shard", "shards", (options) => dataset.partial(SQL, options)],
  combine: ["Out", "out", (options) => dataset.combine(SQL, [], options)],
  merge: ["allow_incomplete", "allowIncomplete", (options) => dataset.merge(SQL, [], options)],
  precompute: ["removed", "remove", (options) => dataset.precompute(SQL, options)],
  info: ["singal", "signal", (options) => dataset.info(options)],
  refresh: ["singal", "signal", (options) => dataset.refresh(options)],
  build: ["timezone", "timeZone", (options) => write.build([csvFile(CSV)], memoryStore(), options)],
  append: ["batchID", "batchId", (options) => write.append([csvFile(CSV)], store, options)],
  checkAppend: ["types", "type", (options) => write.checkAppend([csvFile(CSV)], store, options)],
  compact: ["indexes", "index", (options) => write.compact(store, options)],
  expire: ["singal", "signal", (options) => write.expire(store, new Date(), options)],
  deleteUser: ["singal", "signal", (options) => write.deleteUser(store, "ann", options)],
  sweep: ["grace", "graceMs", (options) => write.sweep(store, options)],
  verify: ["WASM", "wasm", (options) => write.verify(store, options)],
};

describe("a misspelt option is refused, with the nearest name", () => {
  for (const [name, [wrong, right, call]] of Object.entries(CALLS)) {
    const message = new RegExp(`^${name} has no option "${wrong}"\\. Did you mean "${right}"\\?`);
    test(name, () => refuses(() => call({ [wrong]: 1 }), message));
  }
});

test("an option that is like none gets the list", async () => {
  await refuses(() => dataset.funnel(SPEC, { window: "1h" }), /"window"\. Its options are precomputed, now, signal/);
});

test("parameters or a signal cannot stand in for the options", async () => {
  for (const options of [["Oslo"], AbortSignal.abort(), null, "Oslo"]) {
    await refuses(() => dataset.query(SQL, options), /^query takes its options as an object/);
  }
});

test("a funnel spec takes no parameters", async () => {
  await refuses(() => dataset.partial(SPEC, { params: [1] }), /Only SQL takes parameters/);
  await refuses(() => dataset.merge(SPEC, [], { params: [1] }), /Only SQL takes parameters/);
});

test("a switch is true or false, so that the text of a variable cannot turn it on", async () => {
  const switches = { build: "overwrite", saveCohort: "overwrite", merge: "allowIncomplete", append: "skipBadRows" };
  for (const [name, option] of Object.entries(switches)) {
    const [, , call] = CALLS[name];
    await refuses(() => call({ [option]: "false" }), new RegExp(`^${option} must be true or false`));
  }
});

test("an option of the wrong type is a usage error that names it, and null leaves it out", async () => {
  const wrong = [
    ["query", { signal: new AbortController() }],
    ["query", { onProgress: "yes" }],
    ["open", { wasm: new Uint8Array(8) }],
    ["build", { wasm: Promise.resolve() }],
    ["build", { signal: true }],
    ["build", { wording: "cli" }],
    ["build", { timeFormat: 5 }],
    ["build", { delimiter: 9 }],
    ["httpStore", { headers: "token" }],
    ["httpStore", { fetch: {} }],
  ];
  for (const [name, options] of wrong) {
    const [, , call] = CALLS[name];
    await assert.rejects(async () => call(options), { code: "usage", option: Object.keys(options)[0] });
  }
  assert.deepEqual((await dataset.query(SQL, { signal: null, onProgress: false })).rows, [[2]]);
  assert.equal((await write.build([csvFile(CSV)], memoryStore(), { signal: null, wasm: null })).rows, 2);
});

test("a store refuses network options that would have it try for ever, or time out at once", async () => {
  const wrong = [{ attempts: Number.NaN }, { attempts: 0 }, { timeoutMs: Infinity }, { timeoutMs: 0 }];
  for (const options of [...wrong, { timeoutMs: "500" }, { retryDelayMs: -1 }]) {
    const message = new RegExp(`^${Object.keys(options)[0]} must be a whole number`);
    await refuses(() => httpStore("http://127.0.0.1/data", options), message);
    await refuses(() => s3Store("s3://bucket/data", options), message);
  }
});

test("next events are those of a whole step, so a narrower selection is refused", async () => {
  const narrower = { outcome: "dropped", timeToConvert: { to: 5 }, next: { after: 1, kind: "nothing" } };
  for (const [name, value] of Object.entries(narrower)) {
    await refuses(() => dataset.nextEvents(SPEC, { step: 2, [name]: value }), new RegExp(`^selection.${name} has no`));
  }
});
