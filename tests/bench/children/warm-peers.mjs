import { flatRows, requireSame } from "../support/answers.mjs";
import { serveParent } from "../support/child.mjs";
import { shop } from "../support/shapes.mjs";
import { race } from "../support/timing.mjs";

/** The peers have far more code for V8 to optimise than we do. */
const WARM_UP_MS = 2000;

await serveParent(async ({ peers, expected, runs }) => {
  const engines = [];
  for (const { peer, data } of peers) {
    const { start } = await import(`../peers/${peer}.mjs`);
    engines.push({ peer, ...(await start(data, { warm: true })) });
  }
  const medians = {};
  for (const [name, rows] of Object.entries(expected)) {
    const query = shop.query(name);
    const contenders = engines.map(({ peer, ask, followsOurRule = () => true }) => ({
      run: () => ask(query),
      check: (answer) => followsOurRule(query) && requireSame(`${peer}'s ${name}`, flatRows(answer), rows),
    }));
    medians[name] = await race(contenders, runs, WARM_UP_MS);
  }
  for (const engine of engines) await engine.close();
  return medians;
});
