import { requireSame } from "../support/answers.mjs";
import { inChild, medianOf } from "../support/child.mjs";
import { count, duration, heading, paragraph, progress, size, table } from "../support/report.mjs";
import { shop } from "../support/shapes.mjs";

const MOST_RUNS = 3;

const LOADERS = [
  { name: "edgefunnel", script: "build" },
  { name: `edgefunnel, \`--index ${shop.index}\``, script: "build", options: { index: shop.index } },
  { name: "ClickHouse, one thread", script: "clickhouse-load" },
];

export async function run({ workspace, runs }) {
  const csv = await workspace.csv(shop);
  const rounds = Math.min(runs, MOST_RUNS);
  const replies = LOADERS.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [place, { name, script, options }] of LOADERS.entries()) {
      progress(`loading with ${name}`);
      const reply = inChild(script, { csv, options, out: await workspace.emptied("scratch") });
      requireSame(`Counting the rows of ${name}`, reply.rows, workspace.events);
      replies[place].push(reply);
    }
  }
  heading("Building");
  paragraph(`From CSV with text user ids, each in a new process, medians of ${rounds} runs in turn.`);
  table(
    replies.map((loads, place) => ({
      Loader: LOADERS[place].name,
      Time: duration(medianOf(loads, "ms")),
      "CPU time": duration(medianOf(loads, "cpuMs")),
      "Rows a second": count((workspace.events / medianOf(loads, "ms")) * 1000),
      "Peak memory": size(medianOf(loads, "peakBytes")),
      "Size on disk": size(medianOf(loads, "bytes")),
    })),
  );
}
