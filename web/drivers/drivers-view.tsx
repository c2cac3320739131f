// What goes with getting from one step of a funnel to the next.

import { answerTable, type DriversReport } from "edgefunnel";
import { Info } from "lucide";
import { type DriversQuery, driversQuery, driversSpec } from "../model/drivers.js";
import { describeDuration } from "../model/duration.js";
import { counted, formatRate } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { exportName } from "../model/funnel-tables.js";
import { nounOf, type Side } from "../model/sides.js";
import { Footer } from "../shell/footer.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { Count } from "../views/count.js";
import { SideName, sideClass } from "../views/side-mark.js";
import { DriverTable } from "./driver-table.js";
import { Question } from "./question.js";

interface Result {
  side: Side;
  query: DriversQuery;
  report: DriversReport;
}

interface Obstacle {
  reason: string;
  remedy?: [label: string, changes: Partial<Funnel>];
}

export function DriversView({ chart }: { chart: FunnelChart }) {
  const change = useChangeChart();
  const obstacle = obstacleIn(chart.funnel);
  if (!obstacle) return <Drivers chart={chart} />;
  const [label, changes] = obstacle.remedy ?? [];
  return (
    <section class="card invitation" aria-label="Drivers">
      <div>
        <h2>Drivers cannot be found for this funnel</h2>
        <p class="muted">{obstacle.reason}</p>
      </div>
      {change && label && (
        <button type="button" class="button" onClick={() => change({ funnel: { ...chart.funnel, ...changes } })}>
          {label}
        </button>
      )}
    </section>
  );
}

function obstacleIn(funnel: Funnel): Obstacle | undefined {
  if (funnel.steps.length < 2) return { reason: "They are about getting from one step to the next. Add a step." };
  if (funnel.order === "any") {
    const reason = "They need one step to follow another, and these may come in any order.";
    return { reason, remedy: ["Count the steps in order", { order: "sequential" }] };
  }
  if (nounOf(funnel) === "user") return undefined;
  const reason = `They compare users, each counted once, and this funnel counts ${nounOf(funnel)}s.`;
  return { reason, remedy: ["Count users", { count: undefined, unit: undefined }] };
}

function Drivers({ chart }: { chart: FunnelChart }) {
  const { source, info } = useDataset();
  const sides = sidesShown(chart, info);
  const query = driversQuery(chart);
  // A test of some shards could call something significant that the whole does not, so there is no partial result.
  const task = useAnswer([sides, query], (signal) => {
    const run = async (side: Side): Promise<Result> => {
      return { side, query, report: await source.analyze(driversSpec(side.funnel, query), signal) };
    };
    return Promise.all(sides.map(run));
  });
  return (
    <>
      <Question chart={chart} query={query} />
      <Loaded task={task}>
        {(results) => results.map((result) => <Card key={result.side.letter} chart={chart} {...result} />)}
      </Loaded>
      <Footer zone={chart.funnel.timeZone} task={task} reports={task.value?.map(({ report }) => report) ?? []} />
    </>
  );
}

function Card({ chart, side, query, report }: Result & { chart: FunnelChart }) {
  const { total, open, untested, steps, drivers } = report;
  const [from, to] = steps;
  const lookback = describeDuration(query.lookback ?? side.funnel.window, report.timeUnit);
  return (
    <section class={`card ${sideClass(side)}`} aria-label={`Drivers ${side.letter ?? ""}`}>
      <div class="card-head">
        <h2>
          What goes with getting from <Name>{from}</Name> to <Name>{to}</Name>
        </h2>
        <SideName side={side} />
        <CsvButton
          name={exportName(`drivers after step ${query.step}`, side, chart)}
          table={() => answerTable(driversSpec(side.funnel, query), report)}
        />
      </div>
      <p>
        <Count side={side} selection={{ outcome: "converted" }} count={total.converted} who={`went on to ${to}`} /> of{" "}
        <Count side={side} selection={{}} count={total.users} who={`reached ${from}`}>
          {counted(total.users, "user")}
        </Count>{" "}
        went on{total.users > 0 && ` (${formatRate(total.converted / total.users)})`}.{" "}
        {open > 0 && (
          <span class="muted">
            Left out:{" "}
            <Count
              side={side}
              selection={{ outcome: "open" }}
              count={open}
              who={`reached ${from} too recently to tell`}
            >
              {counted(open, "user")}
            </Count>{" "}
            who reached the step too recently to tell.
          </span>
        )}
      </p>
      {drivers.length > 0 ? (
        <>
          <div class="notice">
            <Icon of={Info} />
            <p>{report.note}</p>
          </div>
          <DriverTable side={side} query={query} drivers={drivers} />
        </>
      ) : (
        <p class="empty">
          Nothing could be tested: an event or a value needs 25 users who have it and 25 who do not. Try adding a
          property.
        </p>
      )}
      <p class="hint">
        An event counts if it came in the {lookback} before the step, and a property by its value on the step.{" "}
        {drivers.length > 0 &&
          `Significant means a p below 0.05, adjusted for testing ${counted(drivers.length, "candidate")}. ` +
            "The lines are 95% intervals, which are not adjusted, so some miss 0 by chance. "}
        {untested > 0 && `${counted(untested, "candidate")} had too few users to test.`}
      </p>
    </section>
  );
}
