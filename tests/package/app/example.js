// What every runtime is asked to do with the installed package.
import { memoryStore, open } from "edgefunnel";
import { build } from "edgefunnel/write";
import { CSV, SQL } from "./events.js";

export async function buildAndQuery(options) {
  const store = memoryStore();
  await build([new File([CSV], "events.csv")], store, options);
  const dataset = await open(store, options);
  const { rows } = await dataset.query(SQL);
  const { steps } = await dataset.funnel({ steps: ["view", "buy"] });
  return { rows, counts: steps.map((step) => step.count) };
}
