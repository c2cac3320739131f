import { answerTable, type NextEvent, type Scalar, toJson, type UserSelection } from "edgefunnel";
import { ListPlus } from "lucide";
import { useContext } from "preact/hooks";
import { breakdownName } from "../model/breakdown.js";
import { nextQuery, stepOfNext } from "../model/chart-queries.js";
import { formatCount, formatRate } from "../model/format.js";
import { MAX_STEPS, requiredAfter, requiredSteps } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { exportName } from "../model/funnel-tables.js";
import { nextName, stepTitle } from "../model/selection.js";
import { nounOf, type Side, type SideResult } from "../model/sides.js";
import { insertStep } from "../model/step-order.js";
import { useChangeChart } from "../state/change-chart.js";
import { useRemembered } from "../state/coming-back.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { IconButton } from "../ui/icon.js";
import { IsFinal, Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { ignoreRepeatedClicks } from "../ui/repeated-clicks.js";
import { Scroller } from "../ui/scroller.js";
import { Select } from "../ui/select.js";
import { Count, Figure } from "./count.js";
import { Legend } from "./legend.js";
import { SideName, sideClass } from "./side-mark.js";
import { useDrill } from "./use-drill.js";
import { ValueName } from "./value-name.js";

const FIRST_ROWS = 12;
const MAX_OFFERED = 5;

export function NextView({ chart, sides, results }: { chart: FunnelChart; sides: Side[]; results: SideResult[] }) {
  const change = useChangeChart();
  const { funnel } = chart;
  const step = stepOfNext(chart);
  const options = requiredSteps(funnel).map((number) => [number, `${number}. ${stepTitle(funnel, number)}`] as const);

  function addStep(event: Scalar): void {
    ignoreRepeatedClicks();
    change?.({ ...insertStep(chart, step, { event: [event] }).changes, step: step + 1 });
  }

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
      {results[0]?.funnel.breakdown && <NotSplit chart={chart} result={results[0]} />}
      {sides.map((side) => (
        <NextTable key={side.letter} chart={chart} side={side} step={step} addStep={addStep} />
      ))}
      <Legend reached="Went on in the funnel" />
    </>
  );
}

/** The table is of the whole funnel, though the sentence names a breakdown. */
function NotSplit({ chart, result }: { chart: FunnelChart; result: SideResult }) {
  const { root, drillProps } = useDrill(chart, result);
  const offered = (result.report.breakdown ?? []).filter(drillProps).slice(0, MAX_OFFERED);
  return (
    <div ref={root} class="hint set-off values-offered">
      <p>
        This view is of the whole funnel, and is not split by <bdi>{breakdownName(result.funnel.breakdown ?? {})}</bdi>.
        {offered.length > 0 && " See it for one value:"}
      </p>
      {offered.map((bucket) => (
        <ValueName key={toJson(bucket.value)} bucket={bucket} drill={drillProps(bucket)} />
      ))}
    </div>
  );
}

interface Props {
  side: Side;
  step: number;
  addStep(event: Scalar): void;
}

function NextTable({ chart, side, step, addStep }: Props & { chart: FunnelChart }) {
  const { source } = useDataset();
  const [rows, setRows] = useRemembered(`next events ${side.letter}`, FIRST_ROWS);
  const query = nextQuery(side, step);
  const task = useAnswer(query, async (signal) => ({ side, query, answer: await source.analyze(query, signal) }));
  return (
    <div class={`next-events ${sideClass(side)}`}>
      <SideName side={side} />
      <Loaded task={task}>
        {({ side, query, answer }) => {
          const [{ events }, { step }] = [answer, query];
          const totals = events.map(({ converted, dropped, pending }) => converted + dropped + pending);
          const everyone = totals.reduce((sum, total) => sum + total, 0);
          if (everyone === 0) return <p class="empty">Nobody reached this step, so nothing came after it.</p>;
          return (
            <>
              <Scroller label={`Next events ${side.letter ?? ""}`}>
                <table class="numbers slices">
                  <thead>
                    <tr>
                      {["Next event", "Share", `All ${nounOf(side.funnel)}s`, "Went on", "Pending", "Dropped"].map(
                        (name) => (
                          <th key={name} scope="col">
                            {name}
                          </th>
                        ),
                      )}
                    </tr>
                  </thead>
                  <tbody>
                    {events.slice(0, rows).map((next, index) => (
                      <NextRow key={index} {...{ side, step, addStep, next, everyone }} most={totals[0] ?? 1} />
                    ))}
                  </tbody>
                </table>
              </Scroller>
              <div class="card-head at-end">
                {events.length > rows && (
                  <button type="button" class="button quiet" onClick={() => setRows(rows * 5)}>
                    Show more of the {formatCount(events.length)} events
                  </button>
                )}
                <CsvButton
                  name={exportName(`after step ${step}`, side, chart)}
                  table={() => answerTable(query, answer, { readable: true })}
                />
              </div>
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
  const canAdd = useChangeChart() && side.funnel.steps.length < MAX_STEPS;
  // An old table is of another step than the one that the event would be put after.
  const isFinal = useContext(IsFinal);
  const having = (count: number, selection: UserSelection) => {
    return { side, selection: { ...selection, next: { kind, event, after: step } }, count };
  };
  const cell = (count: number, selection: UserSelection) => (
    <td>
      <Count {...having(count, selection)} />
    </td>
  );
  return (
    <tr>
      <th scope="row" class={event === null ? "muted" : undefined}>
        <div class="row">
          <Name>{nextName(next)}</Name>
          {event !== null && canAdd && (
            <IconButton
              of={ListPlus}
              label={`Add ${event} as step ${step + 1}`}
              onClick={() => isFinal && addStep(event)}
            />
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
        <strong>
          <Figure {...having(total, { step })}>{formatRate(total / everyone)}</Figure>
        </strong>
      </td>
      {cell(total, { step })}
      {cell(converted, { step: requiredAfter(side.funnel, step) })}
      {cell(pending, { step, outcome: "pending" })}
      {cell(dropped, { step, outcome: "dropped" })}
    </tr>
  );
}
