// Generators of queries for the tables of a shape. Each query carries its SQL and its own right answer (select.mjs).
import fc from "fast-check";
import * as aggregates from "./aggregates.mjs";
import { MODES, mayPassOver } from "./chains.mjs";
import { arithmetic, caseWhen, column, compare, literal } from "./expressions.mjs";
import * as funnels from "./funnels.mjs";
import {
  applied,
  columnArbitrary,
  comparisonArbitrary,
  filterArbitrary,
  predicateArbitrary,
  stepsArbitrary,
} from "./predicates.mjs";
import { select } from "./select.mjs";
import { CITIES, userArbitrary, weighted } from "./tables.mjs";

const absent = fc.constant(undefined);

function sometimes(arbitrary) {
  return weighted([3, absent], [1, arbitrary]);
}

function someOf(arbitrary, maxLength) {
  return fc.array(arbitrary, { minLength: 1, maxLength });
}

function durationArbitrary(shape, maxTicks) {
  return applied(
    (ticks, nudge) => Math.max(1, ticks * shape.tick + nudge),
    fc.integer({ min: 1, max: maxTicks }),
    fc.constantFrom(0, 0, -1, 1),
  );
}

function timeArbitrary(shape) {
  const time = column("ts");
  const backwards = arithmetic(literal(0), "-", time);
  const nullable = arithmetic(time, "+", column("quantity"));
  const choices = shape.shortTimelines === "all" ? [backwards, nullable, column("quantity")] : [backwards, nullable];
  return weighted([9, fc.constant(time)], [1, fc.constantFrom(...choices)]);
}

/** On long timelines, leaves out the funnels whose attempts are too many for the reference to list. */
export function funnelArbitrary(shape, { byUser }) {
  const short = shape.shortTimelines === "all" || (byUser && shape.shortTimelines === "users");
  const endless = fc.constantFrom(1000 * shape.tick, Number.MAX_SAFE_INTEGER);
  const funnel = fc.record({
    time: timeArbitrary(shape),
    window: weighted([3, durationArbitrary(shape, 3 * shape.steps)], [short ? 1 : 0, endless]),
    steps: stepsArbitrary(shape),
    modes: weighted([1, fc.constant([])], [3, fc.shuffledSubarray(MODES)]),
    maxStepDuration: weighted([3, absent], [2, durationArbitrary(shape, 4)]),
    joinModes: fc.boolean(),
  });
  return funnel.filter((candidate) => short || !mayPassOver(candidate) || (byUser && shape.steps <= 5));
}

const DURATION_FUNCTIONS = ["count", "avg", "min", "median", "max", "percentile1", "percentile75", "percentile95"];

function groupingArbitrary(shape, { byUser }) {
  if (!byUser) return fc.constantFrom([], [], ["city"], ["device"], ["quantity"], ["device", "city"]);
  const withColumn = [
    ["city", "user_id"],
    ["user_id", "device"],
    ["user_id", "quantity"],
    ["city", "user_id", "device"],
    ["user_id", shape.eventColumn],
  ];
  return weighted([3, fc.constant(["user_id"])], [2, fc.constantFrom(...withColumn)]);
}

function aliased(list) {
  return Object.fromEntries(list.map((aggregate, i) => [`r${i}`, aggregate]));
}

/** One row for each group, with the results of one or two window functions. */
function windowQuery(shape, grouping) {
  const funnel = funnelArbitrary(shape, grouping);
  const fields = someOf(columnArbitrary("ts", "city", "quantity", "price", "user_id", shape.eventColumn), 3);
  const numeric = fc.oneof(funnel.map(funnels.maxStep), funnel.map(funnels.completeCount));
  const statistics = fc.shuffledSubarray(DURATION_FUNCTIONS, { minLength: 1 });
  const any = weighted(
    [4, numeric],
    [1, funnel.map(funnels.matchStep)],
    [2, applied(funnels.stepDurationStats, funnel, statistics)],
    [2, applied(funnels.eventsFunctionEval, funnel, fields)],
  );
  const beside = fc.oneof(numeric, plainAggregate(shape), funnelCountArbitrary(shape));
  const common = { where: filterArbitrary(shape), groupBy: groupingArbitrary(shape, grouping) };
  const page = fc.record({
    by: fc.constant("user_id"),
    descending: fc.boolean(),
    limit: fc.integer({ min: 1, max: 5 }),
    offset: fc.nat(2),
  });
  const alone = (aggregate) => aggregate.map((r0) => ({ r0 }));

  return weighted(
    [8, fc.record({ ...common, aggregates: alone(any) })],
    [2, fc.record({ ...common, aggregates: fc.tuple(any, beside).map(aliased) })],
    [1, fc.record({ ...common, aggregates: alone(numeric), having: comparisonArbitrary("r0", fc.nat(3)) })],
    [
      grouping.byUser ? 1 : 0,
      fc.record({ ...common, groupBy: fc.constant(["user_id"]), aggregates: alone(any), page }),
    ],
  ).map(select);
}

export function windowQueryArbitrary(shape) {
  return weighted([3, windowQuery(shape, { byUser: true })], [1, windowQuery(shape, { byUser: false })]);
}

const result = column("result");

/** The ways to sum up a funnel: the function for each group, then the outer query's aggregates over `result`. */
const ROLLUPS = {
  steps: { inner: funnels.matchStep, outer: { reached: aggregates.sumArrayLong(result) } },
  stepsAndGroups: {
    inner: funnels.matchStep,
    outer: { reached: aggregates.sumArrayLong(result), total: aggregates.countRows() },
  },
  levels: { inner: funnels.maxStep, outer: { total: aggregates.countRows() }, byResult: true },
  thresholds: {
    inner: funnels.maxStep,
    outer: aliased(
      [1, 2, 3].map((n) => aggregates.sum(caseWhen(compare(result, ">=", literal(n)), literal(1), literal(0)))),
    ),
  },
  completions: {
    inner: funnels.completeCount,
    outer: { total: aggregates.sum(result), most: aggregates.max(result), mean: aggregates.avg(result) },
  },
};

function rollUp({ rollup, funnel, where, groupBy, selectUser, regroup, outerFilters, having, withClause }) {
  const keys = groupBy.filter((name) => selectUser || name !== "user_id");
  const from = select({ where, groupBy, keys, aggregates: { result: rollup.inner(funnel) } });
  const filterable = rollup.inner === funnels.matchStep ? keys : [...keys, "result"];
  const outerKeys = regroup ? keys.filter((name) => name !== "user_id") : [];
  return select({
    from,
    withClause,
    where: filterable.map((name) => outerFilters[name]).find(Boolean),
    groupBy: rollup.byResult ? [...outerKeys, "result"] : outerKeys,
    aggregates: rollup.outer,
    having: rollup.outer.total && having,
  });
}

/** A funnel for each group, summed up by an outer query. */
export function rollupQueryArbitrary(shape) {
  const forGrouping = (grouping) =>
    fc.record({
      rollup: fc.constantFrom(ROLLUPS.steps, ROLLUPS.steps, ...Object.values(ROLLUPS)),
      funnel: funnelArbitrary(shape, grouping),
      where: filterArbitrary(shape),
      groupBy: groupingArbitrary(shape, grouping),
      selectUser: fc.boolean(),
      regroup: fc.boolean(),
      outerFilters: fc.record({
        city: sometimes(comparisonArbitrary("city", fc.constantFrom(...CITIES))),
        quantity: sometimes(comparisonArbitrary("quantity", fc.nat(2))),
        user_id: sometimes(comparisonArbitrary("user_id", userArbitrary(shape))),
        result: sometimes(comparisonArbitrary("result", fc.nat(3))),
      }),
      having: sometimes(comparisonArbitrary("total", fc.nat(3))),
      withClause: fc.boolean(),
    });
  return weighted([7, forGrouping({ byUser: true })], [1, forGrouping({ byUser: false })]).map(rollUp);
}

function funnelCountArbitrary(shape) {
  // A sketch with room for a key from every row is exact.
  const mostRows = shape.sessions.maxLength * shape.sessionRows;
  const sketch = ["theta_sketch", `nominalEntries=${Math.max(4096, 2 ** Math.ceil(Math.log2(mostRows + 1)))}`];
  const forAnyKey = [[], [], ["bitmap"], ["set"], sketch];
  const partitioned = [["partitioned"], ["partitioned", "sorted"], ["set", "partitioned"], ["partitioned", ...sketch]];

  const choose = (keyLists, settings) =>
    applied(
      (steps, names, chosen) => funnels.funnelCount(steps, names.map(column), chosen),
      stepsArbitrary(shape),
      fc.constantFrom(...keyLists),
      fc.constantFrom(...settings),
    );
  return weighted(
    [3, choose([["user_id"]], [...forAnyKey, ...partitioned])],
    [
      1,
      choose(
        [
          ["user_id", "city"],
          ["user_id", "quantity", "device"],
        ],
        [...forAnyKey, ...partitioned],
      ),
    ],
    [1, choose([["city"], ["quantity"], ["price"], ["ts"], ["city", "user_id"], ["device", "quantity"]], forAnyKey)],
  );
}

function anyGrouping(shape) {
  return weighted(
    [4, groupingArbitrary(shape, { byUser: false })],
    [1, fc.constantFrom([shape.eventColumn], [shape.eventColumn, "city"], ["price"])],
    [1, groupingArbitrary(shape, { byUser: true })],
  );
}

export function funnelCountQueryArbitrary(shape) {
  return fc
    .record({
      where: filterArbitrary(shape),
      groupBy: anyGrouping(shape),
      aggregates: funnelCountArbitrary(shape).map((counts) => ({ counts })),
    })
    .map(select);
}

function plainAggregate(shape) {
  const any = columnArbitrary("user_id", "ts", shape.eventColumn, "city", "quantity", "price");
  const number = columnArbitrary("quantity", "price");
  const flag = predicateArbitrary(shape).map((predicate) => caseWhen(predicate, literal(1), literal(0)));
  const spelling = fc.constantFrom(...aggregates.DISTINCT_SPELLINGS);
  return weighted(
    [5, applied(aggregates.countDistinct, columnArbitrary("user_id"), spelling)],
    [2, applied(aggregates.countDistinct, any, spelling)],
    [2, fc.constant(aggregates.countRows())],
    [1, any.map(aggregates.count)],
    [1, any.map(aggregates.min)],
    [1, any.map(aggregates.max)],
    [2, fc.oneof(number, flag).map(aggregates.sum)],
    [1, number.map(aggregates.avg)],
  );
}

export function aggregateQueryArbitrary(shape) {
  const common = { where: filterArbitrary(shape), groupBy: anyGrouping(shape) };
  const users = fc.constant({ users: aggregates.countDistinct(column("user_id")) });
  return fc
    .oneof(
      fc.record({ ...common, aggregates: someOf(plainAggregate(shape), 3).map(aliased) }),
      fc.record({ ...common, aggregates: users, having: sometimes(comparisonArbitrary("users", fc.nat(3))) }),
    )
    .map(select);
}

export function queryArbitrary(shape) {
  return weighted(
    [5, windowQueryArbitrary(shape)],
    [4, rollupQueryArbitrary(shape)],
    [2, funnelCountQueryArbitrary(shape)],
    [2, aggregateQueryArbitrary(shape)],
  );
}
