// A random table with random questions of retention, paths and drivers, and every check of them against the reference.
import assert from "node:assert/strict";
import fc from "fast-check";
import { COHORT, matchArbitrary, modelArbitrary, sometimes, spanArbitrary, specOf } from "../funnel/models.mjs";
import { groupBy, ZONE_HOURS } from "../funnel/reference.mjs";
import * as funnels from "../funnel/scenario.mjs";
import { collect, numbersOf } from "../funnel/support.mjs";
import { predicateArbitrary } from "../reference/predicates.mjs";
import { CITIES, EVENTS, SMALL_SHAPES } from "../reference/tables.mjs";
import { anchorsOf, entriesOf, nodesOf, pathsOf, rankedGroups, retentionBuckets } from "./reference.mjs";

const HOUR = 3_600_000;
const [TINY] = SMALL_SHAPES;
const sessions = (length) => ({ sessions: { minLength: length, maxLength: length } });

export const SHAPES = [
  ...SMALL_SHAPES.filter(({ shortTimelines }) => shortTimelines === "all"),
  // No zone of the reference changes its clocks from December to February.
  { ...TINY, name: "weeks", users: 12, origin: Date.UTC(2025, 11, 2), tick: 18 * HOUR, ticks: 70, ...sessions(40) },
  { ...TINY, name: "long sessions", users: 3, tick: HOUR, ticks: 5, sessionRows: 12, ...sessions(24) },
  { ...TINY, name: "enough users for drivers", users: 200, tick: HOUR, ...sessions(400) },
];

const matchOf = (predicate) => predicate && (predicate.match ?? { where: predicate.sql });
const isMember = (cohort, saved) => cohort && ((user) => saved.has(user) === (cohort === COHORT));
const countOf = (items, test) => items.filter(test).length;

/** A funnel's model lends its filter, range and cohort to the analyses that have no funnel. */
function questionsArbitrary(shape) {
  const step = fc.oneof(matchArbitrary(shape), predicateArbitrary(shape));
  const hasShortDays = shape.tick >= HOUR;
  return fc.record({
    retention: fc.record({
      start: step,
      return: sometimes(step, 1),
      interval: fc.constantFrom("day", "day", "week", "month"),
      periods: fc.constantFrom(1, 3, 8, ...(hasShortDays ? [31, 32, 63, 64, 70] : [])),
      entry: fc.constantFrom("first", "each"),
      clock: fc.constantFrom("calendar", "calendar", "rolling"),
      mode: fc.constantFrom("on", "on", "onOrAfter"),
      timeZone: fc.constantFrom(...Object.keys(ZONE_HOURS)),
      breakdown: sometimes(
        fc.record({ column: fc.constantFrom("city", "price", ["device", "city"]), limit: fc.constantFrom(25, 1, 2) }),
        1,
      ),
    }),
    paths: fc.record({
      anchor: step,
      direction: fc.constantFrom("after", "before"),
      depth: fc.constantFrom(1, 2, 4, 20),
      by: fc.constantFrom(shape.eventColumn, shape.eventColumn, "city", "quantity"),
      hide: fc.subarray([...EVENTS, ...CITIES], { maxLength: 3 }),
      collapse: fc.boolean(),
      gap: spanArbitrary(shape, 4),
      limit: fc.constantFrom(1, 2, 5),
      pathLimit: fc.constantFrom(1, 3, 10),
    }),
    pathsWhere: sometimes(predicateArbitrary(shape), 2),
    outcome: fc.constantFrom("converted", "converted", "dropped", "pending"),
    lookback: sometimes(spanArbitrary(shape, 6), 1),
    columns: fc.subarray(["city", "device", "quantity"]),
    /** Picks the numbers whose users are listed. */
    probe: fc.nat(1000),
  });
}

export function scenarioArbitrary(shape, count) {
  const lengths = { minLength: count, maxLength: count };
  const parts = [
    funnels.scenarioArbitrary(shape, 1),
    fc.array(modelArbitrary(shape), lengths),
    fc.array(questionsArbitrary(shape), lengths),
  ];
  return fc.tuple(...parts).map(([table, models, questions]) => ({ ...table, models, questions }));
}

/** Gives the `store`, and a function that runs every check. */
export async function openScenario(shape, scenario) {
  const { store, dataset, funnels: opened } = await funnels.openScenario(shape, scenario);
  const saved = new Set((await dataset.cohortUsers(COHORT)).map(shape.userType === "text" ? String : Number));
  async function check() {
    for (const [index, { model }] of opened.entries()) {
      const drawn = scenario.models[index];
      const question = scenario.questions[index];
      const checker = new Checker(dataset, scenario, question.probe);
      const { where, from, to, asOf, cohort } = drawn;
      const scope = {
        spec: { where: where?.sql, from, to, asOf, cohort },
        model: { where, from, to, asOf: model.asOf, members: isMember(cohort, saved), timeUnit: shape.timeUnit },
      };
      await checker.retention(scope, question.retention);
      await checker.paths(scope, drawn, model, question);
      await checker.drivers(drawn, model, question);
    }
  }
  return { store, check };
}

class Checker {
  constructor(dataset, { rows, groups }, probe) {
    Object.assign(this, { dataset, rows, groups, probe });
  }

  pick(items) {
    return items[this.probe % items.length];
  }

  /** The report, once it has proved the same from a split into states. */
  async report(spec) {
    const report = await this.dataset.analyze(spec);
    const merged = await funnels.mergedReport(this.dataset, spec, this.groups);
    assert.deepEqual(numbersOf(merged), numbersOf(report), JSON.stringify(spec));
    return report;
  }

  async users(spec, selection, expected) {
    const lines = (users) => users.map(({ user, time }) => `${user} ${time}`).sort();
    const listed = await collect(this.dataset.users(spec, selection));
    assert.deepEqual(lines(listed), lines(expected), JSON.stringify([spec, selection]));
  }

  async retention(scope, drawn) {
    const rules = { ...drawn, clock: drawn.interval === "month" ? "calendar" : drawn.clock };
    const steps = { start: matchOf(rules.start), return: matchOf(rules.return) };
    const spec = { analysis: "retention", ...rules, ...steps, ...scope.spec };
    const entries = entriesOf({ ...rules, ...scope.model }, this.rows);
    const buckets = rules.breakdown ? retentionBuckets(rules.breakdown, entries) : [];
    const report = await this.report(spec);
    const countsOf = ({ kind, value, entered, cohorts, curve }) => {
      return { kind, value, entered, cohorts, curve: curve.map(({ size, returned }) => ({ size, returned })) };
    };
    assert.deepEqual(
      [report, ...(report.breakdown ?? [])].map(countsOf),
      [{ entries }, ...buckets].map((part) => expectedSlice(part, rules.periods)),
      JSON.stringify(spec),
    );
    if (entries.length === 0) return;

    const period = this.probe % Math.min(rules.periods, 4);
    const { start } = this.pick(entries);
    const absent = entries.filter((entry) => entry.start === start && !entry.returned[period]);
    await this.users(spec, { start, period, outcome: "absent" }, absent);
    const { entries: own = entries, ...key } = this.pick(buckets) ?? {};
    const onCurve = own.filter(({ returned, ended }) => returned[period] && ended[period]);
    await this.users(spec, { period, bucket: rules.breakdown && key }, onCurve);
  }

  async paths(scope, drawn, funnel, { paths, pathsWhere, outcome }) {
    const rules = { ...paths, hide: paths.by === "quantity" ? [1] : paths.hide };
    const spec = { analysis: "paths", ...rules, anchor: matchOf(rules.anchor) };
    await this.checkPaths({ ...spec, ...scope.spec }, { ...rules, ...scope.model });
    const selection = { step: drawn.probe, outcome };
    await this.checkPaths(
      { ...spec, anchor: { funnel: specOf(drawn), selection }, where: pathsWhere?.sql },
      { ...rules, funnel, selection, where: pathsWhere },
    );
  }

  async checkPaths(spec, model) {
    const paths = pathsOf(model, this.rows);
    const indexes = [...Array(model.depth).keys()];
    const columns = indexes.map((column) => nodesOf(paths, column, model.limit));
    const links = indexes.slice(1).map((column) => linksOf(columns[column - 1], columns[column]));
    const whole = rankedGroups(paths, ({ values }) => indexes.map((column) => values[column] ?? null));
    const counted = ({ paths: own, ...key }) => ({ ...key, count: own.length });
    const report = await this.report(spec);
    assert.deepEqual(
      [report.entered, report.columns, report.links, report.paths],
      [
        paths.length,
        columns.map((nodes) => nodes.map(counted)),
        links.map((own) => own.map(counted)),
        whole.slice(0, model.pathLimit).map((group) => ({ values: group[0].values, count: group.length })),
      ],
      JSON.stringify(spec),
    );
    if (paths.length === 0) return;

    const group = this.pick(whole);
    await this.users(spec, { path: group[0].values }, group);
    const link = links.length > 0 && this.pick(links[0]);
    const nodes = link && { node: report.columns[0][link.from], next: report.columns[1][link.to] };
    if (link) await this.users(spec, { column: 0, ...nodes }, link.paths);
  }

  async drivers(drawn, model, { lookback, columns }) {
    if (drawn.order === "any" || drawn.steps.length === 1) return;
    const plain = { breakdown: undefined, trend: undefined, count: "users" };
    const question = { step: 1 + (drawn.probe % (drawn.steps.length - 1)), lookback, columns };
    const spec = { analysis: "drivers", spec: specOf({ ...drawn, ...plain }), ...question };
    const all = anchorsOf({ funnel: { ...model, ...plain }, ...question }, this.rows);
    const anchors = all.filter(({ isOpen }) => !isOpen);
    const sideOf = (own) => ({ users: own.length, converted: countOf(own, ({ converted }) => converted) });
    const names = new Set(anchors.flatMap(({ candidates }) => candidates.map((key) => JSON.stringify(key))));
    const candidates = [...names].sort().map((name) => {
      const hasIt = (anchor) => anchor.candidates.some((key) => JSON.stringify(key) === name);
      return { name, with: anchors.filter(hasIt), without: anchors.filter((anchor) => !hasIt(anchor)) };
    });
    const tested = candidates.filter((candidate) => candidate.with.length >= 25 && candidate.without.length >= 25);
    const report = await this.report(spec);
    const found = report.drivers.map(({ event, column, value, ...sides }) => {
      return JSON.stringify([JSON.stringify({ event, column, value }), sides.with, sides.without]);
    });
    assert.deepEqual(
      [report.total, report.open, report.untested, found.sort()],
      [
        sideOf(anchors),
        all.length - anchors.length,
        candidates.length - tested.length,
        tested.map((own) => JSON.stringify([own.name, sideOf(own.with), sideOf(own.without)])).sort(),
      ],
      JSON.stringify(spec),
    );
    await this.users(
      spec,
      { outcome: "converted" },
      anchors.filter(({ converted }) => converted),
    );
    await this.users(
      spec,
      { outcome: "open" },
      all.filter(({ isOpen }) => isOpen),
    );
    const candidate = this.pick(candidates);
    const side = this.pick(["with", "without"]);
    if (candidate) await this.users(spec, { driver: JSON.parse(candidate.name), side }, candidate[side]);
  }
}

function expectedSlice({ kind, value, entries }, periodCount) {
  const periods = [...Array(periodCount).keys()];
  const cohorts = [...groupBy(entries, ({ start }) => start)].map(([start, own]) => {
    const returned = periods.map((period) => countOf(own, (entry) => entry.returned[period]));
    return { start, size: own.length, returned, ended: own[0].ended };
  });
  const curve = periods.map((period) => {
    const whole = entries.filter(({ ended }) => ended[period]);
    return { size: whole.length, returned: countOf(whole, ({ returned }) => returned[period]) };
  });
  return { kind, value, entered: entries.length, cohorts: cohorts.sort((a, b) => a.start - b.start), curve };
}

function linksOf(nodes, nextNodes) {
  const links = nodes.flatMap((node, from) => {
    return nextNodes.map((next, to) => ({ from, to, paths: node.paths.filter((path) => next.paths.includes(path)) }));
  });
  return links.filter(({ paths }) => paths.length > 0);
}
