// What is shown on going from one analysis to another.

import { type DatasetInfo, toJson } from "edgefunnel";
import { type Analysis, type Chart, scopeOf, withScope } from "./chart.js";
import { type Funnel, toSpec } from "./funnel.js";
import { sidesShown } from "./funnel-chart.js";
import type { NamedMatch } from "./match.js";
import { funnelStart, newPaths } from "./paths.js";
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
  if (last) return withScope(last, scopeOf(from));
  if (to === "funnel") return undefined;

  const matches = matchesIn(from);
  const [first = { event: [] }] = matches;
  if (to === "paths") return withScope({ paths: newPaths(first, info) }, scopeOf(from));
  const start = matches.find(({ event }) => event.some((name) => JOINING.test(String(name)))) ?? first;
  return withScope({ retention: { start, return: { event: [] }, interval: intervalFor(info) } }, scopeOf(from));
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
