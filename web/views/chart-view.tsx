import type { Chart } from "../model/chart.js";
import { lazy } from "../ui/lazy.js";
import { FunnelView } from "./funnel-view.js";

const RetentionView = lazy(() => import("../retention/retention-view.js"), "RetentionView");
const PathsView = lazy(() => import("../paths/paths-view.js"), "PathsView");

/** Draws any chart, with no builder. It reads nothing but `chart` and the contexts, so a page may have several. */
export function ChartView({ chart }: { chart: Chart }) {
  if ("funnel" in chart) return <FunnelView chart={chart} />;
  return "retention" in chart ? <RetentionView retention={chart.retention} /> : <PathsView paths={chart.paths} />;
}
