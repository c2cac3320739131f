import { drillInto } from "../model/drill.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { Footer } from "../shell/footer.js";
import { useDataset } from "../state/dataset.js";
import { useResults } from "../state/use-results.js";
import { Loaded } from "../ui/loaded.js";
import { Breadcrumb } from "./breadcrumb.js";
import { Breakdowns } from "./breakdowns.js";
import { Headline } from "./headline.js";
import { NextView } from "./next-view.js";
import { PartialNote } from "./partial-note.js";
import { SqlView } from "./sql-view.js";
import { StepsChart } from "./steps-chart.js";
import { TimeView } from "./time-view.js";
import { TrendView } from "./trend-view.js";
import { ZeroNote } from "./zero-note.js";

/** Any view of a funnel. It reads nothing but `chart` and the contexts, so a page may have several. */
export function FunnelView({ chart }: { chart: FunnelChart }) {
  const { funnel, view, drill = [], sql } = chart;
  return (
    <>
      {drill.length > 0 && <Breadcrumb funnel={funnel} trail={drill} />}
      {view === "sql" ? <SqlView funnel={drillInto(funnel, drill)} given={sql} /> : <Counted chart={chart} />}
    </>
  );
}

function Counted({ chart }: { chart: FunnelChart }) {
  const { funnel, view = "steps" } = chart;
  const sides = sidesShown(chart, useDataset().info);
  const task = useResults(sides);
  return (
    <>
      <Loaded task={task}>
        {(results) => (
          <>
            {results.map((result) => (
              <ZeroNote key={result.letter} chart={chart} result={result} />
            ))}
            <section class="card" aria-label="Funnel">
              <PartialNote results={results} />
              <Headline results={results} />
              {view === "steps" && <StepsChart results={results} />}
              {view === "trend" && <TrendView funnel={funnel} results={results} />}
              {view === "time" && <TimeView chart={chart} results={results} />}
              {view === "next" && <NextView chart={chart} sides={sides} />}
            </section>
            {view === "steps" && <Breakdowns chart={chart} results={results} />}
          </>
        )}
      </Loaded>
      <Footer task={task} reports={task.value?.map(({ report }) => report) ?? []} />
    </>
  );
}
