// What users did after an anchor, or before it. engine/analysis/paths counts them.

import { Field } from "../../base/field.js";
import type { Scalar, Ticks } from "../../base/schema.js";
import { timeUnitOf } from "../../base/time-units.js";
import type { EncodableMap } from "../../bindings/tagged.js";
import type { Snapshot } from "../../manifest/snapshot.js";
import type { RunReport } from "../../query/results.js";
import type { AnalysisRules, Condition, EngineSpec, UserList } from "../analysis.js";
import { equality, hasOtherValue } from "../breakdown.js";
import { type CohortExpression, checkCohort } from "../cohort-expression.js";
import { encodeFunnel, type Part } from "../funnel/encoding.js";
import { type CheckedSelection, checkSelection, partOf } from "../funnel/selection.js";
import { type CheckedSpec, checkSpec } from "../funnel/spec.js";
import { engineNumber } from "../funnel/steps.js";
import { asOfIn, CHAIN_RULES, encodeStep, fieldsOfKey, refuseOtherRules, timedUsers } from "../library.js";
import {
  type CheckedStep,
  checkDuration,
  checkRange,
  checkStep,
  ifGiven,
  PREDICATE,
  RANGE_FIELDS,
  type TimeRange,
} from "../spec-fields.js";
import type { PathsReport, PathsSpec } from "./types.js";

/** Whose paths, and from which row. A funnel has its own range and cohort. */
type Anchors =
  | { step: CheckedStep; range: TimeRange; cohort?: CohortExpression }
  | { funnel: CheckedSpec; selection: CheckedSelection };

interface CheckedPaths extends Pick<PathsSpec, "by" | "where"> {
  anchors: Anchors;
  direction: (typeof DIRECTIONS)[number];
  depth: number;
  hide?: Scalar[];
  collapse: boolean;
  gap: Ticks | string;
  limit: number;
  pathLimit: number;
}

type PathsReply = Pick<PathsReport, "entered" | "columns" | "links" | "paths" | "leftOutValues"> & { asOf: Ticks };

export const DIRECTIONS = ["after", "before"] as const;
export const MAX_DEPTH = 32;
export const MAX_LISTED = 500;
const RULES = ["anchor", "direction", "depth", "by", "hide", "collapse", "gap", "limit", "pathLimit", "where"] as const;
const SCOPE = [...RANGE_FIELDS, "cohort"] as const;

export const paths: AnalysisRules<PathsSpec, CheckedPaths, PathsReply, PathsReport> = { check, encode, decode, users };

function check(spec: unknown): CheckedPaths {
  const fields = Field.spec(spec).record([...RULES, ...SCOPE]);
  return {
    anchors: checkAnchors(fields.anchor, fields),
    direction: fields.direction.optional?.choice(DIRECTIONS) ?? "after",
    depth: fields.depth.optional?.integer(1, MAX_DEPTH) ?? 4,
    by: fields.by.optional?.text("a column's name, or a SQL expression"),
    hide: fields.hide.optional?.list("a list of names").map((name) => name.scalar("a name")),
    collapse: fields.collapse.optional?.boolean() ?? true,
    gap: ifGiven(fields.gap, checkDuration) ?? "30m",
    limit: fields.limit.optional?.integer(1, MAX_LISTED) ?? 5,
    pathLimit: fields.pathLimit.optional?.integer(0, MAX_LISTED) ?? 10,
    where: fields.where.optional?.text(PREDICATE),
  };
}

function checkAnchors(anchor: Field, scope: Record<(typeof SCOPE)[number], Field>): Anchors {
  const isFunnel = anchor.isRecord && ["funnel", "selection"].some((name) => name in (anchor.value as object));
  if (!isFunnel)
    return { step: checkStep(anchor), range: checkRange(scope), cohort: ifGiven(scope.cohort, checkCohort) };

  for (const name of SCOPE) scope[name].optional?.fail("must be given in the anchor's funnel, which picks the chains");
  const fields = anchor.record(["funnel", "selection"]);
  const funnel = fields.funnel.checkedBy(checkSpec);
  refuseOtherRules(fields.funnel, [...CHAIN_RULES, "breakdown", "trend"], "paths cannot follow it");
  const selection = fields.selection.checkedBy((given) => checkSelection(funnel, given));
  const { next, bucket } = fieldsOfKey(fields.selection, ["next", "bucket"]);
  next.optional?.fail("must be left out: the paths show what came next");
  if (selection.bucket?.kind === "other" && partOf(funnel, selection)?.period !== undefined) {
    bucket.fail('cannot be "other" within a period whose attribution is "each", as that has chains of its own');
  }
  return { funnel, selection };
}

function encode({ anchors, ...rules }: CheckedPaths): EngineSpec {
  const common = { name: "paths", isInLibrary: true };
  if ("step" in anchors) {
    const fields = { ...rules, ...anchors.range, anchor: encodeStep(anchors.step) };
    return { ...common, fields, users: anchors.cohort, stepNames: ["anchor"] };
  }
  const part = partOf(anchors.funnel, anchors.selection);
  const { fields, users, isAsOfNewestTime } = encodeFunnel(anchors.funnel, part);
  const selection = encodeSelection(anchors.funnel, anchors.selection, part);
  return { ...common, fields: { ...rules, funnel: fields, selection }, users, isAsOfNewestTime };
}

/** A bucket or period that is the `part` has its own chains, so none need be picked. */
function encodeSelection({ steps }: CheckedSpec, selection: CheckedSelection, part: Part = {}): EncodableMap {
  const { step, outcome, period, timeToConvert } = selection;
  const bucket = part.value ? undefined : selection.bucket;
  return {
    step: engineNumber(steps, step),
    outcome: outcome === "converted" ? undefined : outcome,
    bucket: bucket && { kind: bucket.kind, value: bucket.kind === "value" ? [bucket.value].flat() : undefined },
    period: part.period === undefined ? period : undefined,
    timeToConvert: timeToConvert && { ...timeToConvert, after: engineNumber(steps, timeToConvert.after) },
  };
}

function rangeOf({ anchors }: CheckedPaths): TimeRange {
  return "step" in anchors ? anchors.range : anchors.funnel;
}

function decode(reply: PathsReply, spec: CheckedPaths, snapshot: Snapshot): Omit<PathsReport, keyof RunReport> {
  const { anchors, direction, by } = spec;
  const step = "step" in anchors ? anchors.step : anchors.funnel.steps[anchors.selection.step - 1];
  return {
    ...reply,
    anchor: step?.label as string,
    direction,
    by: by ?? (snapshot.layout.roles.event as string),
    asOf: asOfIn(reply, rangeOf(spec), snapshot),
    timeUnit: timeUnitOf(snapshot.layout),
  };
}

async function users(spec: CheckedPaths, selection: unknown, report: () => Promise<PathsReport>): Promise<UserList> {
  const { column, node, next, path } = Field.option("selection", selection).record(["column", "node", "next", "path"]);
  const conditions: Condition[] = [["TRUE"]];
  if (column.optional || node.optional || next.optional) {
    const index = column.integer(0, spec.depth - 1, "a column's index");
    if (index + 1 === spec.depth) next.optional?.refuse("left out at the last column");
    conditions.push(await nodeCondition(node, index, report));
    if (next.optional) conditions.push(await nodeCondition(next, index + 1, report));
  }
  if (path.optional) {
    const values = path.list(`a list of up to ${spec.depth} names`, 0, spec.depth).map((name) => name.scalar("a name"));
    const ending = values.length < spec.depth ? [null] : [];
    conditions.push(...[...values, ...ending].map((value, index) => equality(`name${index}`, value)));
  }
  const { anchors } = spec;
  if ("funnel" in anchors && anchors.funnel.breakdown && anchors.selection.bucket?.kind === "other") {
    const { leftOutValues = [] } = await report();
    const buckets = leftOutValues.map((value) => ({ value }));
    conditions.push(hasOtherValue(anchors.funnel.breakdown, buckets));
  }
  return timedUsers(encode(spec), { name: "paths" }, conditions, rangeOf(spec).timeZone);
}

/** Only the report tells which names "other" has. */
async function nodeCondition(field: Field, column: number, report: () => Promise<PathsReport>): Promise<Condition> {
  const fields = fieldsOfKey(field, ["kind", "value"]);
  const kind = fields.kind.choice(["value", "other", "ended"]);
  if (kind !== "other") return equality(`name${column}`, kind === "value" ? fields.value.scalar("a name") : null);
  const nodes = (await report()).columns[column] ?? [];
  const shown = nodes.flatMap(({ value }) => value ?? []);
  return shown.length > 0 ? [`name${column} NOT IN (?)`, shown] : ["FALSE"];
}
