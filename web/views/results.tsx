import { ChartColumnDecreasing, ChartLine, Code, Split, Timer } from "lucide";
import type { Funnel } from "../model/funnel.js";
import { sidesShown } from "../model/funnel-chart.js";
import { VIEWS, type View } from "../model/link.js";
import { peopleOf, type Selection } from "../model/people.js";
import type { Side } from "../model/sides.js";
import { PeopleDrawer } from "../people/people-drawer.js";
import { ChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { OpenUsers } from "./count.js";
import { FunnelView } from "./funnel-view.js";

export function Results({ funnel }: { funnel: Funnel }) {
  const { info } = useDataset();
  const { view = "steps", compare, drill, step, sql, people, user } = route.value;
  const chart = { funnel, view, compare, drill, step, sql };
  const openUsers = (side: Side | null, selection: Selection) =>
    change({ funnel, people: peopleOf(selection, side?.letter), user: undefined });
  return (
    <main class="results" tabIndex={-1}>
      <Tabs current={view} />
      <ChangeChart.Provider value={change}>
        <OpenUsers.Provider value={openUsers}>
          <FunnelView chart={chart} />
        </OpenUsers.Provider>
      </ChangeChart.Provider>
      {(people || user !== undefined) && <PeopleDrawer sides={sidesShown(chart, info)} />}
    </main>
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
