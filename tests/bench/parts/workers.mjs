import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { open } from "../../../dist/node/index.js";
import { asking } from "../support/answers.mjs";
import { referenceAnswers } from "../support/reference.mjs";
import { duration, heading, paragraph, ratio, table } from "../support/report.mjs";
import { shop } from "../support/shapes.mjs";
import { race } from "../support/timing.mjs";

const SHARDS = 8;

export async function run({ workspace, runs, wants }) {
  const answers = await referenceAnswers(workspace, shop);
  const folder = await workspace.dataset(shop, "sharded", { shards: SHARDS });
  const dataset = await open(folder);
  const teams = [startTeam(folder, 1), startTeam(folder, 2)];
  const rows = [];
  for (const query of shop.queries.filter(({ name }) => wants(name))) {
    const { check } = asking(dataset, query, answers[query.name].rows);
    const contenders = teams.map((team) => ({ run: () => askTeam(dataset, team, query.sql), check }));
    const [one, two] = await race(contenders, runs);
    rows.push({
      Query: `\`${query.name}\``,
      "One worker": duration(one),
      "Two workers": duration(two),
      "Speed-up": ratio(one / two),
    });
  }
  await Promise.all(teams.flat().map((worker) => worker.terminate()));
  heading("Worker threads");
  paragraph(`Each thread computes \`partial\` over its share of ${SHARDS} shards. The times include \`merge\`.`);
  table(rows);
}

function startTeam(folder, size) {
  const script = new URL("../children/shard-worker.mjs", import.meta.url);
  return Array.from({ length: size }, (_, member) => {
    const shards = [...Array(SHARDS).keys()].filter((shard) => shard % size === member);
    return new Worker(script, { workerData: { folder, shards } });
  });
}

async function askTeam(dataset, team, sql) {
  for (const worker of team) worker.postMessage(sql);
  const messages = await Promise.all(team.map((worker) => once(worker, "message")));
  return dataset.merge(sql, messages.flat());
}
