import type { AnyUserSelection, TimeUnit } from "edgefunnel";
import { breakdownName } from "../breakdown.js";
import { type Funnel, toSpec, trendZoneOf } from "../funnel.js";
import { calendarOf, periodName } from "../periods.js";
import { bucketName, describeSelection, nextName, stepTitle, timeRangeName, valueName } from "../selection.js";
import { nounOf, type Side } from "../sides.js";
import type { Listing } from "./listing.js";

const SUBJECTS = { user: "Users who", attempt: "Attempts that", session: "Sessions that", account: "Accounts that" };

export function funnelListing(side: Side, selection: AnyUserSelection, unit: TimeUnit): Listing {
  const { funnel } = side;
  const noun = nounOf(funnel);
  return {
    spec: toSpec(funnel),
    selection,
    title: `${SUBJECTS[noun]} ${describeSelection(funnel, selection)}`,
    facts: factsOf(funnel, selection, unit),
    noun,
    timeName: "Entered",
    zone: trendZoneOf(funnel),
    side,
    scope: funnel,
    timeline: { funnel, selection },
    sessions: sessionRuleOf(funnel),
  };
}

function sessionRuleOf({ unit = {} }: Funnel): Listing["sessions"] {
  if (unit.sessionColumn !== undefined) return { column: unit.sessionColumn };
  return unit.session === undefined ? undefined : { gap: unit.session };
}

export function factsOf(funnel: Funnel, selection: AnyUserSelection, unit: TimeUnit): string[] {
  const { bucket, period, variant, next, timeToConvert: took } = selection;
  const { breakdown, trend, experiment } = funnel;
  const facts: string[] = [];
  if (bucket && breakdown) facts.push(`${breakdownName(breakdown)}: ${bucketName(bucket)}`);
  if (period !== undefined && trend) {
    facts.push(`Entered: ${periodName(period, unit, calendarOf(funnel))}`);
  }
  if (variant && experiment) facts.push(`${experiment.column}: ${variantName(variant)}`);
  if (next) facts.push(`Right after ${stepTitle(funnel, next.after)}: ${nextName(next)}`);
  if (took) facts.push(`Time from ${stepTitle(funnel, took.after ?? 1)}: ${timeRangeName(took, unit)}`);
  return facts;
}

function variantName(variant: NonNullable<AnyUserSelection["variant"]>): string {
  if ("value" in variant) return valueName(variant.value);
  return { mixed: "several variants", unassigned: "no variant", open: "entered too recently to count" }[variant.kind];
}
