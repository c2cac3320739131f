import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "edgefunnel";
import { append, compact, deleteUser, readIds, setProfiles, stitch } from "edgefunnel/write";
import { copyOf } from "../release/fixtures.mjs";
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

/** `hook` runs before each write of the dataset that this opens. */
function openWithWriteHook(store, hook) {
  return open({
    read: (...args) => store.read(...args),
    list: (...args) => store.list(...args),
    delete: (...args) => store.delete(...args),
    async write(...args) {
      await hook();
      return store.write(...args);
    },
  });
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
  await assert.rejects(dataset.saveCohort("buyers", spec, { step: 1 }), {
    code: "exists",
    advice: [{ purpose: "To replace it", option: "overwrite", value: true }],
  });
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
  const dataset = await openWithWriteHook(store, async () => {
    deletion ??= await deleteUser(store, 1);
  });
  await dataset.saveCohort("late", spec, { step: 2 });
  assert.deepEqual(deletion.cohorts, ["buyers"]);
  assert.deepEqual(await dataset.cohortUsers("late"), ["2"]);
});

test("a cohort is found again if the dataset is resharded while it is being saved", async () => {
  const { store } = await withCohorts();
  let resharding;
  const dataset = await openWithWriteHook(store, async () => {
    resharding ??= await compact(store, { shards: 2 });
  });
  await dataset.saveCohort("late", spec, { step: 2 });
  assert.equal(resharding.addedSegments, 2);
  assert.deepEqual(await dataset.cohortUsers("late"), ["1", "2"]);
});

test("a member who is merged while a cohort is being saved is followed", async () => {
  const { store } = await withCohorts();
  await stitch(store, { links: [[]] });
  let merging;
  const dataset = await openWithWriteHook(store, async () => {
    merging ??= await append([[]], store, { links: [[{ from: 1, to: 5 }]] });
  });
  await dataset.saveCohort("late", spec, { step: 2 });
  assert.equal(merging.stitching.links, 1);
  assert.deepEqual(await dataset.cohortUsers("late"), ["2", "5"]);
  assert.deepEqual(await dataset.cohortUsers("buyers"), ["2", "5"]);
});

test("a cohort of format version 1 stays so until the dataset is stitched, and then follows links", async () => {
  const store = await copyOf("shop");
  const versionOf = async () => JSON.parse(Buffer.from((await store.read("manifest.json")).bytes)).version;
  await deleteUser(store, "u0");
  await compact(store, { shards: 3 });
  assert.equal(await versionOf(), 1);
  const before = await (await open(store)).cohortUsers("helped");

  await stitch(store, { links: [[{ from: "u2", to: "u1" }]] });
  await append([[]], store, { links: [[{ from: "u4", to: "u3" }]] });
  const followed = before.map((key) => ({ u2: "u1", u4: "u3" })[key] ?? key).sort();
  assert.notDeepEqual(followed, before);
  assert.deepEqual(await (await open(store)).cohortUsers("helped"), followed);
});

test("a cohort with a changed bit is an error, not another count", async () => {
  const { store } = await withCohorts();
  for await (const { key } of store.list("cohorts/")) {
    const { bytes } = await store.read(key);
    await store.write(key, bytes.with(-10, bytes.at(-10) ^ 1));
  }
  const dataset = await open(store);
  await assert.rejects(dataset.funnel({ ...spec, cohort: "buyers" }), { code: "corrupt", message: /cohort/ });
});

test("a warm query within a cohort reads nothing, and a small cohort only its own shards", async () => {
  const { store, dataset } = await withCohorts();
  await dataset.importCohort("invited", [1, 2, 77, 78, 79]);
  await append([csvFile(timelinesCsv({ 77: "a@0", 80: "a@0" }))], store, { timeUnit: "s" });
  await dataset.importCohort("one", [3]);
  for (const cohort of ["buyers", "invited", { did: "b" }]) {
    await dataset.funnel({ ...spec, cohort });
    const { stats } = await dataset.at(dataset.snapshot()).funnel({ ...spec, cohort });
    assert.equal(stats.requests, 0);
  }
  assert.equal((await dataset.plan({ ...spec, cohort: "one" })).shards.length, 1);
});

test("an imported id counts from when the dataset has it", async () => {
  const { store, dataset } = await withCohorts();
  const imported = await dataset.importCohort("invited", [1, "1", 3n, "007", 9]);
  assert.deepEqual(imported, { name: "invited", users: 4, unknownUsers: 2 });
  const invited = { ...spec, cohort: "invited" };
  assert.deepEqual(countsOf(await dataset.funnel(invited)), [2, 1]);
  assert.equal((await dataset.explainUser(invited, 9)).reason.code, "no_events");
  assert.equal((await dataset.explainUser(invited, 8)).reason.code, "outside_cohort");

  await append([csvFile(timelinesCsv({ 9: "a@0 b@1", 7: "a@0 b@1" }))], store, { timeUnit: "s" });
  await dataset.refresh();
  assert.deepEqual(countsOf(await dataset.funnel(invited)), [3, 2]);
  assert.deepEqual(await dataset.cohortUsers("invited"), ["007", "1", "3", "9"]);
  for (const wrong of ["123", [""], [1.5], [null], undefined]) {
    await assert.rejects(dataset.importCohort("wrong", wrong), { code: "usage" });
  }
});

test("a member who has only a profile counts from their first event, and a behaviour may read profiles", async () => {
  const { store, dataset } = await withCohorts();
  const setPlan = (user, plan) => setProfiles([[{ user, plan }]], store, { key: "user" });
  await setPlan(9, "pro");
  await dataset.importCohort("invited", [9]);
  await append([csvFile(timelinesCsv({ 9: "a@0 b@1" }))], store, { timeUnit: "s" });
  const paying = { ...spec, cohort: { did: { where: "profile.plan = 'pro'" } } };
  await dataset.precompute(paying);
  assert.deepEqual(countsOf(await dataset.funnel({ ...spec, cohort: "invited" })), [1, 1]);
  assert.deepEqual(countsOf(await dataset.funnel(paying)), [1, 1]);

  await setPlan(3, "pro");
  await dataset.refresh();
  assert.deepEqual(countsOf(await dataset.funnel(paying)), [2, 1]);
  assert.deepEqual(countsOf(await dataset.funnel({ ...spec, where: "profile.plan = 'pro'", cohort: "oslo" })), [1, 0]);
});

test("ids are read from lists and from a column of a table", async () => {
  const read = (text, options) => readIds([new File([text], "ids.txt")], options);
  assert.deepEqual(await read('ann\r\n\r\n"b,ob"\r\nc;d'), ["ann", "b,ob", "c;d"]);
  assert.deepEqual(await read("user_id\n7\n8\n"), ["7", "8"]);
  assert.deepEqual(await read("who\n7\n8\n", { key: "who" }), ["7", "8"]);
  assert.deepEqual(await read("plan;Who\npro;7\nfree;\n", { key: "who" }), ["7"]);
  assert.deepEqual(await read('{"who":"a"}\n{"plan":"pro"}\n{"who":8}\n', { key: "who" }), ["a", "8"]);
  assert.deepEqual(await read(""), []);
  assert.deepEqual(await read("\nuser_id \n7 \n 8\n"), ["7", "8"]);
  await assert.rejects(read("Buyers\n\nuser_id\n7\n"), { message: /line 3: "user_id" looks like a header.*key/ });
  assert.deepEqual(await read("Buyers\n\nuser_id\n7\n", { key: "user_id" }), ["7"]);
  assert.deepEqual(await read("Buyers;\n;\nplan;who\npro;7\n", { key: "who" }), ["7"]);
  await assert.rejects(read("plan,who\npro,7\n"), { code: "input", message: /line 1.*key/s });
  await assert.rejects(read('{"who":"a","plan":"pro"}\n'), { code: "input", message: /"who", "plan".*key/s });
  await assert.rejects(read("plan,who\npro,7\n", { key: "id" }), { code: "input", message: /no column "id"/ });
  await assert.rejects(read("1.23457E+15\n"), { code: "input", message: /rounded/ });
});

test("a wrong behavioural cohort is refused by its own field's name", async () => {
  const { dataset } = await withCohorts();
  const wrong = [
    [{ did: "a", atLeast: 0 }, ["atLeast"]],
    [{ did: "a", not: "buyers" }, []],
    [{ atLeast: 2 }, []],
    [{ not: { did: { where: "town = 'oslo'" } } }, ["not", "did", "where"]],
    [{ or: ["buyers", { did: "a", from: "soon" }] }, ["or", 1, "from"]],
    [{ or: Array(65).fill({ did: "a" }) }, []],
  ];
  for (const [cohort, path] of wrong) {
    await assert.rejects(dataset.funnel({ ...spec, cohort }), { option: undefined, path: ["cohort", ...path] });
    await assert.rejects(dataset.query("SELECT COUNT(*) FROM events", { cohort }), { option: "cohort", path });
  }
  await assert.rejects(dataset.plan(spec, { cohort: "buyers" }), { code: "usage", option: "cohort" });
  const { warnings } = await dataset.funnel({ ...spec, cohort: { not: { did: "nothing" } } });
  assert.match(warnings.join(), /^cohort\.not\.did: event_name 'nothing' never occurs/);
});

test("a state is stale once rows outside its own times may have changed its cohort", async () => {
  const { store, dataset } = await withCohorts();
  const early = { ...spec, to: 5, cohort: { did: "x" } };
  const { state } = await dataset.partial(early);
  await dataset.precompute(early);
  assert.equal((await dataset.funnel(early)).stats.shardsRead, 0);

  await append([csvFile(timelinesCsv({ 1: "x@9000000" }))], store, { timeUnit: "s" });
  await dataset.refresh();
  await assert.rejects(dataset.merge(early, [state]), { code: "state", message: /stale: the cohort's members/ });
  const report = await dataset.funnel(early);
  assert.deepEqual([countsOf(report), report.stats.shardsRead], [[1, 1], 1]);
});
