import { formatDuration, type TimeToConvert, type UserSelection } from "edgefunnel";
import { useContext } from "preact/hooks";
import { counted, formatCompact, formatRate } from "../model/format.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { stepTitle, timeRangeName } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { Scroller } from "../ui/scroller.js";
import { Select } from "../ui/select.js";
import { Count, OpenUsers } from "./count.js";
import { quantile } from "./headline.js";
import { Plot } from "./plot.js";
import { SideName } from "./side-mark.js";

export function TimeView({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  const change = useChangeChart();
  const { funnel } = results[0] as SideResult;
  const legs = funnel.steps
    .slice(1)
    .map((_, index) => [index + 1, `${stepTitle(funnel, index + 1)} → ${stepTitle(funnel, index + 2)}`] as const);
  const from = legs.find(([step]) => step === chart.step)?.[0];
  return (
    <>
      <div class="card-head">
        <h2>Time to convert</h2>
        {change ? (
          <Select
            label="Between which steps"
            options={[[undefined, "First step → last step"], ...legs]}
            value={from}
            onChange={(step) => change({ step })}
          />
        ) : (
          <bdi>{legs.find(([step]) => step === from)?.[1]}</bdi>
        )}
      </div>
      <div class="panels">
        {results.map((result) => {
          const { steps, timeToConvert } = result.report;
          const time = from ? steps[from]?.timeToConvert : timeToConvert;
          return (
            <div key={result.letter}>
              <SideName side={result} />
              {time ? (
                <Times result={result} time={time} after={from ?? 1} step={from ? from + 1 : steps.length} />
              ) : (
                <p class="empty">Nobody went from the one to the other, so there is no time to show.</p>
              )}
            </div>
          );
        })}
      </div>
    </>
  );
}

interface TimesProps {
  result: SideResult;
  /** From step `after` to `step`. */
  time: TimeToConvert;
  after: number;
  step: number;
}

function Times({ result, time, after, step }: TimesProps) {
  const openUsers = useContext(OpenUsers);
  const { timeUnit } = result.report;
  const { histogram, count } = time;
  const noun = nounOf(result.funnel);
  const labels = histogram.map(({ from }) => formatDuration(from, timeUnit));
  const titles = histogram.map((bin) => timeRangeName(bin, timeUnit));
  const selections = histogram.map(({ from, to }) => ({ step, timeToConvert: { after, from, to } }));
  const notes = histogram.map((bin) => [`${counted(bin.count, noun)} (${formatRate(bin.count / count)})`]);
  const color = result.letter === "B" ? "--side-b" : "--side-a";
  const values = histogram.map((bin) => bin.count);
  const onPick = (index: number) => values[index] && openUsers?.(result, selections[index] as UserSelection);
  const series = [{ name: result.name, color, values, notes, onPick }];
  return (
    <>
      <dl class="stats">
        <div>
          <dt>Converted</dt>
          <dd>
            <Count side={result} selection={{ step }} count={count} />
          </dd>
        </div>
        <div>
          <dt>Median</dt>
          <dd>{quantile(time, "median", timeUnit)}</dd>
        </div>
        <div>
          <dt>Mean</dt>
          <dd>{formatDuration(time.mean, timeUnit)}</dd>
        </div>
        <div>
          <dt>90% within</dt>
          <dd>{quantile(time, "p90", timeUnit)}</dd>
        </div>
      </dl>
      <Plot
        label="Histogram of the times. The table below has its numbers."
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
            {values.map((value, index) => (
              <tr key={titles[index]}>
                <th scope="row">{titles[index]}</th>
                <td>
                  <strong>{formatRate(value / count)}</strong>
                </td>
                <td>
                  <Count side={result} selection={selections[index] as UserSelection} count={value} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </>
  );
}
