// Generators of WHERE filters and funnel steps for the tables of a shape.
import fc from "fast-check";
import * as sql from "./expressions.mjs";
import { CITIES, DEVICES, EVENTS, PRICES, QUANTITIES, rareEventArbitrary, userArbitrary, weighted } from "./tables.mjs";

/** Calls `make` with one value from each arbitrary. */
export function applied(make, ...arbitraries) {
  return fc.tuple(...arbitraries).map((values) => make(...values));
}

export function columnArbitrary(...names) {
  return fc.constantFrom(...names.map(sql.column));
}

export function comparisonArbitrary(name, values) {
  const operator = fc.constantFrom(...sql.COMPARISON_OPERATORS);
  return applied(sql.compare, columnArbitrary(name), operator, values.map(sql.literal));
}

const negated = fc.constantFrom(false, false, true);

function testOfColumn(name, values) {
  const operand = columnArbitrary(name);
  return weighted(
    [3, applied(sql.equals, operand, values)],
    [2, comparisonArbitrary(name, values)],
    [2, applied(sql.isIn, operand, fc.array(values, { minLength: 1, maxLength: 4 }), negated)],
  );
}

function eventTest(shape) {
  const names = weighted([8, fc.constantFrom(...EVENTS)], [2, rareEventArbitrary(shape)], [1, fc.constant("absent")]);
  const patterns = fc.constantFrom("_", "rare%", "rare1%", "%a%");
  return weighted(
    [6, testOfColumn(shape.eventColumn, names)],
    [1, applied(sql.like, columnArbitrary(shape.eventColumn), patterns, negated)],
  );
}

function propertyTest(shape) {
  const product = sql.arithmetic(sql.column("quantity"), "*", sql.column("price"));
  return weighted(
    [3, testOfColumn("city", fc.constantFrom(...CITIES, "nowhere"))],
    [3, testOfColumn("device", fc.constantFrom(...DEVICES))],
    [2, testOfColumn("quantity", fc.constantFrom(...QUANTITIES, 1.5, 1000))],
    [2, comparisonArbitrary("price", fc.constantFrom(...PRICES, 1, 20))],
    [2, applied(sql.isNull, columnArbitrary("city", "quantity", "price", shape.eventColumn), fc.boolean())],
    [1, applied(sql.like, columnArbitrary("city"), fc.constantFrom("o%", "%o", "s_o%"), negated)],
    [1, fc.constant(sql.compare(product, ">", sql.literal(1)))],
  );
}

function timeTest(shape) {
  const time = applied(
    (tick, nudge) => shape.origin + tick * shape.tick + nudge,
    fc.nat(shape.ticks + shape.sessionRows),
    fc.constantFrom(0, 0, -1, 1),
  );
  const range = applied((a, b) => sql.between(sql.column("ts"), Math.min(a, b), Math.max(a, b)), time, time);
  return fc.oneof(comparisonArbitrary("ts", time), range);
}

export function predicateArbitrary(shape) {
  const test = weighted(
    [4, propertyTest(shape)],
    [2, eventTest(shape)],
    [2, timeTest(shape)],
    [1, testOfColumn("user_id", userArbitrary(shape))],
  );
  const pair = fc.oneof(applied(sql.and, test, test), applied(sql.or, test, test));
  return weighted(
    [8, test],
    [4, pair],
    [1, fc.oneof(test, pair).map(sql.not)],
    [1, applied(sql.and, pair, test)],
    [1, applied(sql.or, test, pair)],
  );
}

/** A predicate, or undefined for no WHERE. */
export function filterArbitrary(shape) {
  return fc.oneof(fc.constant(undefined), predicateArbitrary(shape));
}

export function stepsArbitrary(shape) {
  const event = sql.column(shape.eventColumn);
  const inOrder = EVENTS.map((name) => sql.equals(event, name));
  const common = fc.constantFrom(...inOrder.slice(0, 3));
  const upToFive = (step) => fc.array(step, { minLength: 1, maxLength: 5 });

  const disjoint = fc.integer({ min: 1, max: inOrder.length }).map((length) => inOrder.slice(0, length));
  const shuffled = fc.shuffledSubarray(inOrder, { minLength: 2 });
  const filter = weighted([2, fc.constant(undefined)], [1, propertyTest(shape)]);
  const filtered = applied(
    (steps, filters) => steps.map((step, i) => (filters[i] ? sql.and(step, filters[i]) : step)),
    disjoint,
    upToFive(filter),
  );
  const several = fc.subarray(EVENTS, { minLength: 2 }).map((names) => sql.isIn(event, names));
  const mixed = weighted(
    [3, common],
    [2, eventTest(shape)],
    [2, applied(sql.and, eventTest(shape), propertyTest(shape))],
    [3, predicateArbitrary(shape)],
  );
  // Nearly every row matches these, so that chains grow past 32 steps.
  const lenient = fc.constantFrom(
    sql.isNull(sql.column("device"), true),
    sql.isNull(event, true),
    sql.isIn(event, ["e"], true),
  );
  const length = fc.oneof(fc.constant(shape.steps), fc.integer({ min: 1, max: shape.steps }));
  const long = applied(
    (steps, count) => steps.slice(0, count),
    fc.array(lenient, { minLength: shape.steps, maxLength: shape.steps }),
    length,
  );

  return weighted(
    [5, disjoint],
    [1, shuffled],
    [3, filtered],
    [2, upToFive(common)],
    [3, upToFive(fc.oneof(common, several))],
    [4, upToFive(mixed)],
    [shape.steps > 5 ? 18 : 1, long],
  );
}
