// The reference is only worth comparing with if it is right, so it answers the worked cases too.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { sumArrayLong } from "./aggregates.mjs";
import { cases } from "./cases.mjs";
import { arithmetic, column, compare, isIn, literal } from "./expressions.mjs";
import * as funnels from "./funnels.mjs";
import { select } from "./select.mjs";

// What follows reads just as much SQL as the cases use.

/** The operands of the call whose opening parenthesis is the first in `text`. */
function operandsOf(text) {
  const operands = [""];
  let depth = 0;
  for (const [token] of text.slice(text.indexOf("(") + 1).matchAll(/'[^']*'|./g)) {
    if (token === "(") depth++;
    if (token === ")" && depth-- === 0) break;
    if (token === "," && depth === 0) operands.push("");
    else operands[operands.length - 1] += token;
  }
  return operands.map((operand) => operand.trim());
}

function parseValue(text) {
  return text.startsWith("'") ? text.slice(1, -1) : Number(text);
}

function parseExpression(text) {
  const [left, operator, right] = text.split(" ");
  if (operator === undefined) return column(left);
  if (operator === "-") return arithmetic(literal(parseValue(left)), "-", column(right));
  if (operator === "IN") return isIn(column(left), operandsOf(text).map(parseValue));
  return compare(column(left), operator, literal(parseValue(right)));
}

function parseFunnelCall(text) {
  const name = text.slice(0, text.indexOf("(")).toLowerCase();
  const operands = operandsOf(text);
  if (name === "funnel_count") {
    const [steps, keys] = operands.slice(0, 2).map((clause) => operandsOf(clause).map(parseExpression));
    return funnels.funnelCount(steps, keys);
  }

  const [time, window, stepCount, ...rest] = operands;
  const steps = rest.splice(0, Number(stepCount)).map(parseExpression);
  const options = rest.filter((operand) => operand.startsWith("'")).map(parseValue);
  const setting = (key) => options.find((option) => option.startsWith(`${key}=`))?.slice(key.length + 1);
  const funnel = {
    time: parseExpression(time),
    window: Number(parseValue(window)),
    steps,
    modes: options.map((option) => option.toUpperCase()),
    maxStepDuration: setting("maxStepDuration") && Number(setting("maxStepDuration")),
  };
  const makers = {
    funnelmaxstep: () => funnels.maxStep(funnel),
    funnelmatchstep: () => funnels.matchStep(funnel),
    funnelcompletecount: () => funnels.completeCount(funnel),
    funnelstepdurationstats: () => funnels.stepDurationStats(funnel, setting("durationFunctions").split(",")),
    funneleventsfunctioneval: () => funnels.eventsFunctionEval(funnel, rest.slice(1, 1 + Number(rest[0])).map(column)),
  };
  return makers[name]();
}

function parseQuery(sql) {
  const calls = [...sql.matchAll(/\bfunnel\w+\(/gi)].map((match) => parseFunnelCall(sql.slice(match.index)));
  const where = sql.match(/ WHERE ([^;]*)/)?.[1];
  const query = select({
    where: where && parseExpression(where),
    groupBy: sql.includes("GROUP BY user_id") ? ["user_id"] : [],
    keys: sql.startsWith("SELECT user_id") ? ["user_id"] : [],
    aggregates: Object.fromEntries(calls.map((call, i) => [`r${i}`, call])),
  });
  if (!sql.includes("sumArrayLong")) return query;
  return select({ from: query, aggregates: { total: sumArrayLong(column("r0")) } });
}

function parseCsv(csv) {
  const [header, ...lines] = csv.trim().split("\n");
  const names = header.split(",");
  const typed = (cell) => (/^\d+$/.test(cell) ? Number(cell) : cell);
  return lines.map((line) => Object.fromEntries(line.split(",").map((cell, i) => [names[i], typed(cell)])));
}

describe("the reference on the worked cases", () => {
  for (const { name, csv, sql, rows } of cases.filter((each) => each.rows)) {
    test(name, () => {
      assert.deepEqual(parseQuery(sql).evaluate(parseCsv(csv)).map(Object.values), rows);
    });
  }
});
