import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "edgefunnel";
import { append, compact, deleteUser } from "edgefunnel/write";
import { buildStore, csvFile } from "../support/dataset.mjs";
import { collect, countsOf, timelinesCsv } from "./support.mjs";

const spec = { steps: ["a", "b"], window: 10 };

/** Has the cohorts "buyers" (1, 2) and "oslo" (2, 3), among the users 1 to 5. */
async function withCohorts() {
  const timelines = { 1: "a@0 b@1 a@2 b@3", 2: "a@0:oslo b@1", 3: "a@0:oslo", 4: "a@0", 5: "x@99" };
  const store = await buildStore(timelinesCsv(timelines), { timeUnit: "s", shards: 3 });
  const dataset = await open(store);
  await dataset.saveCohort("buyers", { ...spec, count: "attempts" }, { step: 2 });
  await dataset.saveCohort(
    "oslo",
    { ...spec, breakdown: "city" },
    { step: 1, bucket: { kind: "value", value: "oslo" } },
  );
  return { store, dataset };
}

test("a cohort narrows a funnel, its users and its explanations", async () => {
  const { dataset } = await withCohorts();
  assert.deepEqual((await dataset.info()).cohorts, [
    { name: "buyers", users: 2 },
    { name: "oslo", users: 2 },
  ]);
  assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: "oslo" })), [2, 1]);
  const others = { ...spec, cohort: { not: "buyers" } };
  assert.deepEqual(countsOf(await dataset.funnel(others)), [2, 0]);
  assert.deepEqual((await collect(dataset.funnelUsers(others, { step: 1 }))).map(({ user }) => user).sort(), [3, 4]);
  assert.equal((await dataset.explainUser(others, 1)).reason.code, "outside_cohort");
  assert.equal((await dataset.explainUser(others, 3)).reason.code, "never_happened");
});

test("cohorts combine by and, or and not", async () => {
  const { dataset } = await withCohorts();
  const expressions = [
    [{ and: ["buyers", "oslo"] }, "2"],
    [{ or: ["buyers", "oslo"] }, "1,2,3"],
    [{ not: "buyers" }, "3,4,5"],
    [{ and: [{ not: "oslo" }, { or: ["buyers", { not: "buyers" }] }] }, "1,4,5"],
    [{ and: ["buyers", { not: "buyers" }] }, ""],
  ];
  for (const [expression, users] of expressions) {
    await dataset.combineCohorts("mix", expression, { overwrite: true });
    assert.equal((await dataset.cohortUsers("mix")).join(), users);
  }
  assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: "mix" })), [0, 0]);
  assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: { not: "mix" } })), [4, 2]);
  for (const wrong of [{ and: [] }, { xor: ["oslo"] }, { and: ["oslo"], not: "buyers" }, 5]) {
    await assert.rejects(dataset.combineCohorts("wrong", wrong), { code: "usage", message: /expression/ });
  }
});

test("cohorts survive appends, compaction and resharding", async () => {
  const { store, dataset } = await withCohorts();
  await append([csvFile(timelinesCsv({ 0: "a@0 b@1", 3: "b@5" }))], store, { timeUnit: "s" });
  for (const options of [{}, { shards: 5 }, { shards: 1 }]) {
    await compact(store, options);
    await dataset.refresh();
    assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: "oslo" })), [2, 2]);
    assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: { not: "oslo" } })), [3, 2]);
  }
});

test("a name is taken until it is overwritten or deleted", async () => {
  const { dataset } = await withCohorts();
  const narrowed = { ...spec, cohort: "buyers" };
  await dataset.precompute(narrowed);
  await assert.rejects(dataset.saveCohort("buyers", spec, { step: 1 }), { code: "exists" });
  assert.deepEqual(await dataset.saveCohort("buyers", spec, { step: 1 }, { overwrite: true }), {
    name: "buyers",
    users: 4,
  });
  assert.deepEqual(countsOf(await dataset.funnel(narrowed)), [4, 2]);
  await dataset.deleteCohort("buyers");
  await assert.rejects(dataset.funnel(narrowed), { code: "not_found", message: /no cohort "buyers". It has "oslo"/ });
  await assert.rejects(dataset.deleteCohort("constructor"), { code: "not_found" });
  await assert.rejects(dataset.saveCohort("", spec, { step: 1 }), { code: "usage" });
  await dataset.saveCohort("__proto__", spec, { step: 2 });
  assert.deepEqual(await dataset.cohortUsers("__proto__"), ["1", "2"]);
});

test("a user who is deleted while a cohort is being saved is not in it", async () => {
  const { store } = await withCohorts();
  let deletion;
  const dataset = await open({
    read: (...args) => store.read(...args),
    list: (...args) => store.list(...args),
    delete: (...args) => store.delete(...args),
    async write(...args) {
      deletion ??= await deleteUser(store, 1);
      return store.write(...args);
    },
  });
  await dataset.saveCohort("late", spec, { step: 2 });
  assert.deepEqual(deletion.cohorts, ["buyers"]);
  assert.deepEqual(await dataset.cohortUsers("late"), ["2"]);
});

test("a cohort with one user's key changed is an error, not another count", async () => {
  const { store, dataset } = await withCohorts();
  for await (const { key } of store.list("cohorts/")) {
    const text = Buffer.from((await store.read(key)).bytes).toString();
    await store.write(key, Buffer.from(text.replace("2", "4")));
  }
  await assert.rejects(dataset.funnel({ ...spec, cohort: "buyers" }), { code: "corrupt", message: /cohort/ });
});
