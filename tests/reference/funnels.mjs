// The funnel functions. Like all aggregates, each is `{ sql, evaluate(rows) }` over the rows of one group.
import { chainOf, completionsOf, timelineOf } from "./chains.mjs";
import { literal, sqlList } from "./expressions.mjs";

/** `funnel.joinModes` picks the `'mode=a, b'` spelling. */
function call(name, funnel, { fields, options = [] } = {}) {
  const { time, window, steps, modes, maxStepDuration, joinModes } = funnel;
  const settings = joinModes && modes.length > 0 ? [`mode=${modes.join(", ")}`] : [...modes];
  if (maxStepDuration !== undefined) settings.push(`maxStepDuration=${maxStepDuration}`);

  const operands = [time, literal(window), literal(steps.length), ...steps];
  if (fields) operands.push(literal(fields.length), ...fields);
  operands.push(...[...settings, ...options].map(literal));
  return `${name}(${sqlList(operands)})`;
}

function depthOf(funnel, rows) {
  return chainOf(funnel, timelineOf(funnel, rows)).length;
}

export function maxStep(funnel) {
  return { sql: call("FunnelMaxStep", funnel), evaluate: (rows) => depthOf(funnel, rows) };
}

export function matchStep(funnel) {
  return {
    sql: call("FunnelMatchStep", funnel),
    evaluate(rows) {
      const depth = depthOf(funnel, rows);
      return funnel.steps.map((_, step) => (step < depth ? 1 : 0));
    },
  };
}

export function completeCount(funnel) {
  return {
    sql: call("FunnelCompleteCount", funnel),
    evaluate: (rows) => completionsOf(funnel, timelineOf(funnel, rows)).length,
  };
}

function durationStatistic(name, durations) {
  if (durations.length === 0) return 0;
  const sorted = durations.toSorted((a, b) => a - b);
  if (name === "min") return sorted[0];
  if (name === "max") return sorted.at(-1);
  if (name === "avg") return sorted.reduce((sum, duration) => sum + duration) / sorted.length;

  const percent = name === "median" ? 50 : Number(name.slice("percentile".length));
  const rank = Math.max(1, Math.ceil((percent * sorted.length) / 100));
  return sorted[rank - 1];
}

export function stepDurationStats(funnel, functions) {
  return {
    sql: call("FunnelStepDurationStats", funnel, { options: [`durationFunctions=${functions.join(",")}`] }),
    evaluate(rows) {
      const depth = depthOf(funnel, rows);
      const completions = completionsOf(funnel, timelineOf(funnel, rows));
      if (completions.length === 0 && !functions.includes("count")) return [];

      return funnel.steps.flatMap((_, step) => {
        const isLast = step === funnel.steps.length - 1;
        const durations = isLast ? [] : completions.map((chain) => chain[step + 1].time - chain[step].time);
        return functions.map((name) => (name === "count" ? Number(step < depth) : durationStatistic(name, durations)));
      });
    },
  };
}

export function eventsFunctionEval(funnel, fields) {
  return {
    sql: call("FunnelEventsFunctionEval", funnel, { fields }),
    evaluate(rows) {
      const completions = completionsOf(funnel, timelineOf(funnel, rows, fields));
      const sizes = completions.map(() => funnel.steps.length * fields.length);
      const values = completions.flat().flatMap((row) => row.values);
      return [
        [completions.length, ...sizes].join(", "),
        ...values.map((value) => (value === null ? null : `${value}`)),
      ];
    },
  };
}

/** Exact whatever the settings, so a sketch is comparable only while it has room for every key. */
export function funnelCount(steps, keys, settings = []) {
  const clauses = [`STEPS(${sqlList(steps)})`, `CORRELATE_BY(${sqlList(keys)})`];
  if (settings.length > 0) clauses.push(`SETTINGS(${sqlList(settings.map(literal))})`);

  return {
    sql: `FUNNEL_COUNT(${clauses.join(", ")})`,
    evaluate(rows) {
      const keysByStep = steps.map((step) => {
        const matching = rows.filter((row) => step.evaluate(row) === true);
        const parts = matching.map((row) => keys.map((key) => key.evaluate(row)));
        return new Set(parts.filter((key) => !key.includes(null)).map((key) => JSON.stringify(key)));
      });
      return steps.map((_, step) => {
        const soFar = keysByStep.slice(0, step + 1);
        return [...keysByStep[0]].filter((key) => soFar.every((set) => set.has(key))).length;
      });
    },
  };
}
