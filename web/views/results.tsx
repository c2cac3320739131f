import { ChartColumnDecreasing, ChartLine, Code, Split, Timer } from "lucide";
import { drillInto } from "../model/drill.js";
import type { Funnel } from "../model/funnel.js";
import { VIEWS, type View } from "../model/link.js";
import { peopleOf, type Selection } from "../model/people.js";
import { trendOf } from "../model/periods.js";
import { type Side, sidesOf } from "../model/sides.js";
import { PeopleDrawer } from "../people/people-drawer.js";
import { Footer } from "../shell/footer.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { useResults } from "../state/use-results.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Breadcrumb } from "./breadcrumb.js";
import { Breakdowns } from "./breakdowns.js";
import { OpenUsers } from "./count.js";
import { Headline } from "./headline.js";
import { NextView } from "./next-view.js";
import { PartialNote } from "./partial-note.js";
import { SqlView } from "./sql-view.js";
import { StepsChart } from "./steps-chart.js";
import { TimeView } from "./time-view.js";
import { TrendView } from "./trend-view.js";
import { ZeroNote } from "./zero-note.js";

export function Results({ funnel }: { funnel: Funnel }) {
  const { view = "steps", drill = [] } = route.value;
  return (
    <main class="results" tabIndex={-1}>
      <Tabs current={view} />
      {drill.length > 0 && <Breadcrumb funnel={funnel} trail={drill} />}
      {view === "sql" ? <SqlView funnel={drillInto(funnel, drill)} /> : <FunnelViews funnel={funnel} view={view} />}
    </main>
  );
}

function FunnelViews({ funnel, view }: { funnel: Funnel; view: View }) {
  const { info } = useDataset();
  const { drill = [], compare, people } = route.value;
  const trend = view === "trend" ? trendOf(funnel, info) : undefined;
  const sides = sidesOf({ ...funnel, trend }, compare, drill, info);
  const task = useResults(sides);
  const openUsers = (side: Side | null, selection: Selection) =>
    change({ funnel, people: peopleOf(selection, side?.letter), user: undefined });

  return (
    <OpenUsers.Provider value={openUsers}>
      <Loaded task={task}>
        {(results) => (
          <>
            {results.map((result) => (
              <ZeroNote key={result.letter} result={result} />
            ))}
            <section class="card" aria-label="Funnel">
              <PartialNote results={results} />
              <Headline results={results} />
              {view === "steps" && <StepsChart results={results} />}
              {view === "trend" && <TrendView funnel={funnel} results={results} />}
              {view === "time" && <TimeView results={results} />}
              {view === "next" && <NextView funnel={funnel} sides={sides} />}
            </section>
            {view === "steps" && <Breakdowns funnel={funnel} results={results} />}
          </>
        )}
      </Loaded>
      <Footer task={task} reports={task.value?.map(({ report }) => report) ?? []} />
      {(people || route.value.user !== undefined) && <PeopleDrawer sides={sides} />}
    </OpenUsers.Provider>
  );
}

const TABS = {
  steps: [ChartColumnDecreasing, "Steps"],
  trend: [ChartLine, "Trend"],
  time: [Timer, "Time to convert"],
  next: [Split, "Next events"],
  sql: [Code, "SQL"],
} as const;

function Tabs({ current }: { current: View }) {
  return (
    <nav class="tabs" aria-label="Views">
      {VIEWS.map((view) => (
        <button
          key={view}
          type="button"
          aria-current={view === current ? "page" : undefined}
          onClick={() => change({ view: view === "steps" ? undefined : view, step: undefined })}
        >
          <Icon of={TABS[view][0]} /> {TABS[view][1]}
        </button>
      ))}
    </nav>
  );
}
