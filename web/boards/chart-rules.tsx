import type { DatasetInfo } from "edgefunnel";
import { LayoutDashboard } from "lucide";
import { type Chart, scopeOf } from "../model/chart.js";
import { describeFilter } from "../model/conditions.js";
import { describeRange } from "../model/dates.js";
import { capitalized } from "../model/format.js";
import { describeFunnelPaths } from "../model/paths-words.js";
import { describeOrder, describeRules, describeScope } from "../model/rule-words.js";
import { unitOf } from "../model/time.js";
import { zoneOf } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { comparesPeriods, conditionsOf, isSql, type ShownChart } from "./scope.js";

/** The dates and filters that count for a chart. Those that come from the board are marked. */
export function ChartRules({ shown: { own, chart, taken, exception } }: { shown: ShownChart }) {
  const { info } = useDataset();
  if (isSql(own)) return exception && <p class="hint">{exception}</p>;

  const scope = scopeOf(chart);
  const range = comparesPeriods(own) ? "Two periods" : describeRange(scope, info);
  return (
    <ul class="chart-rules" aria-label="What counts">
      <Rule text={range} isShared={Boolean(taken.dates)} />
      <Rule text={zoneOf(scope)} isShared={Boolean(taken.timeZone)} />
      {taken.filter && <Rule text={`Only events where ${describeFilter(conditionsOf(taken.filter))}`} isShared />}
      {[...rulesOf(own, chart, info), ...(exception ? [exception] : [])].map((text) => (
        <Rule key={text} text={text} />
      ))}
    </ul>
  );
}

/** Apart from the dates and the board's filter. `chart` is `own` as the board counts it. */
function rulesOf(own: Chart, chart: Chart, info: DatasetInfo): string[] {
  const { where } = scopeOf(own);
  if (!("funnel" in chart)) {
    const ofFunnel = "paths" in chart ? describeFunnelPaths(chart.paths, info) : [];
    return [...ofFunnel, ...describeScope({ ...scopeOf(chart), where }, info)];
  }
  // The views name the filter of each side.
  const hasSides = chart.compare?.by === "segment";
  return [
    capitalized(describeOrder(chart.funnel, unitOf(info))),
    ...describeRules({ ...chart.funnel, where: hasSides ? undefined : where }, info),
  ];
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
