import { type FunnelChart, isSplitByValue, sidesShown } from "../model/funnel-chart.js";
import { exportName, readableTable } from "../model/funnel-tables.js";
import type { Report, SideResult } from "../model/sides.js";
import { Footer } from "../shell/footer.js";
import { useDataset } from "../state/dataset.js";
import { useResults } from "../state/use-results.js";
import { CsvButton } from "../ui/csv-button.js";
import { lazy } from "../ui/lazy.js";
import { Loaded } from "../ui/loaded.js";
import { Breadcrumb } from "./breadcrumb.js";
import { Breakdowns } from "./breakdowns.js";
import { Headline } from "./headline.js";
import { Legend } from "./legend.js";
import { PartialNote } from "./partial-note.js";
import { StepsChart } from "./steps-chart.js";

const TrendView = lazy(() => import("./trend-view.js"), "TrendView");
const TimeView = lazy(() => import("./time-view.js"), "TimeView");
const NextView = lazy(() => import("./next-view.js"), "NextView");
const DriversView = lazy(() => import("../drivers/drivers-view.js"), "DriversView");
const ExperimentView = lazy(() => import("../experiment/experiment-view.js"), "ExperimentView");
const SqlView = lazy(() => import("./sql-view.js"), "SqlView");
const ZeroNote = lazy(() => import("./zero-note.js"), "ZeroNote", null);

/** Any view of a funnel. It reads nothing but `chart` and the contexts, so a page may have several. */
export function FunnelView({ chart }: { chart: FunnelChart }) {
  if (chart.view === "sql") return <SqlView chart={chart} />;
  const View = chart.view === "drivers" ? DriversView : chart.view === "experiment" ? ExperimentView : CountedView;
  return (
    <>
      <Breadcrumb chart={chart} />
      <View chart={chart} />
    </>
  );
}

function CountedView({ chart }: { chart: FunnelChart }) {
  const { view = "steps" } = chart;
  const { info } = useDataset();
  const sides = sidesShown(chart, info);
  const byValue = sides.every(({ funnel }) => isSplitByValue(chart, funnel, info));
  const task = useResults(sides, byValue);
  const reports = task.value?.flatMap((result) => [result, ...(result.values ?? [])]).map(({ report }) => report);
  return (
    <>
      <Loaded task={task}>
        {(results) => (
          <>
            {results.map((result) => {
              const step = emptyStep(result.report);
              return step > 0 && <ZeroNote key={result.letter} chart={chart} result={result} step={step} />;
            })}
            <section class="card" aria-label="Funnel">
              <PartialNote results={results} />
              <Headline results={results} />
              {view === "steps" && <Steps chart={chart} results={results} />}
              {view === "trend" && <TrendView chart={chart} results={results} />}
              {view === "time" && <TimeView chart={chart} results={results} />}
              {view === "next" && <NextView chart={chart} sides={sides} results={results} />}
            </section>
            {view === "steps" && <Breakdowns chart={chart} results={results} />}
          </>
        )}
      </Loaded>
      <Footer zone={chart.funnel.timeZone} task={task} reports={reports ?? []} />
    </>
  );
}

function Steps({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  // A breakdown's table has the button, and its file has the whole funnel too.
  const exported = results.filter(({ funnel }) => !funnel.breakdown);
  return (
    <>
      <StepsChart results={results} />
      <div class="card-head">
        <Legend />
        {exported.map((result) => (
          <CsvButton
            key={result.letter}
            label={result.letter ? `CSV of ${result.letter}` : undefined}
            name={exportName("", result, chart)}
            table={() => readableTable(result)}
          />
        ))}
      </div>
    </>
  );
}

/** The number of the first step that nobody reached, a required one before any that is optional. Otherwise 0. */
function emptyStep({ steps, missingShards }: Report): number {
  if (missingShards) return 0;
  const required = steps.findIndex(({ count, optional }) => count === 0 && !optional) + 1;
  return required || steps.findIndex(({ count }) => count === 0) + 1;
}
