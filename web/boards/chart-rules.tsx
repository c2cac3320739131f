import type { TimeUnit } from "edgefunnel";
import { LayoutDashboard } from "lucide";
import { scopeOf } from "../model/chart.js";
import { describeFilter } from "../model/conditions.js";
import { describeRange } from "../model/dates.js";
import { describeDuration } from "../model/duration.js";
import type { Funnel } from "../model/funnel.js";
import { describeRules, describeScope } from "../model/rule-words.js";
import { unitOf } from "../model/time.js";
import { zoneOf } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { comparesPeriods, conditionsOf, isSql, type ShownChart } from "./scope.js";

const ORDERS = { sequential: "In order", strict: "One right after another", any: "In any order" };

/** The dates and filters that count for a chart. Those that come from the board are marked. */
export function ChartRules({ shown: { own, chart, taken, exception } }: { shown: ShownChart }) {
  const { info } = useDataset();
  if (isSql(own)) return exception && <p class="hint">{exception}</p>;

  const scope = scopeOf(chart);
  const range = comparesPeriods(own) ? "Two periods" : describeRange(scope, info);
  // The board's filter is listed apart, and the views name the filter of each side.
  const { where } = scopeOf(own);
  const hasSides = "funnel" in own && own.compare?.by === "segment";
  const rules =
    "funnel" in chart
      ? [
          describeWindow(chart.funnel, unitOf(info)),
          ...describeRules({ ...chart.funnel, where: hasSides ? undefined : where }, info),
        ]
      : describeScope({ ...scope, where }, info);
  return (
    <ul class="chart-rules" aria-label="What counts">
      <Rule text={range} isShared={Boolean(taken.dates)} />
      <Rule text={zoneOf(scope)} isShared={Boolean(taken.timeZone)} />
      {taken.filter && <Rule text={`Only events where ${describeFilter(conditionsOf(taken.filter))}`} isShared />}
      {[...rules, ...(exception ? [exception] : [])].map((text) => (
        <Rule key={text} text={text} />
      ))}
    </ul>
  );
}

function describeWindow({ window, order = "sequential" }: Funnel, unit: TimeUnit): string {
  return `${ORDERS[order]} within ${describeDuration(window, unit)}`;
}

function Rule({ text, isShared }: { text: string; isShared?: boolean }) {
  return (
    <li class={isShared ? "shared" : undefined}>
      {isShared && (
        <span role="img" aria-label="From the board:" title="From the board">
          <Icon of={LayoutDashboard} />
        </span>
      )}
      <bdi>{text}</bdi>
    </li>
  );
}
