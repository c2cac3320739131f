// What goes into paths and what comes out. docs/paths.md describes it.

import type { Scalar, Ticks, TimeUnit } from "../../base/schema.js";
import type { RunReport } from "../../query/results.js";
import type { BucketValue } from "../breakdown.js";
import type { CohortExpression } from "../cohort-expression.js";
import type { FunnelSpec, UserSelection } from "../funnel/types.js";
import type { StepSpec, TimeRange } from "../spec-fields.js";

/** The chains behind one of a funnel's numbers. Each is anchored on its row of the selection's step. */
export interface FunnelAnchor {
  funnel: FunnelSpec;
  selection: Omit<UserSelection, "next" | "variant">;
}

export interface PathsSpec extends TimeRange {
  /** A step stands for each user's earliest row of it in the range. */
  anchor: Scalar | StepSpec | FunnelAnchor;
  /** Default "after". */
  direction?: "after" | "before";
  /** The number of columns. Default 4. */
  depth?: number;
  /** What names a row: a column, or a SQL expression. Default: its event. */
  by?: string;
  /** Names that paths leave out. */
  hide?: readonly Scalar[];
  /** Whether to pass over a row that is named as the one before it. Default true. */
  collapse?: boolean;
  /** A longer time between two rows ends a path. Default "30m". */
  gap?: Ticks | string;
  /** How many names of each column get a node of their own. Default 5. */
  limit?: number;
  /** How many whole paths are listed. Default 10. */
  pathLimit?: number;
  where?: string;
  cohort?: CohortExpression;
}

export interface PathNodeKey {
  /** "other" has the names past the limit, and "ended" the paths that do not reach the column. */
  kind: "value" | "other" | "ended";
  /** Null for the last two. */
  value: Scalar | null;
}

export interface PathNode extends PathNodeKey {
  count: number;
}

/** `from` is an index in one column, and `to` in the next. */
export interface PathLink {
  from: number;
  to: number;
  count: number;
}

export interface WholePath {
  /** The nearest to the anchor first. There are fewer than the depth if the path ended. */
  values: Scalar[];
  count: number;
}

export interface PathsReport extends RunReport {
  /** The number of anchors. Each column adds up to it, and so does each list of links. */
  entered: number;
  /** The nearest to the anchor first. Each has its largest values, then "other" and "ended" unless they are empty. */
  columns: PathNode[][];
  /** `links[i]` joins `columns[i]` to `columns[i + 1]`. */
  links: PathLink[][];
  /** The commonest first. */
  paths: WholePath[];
  /** Present only if the anchor is a funnel's bucket "other": the values that have buckets of their own. */
  leftOutValues?: BucketValue[];
  /** The label of the anchor's step. */
  anchor: string;
  direction: "after" | "before";
  /** The spec's `by`, or the event column. */
  by: string;
  /** Null if the spec gives none and the dataset has no rows. */
  asOf: Ticks | null;
  timeUnit: TimeUnit;
  /** Present only in an incomplete merge: the shards that it lacks, in whole or in part. */
  missingShards?: number[];
}

/** Names one number of a report. With no field it is `entered`. */
export interface PathsSelection {
  /** An index in `columns`, and one of that column's nodes. */
  column?: number;
  node?: PathNodeKey;
  /** With those: a node of the next column, which makes it a link. */
  next?: PathNodeKey;
  /** The `values` of a whole path. */
  path?: readonly Scalar[];
}
