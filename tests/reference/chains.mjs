// The funnel rules, followed to the letter by listing every attempt. Slow on purpose: it shares no idea with the engine.
//
// A funnel is `{ time, window, steps, modes, maxStepDuration }`: an expression, a number, a list of predicates, a list
// of MODES, and a number or undefined. An attempt is the list of its rows' positions in the timeline.
import { compareLists } from "./expressions.mjs";

export const MODES = ["STRICT_ORDER", "STRICT_DEDUPLICATION", "STRICT_INCREASE", "KEEP_ALL"];

/** Whether an attempt may pass over a matching row. The number of attempts is then exponential in the steps. */
export function mayPassOver({ modes, maxStepDuration }) {
  return maxStepDuration !== undefined && !modes.includes("STRICT_ORDER") && !modes.includes("STRICT_DEDUPLICATION");
}

/** A group's rows in funnel order. `fields` are the expressions that the query reports from them. */
export function timelineOf(funnel, rows, fields = []) {
  const timeline = [];
  for (const row of rows) {
    const time = funnel.time.evaluate(row);
    const matches = funnel.steps.map((step) => step.evaluate(row) === true);
    if (time === null || !(matches.includes(true) || funnel.modes.includes("KEEP_ALL"))) continue;

    const values = fields.map((field) => field.evaluate(row));
    // Bitmasks compare as their bits do from the highest down.
    const order = [time, matches.indexOf(true), ...matches.toReversed(), ...values];
    timeline.push({ time, matches, values, order });
  }
  return timeline.sort((a, b) => compareLists(a.order, b.order));
}

/** Adds to `found` every way in which the attempt can end. */
function follow(funnel, timeline, attempt, found) {
  const { window, steps, modes, maxStepDuration } = funnel;
  const filled = attempt.length;
  const start = timeline[attempt[0]];
  const previous = timeline[attempt.at(-1)];

  for (let position = attempt.at(-1) + 1; filled < steps.length && position < timeline.length; position++) {
    const row = timeline[position];
    if (row.time - start.time >= window) break;
    if (maxStepDuration !== undefined && row.time - previous.time > maxStepDuration) break;
    if (!row.matches[filled]) {
      if (modes.includes("STRICT_ORDER")) break;
      if (modes.includes("STRICT_DEDUPLICATION") && row.matches[filled - 1]) break;
      continue;
    }
    if (modes.includes("STRICT_INCREASE") && row.time === previous.time) continue;

    follow(funnel, timeline, [...attempt, position], found);
    if (!mayPassOver(funnel)) return;
  }
  found.push(attempt);
}

function attemptsOf(funnel, timeline) {
  const found = [];
  for (const [position, row] of timeline.entries()) {
    if (row.matches[0]) follow(funnel, timeline, [position], found);
  }
  return found;
}

/** The rows of the deepest attempt, the earliest among equals. Empty if no row matches step 1. */
export function chainOf(funnel, timeline) {
  const [best = []] = attemptsOf(funnel, timeline).sort((a, b) => b.length - a.length || compareLists(a, b));
  return best.map((position) => timeline[position]);
}

/** The rows of each completion. */
export function completionsOf(funnel, timeline) {
  const full = attemptsOf(funnel, timeline).filter((attempt) => attempt.length === funnel.steps.length);
  full.sort((a, b) => a.at(-1) - b.at(-1) || compareLists(a, b));

  // An attempt never looks back, so the attempts on the rows after a completion are those that start after it.
  const completions = [];
  let lastUsed = -1;
  for (const attempt of full) {
    if (attempt[0] <= lastUsed) continue;
    completions.push(attempt.map((position) => timeline[position]));
    lastUsed = attempt.at(-1);
  }
  return completions;
}
