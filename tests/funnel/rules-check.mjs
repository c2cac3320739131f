// Holds what a dataset says of a funnel to rules-reference.mjs.
import assert from "node:assert/strict";
import { assertTimes } from "./check.mjs";
import { groupBy, holds, periodOf } from "./reference.mjs";
import { bucketsOf, chainsOf, periodsOf, variantsOf } from "./rules-reference.mjs";
import { mergedReport } from "./scenario.mjs";
import { collect, numbersOf } from "./support.mjs";

const OUTCOMES = ["converted", "dropped", "pending"];

/** `index` is in `allSteps`. */
function chainsWith({ allSteps, steps }, chains, index, outcome) {
  if (outcome === "converted") return chains.filter(({ filled }) => filled[index]);
  const depth = steps.indexOf(allSteps[index]) + 1;
  return chains.filter(
    (chain) => chain.depth === depth && depth < steps.length && chain.pending === (outcome === "pending"),
  );
}

function listsOf(model, chains) {
  const [counts, dropped, pending] = OUTCOMES.map((outcome) => {
    return model.allSteps.map((_, index) => chainsWith(model, chains, index, outcome).length);
  });
  const sums = model.allSteps.map(({ sum }, index) => {
    return sum ? chains.reduce((total, { filled }) => total + (filled[index]?.row[sum] ?? 0), 0) : null;
  });
  return { counts, dropped, pending, ...(model.allSteps.some(({ sum }) => sum) && { sums }) };
}

function assertSteps(report, model, chains) {
  const { sums, ...lists } = listsOf(model, chains);
  const column = (name) => report.steps.map((step) => step[name] ?? null);
  assert.deepEqual({ counts: column("count"), dropped: column("dropped"), pending: column("pending") }, lists);
  if (sums) assert.deepEqual(column("sum"), sums);
  for (let index = 1; index < model.allSteps.length; index++) {
    const before = model.allSteps.slice(0, index).findLastIndex(({ optional }) => !optional);
    const pairs = chainsWith(model, chains, index, "converted").map(({ filled }) => {
      return { depth: 2, rows: [filled[before], filled[index]] };
    });
    assertTimes(report.steps[index].timeToConvert, pairs, 0, 1);
  }
}

const withoutRates = ({ conversion, interval, ...rest }) => rest;

/** Each of these three returns its parts: their chains, and the fields that select them. */
function assertBuckets(report, model, rows) {
  const { buckets, otherValues } = bucketsOf(model, rows);
  const parts = buckets.map(({ kind, value, chains }) => {
    return { chains, bucket: { kind, value: Array.isArray(model.breakdown.column) ? value : (value?.[0] ?? null) } };
  });
  assert.deepEqual(
    report.breakdown.map(withoutRates),
    parts.map(({ bucket, chains }) => ({ ...bucket, ...listsOf(model, chains) })),
  );
  assert.equal(report.otherValues, otherValues);
  return parts;
}

function assertPeriods(report, model, rows) {
  const periods = periodsOf(model, rows);
  const outside = [model.from - 1, model.to, model.asOf + 1].filter(Number.isFinite);
  const expected = periods.map(({ start, chains }) => {
    const cut = outside.some((time) => periodOf(model, time) === start);
    const marks = model.trend.attribution === "each" && { cut, open: chains.some(({ pending }) => pending) };
    return { start, ...listsOf(model, chains), ...marks };
  });
  assert.deepEqual(report.trend.map(withoutRates), expected);
  return periods.map(({ start, chains }) => ({ chains, period: start }));
}

function assertVariants({ experiment }, model, rows) {
  const groups = variantsOf(model, rows);
  const isControl = ({ variant }) => variant.value === model.experiment.control;
  const variants = groups.filter(({ variant }) => !variant.kind).sort((a, b) => isControl(b) - isControl(a));
  assert.deepEqual(
    experiment.variants.map(({ value, counts, dropped, pending, sums }) => ({
      value,
      counts,
      dropped,
      pending,
      ...(sums && { sums }),
    })),
    variants.map(({ variant, chains }) => ({ ...variant, ...listsOf(model, chains) })),
  );
  for (const kind of ["mixed", "unassigned"]) {
    assert.equal(experiment[kind], groups.find(({ variant }) => variant.kind === kind)?.chains.length ?? 0);
  }
  const taken = new Set(groups.flatMap(({ chains }) => chains.map(({ user }) => user)));
  const open = chainsOf(model, rows).filter(({ user }) => !taken.has(user));
  assert.equal(experiment.open, open.length);
  return [...groups, { variant: { kind: "open" }, chains: open }];
}

function specStep({ allSteps, steps }, depth) {
  return depth > 0 ? allSteps.indexOf(steps[depth - 1]) + 1 : 0;
}

/** The users with a row of a step in the account, at a time when a chain could have it. */
function membersOf(model, rows, account) {
  const { unit, where, members, allSteps, asOf, from, to, window } = model;
  const own = rows.filter((row) => {
    const isRead = row.ts <= asOf && !(row.ts < from || row.ts >= to + window - 1) && (!where || holds(where, row));
    return isRead && row[unit.column] === account && allSteps.some((step) => holds(step, row));
  });
  return [...new Set(own.map((row) => row.user_id))].filter((user) => !members || members(user));
}

async function assertList({ dataset, spec, model, rows }, selection, chains) {
  const listed = await collect(dataset.funnelUsers(spec, selection));
  const lines = (lists) => lists.map((list) => JSON.stringify(list)).sort();
  const label = `the users of ${JSON.stringify(selection)} differ`;
  if (model.unit?.column) {
    const accounts = [...new Set(chains.map(({ account }) => account))];
    const expected = accounts.flatMap((account) => membersOf(model, rows, account).map((user) => [user, account]));
    return assert.deepEqual(lines(listed.map(({ user, unit }) => [user, unit])), lines(expected), label);
  }
  const expected = chains.map(({ user, depth, pending, rows }) => [
    user,
    specStep(model, depth),
    pending,
    rows[0].time,
  ]);
  assert.deepEqual(
    lines(listed.map(({ user, depth, pending, start }) => [user, depth, pending, start])),
    lines(expected),
    label,
  );
}

async function assertNextEvents({ dataset, spec, model }, part, chains) {
  const depth = model.probe;
  const { events } = await dataset.nextEvents(spec, { ...part, step: specStep(model, depth) });
  const reached = chains.filter((chain) => chain.depth >= depth);
  const expected = [...groupBy(reached, ({ nextRows }) => nextRows[depth - 1]?.event)];
  assert.deepEqual(
    new Map(
      events.map((own) => [own.kind === "event" ? own.event : undefined, own.converted + own.dropped + own.pending]),
    ),
    new Map(expected.map(([event, own]) => [event, own.length])),
  );
}

async function assertExplains({ dataset, spec, model }, selection, chain) {
  const { user, account, depth, pending, rows } = chain;
  const options = { selection, start: rows[0].time, unit: account };
  const { reason, ...explained } = await dataset.explainUser(spec, user ?? rows[0].row.user_id, options);
  assert.doesNotMatch(reason.message, /undefined|NaN/);
  // Two chains may start at one time, and only a stop tells them apart.
  if (selection.outcome === "converted" && (model.unit || model.count === "attempts")) return;
  assert.equal(explained.depth, specStep(model, depth));
  assert.equal(reason.code === "completed", depth === model.steps.length);
  assert.equal(reason.code === "pending", pending);
  if (reason.code === "same_time") assert.ok(model.strictIncrease);
}

/** `turn` varies which numbers are opened. */
async function checkFunnel(funnel, groups, turn) {
  const { dataset, spec, model, rows } = funnel;
  const report = await dataset.funnel(spec);
  const chains = chainsOf(model, rows);
  assertSteps(report, model, chains);
  const kinds = [
    [{ chains }],
    model.breakdown ? assertBuckets(report, model, rows) : [],
    model.trend ? assertPeriods(report, model, rows) : [],
    model.experiment ? assertVariants(report, model, rows) : [],
  ];
  assert.deepEqual(numbersOf(await mergedReport(dataset, spec, groups)), numbersOf(report));

  for (const parts of kinds.filter(({ length }) => length > 0)) {
    const { chains: own, ...part } = parts[turn % parts.length];
    const index = turn % model.allSteps.length;
    for (const outcome of OUTCOMES) {
      const selection = { ...part, step: index + 1, outcome };
      const selected = chainsWith(model, own, index, outcome);
      await assertList(funnel, selection, selected);
      if (selected.length > 0) await assertExplains(funnel, selection, selected[0]);
    }
    await assertNextEvents(funnel, part, own);
  }
}

export async function checkRules(dataset, funnels, { rows, groups }) {
  for (const [turn, { spec, model }] of funnels.entries()) {
    await checkFunnel({ dataset, spec, model, rows }, groups, turn).catch((error) => {
      throw new Error(`${JSON.stringify(spec)}: ${error.message}`, { cause: error });
    });
  }
}
