// What is shown on going from one analysis to another.

import { type DatasetInfo, toJson } from "edgefunnel";
import { type Analysis, type Chart, scopeOf, withScope } from "./chart.js";
import { segmentsOf, withoutComparison, withPeriodBefore, withSegments } from "./compare.js";
import { type Funnel, toSpec, withDates } from "./funnel.js";
import { type FunnelChart, sidesShown } from "./funnel-chart.js";
import type { NamedMatch } from "./match.js";
import { funnelStart, newPaths } from "./paths.js";
import type { Scope } from "./scope.js";
import { DAY_MS, dataDurationMs } from "./time.js";

const JOINING = /sign.?up|signed.?up|regist|install|first.?(open|visit)/i;
/** With fewer weeks or months of data than this, a curve would have hardly any points. */
const FEWEST_WEEKS = 5;
const FEWEST_MONTHS = 12;

/**
 * The chart to show for another analysis, with the scope of the one that is left. `last` is what that analysis last
 * showed. Undefined where a funnel must be guessed, which takes the dataset's events.
 */
export function switched(from: Chart, to: Analysis, last: Chart | undefined, info: DatasetInfo): Chart | undefined {
  const anchor = "paths" in from ? from.paths.anchor : undefined;
  if (to === "funnel" && anchor && "funnel" in anchor) return backTo(anchor.funnel, last, info);
  const scope = chosenScope(from);
  if (last) return "funnel" in last ? withChosenScope(last, scope, info) : withScope(last, scope);
  if (to === "funnel") return undefined;

  const matches = matchesIn(from);
  const [first = { event: [] }] = matches;
  if (to === "paths") return withScope({ paths: newPaths(first, info) }, scope);
  const start = matches.find(({ event }) => event.some((name) => JOINING.test(String(name)))) ?? first;
  return withScope({ retention: { start, return: { event: [] }, interval: intervalFor(info) } }, scope);
}

/** Without what a comparison gave to its side A: that side's own filter, or half of the days. */
function chosenScope(chart: Chart): Scope {
  return scopeOf("funnel" in chart ? { funnel: withoutComparison(chart.funnel, chart.compare) } : chart);
}

/** Both sides of a comparison take the scope. Periods are chosen anew if it has other dates. */
function withChosenScope(chart: FunnelChart, scope: Scope, info: DatasetInfo): FunnelChart {
  const { funnel, compare } = chart;
  const scoped = withDates(funnel, scope);
  if (compare?.by === "segment") {
    return { ...chart, ...withSegments(scoped, { ...segmentsOf(funnel.where, compare.where), shared: scope.where }) };
  }
  if (!compare) return { ...chart, funnel: scoped };
  const { from, to } = chosenScope(chart);
  const hasSameDates = from === scope.from && to === scope.to;
  return {
    ...chart,
    ...(hasSameDates ? { funnel: { ...scoped, from: funnel.from } } : withPeriodBefore(scoped, info)),
  };
}

/** The chart that the paths were opened from, with its drill and comparison, unless its funnel was edited since. */
function backTo(funnel: Funnel, last: Chart | undefined, info: DatasetInfo): Chart {
  const keyOf = (own: Funnel) => toJson(toSpec(funnelStart(own, { step: 1 })?.funnel ?? own));
  const sides = last && "funnel" in last ? sidesShown(last, info) : [];
  return last && sides.some((side) => keyOf(side.funnel) === keyOf(funnel)) ? last : { funnel };
}

function matchesIn(chart: Chart): NamedMatch[] {
  if ("retention" in chart) return [chart.retention.start];
  const source = "funnel" in chart ? chart : chart.paths.anchor;
  const steps = "funnel" in source ? source.funnel.steps : [source];
  return steps.map(({ event, where, label }) => ({ event, where, label }));
}

function intervalFor(info: DatasetInfo): "day" | "month" | undefined {
  const days = dataDurationMs(info) / DAY_MS;
  if (days < FEWEST_WEEKS * 7) return "day";
  return days < FEWEST_MONTHS * 31 ? undefined : "month";
}
