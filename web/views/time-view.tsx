import { formatDuration, type TimeToConvert, type UserSelection } from "edgefunnel";
import { useContext } from "preact/hooks";
import { counted, formatCompact, formatRate } from "../model/format.js";
import { stepTitle, timeRangeName } from "../model/selection.js";
import { nounOf, type Outcome } from "../model/sides.js";
import { change, place } from "../state/place.js";
import { Scroller } from "../ui/scroller.js";
import { Select } from "../ui/select.js";
import { Count, OpenUsers } from "./count.js";
import { quantile } from "./headline.js";
import { Plot } from "./plot.js";
import { SideName } from "./side-mark.js";

export function TimeView({ outcomes }: { outcomes: Outcome[] }) {
  const { funnel } = outcomes[0] as Outcome;
  const legs = funnel.steps
    .slice(1)
    .map((_, index) => [index + 1, `${stepTitle(funnel, index + 1)} → ${stepTitle(funnel, index + 2)}`] as const);
  const from = legs.find(([step]) => step === place.value.step)?.[0];
  return (
    <>
      <div class="card-head">
        <h2>Time to convert</h2>
        <Select
          label="Between which steps"
          options={[[undefined, "First step → last step"], ...legs]}
          value={from}
          onChange={(step) => change({ step })}
        />
      </div>
      <div class="panels">
        {outcomes.map((outcome) => {
          const { steps, timeToConvert } = outcome.report;
          const time = from ? steps[from]?.timeToConvert : timeToConvert;
          return (
            <div key={outcome.letter}>
              <SideName side={outcome} />
              {time ? (
                <Times outcome={outcome} time={time} after={from ?? 1} step={from ? from + 1 : steps.length} />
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
  outcome: Outcome;
  /** From step `after` to `step`. */
  time: TimeToConvert;
  after: number;
  step: number;
}

function Times({ outcome, time, after, step }: TimesProps) {
  const openUsers = useContext(OpenUsers);
  const { timeUnit } = outcome.report;
  const { histogram, count } = time;
  const noun = nounOf(outcome.funnel);
  const labels = histogram.map(({ from }) => formatDuration(from, timeUnit));
  const titles = histogram.map((bin) => timeRangeName(bin, timeUnit));
  const selections = histogram.map(({ from, to }) => ({ step, timeToConvert: { after, from, to } }));
  const notes = histogram.map((bin) => [`${counted(bin.count, noun)} (${formatRate(bin.count / count)})`]);
  const color = outcome.letter === "B" ? "--side-b" : "--side-a";
  const values = histogram.map((bin) => bin.count);
  const onPick = (index: number) => values[index] && openUsers?.(outcome, selections[index] as UserSelection);
  const series = [{ name: outcome.name, color, values, notes, onPick }];
  return (
    <>
      <dl class="stats">
        <div>
          <dt>Converted</dt>
          <dd>
            <Count side={outcome} selection={{ step }} count={count} />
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
      <Scroller label={`Times ${outcome.letter ?? ""}`}>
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
                  <Count side={outcome} selection={selections[index] as UserSelection} count={value} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </>
  );
}
