// One Worker, with the shop's dataset, for all the suites that need one.

import { after } from "node:test";
import { uploadDataset } from "../../edge/local/runtime.mjs";
import { startEdge } from "../edge/support.mjs";
import { shop } from "./support.mjs";

export const secret = "0123456789abcdef".repeat(2);
export const edge = await startEdge({
  vars: { SIGNING_SECRET: secret, TOTALS_COLUMNS: "device", TOTALS_MIN_COUNT: 200 },
});
after(edge.stop);
await uploadDataset(edge.runtime, "shop", shop);
