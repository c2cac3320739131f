// What goes into a funnel and what comes out. docs/funnel.md describes it.

import type { Scalar, Ticks, TimeUnit } from "../../base/schema.js";
import type { ClockOptions, RunOptions, RunReport } from "../../query/results.js";
import type { BreakdownBy, BucketValue } from "../breakdown.js";
import type { CohortExpression } from "../cohort-expression.js";
import type { RowMatch, StepSpec, TimeRange } from "../spec-fields.js";

export interface FunnelStepSpec extends StepSpec {
  /** The most time from the required step before, inclusive. It replaces `maxStepDuration`. */
  within?: Ticks | string;
  /** Only the user's earliest row that matches the step, in all history, can fill it. */
  firstTime?: boolean;
  /** It is counted, but the chain does not need it. */
  optional?: boolean;
  /** A column to add up over the rows that fill the step. */
  sum?: string;
}

/** What to count in place of users. It has one field. */
export interface UnitSpec {
  /** Sessions, which end at a longer gap than this between a user's rows. */
  session?: Ticks | string;
  /** Pairs of a user and a value of this column. */
  sessionColumn?: string;
  /** The values of this column, such as accounts, whoever's rows they are on. */
  column?: string;
}

export interface ExperimentSpec {
  /** A user's variant is their one value of it. */
  column: string;
  control: Scalar;
  /** Each variant's intended share, in any scale. Default: even. */
  weights?: Readonly<Record<string, number>>;
}

export interface ExclusionSpec extends RowMatch {
  /** Step numbers, from 1. The defaults are the first and the last. */
  after?: number;
  before?: number;
}

export interface BreakdownSpec extends BreakdownBy {
  /** The step whose row gives the value. Default 1. */
  step?: number;
  /**
   * "each" gives every value the funnel with that step filtered to it. The others file each chain once: "chain" by its
   * own row, "first" and "last" by the user's earliest or latest value until then. Default "chain", with a warning.
   */
  attribution?: "chain" | "each" | "first" | "last";
}

export interface TrendSpec {
  interval: "hour" | "day" | "week" | "month";
  /** An IANA name. Default: the spec's `timeZone`. */
  timeZone?: string;
  /** "each" gives every period the funnel of those who enter in it. Default "chain", with a warning. */
  attribution?: "chain" | "each";
}

export interface FunnelSpec extends TimeRange {
  steps: readonly (Scalar | FunnelStepSpec)[];
  /** A number in the time column's unit, or text such as "30m". Default "7d". */
  window?: Ticks | string;
  where?: string;
  order?: "sequential" | "strict" | "any";
  maxStepDuration?: Ticks | string;
  strictIncrease?: boolean;
  exclude?: readonly ExclusionSpec[];
  holdConstant?: readonly string[];
  count?: "users" | "attempts";
  breakdown?: string | BreakdownSpec;
  trend?: TrendSpec;
  cohort?: CohortExpression;
  unit?: UnitSpec;
  experiment?: ExperimentSpec;
}

/** Durations, in the report's `timeUnit`. */
export interface TimeToConvert {
  count: number;
  mean: number;
  median: Ticks;
  p90: Ticks;
  /** The most by which `median` and `p90` are off, as a share of themselves. 0 if they are exact. */
  relativeError: number;
  /** `to` is not included. It is null in the bin that starts at 90 days, which has no end. */
  histogram: { from: Ticks; to: Ticks | null; count: number }[];
}

/** Rates are from 0 to 1, and null where there is nobody to divide by. */
export interface StepReport {
  label: string;
  count: number;
  /** Of `count`, those who can no longer reach the next step, and those who still can. Both are 0 at the last. */
  dropped: number;
  pending: number;
  rateFromFirst: number | null;
  rateFromPrevious: number | null;
  /** From the previous step. Null at the first, and where `count` is 0. */
  timeToConvert: TimeToConvert | null;
  /** Nobody stops at such a step, and it is not the "previous" one of the next. */
  optional?: true;
  /** Present if the step has a `sum`. */
  sum?: number | bigint;
}

/** A part of the funnel. Each list has a number for each step. */
export interface Slice {
  counts: number[];
  dropped: number[];
  pending: number[];
  /** Present if any step has a `sum`, and null for those that have none. */
  sums?: (number | bigint | null)[];
  /** From the first step to the last. */
  conversion: number;
  /** The 95% Wilson interval of `conversion`. */
  interval: [low: number, high: number];
}

/** `Value` is a list if the breakdown's `column` is. */
export interface BucketKey<Value extends BucketValue = Scalar | null> {
  /** "other" has the values past the limit, and "unreached" the chains that stop before the breakdown's step. */
  kind: "value" | "other" | "unreached";
  /** Null for NULL, and for the other two kinds. */
  value: Value | null;
}

export interface Bucket<Value extends BucketValue = Scalar | null> extends BucketKey<Value>, Slice {}

export interface Period extends Slice {
  start: Ticks;
  /** With "each": `from`, `to` or `asOf` leaves out part of it. */
  cut?: boolean;
  /** With "each": some are still pending, so its rates may rise. */
  open?: boolean;
}

/** The last five compare it with the control. They are null for that, and where they would divide by 0. */
export interface Variant extends Slice {
  value: Scalar;
  entered: number;
  converted: number;
  /** Its conversion over the control's, less 1. */
  lift: number | null;
  liftInterval: [low: number, high: number] | null;
  /** Its conversion less the control's. */
  difference: number | null;
  differenceInterval: [low: number, high: number] | null;
  /** Two-sided, of the pooled z-test. */
  p: number | null;
}

/** It takes only the attempts that start at least a window before `asOf`. */
export interface Experiment {
  /** The control, and then the others by value. */
  variants: Variant[];
  /** Those who entered but are left out, as they have several values, or none. */
  mixed: number;
  unassigned: number;
  /** Those who are left out as all their attempts start less than a window before `asOf`, whatever their variant. */
  open: number;
  /** Of the chi-square test that the variants' sizes follow the weights. */
  splitP: number | null;
}

export interface FunnelReport<Value extends BucketValue = Scalar | null> extends RunReport {
  steps: StepReport[];
  /** From the first step to the last. */
  conversion: number | null;
  /** The same. Null with one step, and where nobody got through. */
  timeToConvert: TimeToConvert | null;
  breakdown?: Bucket<Value>[];
  /** With "each": how many values are past the breakdown's limit. */
  otherValues?: number;
  experiment?: Experiment;
  /** In order of time. A period in which nobody entered is left out. */
  trend?: Period[];
  /** Null if the spec gives none and the dataset has no rows. */
  asOf: Ticks | null;
  /** The unit of every instant and duration here. Instants count from 1970 UTC. */
  timeUnit: TimeUnit;
  /** Present only in an incomplete merge: the shards that it lacks, in whole or in part. */
  missingShards?: number[];
}

export interface NextKey {
  kind: "event" | "nothing";
  /** Null for a row with no event name, and for "nothing". */
  event: Scalar | null;
}

/** Names one number of a report. */
export interface UserSelection {
  /** From 1. */
  step: number;
  /** The step's `count`, `dropped` or `pending`. Default "converted". */
  outcome?: "converted" | "dropped" | "pending";
  /** A row of the report's breakdown will do. */
  bucket?: BucketKey<BucketValue>;
  /** The `start` of a period of the trend. */
  period?: Ticks;
  /** One of the experiment's variants will do. */
  variant?: { value: Scalar } | { kind: "mixed" | "unassigned" | "open" };
  /** Only those who did this right after step `after`. */
  next?: NextKey & { after: number };
  /**
   * Only those who took at least `from`, and less than `to`, to get from step `after` to `step`. `after` is 1 by
   * default. A bin of a histogram will do.
   */
  timeToConvert?: { after?: number; from?: Ticks; to?: Ticks | null };
}

/** One chain. A user may have several if attempts or sessions are counted. An account's is given for each of its users. */
export interface FunnelUser {
  user: string | number | bigint;
  /** What stands for the user in a Roaring bitmap. */
  id: number | bigint;
  depth: number;
  pending: boolean;
  /** The time of step 1. */
  start: Ticks;
  /** Present if accounts are counted. */
  unit?: Scalar;
}

export interface TimelineEvent {
  time: Ticks;
  event: Scalar | null;
  /** Present if accounts are counted. */
  user?: Scalar;
  /** Present if the dataset is stitched: the row's own id. */
  id?: string;
  /** The row's other columns, but for those that are NULL. */
  properties: Record<string, Scalar>;
  /** The steps that the row matches, and the entries of `exclude`. Both count from 1. */
  matches: number[];
  exclusions: number[];
  /** The chain that the row is in, and the step that it fills there. Both count from 1. */
  chain: number | null;
  step: number | null;
}

export type ReasonCode =
  | "completed"
  | "pending"
  | "no_events"
  | "outside_cohort"
  | "never_entered"
  | "outside_range"
  | "window_closed"
  | "step_too_slow"
  | "excluded"
  | "interrupted"
  | "same_time"
  | "held_value"
  | "filtered_out"
  | "not_first_time"
  | "other_unit"
  | "other_value"
  | "other_variant"
  | "out_of_order"
  | "never_happened";

export interface Reason {
  code: ReasonCode;
  /** For people: the wording may change. */
  message: string;
  /** The index in `timeline` of the row to blame, if there is one. */
  row: number | null;
  /** The same of the rows of the attempt that it is about, if that is not the chain: one that came nearer, or is open. */
  attempt?: number[];
  /** With "filtered_out": the row to blame, which is not in `timeline`. */
  hidden?: TimelineEvent;
}

/** Which chain to explain, of a user who has several. The default is the last. */
export interface ExplainOptions extends RunOptions, ClockOptions {
  /** The number that was opened. A bucket or period of "each", and a variant, have chains of their own. */
  selection?: UserSelection;
  /** The chain's `start`, as a list gives it. */
  start?: Ticks;
  /** Its `depth` in the list, which tells apart chains that start at one time. */
  depth?: number;
  /** Its number in the timeline, from 1. */
  attempt?: number;
  /** The account, if those are counted. Default: that of the user's latest row of a step. */
  unit?: Scalar;
  /** Also gives the rows that fail `where`, as `filteredOut`. */
  filteredOut?: boolean;
}

/** A link that counts, from an id to the one that it was merged into. */
export interface IdLink {
  from: string;
  to: string;
  /** Null if it was given with none. */
  time: Ticks | null;
}

export interface UserExplanation extends RunReport {
  /** Present if the dataset is stitched: the person's key, and the links that lead to it from these ids, oldest first. */
  person?: { key: string; links: IdLink[] };
  depth: number;
  reason: Reason;
  timeline: TimelineEvent[];
  /** Present if it was asked for: the rows that fail `where`, in order of time. They are in no chain. */
  filteredOut?: TimelineEvent[];
  /** Present if attempts or units are counted: the chain that `depth` and `reason` are of. */
  chain?: number | null;
  /** Present if accounts are counted: the one whose timeline it is. */
  unit?: Scalar;
  /** By name without "profile.", and without NULLs. Left out if the dataset has no profiles. */
  profile?: Record<string, Scalar>;
  timeUnit: TimeUnit;
}
