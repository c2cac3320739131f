import { serveParent, usage } from "../support/child.mjs";
import { timed } from "../support/timing.mjs";

await serveParent(async ({ peer, data, query }) => {
  const library = await timed(() => import(`../peers/${peer}.mjs`));
  const engine = await timed(() => library.value.start(data, { warm: false }));
  const answer = await timed(() => engine.value.ask(query));
  const readyMs = library.ms + engine.ms;
  const times = { importMs: library.ms, startMs: engine.ms, queryMs: answer.ms, readyMs, totalMs: readyMs + answer.ms };
  const reply = { ...times, rows: answer.value, ...usage() };
  await engine.value.close();
  return reply;
});
