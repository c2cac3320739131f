// Runs parts of the benchmark. Markdown goes to stdout, and progress to stderr.
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { count, paragraph } from "./support/report.mjs";
import { Workspace } from "./support/workspace.mjs";

const PARTS = {
  queries: "the six queries and the analyst's funnel beside native ClickHouse",
  product: "six queries on a product's events, with URLs and sessions, beside native ClickHouse",
  analyses: "weekly retention and paths on both workloads, beside native ClickHouse",
  dialects: "ClickHouse's own windowFunnel and retention, run unchanged, beside native ClickHouse",
  "funnel-rules": "a funnel by sessions beside native ClickHouse, and the attribution each beside chain",
  build: "building from CSV and NDJSON beside ClickHouse's load: speed, memory and size",
  cold: "bytes, requests and rounds of a first query over HTTP",
  appends: "30 daily appends against the same rows compacted",
  growth: "the cost of an append, over a thousand of them",
  profiles: "a funnel with a profile filter or a cohort against one without, in 64 MiB",
  people: "stitching on a product's events: builds, daily appends and queries",
  workers: "queries on all the cores against one thread",
  bot: "one user with up to a million rows, in every mode",
  cohorts: "5 million users in 64 MiB: a funnel within a cohort, and lists and exports",
  exports: "a product's events as Parquet, CSV and NDJSON, and a large result",
  wasm: "the engine's size and time to start",
  urls: "a year of microsecond times and predicates on URLs, beside ClickHouse",
  dashboard: "the dashboard in Chromium: first chart, redraws and code size",
  edge: "the Cloudflare Worker in local workerd: queries, memory and ingestion",
  cost: "the Worker's bill for a month at 55 events a second, from counted operations",
};
const LARGE_PARTS = {
  "cost-64": "the same bill once the dataset has grown to 64 shards",
  peers: "chdb-wasm and DuckDB-Wasm: warm times, and a cold start to the first answer",
  scale: "ten times the events: growth of build and query times, and memory",
  billion: "--largest events and a tenth of that, generated straight into build: memory, distinct and window",
  tenfold: "the product's events and ten times as many, generated straight into build: memory and the six queries",
};

const FLAGS = {
  events: { type: "string", default: "10000000" },
  largest: { type: "string", default: "1000000000" },
  runs: { type: "string", default: "7" },
  only: { type: "string" },
  work: { type: "string", default: fileURLToPath(new URL("../../build/bench", import.meta.url)) },
  alone: { type: "boolean", default: false },
  "builds-only": { type: "boolean", default: false },
  "keep-datasets": { type: "boolean", default: false },
  help: { type: "boolean", default: false },
};

const listParts = (parts) => Object.entries(parts).map(([name, summary]) => `  ${name.padEnd(14)}${summary}`);

const HELP = `usage: node tests/bench/main.mjs [PART...] [FLAG...]

Parts that run when none is named:
${listParts(PARTS).join("\n")}

Parts that run only when named:
${listParts(LARGE_PARTS).join("\n")}

Flags:
  --events N       the size of the workload (default ${FLAGS.events.default})
  --largest N      the size of billion (default ${FLAGS.largest.default})
  --runs N         timed runs behind each median (default ${FLAGS.runs.default})
  --only A,B       only these rows of the query tables
  --work FOLDER    where inputs, datasets and ClickHouse's tables are kept (default build/bench)
  --alone          in queries, product and urls, do not time ClickHouse; answers are still checked
  --builds-only    in billion and tenfold, build the datasets and keep them for a later run's queries
  --keep-datasets  reuse datasets that another build of the engine wrote`;

function refuse(problem) {
  console.error(`${problem}\n\n${HELP}`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({ options: FLAGS, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

function wholeNumber(flags, name) {
  const value = Number(flags[name]);
  return Number.isInteger(value) && value > 0 ? value : refuse(`--${name} takes a whole number above 0.`);
}

const { values: flags, positionals } = readArguments();
if (flags.help) {
  console.log(HELP);
  process.exit(0);
}
const names = positionals.length > 0 ? positionals : Object.keys(PARTS);
for (const name of names) {
  if (!Object.hasOwn({ ...PARTS, ...LARGE_PARTS }, name)) refuse(`There is no part named ${name}.`);
}

const events = wholeNumber(flags, "events");
const bench = {
  workspace: new Workspace({ root: flags.work, events, keepDatasets: flags["keep-datasets"] }),
  largest: wholeNumber(flags, "largest"),
  runs: wholeNumber(flags, "runs"),
  alone: flags.alone,
  buildsOnly: flags["builds-only"],
  wants: (name) => flags.only?.split(",").includes(name) ?? true,
};

paragraph(`${count(events)} events on ${cpus()[0].model.trim()}, ${cpus().length} cores, Node ${process.version}.`);
for (const name of names) {
  const { run } = await import(`./parts/${name}.mjs`);
  await run(bench);
}
