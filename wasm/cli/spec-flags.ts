// The flags that make a funnel's spec, and those that select the users behind one of its counts.

import { type Command, InvalidArgumentError, Option } from "commander";
import { type BucketValue, MAX_BREAKDOWN_LIMIT } from "../analysis/breakdown.js";
import { OUTCOMES } from "../analysis/funnel/selection.js";
import {
  ATTRIBUTIONS,
  type CheckedSpec,
  COUNTS,
  checkSpec,
  INTERVALS,
  MAX_STEPS,
  ORDERS,
} from "../analysis/funnel/spec.js";
import type { BucketKey, UserSelection } from "../analysis/funnel/types.js";
import { EdgefunnelError } from "../base/errors.js";
import { quote } from "../base/quote.js";
import { floorDivide, NANOS_IN, timeUnitOf } from "../base/time-units.js";
import { zoneOffsetSeconds } from "../base/time-zone.js";
import type { Dataset } from "../dataset.js";
import {
  addCohortFlags,
  addMemoryFlags,
  type CohortFlags,
  cohortOf,
  commaList,
  DATASET_HELP,
  type MemoryFlags,
  openWith,
  parseJson,
  readText,
  wholeNumber,
} from "./options.js";
import { counted, warn } from "./terminal.js";
import { durationFlag, readInstant } from "./time-flags.js";

export interface SpecFlags extends MemoryFlags, CohortFlags {
  spec?: string;
  step?: string[];
  window?: string;
  where?: string;
  from?: string | bigint;
  to?: string | bigint;
  asOf?: string | bigint;
  order?: string;
  maxStepDuration?: string;
  strictIncrease?: boolean;
  exclude?: string[];
  hold?: string[];
  count?: string;
  by?: string;
  byStep?: number;
  byLimit?: number;
  trend?: string;
  timeZone?: string;
  zone?: string;
  byColumns?: string[];
  byExpression?: string;
  attribution?: (typeof ATTRIBUTIONS)[number];
  within?: StepValue[];
  sum?: StepValue[];
  firstTime?: number[];
  optional?: number[];
  session?: string;
  sessionColumn?: string;
  unitColumn?: string;
  experiment?: string;
  control?: string;
  weights?: Record<string, number>;
}

type StepValue = [step: number, value: string];

export interface SelectionFlags {
  at?: number;
  outcome?: UserSelection["outcome"];
  value?: string;
  values?: string;
  variant?: string;
  leftOut?: "mixed" | "unassigned" | "open";
  bucket?: "null" | "other" | "unreached";
  period?: string | bigint;
  /** In nanoseconds. */
  tookAtLeast?: bigint;
  tookUnder?: bigint;
  sinceStep?: number;
}

const UNITS = ["session", "sessionColumn", "unitColumn"];
const BREAKDOWNS = ["by", "byColumns", "byExpression"];
const ATTRIBUTION_HELP =
  "each: every period and bucket is a funnel of its own; first, last: a bucket by first or last touch (default: chain)";
const INTEGER = /^-?\d+$/;
const stepNumber = wholeNumber(1, MAX_STEPS);

/** Adds a command whose first argument is DATASET, and whose flags make a spec. */
export function funnelCommand(parent: Command, name: string, description: string): Command {
  const command = parent
    .command(name)
    .description(description)
    .argument("<dataset>", DATASET_HELP)
    .option("--step <events...>", "the steps' events, in order, up to the next flag; may be repeated")
    .option("--spec <file>", 'a spec as JSON, or "-" for standard input; other flags replace its fields')
    .option("--window <duration>", "the time allowed from the first step to the last, such as 30m (default: 7d)")
    .option("--where <sql>", "look only at the rows that pass this")
    .option(
      "--from <time>",
      "count those who enter at or after this, such as 2026-01-01, or -30d before --as-of",
      instant,
    )
    .option("--to <time>", "count those who enter before this", instant)
    .option("--as-of <time>", "ignore the rows after this (default: the newest time)", instant)
    .option("--zone <zone>", "the zone of those three and of the trend, such as Europe/Berlin (default: UTC)")
    .addOption(new Option("--order <order>", "how steps must follow (default: sequential)").choices(ORDERS))
    .option("--max-step-duration <duration>", "the time allowed from one step to the next")
    .option("--within <n=duration>", "the same for step n alone, such as 3=10m; may be repeated", stepValues)
    .option("--first-time <steps>", "the numbers of steps that only a user's earliest row can fill", stepNumbers)
    .option("--optional <steps>", "the numbers of steps that are counted but not needed, such as 2,3", stepNumbers)
    .option("--sum <n=column>", "add up a column over the rows of step n, such as 3=price; may be repeated", stepValues)
    .option("--strict-increase", "a step must come later than the one before, not at the same time")
    .option("--exclude <events...>", "events that stop a chain")
    .option("--hold <columns>", "columns that must keep one value through a chain", commaList)
    .addOption(new Option("--count <what>", "what to count (default: users)").choices(COUNTS))
    .addOption(oneOf(UNITS, "--session <gap>", "count sessions, which end at a longer gap than this, such as 30m"))
    .addOption(oneOf(UNITS, "--session-column <column>", "count the sessions that this column names"))
    .addOption(oneOf(UNITS, "--unit-column <column>", "count the values of this column, such as accounts"))
    .addOption(oneOf(BREAKDOWNS, "--by <column>", "break the funnel down by this"))
    .addOption(oneOf(BREAKDOWNS, "--by-columns <columns>", "or by up to three columns").argParser(commaList))
    .addOption(oneOf(BREAKDOWNS, "--by-expression <sql>", "or by this"))
    .option("--by-step <n>", "the step whose row gives the value (default: 1)", stepNumber)
    .option("--by-limit <n>", "the values that get their own bucket (default: 25)", wholeNumber(1, MAX_BREAKDOWN_LIMIT))
    .addOption(new Option("--trend <interval>", "split the funnel by the time of entry").choices(INTERVALS))
    .option("--time-zone <zone>", "the zone of the trend alone (default: --zone)")
    .addOption(new Option("--attribution <how>", ATTRIBUTION_HELP).choices(ATTRIBUTIONS))
    .option("--experiment <column>", "compare the variants that this column names")
    .option("--control <value>", "the variant to compare the others with")
    .option("--weights <shares>", "the intended split, such as a=90,b=10 (default: even)", weights);
  return addMemoryFlags(addCohortFlags(command));
}

/** An option that rules out the others of its group. */
function oneOf(group: string[], flags: string, help: string): Option {
  const option = new Option(flags, help);
  return option.conflicts(group.filter((name) => name !== option.attributeName()));
}

function stepNumbers(value: string, earlier: number[] = []): number[] {
  return [...earlier, ...value.split(",").map((number) => stepNumber(number.trim()))];
}

function stepValues(value: string, earlier: StepValue[] = []): StepValue[] {
  const [, step, own] = /^(\d+)=(.+)$/s.exec(value) ?? [];
  if (!step || !own) throw new InvalidArgumentError("Write the step's number, an equals sign and the value.");
  return [...earlier, [stepNumber(step), own]];
}

function weights(value: string): Record<string, number> {
  const pairs = value.split(",").map((pair) => {
    const [, name, weight] = /^(.+)=([\d.]+)$/s.exec(pair.trim()) ?? [];
    if (!name) throw new InvalidArgumentError("Write it like a=90,b=10.");
    return [name, Number(weight)];
  });
  return Object.fromEntries(pairs);
}

export function addPartFlags(command: Command): Command {
  const bucket = new Option("--bucket <bucket>", "only this one of the breakdown's other buckets");
  const values = new Option("--values <json>", 'the same with --by-columns, such as ["oslo", null]');
  const leftOut = new Option("--left-out <why>", "only those whom the experiment leaves out for this reason");
  return command
    .option("--value <value>", "only the breakdown's bucket for this value")
    .addOption(values.conflicts("value"))
    .addOption(bucket.choices(["null", "other", "unreached"]).conflicts(["value", "values"]))
    .option("--period <time>", "only the trend's period that starts then", instant)
    .option("--variant <value>", "only this variant of the experiment")
    .addOption(leftOut.choices(["mixed", "unassigned", "open"]).conflicts("variant"));
}

export function addSelectionFlags(command: Command): Command {
  command
    .option("--at <n>", "the step's number (default: the last)", stepNumber)
    .addOption(new Option("--outcome <outcome>", "which of its users (default: converted)").choices(OUTCOMES))
    .option("--took-at-least <duration>", "only those who took this long or longer to reach the step", durationFlag)
    .option("--took-under <duration>", "only those who took less than this, such as 5m", durationFlag)
    .option("--since-step <n>", "the step that those times count from (default: 1)", stepNumber);
  return addPartFlags(command);
}

export async function openFunnel(location: string, flags: SpecFlags): Promise<{ dataset: Dataset; spec: CheckedSpec }> {
  const spec = await specOf(flags);
  const dataset = await openWith(location, flags);
  // A bare number is in the time column's unit, but the user may have meant seconds or minutes.
  for (const [flag, value] of [
    ["--window", flags.window],
    ["--max-step-duration", flags.maxStepDuration],
    ["--session", flags.session],
    ...(flags.within ?? []).map(([, limit]) => ["--within", limit]),
  ]) {
    if (!INTEGER.test(value ?? "")) continue;
    const unit = timeUnitOf(await dataset.info());
    warn([`${flag} ${value} means ${value} ${unit}, the time column's unit. For another, write it like 30m or 7d.`]);
  }
  return { dataset, spec };
}

async function specOf(flags: SpecFlags): Promise<CheckedSpec> {
  if (flags.spec === undefined && flags.step === undefined) {
    throw new EdgefunnelError("usage", "Give the funnel's steps with --step, or a spec with --spec");
  }
  const base: Partial<CheckedSpec> = flags.spec === undefined ? {} : checkSpec(await readSpec(flags.spec));
  const { window, where, from, to, asOf, order, maxStepDuration, strictIncrease, count } = flags;
  const { session, sessionColumn, unitColumn: column, control, weights } = flags;
  const breakdown = breakdownOf(base, flags);
  const trend = trendOf(base, flags);
  if (flags.attribution && !breakdown && (!trend || isByTouch(flags))) {
    throw new EdgefunnelError(
      "usage",
      `--attribution ${flags.attribution} needs --by${isByTouch(flags) ? "" : " or --trend"}`,
    );
  }
  const experiment = replacing(base.experiment, { column: flags.experiment, control, weights });
  if (experiment && !("column" in experiment && "control" in experiment)) {
    throw new EdgefunnelError("usage", "An experiment needs both --experiment and --control");
  }
  return checkSpec(
    replacing(base, {
      steps: stepsOf(flags.step?.map((event) => ({ event })) ?? base.steps ?? [], flags),
      ...{ window, where, from, to, asOf, order, maxStepDuration, strictIncrease, count, breakdown, trend, experiment },
      timeZone: flags.zone,
      unit: replacing(undefined, { session, sessionColumn, column }),
      exclude: flags.exclude && [{ event: flags.exclude }],
      holdConstant: flags.hold,
      cohort: await cohortOf(flags),
    }),
  );
}

function stepsOf(given: object[], { within = [], sum = [], firstTime = [], optional = [] }: SpecFlags): object[] {
  const steps = [...given];
  const change = (flag: string, number: number, fields: object) => {
    if (number > steps.length) {
      throw new EdgefunnelError(
        "usage",
        `${flag} names step ${number}, but the funnel has ${counted(steps.length, "step")}`,
      );
    }
    steps[number - 1] = { ...steps[number - 1], ...fields };
  };
  for (const [number, limit] of within) change("--within", number, { within: limit });
  for (const [number, column] of sum) change("--sum", number, { sum: column });
  for (const number of firstTime) change("--first-time", number, { firstTime: true });
  for (const number of optional) change("--optional", number, { optional: true });
  return steps;
}

function isByTouch({ attribution }: SpecFlags): boolean {
  return attribution === "first" || attribution === "last";
}

function breakdownOf({ breakdown }: Partial<CheckedSpec>, flags: SpecFlags): object | undefined {
  const by = replacing(undefined, { column: flags.by ?? flags.byColumns, expression: flags.byExpression });
  const base = by ? { ...breakdown, column: undefined, expression: undefined, ...by } : breakdown;
  if (base) return replacing(base, { step: flags.byStep, limit: flags.byLimit, attribution: flags.attribution });
  if (flags.byStep || flags.byLimit) throw new EdgefunnelError("usage", "--by-step and --by-limit need --by");
  return undefined;
}

function trendOf({ trend }: Partial<CheckedSpec>, flags: SpecFlags): object | undefined {
  if (!trend && !flags.trend) {
    if (flags.timeZone === undefined) return undefined;
    throw new EdgefunnelError("usage", "--time-zone needs --trend. The zone of --from and --to is --zone");
  }
  // A period has no first or last touch, so beside such a breakdown it gets its own funnel.
  const attribution = isByTouch(flags) ? (trend?.attribution ?? "each") : flags.attribution;
  return replacing(trend, { interval: flags.trend, timeZone: flags.timeZone ?? flags.zone, attribution });
}

export async function selectionOf(dataset: Dataset, spec: CheckedSpec, flags: SelectionFlags): Promise<UserSelection> {
  const { at = spec.steps.length, outcome, period } = flags;
  if (at > spec.steps.length) {
    throw new EdgefunnelError("usage", `--at is ${at}, but the funnel has ${counted(spec.steps.length, "step")}`);
  }
  const bucket = await bucketOf(spec, flags);
  if (bucket && !spec.breakdown) throw new EdgefunnelError("usage", "--value and --bucket need a breakdown: add --by");
  const start = period === undefined ? undefined : await periodStart(dataset, spec, period);
  const timeToConvert = await timeRangeOf(dataset, at, flags);
  const variant = flags.leftOut
    ? { kind: flags.leftOut }
    : flags.variant === undefined
      ? undefined
      : { value: flags.variant };
  if (variant && !spec.experiment) throw new EdgefunnelError("usage", "--variant and --left-out need --experiment");
  return { step: at, outcome, bucket, period: start, variant, timeToConvert };
}

async function timeRangeOf(
  dataset: Dataset,
  at: number,
  flags: SelectionFlags,
): Promise<UserSelection["timeToConvert"]> {
  const { tookAtLeast, tookUnder, sinceStep = 1 } = flags;
  if (tookAtLeast === undefined && tookUnder === undefined) {
    if (flags.sinceStep === undefined) return undefined;
    throw new EdgefunnelError("usage", "--since-step needs --took-at-least or --took-under");
  }
  if (sinceStep >= at) {
    throw new EdgefunnelError("usage", `Times count from step ${sinceStep}, so --at must be a later step`);
  }
  const tick = NANOS_IN[timeUnitOf(await dataset.info())];
  // Both ends round up: in whole seconds, "under 1500ms" is the same as "under 2s".
  const ticksOf = (nanos?: bigint) => (nanos === undefined ? undefined : (nanos + tick - 1n) / tick);
  return { after: sinceStep, from: ticksOf(tookAtLeast), to: ticksOf(tookUnder) };
}

export async function readSpec(path: string): Promise<unknown> {
  const name = path === "-" ? "The spec on standard input" : `The spec file ${quote(path)}`;
  return parseJson(await readText(path, name), name, "spec");
}

/** `base` with the changes that are defined. Undefined if there is neither a base nor a change. */
export function replacing(base: object | undefined, changes: object): object | undefined {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  return given.length === 0 ? base : { ...base, ...Object.fromEntries(given) };
}

export function instant(value: string): string | bigint {
  return INTEGER.test(value) ? BigInt(value) : value;
}

async function bucketOf(
  { breakdown }: CheckedSpec,
  { value, values, bucket }: SelectionFlags,
): Promise<BucketKey<BucketValue> | undefined> {
  const columns = Array.isArray(breakdown?.column) ? breakdown.column : undefined;
  if (values !== undefined)
    return { kind: "value", value: (await parseJson(values, "--values", "usage")) as BucketValue };
  if (value !== undefined && columns)
    throw new EdgefunnelError("usage", "The breakdown is by a list of columns: use --values");
  if (value !== undefined) return { kind: "value", value };
  if (bucket === "null") return { kind: "value", value: columns?.map(() => null) ?? null };
  return bucket && { kind: bucket, value: null };
}

async function periodStart(dataset: Dataset, { trend }: CheckedSpec, time: string | bigint): Promise<bigint> {
  if (!trend) throw new EdgefunnelError("usage", "--period needs a trend: add --trend");
  const tick = NANOS_IN[timeUnitOf(await dataset.info())];
  const nanos = typeof time === "string" ? readInstant(time, trend.timeZone) : time * tick;
  if (nanos === undefined) throw new EdgefunnelError("usage", "Write --period as the trend prints it");
  // A time inside a period would select nobody, and that would look like a real answer.
  if (isInsidePeriod(nanos, trend)) {
    throw new EdgefunnelError("usage", `No ${trend.interval} starts at ${time}. Write --period as the trend prints it`);
  }
  return floorDivide(nanos, tick);
}

/** False at a change of the zone's offset, where a period may start at any local time. */
function isInsidePeriod(nanos: bigint, { interval, timeZone }: NonNullable<CheckedSpec["trend"]>): boolean {
  if (nanos % NANOS_IN.s !== 0n) return true;
  const seconds = Number(nanos / NANOS_IN.s);
  const offset = zoneOffsetSeconds(timeZone, seconds);
  if (offset !== zoneOffsetSeconds(timeZone, seconds - 1)) return false;
  if ((seconds + offset) % (interval === "hour" ? 3600 : 86_400) !== 0) return true;
  const clock = new Date((seconds + offset) * 1000);
  return (interval === "week" && clock.getUTCDay() !== 1) || (interval === "month" && clock.getUTCDate() !== 1);
}
