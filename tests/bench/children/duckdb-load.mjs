import { load } from "../peers/duckdb-wasm.mjs";
import { serveParent } from "../support/child.mjs";

await serveParent(async ({ csv, out }) => {
  await load(csv, out);
  return {};
});
