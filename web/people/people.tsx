import type { Chart } from "../model/chart.js";
import { useDataset } from "../state/dataset.js";
import { route } from "../state/route.js";
import { lazy } from "../ui/lazy.js";

const PeopleDrawer = lazy(() => import("./people-drawer.js"), "PeopleDrawer", null);

/** The drawer, while the link names one of the chart's numbers or a user. */
export function People({ chart }: { chart: Chart }) {
  const { people, user } = route.value;
  const isOpen = useDataset().source.can.listUsers && (people !== undefined || user !== undefined);
  return (
    isOpen && (
      <div class="people">
        <PeopleDrawer chart={chart} />
      </div>
    )
  );
}
