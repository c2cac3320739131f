// What goes into drivers and what comes out. docs/drivers.md describes it.

import type { Scalar, Ticks, TimeUnit } from "../../base/schema.js";
import type { RunReport } from "../../query/results.js";
import type { FunnelSpec } from "../funnel/types.js";

export interface DriversQuestion {
  /** It asks what goes with getting from this step to the next that is not optional. Default 1. */
  step?: number;
  /** How long before that step's row an event counts. Default: the funnel's window. */
  lookback?: Ticks | string;
  /** The values of these on that row are candidates too. */
  columns?: readonly string[];
}

export interface DriversSpec extends DriversQuestion {
  spec: FunnelSpec;
}

/** Has `event`, or else `column` and `value`. */
export interface DriverKey {
  event?: Scalar;
  column?: string;
  value?: Scalar;
}

export interface DriverSide {
  users: number;
  converted: number;
}

export interface Driver extends DriverKey {
  with: DriverSide;
  without: DriverSide;
  /** The share who converted with it, minus the share without. */
  difference: number;
  /** Newcombe's 95% interval of that, for this driver taken alone. */
  interval: [low: number, high: number];
  /** Of the pooled z-test, two-sided, and adjusted by Benjamini-Hochberg over all the report's drivers. */
  p: number;
}

export interface DriversReport extends RunReport {
  /** Those who reached the step, and whose attempt is over. */
  total: DriverSide;
  /** Those who are left out, converted or not, since their attempt is still open at `asOf`. */
  open: number;
  /** Each candidate with at least 25 users on each side, the smallest `p` first. */
  drivers: Driver[];
  /** How many other candidates there are. */
  untested: number;
  /** The labels of the step and the next. */
  steps: [from: string, to: string];
  lookback: Ticks;
  /** For people: that drivers show association, not cause. */
  note: string;
  /** Null if the spec gives none and the dataset has no rows. */
  asOf: Ticks | null;
  timeUnit: TimeUnit;
  /** Present only in an incomplete merge: the shards that it lacks, in whole or in part. */
  missingShards?: number[];
}

/** Names one number of a report. With no field it is `total.users`. */
export interface DriversSelection {
  /** A row of the report's drivers will do. */
  driver?: DriverKey;
  /** Default "with". */
  side?: "with" | "without";
  /** Default: the first two. "open" has those who are left out. */
  outcome?: "converted" | "dropped" | "open";
}
