// What the product's dataset takes to store, and to read in as little memory as a Worker has.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { open } from "../../../dist/node/index.js";
import { flatRows, requireSame, WORKER_LIMITS } from "./answers.mjs";
import { jsonTable, literal } from "./clickhouse-text.mjs";
import { paragraph, ratio, size, table } from "./report.mjs";

export async function reportSize({ workspace, alone }, shape, folder) {
  const names = await readdir(folder, { recursive: true });
  const files = await Promise.all(names.map((name) => stat(join(folder, name))));
  const ours = files.reduce((total, file) => total + (file.isFile() ? file.size : 0), 0);
  if (alone) return paragraph(`All its files take ${size(ours)}.`);
  const theirs = (await stat(await parquetOf(workspace, shape))).size;
  const rival = `ClickHouse's zstd Parquet, sorted by user and time (${size(theirs)})`;
  paragraph(`All its files take ${size(ours)}: ${ratio(ours / theirs)} ${rival}.`);
}

function parquetOf(workspace, shape) {
  return workspace.prepared(`${shape.name}.parquet`, [shape.source, shape.structure], async (path) => {
    const { withClickHouse } = await import("./clickhouse.mjs");
    const rows = `SELECT * FROM ${jsonTable(shape, await workspace.csv(shape))}`;
    const order = "ORDER BY if(userId != '', userId, anonymousId), timestamp";
    const settings = "SETTINGS output_format_parquet_compression_method = 'zstd'";
    await withClickHouse(await workspace.emptied("scratch"), ({ execute }) => {
      execute(`INSERT INTO FUNCTION file(${literal(path)}, Parquet) ${rows} ${order} ${settings}`);
    });
  });
}

/** Each question is `{ name, ask(dataset) }`, and is put to a newly opened dataset, as are the shape's queries. */
export async function reportReads(shape, folder, answers, questions = []) {
  const queries = shape.queries.map(({ name, sql }) => ({
    name: `\`${name}\``,
    async ask(dataset) {
      const result = await dataset.query(sql);
      requireSame(name, flatRows(result.rows), answers[name].rows);
      return result;
    },
  }));
  const rows = [];
  for (const { name, ask } of [...queries, ...questions]) {
    const dataset = await open(folder, WORKER_LIMITS);
    const { stats } = await ask(dataset).finally(() => dataset.close());
    rows.push({ Query: name, Read: size(stats.bytesRead), Requests: stats.requests, Memory: size(stats.memoryBytes) });
  }
  paragraph("Each as a first query, within 64 MiB:");
  table(rows);
}
