import type { Period, TrendSpec } from "edgefunnel";
import { ZoneSetting } from "../builder/zone-setting.js";
import { breakdownName } from "../model/breakdown.js";
import { counted, formatCompact, formatCount, formatRate, formatRoundRate, formatSum } from "../model/format.js";
import { summedSteps, withDates } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { exportName, tableByValue } from "../model/funnel-tables.js";
import { calendarOf, isCut, isStillOpen, periodLabel, periodName, withGaps } from "../model/periods.js";
import { sumName } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Skeleton } from "../ui/loaded.js";
import { Segmented, Select } from "../ui/select.js";
import { useOpenUsers } from "./count.js";
import type { Series } from "./draw.js";
import { PeriodTable } from "./period-table.js";
import { Plot } from "./plot.js";
import { SideName } from "./side-mark.js";
import { colorOf, type Line, LineLegend, linesOf, nameOf, periodsOf } from "./trend-lines.js";
import { ValuesNote } from "./values-note.js";

const INTERVALS = [
  ["hour", "Hour"],
  ["day", "Day"],
  ["week", "Week"],
  ["month", "Month"],
] as const;

export function TrendView({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  const change = useChangeChart();
  const { funnel, values } = results[0] as SideResult;
  if (!funnel.trend) return <Skeleton />;

  const { interval, timeZone } = calendarOf(funnel);
  const sums = summedSteps(funnel).map((step) => [step, sumName(funnel, step)] as const);
  const [summed, measure = "Conversion"] = sums.find(([step]) => step === chart.step) ?? [];
  const setPeriods = (next: TrendSpec["interval"]) =>
    change?.({ funnel: { ...chart.funnel, trend: { ...chart.funnel.trend, interval: next } } });
  const what = values ? `by ${interval} and ${breakdownName(funnel.breakdown ?? {})}` : `by ${interval}`;
  const who = nounOf(funnel) === "attempt" ? "user" : nounOf(funnel);

  return (
    <>
      <div class="card-head">
        <h2>
          <bdi>{measure}</bdi> by {interval} of entry
        </h2>
        {change && sums.length > 0 && (
          <Select
            label="What to plot"
            options={[[undefined, "Conversion"], ...sums]}
            value={summed}
            onChange={(step) => change({ step })}
          />
        )}
        {change && <Segmented label="Interval" options={INTERVALS} value={interval} onChange={setPeriods} />}
        {change ? (
          <ZoneSetting
            zone={timeZone}
            onChange={(zone) => change({ funnel: withDates(chart.funnel, { timeZone: zone }) })}
          />
        ) : (
          <span class="hint">{timeZone}</span>
        )}
      </div>
      {!values && <Lines lines={results.map((result) => ({ result }))} summed={summed} />}
      {results.map((result) => (
        <div key={result.letter} class="under-plot">
          <SideName side={result} />
          {result.values && <Lines lines={linesOf(result)} summed={summed} />}
          {result.values && <LineLegend chart={chart} result={result} />}
          <ValuesNote result={result} />
          <PeriodTable result={result} summed={summed} />
          <div class="card-head">
            <p class="hint">
              {funnel.trend?.attribution === "each"
                ? `One ${who} can enter in several ${interval}s, so the rows may add up to more than the whole.`
                : `Each ${nounOf(funnel)} counts in one ${interval} only, that of the furthest attempt.`}{" "}
              A hollow point covers only part of its {interval}, or may still change.
            </p>
            <CsvButton name={exportName(what, result, chart)} table={() => tableByValue(result)} />
          </div>
        </div>
      ))}
    </>
  );
}

/** `summed` is the step whose sum is plotted in place of the conversion. */
function Lines({ lines, summed }: { lines: Line[]; summed: number | undefined }) {
  const openUsers = useOpenUsers();
  const { info } = useDataset();
  const { funnel, report } = (lines[0] as Line).result;
  const calendar = calendarOf(funnel);
  const everyStart = lines.flatMap(({ result }) => result.report.trend ?? []).map(({ start }) => start);
  const starts = withGaps(everyStart, report.timeUnit, calendar);
  const named = (write: typeof periodName) =>
    starts.map((start) => (start === null ? "" : write(start, report.timeUnit, calendar)));

  function seriesOf(line: Line): Series {
    const { result, value } = line;
    const byStart = periodsOf(line);
    const periods = starts.map((start) => byStart.get(start));
    const name = nameOf(line);

    function noteOn(period: Period): string[] {
      const { counts, conversion, sums } = period;
      const pending = period.pending.reduce((sum, count) => sum + count, 0);
      const notes = [
        name,
        summed && `${sumName(funnel, summed)}: ${formatSum(sums?.[summed - 1])}`,
        `${formatRate(conversion)}: ${formatCount(counts.at(-1) ?? 0)} of ${counted(counts[0] ?? 0, nounOf(funnel))}`,
        pending > 0 && `${formatCount(pending)} pending`,
        isCut(period, result, info) && `Only part of the ${calendar.interval}`,
      ];
      return notes.filter((note): note is string => Boolean(note));
    }

    /** Opens those who make the point what it is or, where it is at zero, those who entered. */
    function onPick(index: number): void {
      const period = periods[index];
      const step = summed ?? funnel.steps.length;
      if (period)
        openUsers?.(result, { step: period.counts[step - 1] ? step : 1, period: period.start, bucket: value?.bucket });
    }

    return {
      name,
      color: colorOf(line),
      values: periods.map((period) => (period ? Number(summed ? period.sums?.[summed - 1] : period.conversion) : null)),
      isOpen: periods.map(
        (period) => period !== undefined && (isStillOpen(period, result) || isCut(period, result, info)),
      ),
      notes: periods.map((period) => (period ? noteOn(period) : [])),
      onPick,
    };
  }

  return (
    <Plot
      label={`${summed ? sumName(funnel, summed) : "Conversion"} over time. The table below has its numbers.`}
      drawing={{
        kind: "line",
        labels: named(periodLabel),
        titles: named(periodName),
        series: lines.map(seriesOf),
        formatValue: summed ? formatCompact : formatRoundRate,
        most: summed ? undefined : 1,
      }}
    />
  );
}
