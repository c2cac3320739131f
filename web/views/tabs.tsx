import { ChartColumnDecreasing, ChartLine, Code, Split, Timer } from "lucide";
import { change, VIEWS, type View } from "../state/place.js";
import { Icon } from "../ui/icon.js";

const FACES = {
  steps: [ChartColumnDecreasing, "Steps"],
  trend: [ChartLine, "Trend"],
  time: [Timer, "Time to convert"],
  next: [Split, "Next events"],
  sql: [Code, "SQL"],
} as const;

export function Tabs({ current }: { current: View }) {
  return (
    <nav class="tabs" aria-label="Views">
      {VIEWS.map((view) => (
        <button
          key={view}
          type="button"
          aria-current={view === current ? "page" : undefined}
          onClick={() => change({ view: view === "steps" ? undefined : view, step: undefined })}
        >
          <Icon of={FACES[view][0]} /> {FACES[view][1]}
        </button>
      ))}
    </nav>
  );
}
