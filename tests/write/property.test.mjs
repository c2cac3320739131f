// However a table gets into a dataset, the answers are the reference's. TEST_SEED and TEST_RUNS search further.
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { append, compact, deleteUser, verify } from "edgefunnel/write";
import fc from "fast-check";
import { assertAnswers, RUNS, runParameters, SEED, scenarioArbitrary } from "../reference/check.mjs";
import { LARGE_SHAPES, SMALL_SHAPES, toCsv } from "../reference/tables.mjs";
import { csvFile } from "../support/dataset.mjs";
import { losingTo } from "./support.mjs";

const compactionArbitrary = fc.oneof(
  fc.constantFrom({}, { incremental: true }, { targetRows: 6 }, { index: ["city"] }, { index: [] }),
  fc.record({ shards: fc.constantFrom(1, 2, 5), partition: fc.constantFrom(undefined, "day", "month") }),
);

/** One step for each batch. A batch that `loses` commits after the next one, and so has to rebase. */
const historyArbitrary = fc.record({
  steps: fc.array(fc.record({ loses: fc.boolean(), compaction: fc.option(compactionArbitrary, { freq: 2 }) }), {
    minLength: 2,
    maxLength: 5,
  }),
  /** Row i goes to batch deal[i % deal.length]. */
  deal: fc.array(fc.nat(4), { minLength: 3, maxLength: 17 }),
  deletesUser: fc.boolean(),
});

async function play(store, shape, { rows, layout }, { steps, deal }) {
  const batchOf = (row) => deal[row % deal.length] % steps.length;
  const appendBatch = (batch, target) => {
    const own = rows.filter((_, row) => batchOf(row) === batch);
    return append([csvFile(toCsv(shape, own))], target, { ...layout, create: true, batchId: String(batch) });
  };
  for (const [batch, { loses, compaction }] of steps.entries()) {
    const rivals = loses && batch + 1 < steps.length ? [() => appendBatch(batch + 1, store)] : [];
    await appendBatch(batch, losingTo(store, ...rivals));
    if (compaction) await compact(store, compaction);
  }
}

function keepsAnswers(shape, queryCount) {
  return fc.asyncProperty(scenarioArbitrary(shape, queryCount), historyArbitrary, async (scenario, history) => {
    const store = memoryStore();
    await play(store, shape, scenario, history);
    const deleted = history.deletesUser ? scenario.rows[0].user_id : undefined;
    if (deleted !== undefined) await deleteUser(store, deleted);
    await verify(store);
    const dataset = await open(store);
    const left = scenario.rows.filter((row) => row.user_id !== deleted);
    await assertAnswers(dataset, scenario.queries, left).finally(() => dataset.close());
  });
}

describe(`appends, lost races, compaction and resharding leave the answers the same (TEST_SEED=${SEED})`, () => {
  for (const shape of SMALL_SHAPES) {
    const parameters = runParameters(shape, Math.ceil(RUNS / 4));
    test(shape.name, () => fc.assert(keepsAnswers(shape, { minLength: 1, maxLength: 40 }), parameters));
  }
  for (const shape of LARGE_SHAPES.filter(({ sessions }) => sessions.maxLength <= 3000)) {
    const parameters = { ...runParameters(shape, Math.ceil(RUNS / 40)), endOnFailure: true };
    test(shape.name, () => fc.assert(keepsAnswers(shape, { minLength: 20, maxLength: 20 }), parameters));
  }
});
