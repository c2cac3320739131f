import { execFileSync } from "node:child_process";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { flatRows, requireSame } from "../support/answers.mjs";
import { inChild, medianOf } from "../support/child.mjs";
import { withTables } from "../support/clickhouse.mjs";
import { literal } from "../support/clickhouse-text.mjs";
import { referenceAnswers } from "../support/reference.mjs";
import { duration, heading, paragraph, progress, ratio, size, table } from "../support/report.mjs";
import { shop } from "../support/shapes.mjs";

/** chdb-wasm needs 64-bit Wasm memory, which Node 20 lacks. All three engines then run on it. */
const LEAST_NODE = 24;
const MOST_STARTS = 3;

export async function run({ workspace, runs, wants }) {
  const node = newerNode();
  const answers = await referenceAnswers(workspace, shop);
  const peers = [
    { name: "edgefunnel", peer: "edgefunnel", data: await workspace.dataset(shop) },
    { name: "chdb-wasm", peer: "chdb-wasm", data: await parquetFile(workspace) },
    { name: "DuckDB-Wasm", peer: "duckdb-wasm", data: await duckdbFile(workspace, node) },
  ];
  const names = shop.queries.map(({ name }) => name).filter(wants);
  const expected = Object.fromEntries(names.map((name) => [name, answers[name].rows]));
  progress("warm queries");
  const medians = inChild("warm-peers", { peers, expected, runs }, node);

  heading("Other engines in WebAssembly");
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  paragraph(`Node ${version}, one thread each, warm, medians of ${runs} runs in turn. Our speed-up is in brackets.`);
  table(names.map((name) => warmRow(name, peers, medians[name])));

  const starts = Math.min(runs, MOST_STARTS);
  const rows = [];
  for (const peer of peers) rows.push(await coldRow(peer, answers.window.rows, starts, node));
  paragraph(`From a new process to the answer of \`window\`, with all files on local disk. Medians of ${starts}.`);
  table(rows);
}

function newerNode() {
  if (Number.parseInt(process.versions.node, 10) >= LEAST_NODE) return process.execPath;
  const installer = fileURLToPath(new URL("../../../tools/conda-program.sh", import.meta.url));
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  return join(execFileSync(installer, [`nodejs=${LEAST_NODE}`], options).trim(), "node");
}

/** The rows in order of event, user and time, with integer ids. */
function exportRows(workspace, path, format) {
  return withTables(workspace, shop, ({ execute }) =>
    execute(`INSERT INTO FUNCTION file(${literal(path)}, ${format}) SELECT * FROM by_step`),
  );
}

function parquetFile(workspace) {
  return workspace.prepared("shop.parquet", shop.source, (path) => exportRows(workspace, path, "Parquet"));
}

function duckdbFile(workspace, node) {
  return workspace.prepared("shop.duckdb", shop.source, async (out) => {
    const csv = await workspace.emptied("scratch.csv");
    await exportRows(workspace, csv, "CSVWithNames");
    inChild("duckdb-load", { csv, out }, node);
    await rm(csv);
  });
}

function warmRow(query, peers, times) {
  const cells = times.map((ms, place) => (place === 0 ? duration(ms) : `${duration(ms)} (${ratio(ms / times[0])})`));
  return { Query: `\`${query}\``, ...Object.fromEntries(peers.map(({ name }, place) => [name, cells[place]])) };
}

async function coldRow({ name, peer, data }, expected, runs, node) {
  progress(`starting ${name}`);
  const starts = [];
  for (let round = 0; round < runs; round++) {
    starts.push(inChild("first-answer", { peer, data, query: shop.query("window") }, node));
  }
  for (const { rows } of starts) requireSame(`${name}'s first query`, flatRows(rows), expected);
  const wasm = await readFile((await import(`../peers/${peer}.mjs`)).wasm);
  return {
    Engine: name,
    "Wasm, gzipped": size(gzipSync(wasm).length),
    Ready: duration(medianOf(starts, "readyMs")),
    "First answer": duration(medianOf(starts, "totalMs")),
    "Peak memory": size(medianOf(starts, "peakBytes")),
  };
}
