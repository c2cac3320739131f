import { type AnyUserSelection, formatDuration, type TimeToConvert, toJson } from "edgefunnel";
import { breakdownName } from "../model/breakdown.js";
import { counted, formatCompact, formatRate, NOTHING } from "../model/format.js";
import { requiredBefore } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { exportName, histogramTable, tableByValue } from "../model/funnel-tables.js";
import { EVERYONE, stepTitle, timeRangeName } from "../model/selection.js";
import { nounOf, type Report, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { CsvButton } from "../ui/csv-button.js";
import { Scroller } from "../ui/scroller.js";
import { Select } from "../ui/select.js";
import { Count, Figure, useOpenUsers } from "./count.js";
import { quantile } from "./headline.js";
import { Plot } from "./plot.js";
import { SideName } from "./side-mark.js";
import { useDrill } from "./use-drill.js";
import { ValueName } from "./value-name.js";
import { ValuesNote } from "./values-note.js";

/** The way from step `after` to `step`. */
interface Leg {
  /** The chart's `step`: the number before that of the leg's end, or undefined for the whole funnel. */
  id: number | undefined;
  name: string;
  after: number;
  step: number;
}

interface Props {
  chart: FunnelChart;
  result: SideResult;
  leg: Leg;
}

const STATISTICS: [name: string, textOf: (time: TimeToConvert, unit: Report["timeUnit"]) => string][] = [
  ["Median", (time, unit) => quantile(time, "median", unit)],
  ["Mean", (time, unit) => formatDuration(time.mean, unit)],
  ["90% within", (time, unit) => quantile(time, "p90", unit)],
];

export function TimeView({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  const change = useChangeChart();
  const { funnel } = results[0] as SideResult;
  const whole: Leg = { id: undefined, name: "First step → last step", after: 1, step: funnel.steps.length };
  const legs = funnel.steps.slice(1).map((_, index): Leg => {
    const [after, step] = [requiredBefore(funnel, index + 2), index + 2];
    return { id: step - 1, name: `${stepTitle(funnel, after)} → ${stepTitle(funnel, step)}`, after, step };
  });
  const leg = legs.find(({ id }) => id === chart.step) ?? whole;
  const options = [whole, ...legs].map(({ id, name }) => [id, name] as const);
  return (
    <>
      <div class="card-head">
        <h2>Time to convert</h2>
        {change ? (
          <Select label="Between which steps" options={options} value={leg.id} onChange={(step) => change({ step })} />
        ) : (
          <bdi>{leg.name}</bdi>
        )}
      </div>
      <div class="panels">
        {results.map((result) => (
          <div key={result.letter}>
            <SideName side={result} />
            <Times chart={chart} result={result} leg={leg} />
          </div>
        ))}
      </div>
    </>
  );
}

function timeOf({ steps, timeToConvert }: Report, { id, step }: Leg): TimeToConvert | null {
  return id === undefined ? timeToConvert : (steps[step - 1]?.timeToConvert ?? null);
}

function Times({ chart, result, leg }: Props) {
  const openUsers = useOpenUsers();
  const time = timeOf(result.report, leg);
  if (leg.step === 1) return <p class="empty">A time to convert takes two steps, and this funnel has one.</p>;
  if (!time) return <p class="empty">Nobody went from the one to the other, so there is no time to show.</p>;

  const { after, step } = leg;
  const { timeUnit } = result.report;
  const { histogram, count } = time;
  const reaching = { side: result, selection: { step }, count };
  const labels = histogram.map(({ from }) => formatDuration(from, timeUnit));
  const titles = histogram.map((bin) => timeRangeName(bin, timeUnit));
  const selections = histogram.map(({ from, to }) => ({ step, timeToConvert: { after, from, to } }));
  const notes = histogram.map((bin) => [
    `${counted(bin.count, nounOf(result.funnel))} (${formatRate(bin.count / count)})`,
  ]);
  const color = result.letter === "B" ? "--side-b" : "--side-a";
  const values = histogram.map((bin) => bin.count);
  const onPick = (index: number) => values[index] && openUsers?.(result, selections[index] as AnyUserSelection);
  const series = [{ name: result.name, color, values, notes, onPick }];
  return (
    <>
      {result.values ? <TimesByValue chart={chart} result={result} leg={leg} /> : <ValuesNote result={result} />}
      <div class="card-head">
        <dl class="stats">
          <div>
            <dt>Converted</dt>
            <dd>
              <Count {...reaching}>{counted(count, nounOf(result.funnel))}</Count>
            </dd>
          </div>
          {STATISTICS.map(([name, textOf]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>
                <Figure {...reaching}>{textOf(time, timeUnit)}</Figure>
              </dd>
            </div>
          ))}
        </dl>
        <CsvButton
          name={exportName(`times from step ${after} to ${step}`, result, chart)}
          table={() => histogramTable(time, timeUnit)}
        />
      </div>
      <Plot
        label="Histogram of the whole funnel's times. The table below has its numbers."
        drawing={{ kind: "bar", labels, titles, series, formatValue: formatCompact }}
      />
      <Scroller label={`Times ${result.letter ?? ""}`}>
        <table class="numbers">
          <thead>
            <tr>
              <th scope="col">Took</th>
              <th scope="col">Share</th>
              <th scope="col">Converted</th>
            </tr>
          </thead>
          <tbody>
            {values.map((value, index) => {
              const inBin = { side: result, selection: selections[index] as AnyUserSelection, count: value };
              return (
                <tr key={titles[index]}>
                  <th scope="row">{titles[index]}</th>
                  <td>
                    <strong>
                      <Figure {...inBin}>{formatRate(value / count)}</Figure>
                    </strong>
                  </td>
                  <td>
                    <Count {...inBin} />
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </Scroller>
    </>
  );
}

function TimesByValue({ chart, result, leg }: Props) {
  const { root, drillProps } = useDrill(chart, result);
  const name = breakdownName(result.funnel.breakdown ?? {});
  return (
    <div ref={root} class="with-notes">
      <Scroller label={`Times by value ${result.letter ?? ""}`}>
        <table class="numbers slices">
          <thead>
            <tr>
              {[name, "Converted", ...STATISTICS.map(([title]) => title)].map((title, index) => (
                <th key={index} scope="col">
                  <bdi>{title}</bdi>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {result.values?.map(({ bucket, report }) => {
              const time = timeOf(report, leg);
              const reaching = { side: result, selection: { step: leg.step, bucket }, count: time?.count ?? 0 };
              return (
                <tr key={toJson(bucket)}>
                  <th scope="row">
                    <ValueName bucket={bucket} drill={drillProps(bucket)} />
                  </th>
                  <td>
                    <Count {...reaching} />
                  </td>
                  {STATISTICS.map(([title, textOf]) => (
                    <td key={title}>
                      <Figure {...reaching}>{time ? textOf(time, report.timeUnit) : NOTHING}</Figure>
                    </td>
                  ))}
                </tr>
              );
            })}
          </tbody>
        </table>
      </Scroller>
      <div class="card-head">
        <ValuesNote result={result} />
        <CsvButton name={exportName(`times by ${name}`, result, chart)} table={() => tableByValue(result)} />
      </div>
      <h3>{EVERYONE}</h3>
    </div>
  );
}
