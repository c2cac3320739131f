import type { TimeUnit } from "edgefunnel";
import { conflictsIn, mayOverlap, overlapIn, overlappingSteps, withoutConflicts } from "../model/conflicts.js";
import { describeDuration } from "../model/duration.js";
import { type Funnel, toSpec, withDates } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { ORDER_NAMES } from "../model/rule-words.js";
import { nounOf } from "../model/sides.js";
import { unitOf } from "../model/time.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { lazy } from "../ui/lazy.js";
import { WayOut } from "../ui/problem.js";
import { applyEdit } from "./apply-edit.js";
import { BreakdownSetting } from "./breakdown-setting.js";
import { DatesSetting } from "./dates-editor.js";
import { DurationSetting } from "./duration-editor.js";
import { ChoiceSetting, OPENING, Setting } from "./setting.js";

const UnitEditor = lazy(() => import("./unit-editor.js"), "UnitEditor", OPENING);

const ORDERS = {
  sequential: [ORDER_NAMES.sequential, "Other events may come between"],
  strict: [ORDER_NAMES.strict, "No other event may come between"],
  any: [ORDER_NAMES.any, "Step 2 is whichever came second"],
} as const;
type Order = keyof typeof ORDERS;
const WINDOWS = ["5m", "30m", "1h", "1d", "7d", "30d"];

/** The funnel's settings, as one sentence in which each setting is a button. */
export function Sentence({ chart }: { chart: FunnelChart }) {
  const { funnel } = chart;
  const { order = "sequential", experiment } = funnel;
  const edit = (changes: Partial<Funnel>) => change({ funnel: { ...funnel, ...changes } });

  // A drill filters its step, or in any order every event, so it would not mean the same.
  const endsDrill = (next: Order) => chart.drill !== undefined && (next === "any") !== (order === "any");

  function setOrder(next: Order): void {
    const { changes, losses } = withoutConflicts({ ...funnel, order: next });
    const withoutDrill = { changes: { ...changes, drill: undefined }, losses: [...losses, "Left the drill."] };
    applyEdit(chart, endsDrill(next) ? withoutDrill : { changes, losses });
  }

  function warningOf(next: Order): string {
    const conflicts = conflictsIn({ ...funnel, order: next });
    const overlap = next === "any" && describeOverlap(overlappingSteps(funnel));
    return [overlap, conflicts && `This removes ${conflicts}.`, endsDrill(next) && "This leaves the drill."]
      .filter(Boolean)
      .join(" ");
  }

  return (
    <div class="sentence">
      <Setting title="Count" text={countedName(funnel, unitOf(useDataset().info))}>
        {(close) => (
          <UnitEditor
            value={funnel}
            warning={experiment && "An experiment needs users. Counting anything else removes it."}
            onChange={(counted) => applyEdit(chart, withoutConflicts({ ...funnel, ...counted }))}
            close={close}
          />
        )}
      </Setting>
      {nounOf(funnel) === "user" ? " who did these " : " that did these "}
      <ChoiceSetting title="Order" options={ORDERS} value={order} warningOf={warningOf} onChange={setOrder} />
      {" within "}
      <span class="unbroken">
        <DurationSetting
          title="Window"
          label="From the first step to the last"
          presets={WINDOWS}
          value={funnel.window}
          onChange={(window) => edit({ window })}
        />
        ,
      </span>
      {" entering "}
      <span class="unbroken">
        <DatesSetting label="Dates" range={funnel} onChange={(dates) => edit(withDates(funnel, dates))} />,
      </span>{" "}
      <BreakdownSetting breakdown={funnel.breakdown} funnel={funnel} onChange={(breakdown) => edit({ breakdown })} />
      {order === "any" && <AnyOrderProblem chart={chart} setOrder={setOrder} />}
    </div>
  );
}

/** A link can bring such a funnel, and so can an edit of the steps. */
function AnyOrderProblem({ chart, setOrder }: { chart: FunnelChart; setOrder(order: Order): void }) {
  const conflicts = conflictsIn(chart.funnel);
  const overlap = useOverlap(chart);
  const problem = conflicts ? `In any order, a funnel cannot have ${conflicts}.` : describeOverlap(overlap);
  if (!problem) return null;
  return (
    <p class="problem" role="status">
      {problem} <WayOut name="Count them in order" onClick={() => setOrder("sequential")} />{" "}
      {conflicts && <WayOut name={`Remove ${conflicts}`} onClick={() => setOrder("any")} />}
    </p>
  );
}

/** Where only filters keep two steps apart, a count tells whether they do. */
function useOverlap(chart: FunnelChart): [number, number] | undefined {
  const { source, info } = useDataset();
  const { funnel } = chart;
  const certain = overlappingSteps(funnel);
  const sides = !certain && mayOverlap(funnel) ? sidesShown(chart, info) : [];
  const specs = sides.map((side) => toSpec({ ...side.funnel, breakdown: undefined, trend: undefined }));
  const { error } = useAnswer(specs, (signal) => Promise.all(specs.map((spec) => source.analyze(spec, signal))));
  return certain ?? overlapIn(error);
}

function describeOverlap([first, second]: number[] = []): string | undefined {
  return first ? `One event can match both step ${first} and step ${second}, which any order cannot count.` : undefined;
}

function countedName({ count, unit }: Funnel, timeUnit: TimeUnit): string {
  const isAttempts = count === "attempts";
  if (!unit) return isAttempts ? "Attempts" : "Users";
  const { session, sessionColumn, column } = unit;
  const units = column === undefined ? "Sessions" : "Accounts";
  const detail = session === undefined ? (sessionColumn ?? column) : `${describeDuration(session, timeUnit)} apart`;
  return `${isAttempts ? `Attempts in ${units.toLowerCase()}` : units} (${detail})`;
}
