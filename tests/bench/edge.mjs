// The Worker's figures, in workerd on loopback. Needs `make edge-bundle`.
// usage: node edge.mjs DATASET_FOLDER    (the shop of workload.mjs, built with --index city,device)

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { open, toJson } from "../../dist/node/index.js";
import { startRuntime, uploadDataset } from "../../edge/local/runtime.mjs";
import { clientOf, shopCsv, TOKENS } from "../edge/support.mjs";
import workload from "./queries.json" with { type: "json" };
import { count, duration, heading, paragraph, progress, size, table } from "./support/report.mjs";
import { timed } from "./support/timing.mjs";

const CLIENTS = 8;
const QUERY_MS = 3000;
const BATCH_EVENTS = 2000;
const STEADY_RATE = 20_000;
const STEADY_EVENTS = 400_000;
const BURST_EVENTS = 1_000_000;
const POLL_MS = 100;

const folder = process.argv[2];
const batches = await shopBatches(BURST_EVENTS);
const local = await open(folder);
const runtime = await startRuntime({ vars: TOKENS });
const edge = clientOf((await runtime.ready).origin, "keep-alive");
try {
  await uploadDataset(runtime, "shop", folder);
  heading("The Cloudflare Worker");
  paragraph(
    `These are local figures: one thread of workerd runs the Worker, its Durable Objects and a simulated R2, on ` +
      `${count((await local.info()).rows)} events. They leave out the network and R2's latency.`,
  );
  await benchQueries();
  await benchIngestion();
} finally {
  await runtime.dispose();
}

function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

async function benchQueries() {
  const queries = [];
  for (const { name, sql: template } of workload.queries) {
    const sql = template.replaceAll("{window}", workload.window);
    queries.push({ name, sql, rows: JSON.parse(toJson((await local.query(sql)).rows)) });
  }
  const rows = [];
  for (const query of queries) rows.push(await load(query.name, [query]));
  rows.push(await load("all six, mixed", queries));
  paragraph(`${CLIENTS} clients at once, each answer checked. Memory is the engine's, with its page cache.`);
  table(rows);

  const window = queries.find(({ name }) => name === "window");
  const fannedOut = () => timed(() => ask(window, "scanners"));
  const [scanned, kept] = [await fannedOut(), await fannedOut()];
  paragraph(
    `Fanned out to Durable Objects, \`window\` takes ${duration(scanned.ms)}, and ${duration(kept.ms)} from the ` +
      `states kept in R2, which have ${size(kept.value.bytesRead / kept.value.shardsPrecomputed)} for each shard.`,
  );
}

async function ask({ sql, rows }, place) {
  const answer = await edge.ok(`shop/query?run=${place}`, { body: { sql } });
  assert.deepEqual(answer.rows, rows);
  return answer.stats;
}

async function load(name, queries) {
  progress(`the Worker: ${name}`);
  const laps = [];
  let memoryBytes = 0;
  async function askInTurn(client, until) {
    for (let turn = client; turn === client || performance.now() < until; turn++) {
      const { value, ms } = await timed(() => ask(queries[turn % queries.length], "worker"));
      memoryBytes = Math.max(memoryBytes, value.memoryBytes);
      laps.push(ms);
    }
  }
  const runFor = (ms) => Promise.all(Array.from({ length: CLIENTS }, (_, id) => askInTurn(id, performance.now() + ms)));
  // The cold round counts for memory alone.
  await runFor(QUERY_MS / 6);
  laps.length = 0;
  const { ms } = await timed(() => runFor(QUERY_MS));
  return {
    Query: name,
    "Queries a second": count((1000 * laps.length) / ms),
    p50: duration(percentile(laps, 0.5)),
    p95: duration(percentile(laps, 0.95)),
    "Peak memory": size(memoryBytes),
  };
}

async function benchIngestion() {
  const steady = await ingest("at a steady rate", batches.slice(0, STEADY_EVENTS / BATCH_EVENTS), STEADY_RATE);
  const burst = await ingest("in a burst", batches, Infinity);
  paragraph(
    `Ingestion into the same dataset, in NDJSON batches of ${count(BATCH_EVENTS)} events (${size(batches[0].length)}), with ` +
      "compaction running. The delay is from a batch's acknowledgement until a query counts it.",
  );
  table([
    { Sent: `${count(STEADY_RATE)} a second`, ...steady },
    { Sent: "as fast as they are taken", ...burst },
  ]);
}

async function shopBatches(events) {
  const [, ...lines] = (await shopCsv(events)).trimEnd().split("\n");
  const objects = lines.map((line) => {
    const [user_id, ts, event_name, device, city, price] = line.split(",");
    return JSON.stringify({
      user_id,
      ts: Number(ts),
      event_name,
      device,
      city,
      price: price ? Number(price) : undefined,
    });
  });
  return Array.from({ length: events / BATCH_EVENTS }, (_, index) => {
    return Buffer.from(objects.slice(index * BATCH_EVENTS, (index + 1) * BATCH_EVENTS).join("\n"));
  });
}

/** One client sends the batches in order, so the rows that a query counts tell which of them show. */
async function ingest(name, batches, rate) {
  progress(`the Worker: ingestion, ${name}`);
  const events = batches.length * BATCH_EVENTS;
  const [acknowledged, answerTimes, delays] = [[], [], []];
  const before = (await edge.ok("shop/info")).rows;
  const started = performance.now();

  async function send() {
    for (const [index, batch] of batches.entries()) {
      await sleep(Math.max(started + (1000 * index * BATCH_EVENTS) / rate - performance.now(), 0));
      const post = () => timed(() => edge.post("shop", batch, `${name} ${index}`));
      let sent = await post();
      while (sent.value.status === 429) sent = await sleep(POLL_MS).then(post);
      assert.equal(sent.value.status, 200, sent.value.text);
      answerTimes.push(sent.ms);
      acknowledged.push(performance.now());
    }
  }

  async function watch() {
    while (delays.length < batches.length) {
      await sleep(POLL_MS);
      const [[rows]] = await edge.rows("shop", "SELECT COUNT(*) FROM events");
      const shown = acknowledged.slice(delays.length, (rows - before) / BATCH_EVENTS);
      delays.push(...shown.map((time) => performance.now() - time));
    }
  }

  await Promise.all([send(), watch()]);
  const seconds = (performance.now() - started) / 1000;
  const { rows, segments } = await edge.ok("shop/info");
  assert.equal(rows, before + events);
  return {
    Events: count(events),
    "Acknowledged a second": count((1000 * events) / (acknowledged.at(-1) - started)),
    "Queryable a second": count(events / seconds),
    "Acknowledgement p50": duration(percentile(answerTimes, 0.5)),
    "Delay p50": duration(percentile(delays, 0.5)),
    "Longest delay": duration(percentile(delays, 1)),
    Segments: count(segments.length),
  };
}
