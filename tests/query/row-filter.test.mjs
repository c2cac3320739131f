import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { build, setProfiles } from "edgefunnel/write";
import { HIDDEN, OWN, PROFILES, QUESTIONS } from "../support/tenants.mjs";

async function datasetOf(rows, options) {
  const store = memoryStore();
  await build([rows], store, { shards: 2, index: "city", ...options });
  await setProfiles([PROFILES], store, { key: "id" });
  return open(store);
}

const whole = await datasetOf([...OWN, ...HIDDEN]);
const own = whole.where("account_id = ?", { params: [42] });
const [spec] = QUESTIONS.funnel;

function ask(dataset, route, body) {
  const { sql, column, ...options } = body;
  if (route === "query") return dataset.query(sql, options);
  return route === "values" ? dataset.values(column, options) : dataset.analyze({ analysis: route, ...body });
}

const withoutNotes = ({ stats: _, warnings: __, ...answer }) => answer;
const count = async (dataset) => (await dataset.query("SELECT COUNT(*) FROM events")).rows[0][0];

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

for (const [condition, passes] of [
  ["account_id = 42", () => true],
  ["account_id = 42 AND profile.plan = 'plan 0'", ({ user_id }) => user_id.slice(5) % 2 === 0],
  ["user_id IN ('user 1', 'user 2') AND account_id + 0 = 42", ({ user_id }) => /^user [12]$/.test(user_id)],
]) {
  test(`under "${condition}", answers are those of a dataset that has no other rows`, async () => {
    const alone = await datasetOf(OWN.filter(passes));
    for (const [route, bodies] of Object.entries(QUESTIONS)) {
      for (const body of bodies) {
        const answer = await ask(whole.where(condition), route, body);
        assert.deepEqual(withoutNotes(answer), withoutNotes(await ask(alone, route, body)), JSON.stringify(body));
        assert.doesNotMatch(answer.warnings.join(), /never occurs/);
      }
    }
  });
}

test("positions, which count hidden rows, do not decide a strict funnel", async () => {
  const strict = { steps: ["view", "cart"], window: "6h", order: "strict" };
  const counts = async (dataset) => (await dataset.funnel(strict)).steps.map((step) => step.count);
  const expected = await counts(await datasetOf(OWN));
  assert.ok(expected[1] > 0);
  assert.deepEqual(await counts(own), expected);
});

test("a hidden row holds no session together, in a first query or a later one", async () => {
  const minutes = { view: 0, help: 20, buy: 40, logout: 900 };
  const rows = ["user 0", "user 1"].flatMap((user_id, user) =>
    Object.entries(minutes).map(([event_name, minute]) => {
      const account_id = event_name === "help" ? 7 : 42;
      return { user_id, ts: Date.UTC(2026, 0, 5, user, minute), event_name, account_id, city: "Oslo" };
    }),
  );
  const all = await datasetOf(rows, { shards: 1 });
  const sessions = { steps: ["view", "buy"], window: "1d", unit: { session: "30m" } };
  const counts = async (dataset) => (await dataset.funnel(sessions)).steps.map((step) => step.count);
  assert.deepEqual(await counts(all.where("account_id = 42")), [2, 0]);
  assert.deepEqual(await counts(all), [2, 2]);
  assert.deepEqual(await counts(all.where("account_id = 42")), [2, 0]);
});

test("lists, timelines and exports have only the rows that pass", async () => {
  const alone = await datasetOf(OWN);
  const users = async (dataset) =>
    (await collect(dataset.funnelUsers(spec, { step: 1 }))).map(({ user }) => user).sort();
  assert.deepEqual(await users(own), await users(alone));
  const timeline = async (dataset, user) => withoutNotes(await dataset.explainUser(spec, user));
  assert.deepEqual(await timeline(own, "user 3"), await timeline(alone, "user 3"));
  assert.deepEqual(await timeline(own, "user 70"), await timeline(own, "nobody"));
  const inOslo = { ...spec, where: "city = 'Oslo'" };
  const failing = async (dataset) => (await dataset.explainUser(inOslo, "user 3", { filteredOut: true })).filteredOut;
  assert.ok((await failing(alone)).length > 0);
  assert.deepEqual(await failing(own), await failing(alone));
  assert.equal(await own.count(spec, { step: 1 }), (await users(alone)).length);
  const lines = async (dataset) =>
    Buffer.concat(await collect(dataset.exportEvents({ format: "csv" })))
      .toString()
      .split("\n")
      .sort();
  assert.deepEqual(await lines(own), await lines(alone));
});

test("a timeline follows no link", async () => {
  const rows = [
    { ...OWN[0], device: null },
    { ...HIDDEN[1], user_id: "user 0", device: "phone" },
  ];
  const stitched = (await datasetOf(rows, { anonymous: "device" })).where("account_id = 42");
  assert.deepEqual((await stitched.explainUser(spec, "phone")).timeline, []);
  assert.doesNotMatch(JSON.stringify(await stitched.explainUser(spec, "user 0")), /phone/);
});

test("an analysis is not as of a hidden row's time", async () => {
  const { asOf: _, ...open } = spec;
  const asOf = new Date(spec.asOf);
  const then = await whole.where("account_id = 42 AND ts <= ?", { params: [asOf], asOf }).funnel(open);
  assert.deepEqual(then.steps, (await own.funnel(spec)).steps);
});

test("stored states do not answer for it, and it outlasts refresh and at", async () => {
  await whole.precompute("SELECT COUNT(*) FROM events");
  assert.equal(await count(whole), OWN.length + HIDDEN.length);
  assert.equal(await own.refresh(), true);
  assert.equal(await count(own), OWN.length);
  assert.equal(await count(own.at(whole.snapshot())), OWN.length);
  const { state } = await whole.partial("SELECT COUNT(*) FROM events");
  await assert.rejects(own.merge("SELECT COUNT(*) FROM events", [state]), { code: "state" });
});

test("what is not made of rows is refused", async () => {
  await whole.saveCohort("buyers", spec, { step: 1 });
  await own.refresh();
  for (const call of [
    () => own.info(),
    () => own.where("TRUE"),
    () => own.cohortUsers("buyers"),
    () => own.deleteCohort("buyers"),
    () => own.saveCohort("mine", spec, { step: 1 }),
    () => own.precompute(spec),
    () => own.exportLinks(),
    () => own.exportProfiles(),
    () => own.funnel({ ...spec, cohort: "buyers" }),
    () => own.funnel({ ...spec, cohort: { not: "misspelt" } }),
  ]) {
    await assert.rejects(async () => call(), { code: "usage", message: /cannot be used under a row filter$/ });
  }
});

test("a filter that cannot be bound fails every query", async () => {
  for (const [condition, params] of [
    ["acount = 1"],
    ["account_id = ?"],
    ["TRUE", [1]],
    ["TRUE) OR (TRUE"],
    ["amount +"],
    ["COUNT(*) > 0"],
  ]) {
    await assert.rejects(count(whole.where(condition, { params })), { code: "spec", message: /^filter: / });
  }
  assert.equal(await count(whole.where("city = ?", { params: ["x' OR TRUE --"] })), 0);
});

test("a query is stopped once it has done more work than queryWork", async () => {
  const store = memoryStore();
  await build([OWN], store);
  const dataset = await open(store, { queryWork: 20 * OWN.length });
  const sum = (terms) => `SELECT SUM(${Array(terms).fill("amount").join(" + ")}) FROM events`;
  assert.deepEqual((await dataset.query(sum(2))).rows, [[8100]]);
  await assert.rejects(dataset.query(sum(20)), { code: "limit", message: /too much work/ });
});
