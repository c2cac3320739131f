import { parentPort, workerData } from "node:worker_threads";
import { open } from "../../../dist/node/index.js";

const { folder, shards } = workerData;
const dataset = await open(folder);

parentPort.on("message", async (sql) => {
  const { state } = await dataset.partial(sql, { shards, precomputed: false });
  parentPort.postMessage(state);
});
