import { serveParent } from "../support/child.mjs";
import { timed } from "../support/timing.mjs";

await serveParent(async ({ folder, sql }) => {
  const library = await timed(() => import("../../../dist/node/index.js"));
  const dataset = await timed(() => library.value.open(folder));
  const answer = await timed(() => dataset.value.query(sql, { precomputed: false }));
  return { importMs: library.ms, openMs: dataset.ms, queryMs: answer.ms, rows: answer.value.rows };
});
