import { analysisOf, type Chart } from "../model/chart.js";
import { FunnelView } from "./funnel-view.js";

/** Draws any chart, with no builder. It reads nothing but `chart` and the contexts, so a page may have several. */
export function ChartView({ chart }: { chart: Chart }) {
  if ("funnel" in chart) return <FunnelView chart={chart} />;
  return <p class="empty">The dashboard cannot draw {analysisOf(chart)}.</p>;
}
