import type { NextEvent, Scalar, UserSelection } from "edgefunnel";
import { ListPlus } from "lucide";
import { useState } from "preact/hooks";
import { insertStep } from "../model/edits.js";
import { formatCount, formatRate } from "../model/format.js";
import { MAX_STEPS, toSpec } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { nextName, stepTitle } from "../model/selection.js";
import type { Side } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { IconButton } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";
import { Select } from "../ui/select.js";
import { Count } from "./count.js";
import { Legend } from "./legend.js";
import { SideName, sideClass } from "./side-mark.js";

const FIRST_ROWS = 12;

export function NextView({ chart, sides }: { chart: FunnelChart; sides: Side[] }) {
  const change = useChangeChart();
  const { funnel } = chart;
  const step = Math.min(chart.step ?? 1, funnel.steps.length);
  const options = funnel.steps.map((_, index) => [index + 1, `${index + 1}. ${stepTitle(funnel, index + 1)}`] as const);
  const addStep = (event: Scalar) => change?.({ funnel: insertStep(funnel, step, { event: [event] }), step: step + 1 });
  return (
    <>
      <div class="card-head">
        <h2>What they did right after</h2>
        {change ? (
          <Select label="After which step" options={options} value={step} onChange={(next) => change({ step: next })} />
        ) : (
          <bdi>{stepTitle(funnel, step)}</bdi>
        )}
      </div>
      {sides.map((side) => (
        <NextTable key={side.letter} side={side} step={step} addStep={addStep} />
      ))}
      <Legend reached="Went on in the funnel" />
    </>
  );
}

interface Props {
  side: Side;
  step: number;
  addStep(event: Scalar): void;
}

function NextTable({ side, step, addStep }: Props) {
  const { source } = useDataset();
  const [rows, setRows] = useState(FIRST_ROWS);
  const spec = toSpec({ ...side.funnel, breakdown: undefined });
  const task = useAnswer([spec, step], async (signal) => ({
    ...(await source.analyze({ analysis: "next", spec, step }, signal)),
    step,
  }));
  return (
    <div class={`next-events ${sideClass(side)}`}>
      <SideName side={side} />
      <Loaded task={task}>
        {({ events, step }) => {
          const totals = events.map(({ converted, dropped, pending }) => converted + dropped + pending);
          const everyone = totals.reduce((sum, total) => sum + total, 0);
          if (everyone === 0) return <p class="empty">Nobody reached this step, so nothing came after it.</p>;
          return (
            <>
              <Scroller label={`Next events ${side.letter ?? ""}`}>
                <table class="numbers">
                  <thead>
                    <tr>
                      {["Next event", "Share", "Total", "Went on", "Pending", "Dropped"].map((name) => (
                        <th key={name} scope="col">
                          {name}
                        </th>
                      ))}
                    </tr>
                  </thead>
                  <tbody>
                    {events.slice(0, rows).map((next, index) => (
                      <NextRow key={index} {...{ side, step, addStep, next, everyone }} most={totals[0] ?? 1} />
                    ))}
                  </tbody>
                </table>
              </Scroller>
              {events.length > rows && (
                <button type="button" class="button quiet" onClick={() => setRows(rows * 5)}>
                  Show more of the {formatCount(events.length)}
                </button>
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

function NextRow({
  side,
  step,
  addStep,
  next,
  everyone,
  most,
}: Props & { next: NextEvent; everyone: number; most: number }) {
  const { kind, event, converted, pending, dropped } = next;
  const total = converted + pending + dropped;
  const steps = side.funnel.steps.length;
  const canAdd = useChangeChart() && steps < MAX_STEPS;
  const cell = (count: number, selection: UserSelection) => (
    <td>
      <Count side={side} selection={{ ...selection, next: { kind, event, after: step } }} count={count} />
    </td>
  );
  return (
    <tr>
      <th scope="row">
        <div class="row">
          <bdi class={event === null ? "muted" : "clipped"}>{nextName(next)}</bdi>
          {event !== null && canAdd && (
            <IconButton of={ListPlus} label={`Add ${event} as step ${step + 1}`} onClick={() => addStep(event)} />
          )}
        </div>
      </th>
      <td>
        <span class="meter wide" aria-hidden="true">
          {Object.entries({ reached: converted, pending, dropped }).map(
            ([fill, count]) =>
              count > 0 && <i key={fill} class={`fill ${fill}`} style={{ flexBasis: `${(100 * count) / most}%` }} />,
          )}
        </span>
        <strong>{formatRate(total / everyone)}</strong>
      </td>
      {cell(total, { step })}
      {cell(converted, { step: Math.min(step + 1, steps) })}
      {cell(pending, { step, outcome: "pending" })}
      {cell(dropped, { step, outcome: "dropped" })}
    </tr>
  );
}
