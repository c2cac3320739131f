import { breakdownColumns } from "../model/breakdown.js";
import { propertiesOf } from "../model/columns.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import type { SideResult } from "../model/sides.js";
import { suggestBreakdowns } from "../model/suggestions.js";
import { useChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { lazy } from "../ui/lazy.js";

const BreakdownTable = lazy(() => import("./breakdown-table.js"), "BreakdownTable");

/** A table for each side or, with no breakdown, some columns to break down by. */
export function Breakdowns({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  if (!results[0]?.funnel.breakdown) return <Suggestions chart={chart} />;
  return results
    .filter(({ report }) => report.steps[0]?.count)
    .map((result) => <BreakdownTable key={result.letter} chart={chart} result={result} />);
}

function Suggestions({ chart: { funnel, drill = [] } }: { chart: FunnelChart }) {
  const { info } = useDataset();
  const change = useChangeChart();
  const { identity, eventId } = info;
  const leftOut = [identity?.userId, identity?.anonymousId, eventId, ...drill.flatMap(breakdownColumns)];
  const columns = propertiesOf(info).filter(({ type }) => type === "text" || type === "boolean");
  const suggested = suggestBreakdowns(columns.map(({ name }) => name).filter((name) => !leftOut.includes(name)));
  if (!change || suggested.length === 0) return null;
  return (
    <section class="card suggestions">
      <h2>Break down by</h2>
      {suggested.map((name) => (
        <button
          key={name}
          type="button"
          class="button"
          onClick={() => change({ funnel: { ...funnel, breakdown: { column: name } } })}
        >
          <bdi class="clipped">{name}</bdi>
        </button>
      ))}
    </section>
  );
}
