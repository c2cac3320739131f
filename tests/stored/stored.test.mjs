// What a release stored must open, whole, in every later one.
import assert from "node:assert/strict";
import { cp, mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { memoryStore, open } from "edgefunnel";
import { build, compact, verify } from "edgefunnel/write";
import { answerOf, ask, BATCHES, batchFile, COHORT, QUERIES } from "./contents.mjs";

const ROOT = fileURLToPath(new URL("../fixtures/stored/", import.meta.url));
const versions = await readdir(ROOT);

test("the first format version has fixtures", () => assert.ok(versions.includes("1")));

for (const version of versions) {
  const folder = join(ROOT, version);
  const { answers, cohort } = JSON.parse(await readFile(join(folder, "expected.json"), "utf8"));

  const assertAnswers = async (location) => {
    const dataset = await open(location);
    for (const [index, answer] of answers.entries()) {
      assert.deepEqual(answerOf(await ask(dataset, QUERIES[index], { precomputed: false })), answer, `query ${index}`);
    }
    await dataset.close();
  };

  describe(`format version ${version}`, () => {
    let dataset;
    before(async () => {
      dataset = await open(join(folder, "dataset"));
    });
    after(() => dataset.close());

    test("the recorded answers are those of the same rows built today", async () => {
      const store = memoryStore();
      await build(
        Array.from({ length: BATCHES }, (_, batch) => batchFile(batch)),
        store,
      );
      await assertAnswers(store);
    });

    test("the dataset is sound, and gives them", async () => {
      await verify(join(folder, "dataset"));
      await assertAnswers(join(folder, "dataset"));
    });

    test("its states merge to them", async () => {
      for (const [index, answer] of answers.entries()) {
        const states = ["a", "b"].map((part) => join(folder, "states", `${index}${part}.efq`));
        assert.deepEqual(answerOf(await dataset.merge(QUERIES[index], states)), answer, `query ${index}`);
      }
    });

    test("its precomputed states are used", async () => {
      const result = await dataset.query(QUERIES[3]);
      assert.deepEqual(answerOf(result), answers[3]);
      assert.equal(result.stats.shardsPrecomputed, 2);
    });

    test("its cohort is whole", async () => {
      assert.deepEqual(await dataset.cohortUsers(COHORT.name), cohort);
      const report = await dataset.funnel({ ...COHORT.spec, cohort: COHORT.name });
      assert.equal(report.steps[1].count, cohort.length);
    });

    test("it can be resharded", async (t) => {
      const copy = await mkdtemp(join(tmpdir(), "edgefunnel-"));
      t.after(() => rm(copy, { recursive: true }));
      await cp(join(folder, "dataset"), copy, { recursive: true });
      await compact(copy, { shards: 3 });
      await assertAnswers(copy);
    });
  });
}
