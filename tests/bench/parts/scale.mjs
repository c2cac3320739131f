import { existsSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { totalmem } from "node:os";
import { open } from "../../../dist/node/index.js";
import { asking, requireSame } from "../support/answers.mjs";
import { inChild } from "../support/child.mjs";
import { referenceAnswers } from "../support/reference.mjs";
import { count, duration, heading, paragraph, progress, ratio, size, table } from "../support/report.mjs";
import { shop } from "../support/shapes.mjs";
import { race } from "../support/timing.mjs";

const FACTOR = 10;
const MEMORY_CAP = 128_000_000;
/** Bytes for each event. On disk: the CSV, what `build` spills, and the dataset. In memory: ClickHouse's answers. */
const NEEDS = { csv: 57, build: 45, memory: 100 };

export async function run({ workspace, runs, wants }) {
  const larger = workspace.resized(workspace.events * FACTOR);
  await requireRoom(larger);
  const small = await buildOne(workspace);
  const large = await buildOne(larger);
  const [smallName, largeName] = [workspace, larger].map(({ events }) => `${count(events)} events`);
  const compare = (What, format, before, after) => {
    return { What, [smallName]: format(before), [largeName]: format(after), Growth: ratio(after / before) };
  };
  const rows = [
    compare("`build`", duration, small.ms, large.ms),
    compare("`build`'s peak memory", size, small.peakBytes, large.peakBytes),
    compare("Size on disk", size, small.bytes, large.bytes),
  ];

  for (const query of shop.queries.filter(({ name }) => wants(name))) {
    progress(query.name);
    const contenders = [
      await contender(small, query),
      await contender(large, query),
      await contender(large, query, { memoryBytes: MEMORY_CAP }),
    ];
    const [before, after, capped] = await race(contenders, runs);
    const row = compare(`\`${query.name}\``, duration, before, after);
    rows.push({ ...row, [`Memory capped at ${size(MEMORY_CAP)}`]: duration(capped) });
  }
  heading("Ten times the shop's events");
  paragraph(
    `One build of each, with \`--index ${shop.index}\`. The last column is the larger one with \`memoryBytes\`.`,
  );
  table(rows);
}

async function requireRoom(workspace) {
  const { events, folder } = workspace;
  await workspace.emptied("shop-measured");
  const { bavail, bsize } = await statfs(folder);
  const disk = events * (NEEDS.build + (existsSync(`${folder}/shop.csv`) ? 0 : NEEDS.csv));
  const memory = events * NEEDS.memory;
  if (bavail * bsize < disk || totalmem() < memory) {
    throw new Error(`${count(events)} events need ${size(disk)} free in ${folder}, and ${size(memory)} of memory.`);
  }
}

async function buildOne(workspace) {
  const answers = await referenceAnswers(workspace, shop);
  const csv = await workspace.csv(shop);
  const out = await workspace.emptied("shop-measured");
  progress(`building ${out}`);
  const figures = inChild("build", { csv, out, options: { index: shop.index } });
  requireSame("Counting the rows", figures.rows, workspace.events);
  return { ...figures, out, answers };
}

async function contender({ out, answers }, query, options) {
  return asking(await open(out, { ...options, threads: 1 }), query, answers[query.name].rows);
}
