// Errors in the page's own words, for readers who have never seen a spec.

import { EdgefunnelError, type SpecPath } from "edgefunnel";

const FIELD_NAMES = new Map<unknown, string>(
  Object.entries({
    steps: "The list of steps",
    exclude: "The list of exclusions",
    where: "The filter on all events",
    window: "The window",
    from: "The first day",
    to: "The last day",
    asOf: 'The "as of" time',
    order: "The order",
    count: "What is counted",
    maxStepDuration: "The longest wait between two steps",
    strictIncrease: "The rule against a shared instant",
    holdConstant: "The same value at every step",
    breakdown: "The breakdown",
    trend: "The trend",
    cohort: "The cohort",
    timeZone: "The time zone",
    unit: "What is counted",
    experiment: "The experiment",
    start: "The entry",
    return: "The return",
    periods: "The number of periods",
    clock: "The clock",
    anchor: "The start of the paths",
    depth: "The number of steps",
    by: "What names a step",
    hide: "The list of names left out",
    gap: "The longest pause",
    limit: "The number of names in a step",
    pathLimit: "The number of paths listed",
  }),
);
const ITEM_NAMES = new Map<unknown, string>(Object.entries({ steps: "Step", exclude: "Exclusion" }));
const PART_NAMES = new Map<unknown, string>(
  Object.entries({
    where: "filter",
    event: "event",
    label: "name",
    after: "start",
    before: "end",
    column: "property",
    step: "step",
    atLeast: "number of times",
    from: "first day",
    to: "last day",
    limit: "number of rows",
    interval: "interval",
    timeZone: "time zone",
    within: "time limit",
    firstTime: "first-time rule",
    sum: "sum",
    expression: "SQL",
    attribution: "way of counting values",
    control: "control",
    weights: "split",
  }),
);
/** Reasons that name a spec's fields or values, with the words of the builder for them. */
const REASONS: [RegExp, string][] = [
  [/^(?:it has no meaning|must be (?:left out|another)) with order "any".*/, 'cannot be used with "in any order"'],
  [/^it must be after `from`.*/, "must not be before the first day"],
  [
    /^"any" needs steps .* matches steps (\d+) and (\d+).*/,
    'cannot be "in any order" while one event matches both step $1 and step $2. Choose "in order", or filter them apart',
  ],
];

export function describeError(error: Error): string {
  if (!(error instanceof EdgefunnelError)) return error.message;
  const { option, path } = error;
  const reason = REASONS.reduce((text, [pattern, words]) => text.replace(pattern, words), error.reason);
  const subject = option === "selection" ? "The list of users" : option === undefined && path && nameOf(path);
  if (!subject) return error.message;
  // A reason such as "must be a number" follows the name directly. Any other is a sentence of its own.
  return /^(?:must|has|cannot be) /.test(reason) ? `${subject} ${reason}` : `${subject}: ${reason}`;
}

/** ["steps", 1, "where"] is "Step 2's filter". */
function nameOf([field, ...rest]: SpecPath): string {
  const [index] = rest;
  if (field === "anchor" && index === "funnel") return nameOf(rest.slice(1));
  const item = ITEM_NAMES.get(field);
  const whole = item && typeof index === "number" ? `${item} ${index + 1}` : (FIELD_NAMES.get(field) ?? "The funnel");
  const part = PART_NAMES.get(rest.findLast((key) => typeof key === "string"));
  return part ? `${whole}'s ${part}` : whole;
}
