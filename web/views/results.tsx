import { ChartColumnDecreasing, ChartLine, Code, FlaskConical, type IconNode, Scale, Split, Timer } from "lucide";
import type { Chart } from "../model/chart.js";
import { VIEWS, type View } from "../model/funnel-chart.js";
import { peopleOf, type Selection } from "../model/people.js";
import type { Side } from "../model/sides.js";
import { People } from "../people/people.js";
import { BackToFunnel } from "../shell/analysis-switch.js";
import { ChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { ChartView } from "./chart-view.js";
import { OpenUsers } from "./count.js";

export function Results({ chart }: { chart: Chart }) {
  const { source } = useDataset();
  const openUsers = (side: Side | null, selection: Selection) =>
    change({ ...chart, people: peopleOf(selection, side?.letter), user: undefined, attempt: undefined });
  return (
    <main class="results" tabIndex={-1}>
      {"funnel" in chart && <Tabs current={chart.view ?? "steps"} />}
      {"paths" in chart && "funnel" in chart.paths.anchor && <BackToFunnel chart={chart} />}
      <ChangeChart.Provider value={change}>
        <OpenUsers.Provider value={source.can.listUsers ? openUsers : null}>
          <ChartView chart={chart} />
        </OpenUsers.Provider>
      </ChangeChart.Provider>
      <People chart={chart} />
    </main>
  );
}

/** An icon, a name, and the rest of the name, which a phone has no room for. */
const TABS: Record<View, [IconNode, string, string?]> = {
  steps: [ChartColumnDecreasing, "Steps"],
  trend: [ChartLine, "Trend"],
  time: [Timer, "Time", " to convert"],
  next: [Split, "Next", " events"],
  drivers: [Scale, "Drivers"],
  experiment: [FlaskConical, "Experiment"],
  sql: [Code, "SQL"],
};

function Tabs({ current }: { current: View }) {
  return (
    <nav class="tabs" aria-label="Views">
      {VIEWS.map((view) => {
        const [icon, name, rest = ""] = TABS[view];
        return (
          <button
            key={view}
            type="button"
            aria-label={name + rest}
            aria-current={view === current ? "page" : undefined}
            onClick={() => change({ view: view === "steps" ? undefined : view, step: undefined })}
          >
            <Icon of={icon} />
            <span>
              {name}
              <span class="rest-of-name">{rest}</span>
            </span>
          </button>
        );
      })}
    </nav>
  );
}
