import type { Period, TrendSpec, UserSelection } from "edgefunnel";
import { useContext } from "preact/hooks";
import { counted, formatCount, formatRate, formatRoundRate } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { isStillOpen, periodLabel, periodName, withGaps } from "../model/periods.js";
import { stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { Skeleton } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";
import { Segmented, Select } from "../ui/select.js";
import { Count, OpenUsers } from "./count.js";
import type { Series } from "./draw.js";
import { Plot } from "./plot.js";
import { SideName } from "./side-mark.js";

const INTERVALS = [
  ["hour", "Hour"],
  ["day", "Day"],
  ["week", "Week"],
  ["month", "Month"],
] as const;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function TrendView({ funnel, results }: { funnel: Funnel; results: SideResult[] }) {
  const openUsers = useContext(OpenUsers);
  const change = useChangeChart();
  const first = results[0] as SideResult;
  const { trend } = first.funnel;
  if (!trend) return <Skeleton />;

  const { timeUnit } = first.report;
  const { interval, timeZone = "UTC" } = trend;
  const edit = (changes: Partial<TrendSpec>) => change?.({ funnel: { ...funnel, trend: { ...trend, ...changes } } });
  const zones = [...new Set(["UTC", OWN_ZONE, timeZone])].map((zone) => [zone, zone] as const);
  const everyStart = results.flatMap(({ report }) => report.trend ?? []).map(({ start }) => start);
  const starts = withGaps(everyStart, timeUnit, trend);

  const series = results.map((result): Series => {
    const byStart = new Map(result.report.trend?.map((period) => [period.start, period]));
    const periods = starts.map((start) => (start === null ? undefined : byStart.get(start)));
    return {
      name: result.name,
      color: result.letter === "B" ? "--side-b" : "--side-a",
      values: periods.map((period) => period?.conversion ?? null),
      isOpen: periods.map((period) => period !== undefined && isStillOpen(period, result)),
      notes: periods.map((period) => (period ? noteOn(period, result) : [])),
      onPick: (index) => openUsers?.(result, { step: 1, period: periods[index]?.start }),
    };
  });
  const labels = starts.map((start) => (start === null ? "" : periodLabel(start, timeUnit, trend)));
  const titles = starts.map((start) => (start === null ? "" : periodName(start, timeUnit, trend)));

  return (
    <>
      <div class="card-head">
        <h2>Conversion by {interval} of entry</h2>
        {change && (
          <Segmented
            label="Interval"
            options={INTERVALS}
            value={interval}
            onChange={(next) => edit({ interval: next })}
          />
        )}
        {change && (
          <Select label="Time zone" options={zones} value={timeZone} onChange={(next) => edit({ timeZone: next })} />
        )}
      </div>
      <Plot
        label="Conversion over time. The table below has its numbers."
        drawing={{ kind: "line", labels, titles, series, formatValue: formatRoundRate }}
      />
      <p class="hint">A hollow point can still rise: some who entered then have time left.</p>
      {results.map((result) => (
        <PeriodTable key={result.letter} result={result} trend={trend} />
      ))}
    </>
  );
}

function pendingIn({ pending }: Period): number {
  return pending.reduce((sum, count) => sum + count, 0);
}

function noteOn(period: Period, { funnel, name }: SideResult): string[] {
  const { counts, conversion } = period;
  const entered = counted(counts[0] ?? 0, nounOf(funnel));
  const converted = `${formatRate(conversion)}: ${formatCount(counts.at(-1) ?? 0)} of ${entered}`;
  return [name, converted, pendingIn(period) > 0 ? `${formatCount(pendingIn(period))} pending` : ""].filter(Boolean);
}

/** An hourly trend over years would have too many rows to draw. */
const MAX_ROWS = 1000;

function PeriodTable({ result, trend }: { result: SideResult; trend: TrendSpec }) {
  const { funnel, report } = result;
  const periods = report.trend ?? [];
  const cell = (period: UserSelection["period"], count: number, index: number) => (
    <td key={index}>
      <Count side={result} selection={{ step: index + 1, period }} count={count} />
    </td>
  );
  return (
    <div class="under-plot">
      <SideName side={result} />
      <Scroller label={`Periods ${result.letter ?? ""}`}>
        <table class="numbers">
          <thead>
            <tr>
              <th scope="col">Entered</th>
              <th scope="col">Conversion</th>
              {funnel.steps.map((_, index) => (
                <th key={index} scope="col">
                  <bdi class="clipped">{stepTitle(funnel, index + 1)}</bdi>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {periods.slice(-MAX_ROWS).map(({ start, counts, conversion }) => (
              <tr key={String(start)}>
                <th scope="row">{periodName(start, report.timeUnit, trend)}</th>
                <td>
                  <strong>{formatRate(conversion)}</strong>
                </td>
                {counts.map((count, index) => cell(start, count, index))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {periods.length > MAX_ROWS && <p class="hint">The table has the last {counted(MAX_ROWS, "period")}.</p>}
    </div>
  );
}
