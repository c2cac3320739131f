// Writes the fixtures of a new format version: node tests/stored/write.mjs tests/fixtures/stored/VERSION
import assert from "node:assert/strict";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { folderStore, open } from "edgefunnel";
import { append, build, sweep } from "edgefunnel/write";
import { answerOf, ask, BUILD_OPTIONS, batchFile, COHORT, QUERIES } from "./contents.mjs";

const folder = process.argv[2];
await mkdir(folder); // fails if it exists: fixtures are never written again
await mkdir(join(folder, "states"));
const data = join(folder, "dataset");
await build([batchFile(0)], data, BUILD_OPTIONS);

// The second append commits while the third is under way, which so loses the race and needs a remap.
const store = folderStore(data);
let rival;
const overtaken = {
  read: (...args) => store.read(...args),
  list: (...args) => store.list(...args),
  delete: (...args) => store.delete(...args),
  async write(...args) {
    rival ??= append([batchFile(1)], data);
    await rival;
    return store.write(...args);
  },
};
await append([batchFile(2)], overtaken, { batchId: "third" });
await sweep(data, { graceMs: 0 });
assert.ok((await readdir(join(data, "users"))).some((name) => name.endsWith(".efr")));

const dataset = await open(data);
await dataset.saveCohort(COHORT.name, COHORT.spec, COHORT.selection);
const segments = (await dataset.info()).segments.map(({ id }) => id);
const answers = [];
for (const [index, query] of QUERIES.entries()) {
  answers.push(answerOf(await ask(dataset, query)));
  // One segment, and the rest: so there are states of both a part of a shard and a whole one.
  await dataset.partial(query, { segments: segments.slice(0, 1), out: join(folder, "states", `${index}a.efq`) });
  await dataset.partial(query, { segments: segments.slice(1), out: join(folder, "states", `${index}b.efq`) });
}
await dataset.precompute(QUERIES[3]);
const cohort = await dataset.cohortUsers(COHORT.name);
await writeFile(join(folder, "expected.json"), `${JSON.stringify({ answers, cohort })}\n`);
await dataset.close();
