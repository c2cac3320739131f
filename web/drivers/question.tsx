import { ColumnChips } from "../builder/column-chips.js";
import { breakdownColumns } from "../model/breakdown.js";
import { type DriversQuery, stepsWithDrivers } from "../model/drivers.js";
import { describeDuration } from "../model/duration.js";
import { requiredAfter } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { stepTitle } from "../model/selection.js";
import { unitOf } from "../model/time.js";
import { useChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { Select } from "../ui/select.js";

const LOOKBACKS = ["5m", "30m", "1h", "6h", "1d", "7d", "30d"];
/** The most that drivers take. */
const MAX_COLUMNS = 32;

/** Chooses the steps, how far to look back, and the columns. */
export function Question({ chart, query }: { chart: FunnelChart; query: DriversQuery }) {
  const change = useChangeChart();
  const unit = unitOf(useDataset().info);
  if (!change) return null;
  const { funnel } = chart;
  const { step, lookback, columns } = query;
  const edit = (changes: FunnelChart["drivers"]) => change({ funnel, drivers: { ...chart.drivers, ...changes } });
  const isBreakdownTested = breakdownColumns(funnel.breakdown ?? {}).some((column) => columns.includes(column));
  const legs = stepsWithDrivers(funnel).map((number) => {
    return [number, `${stepTitle(funnel, number)} → ${stepTitle(funnel, requiredAfter(funnel, number))}`] as const;
  });
  const lookbacks = [...new Set([undefined, ...LOOKBACKS, lookback])].map((own) => {
    return [own, own ? describeDuration(own, unit) : `${describeDuration(funnel.window, unit)} (the window)`] as const;
  });

  return (
    <section class="card question" aria-label="What to test">
      <div class="field">
        Between
        <Select
          label="Between which steps"
          options={legs}
          value={step}
          onChange={(next) => change({ funnel, step: next })}
        />
      </div>
      <div class="field">
        Look back for events
        <Select
          label="Look back for events"
          options={lookbacks}
          value={lookback}
          onChange={(next) => edit({ lookback: next })}
        />
      </div>
      <ColumnChips
        legend="Properties to test"
        max={MAX_COLUMNS}
        columns={columns}
        onChange={(next) => edit({ columns: next })}
      />
      {funnel.breakdown && !isBreakdownTested && <p class="hint">The breakdown does not apply here.</p>}
    </section>
  );
}
