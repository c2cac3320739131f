// Who comes back, by the period in which they entered. engine/analysis/retention counts them.

import { Field } from "../../base/field.js";
import { sum } from "../../base/lists.js";
import type { Ticks } from "../../base/schema.js";
import { parseInstant } from "../../base/time-text.js";
import { floorDivide, NANOS_IN, timeUnitOf } from "../../base/time-units.js";
import type { Snapshot } from "../../manifest/snapshot.js";
import type { RunReport } from "../../query/results.js";
import type { AnalysisRules, Condition, EngineSpec, UserList } from "../analysis.js";
import {
  breakdownNames,
  type CheckedBreakdownBy,
  checkBreakdownBy,
  checkBucketValue,
  hasOtherValue,
  hasValue,
} from "../breakdown.js";
import { checkCohort } from "../cohort-expression.js";
import { asOfIn, encodeStep, fieldsOfKey, timedUsers } from "../library.js";
import { type CheckedStep, checkRange, checkStep, ifGiven, PREDICATE, RANGE_FIELDS } from "../spec-fields.js";
import { wilsonInterval } from "../statistics.js";
import type { RetentionBucketKey, RetentionReport, RetentionSlice, RetentionSpec } from "./types.js";

type Defaulted = "interval" | "periods" | "entry" | "clock" | "mode";

interface CheckedRetention extends Omit<RetentionSpec, Defaulted>, Required<Pick<RetentionSpec, Defaulted>> {
  start: CheckedStep;
  return?: CheckedStep;
  breakdown?: CheckedBreakdownBy;
}

/** `ended` is how many of the cells have. */
type CountedCohort = { start: Ticks; size: number; returned: number[]; ended: number };

interface RetentionReply {
  cohorts: CountedCohort[];
  breakdown: (RetentionBucketKey & { cohorts: CountedCohort[] })[];
  asOf: Ticks;
}

export const INTERVALS = ["day", "week", "month"] as const;
export const ENTRIES = ["first", "each"] as const;
export const CLOCKS = ["calendar", "rolling"] as const;
export const MODES = ["on", "onOrAfter"] as const;
export const MAX_PERIODS = 1000;
const OUTCOMES = ["returned", "absent", "entered"] as const;
const RULES = ["start", "return", "interval", "periods", "entry", "clock", "mode"] as const;

export const retention: AnalysisRules<RetentionSpec, CheckedRetention, RetentionReply, RetentionReport> = {
  check,
  encode,
  decode,
  users,
};

function check(spec: unknown): CheckedRetention {
  const fields = Field.spec(spec).record([...RULES, "where", ...RANGE_FIELDS, "breakdown", "cohort"]);
  const interval = fields.interval.optional?.choice(INTERVALS) ?? "week";
  const clock = fields.clock.optional?.choice(CLOCKS) ?? "calendar";
  if (clock === "rolling" && interval === "month") {
    fields.clock.refuse('"calendar" for months, since they differ in length');
  }
  return {
    start: checkStep(fields.start),
    return: ifGiven(fields.return, checkStep),
    interval,
    periods: fields.periods.optional?.integer(1, MAX_PERIODS) ?? 8,
    entry: fields.entry.optional?.choice(ENTRIES) ?? "first",
    clock,
    mode: fields.mode.optional?.choice(MODES) ?? "on",
    where: fields.where.optional?.text(PREDICATE),
    ...checkRange(fields),
    breakdown: ifGiven(fields.breakdown, checkBreakdownBy),
    cohort: ifGiven(fields.cohort, checkCohort),
  };
}

function encode({ cohort, ...spec }: CheckedRetention): EngineSpec {
  return {
    name: "retention",
    isInLibrary: true,
    fields: { ...spec, start: encodeStep(spec.start), return: spec.return && encodeStep(spec.return) },
    users: cohort,
    stepNames: ["start", "return"],
    isAsOfNewestTime: spec.asOf === undefined,
  };
}

function decode(
  reply: RetentionReply,
  spec: CheckedRetention,
  snapshot: Snapshot,
): Omit<RetentionReport, keyof RunReport> {
  const { breakdown, interval, periods, timeZone = "UTC" } = spec;
  return {
    ...sliceOf(reply.cohorts, periods),
    ...(breakdown && {
      breakdown: reply.breakdown.map(({ kind, value, cohorts }) => ({ kind, value, ...sliceOf(cohorts, periods) })),
      breakdownBy: breakdownNames(breakdown),
    }),
    interval,
    timeZone,
    asOf: asOfIn(reply, spec, snapshot),
    timeUnit: timeUnitOf(snapshot.layout),
  };
}

function sliceOf(counted: CountedCohort[], periods: number): RetentionSlice {
  const curve = Array.from({ length: periods }, (_, period) => {
    let size = 0;
    let returned = 0;
    for (const cohort of counted) {
      if (period >= cohort.ended) continue;
      size += cohort.size;
      returned += cohort.returned[period] as number;
    }
    if (size === 0) return { size, returned, rate: null, interval: null };
    return { size, returned, rate: returned / size, interval: wilsonInterval({ users: size, converted: returned }) };
  });
  const cohorts = counted.map((cohort) => ({ ...cohort, ended: curve.map((_, period) => period < cohort.ended) }));
  return { entered: sum(counted, ({ size }) => size), cohorts, curve };
}

async function users(
  spec: CheckedRetention,
  selection: unknown,
  report: () => Promise<RetentionReport>,
): Promise<UserList> {
  const fields = Field.option("selection", selection).record(["start", "period", "outcome", "bucket"]);
  const period = fields.period.optional?.integer(0, spec.periods - 1);
  const outcome = fields.outcome.optional?.choice(OUTCOMES) ?? (period === undefined ? "entered" : "returned");
  if (period === undefined && outcome !== "entered") fields.outcome.refuse('left out where there is no "period"');

  const conditions: Condition[] = [["TRUE"]];
  if (outcome !== "entered") conditions.push(['"returned" = ?', outcome === "returned"]);
  if (fields.start.optional) conditions.push(['"start" = ?', await checkStart(fields.start, report)]);
  else if (period !== undefined) conditions.push(['"ended"']);
  if (fields.bucket.optional) conditions.push(await bucketCondition(fields.bucket, spec, report));
  return timedUsers(encode(spec), { name: "entries", period }, conditions, spec.timeZone);
}

/** A date that starts no cohort would select nobody, and that would look like a real answer. */
async function checkStart(field: Field, report: () => Promise<RetentionReport>): Promise<Ticks> {
  const accepts = "the start of one of the report's cohorts";
  if (typeof field.value !== "string") return field.ticks(accepts);
  const { cohorts, timeZone, timeUnit } = await report();
  const time = floorDivide(parseInstant(field.value, timeZone) ?? field.refuse(accepts), NANOS_IN[timeUnit]);
  return cohorts.some(({ start }) => BigInt(start) === time) ? time : field.refuse(accepts);
}

async function bucketCondition(
  field: Field,
  { breakdown }: CheckedRetention,
  report: () => Promise<RetentionReport>,
): Promise<Condition> {
  if (!breakdown) return field.refuse("left out, as the spec has no breakdown");
  const { kind, value } = fieldsOfKey(field, ["kind", "value"]);
  if (kind.choice(["value", "other"]) === "value") return hasValue(checkBucketValue(value, breakdown));
  return hasOtherValue(breakdown, (await report()).breakdown ?? []);
}
