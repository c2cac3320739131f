import { Builder } from "../builder/builder.js";
import type { Chart } from "../model/chart.js";
import { lazy } from "../ui/lazy.js";
import { AnalysisSwitch } from "./analysis-switch.js";

const EMPTY = <div class="builder" aria-busy="true" />;
const RetentionBuilder = lazy(() => import("../retention/retention-builder.js"), "RetentionBuilder", EMPTY);
const PathsBuilder = lazy(() => import("../paths/paths-builder.js"), "PathsBuilder", EMPTY);

/** The choice of analysis, over its builder. */
export function SidePanel({ chart }: { chart: Chart }) {
  return (
    <div class="side-panel">
      <AnalysisSwitch chart={chart} />
      {"funnel" in chart && <Builder funnel={chart.funnel} />}
      {"retention" in chart && <RetentionBuilder retention={chart.retention} />}
      {"paths" in chart && <PathsBuilder paths={chart.paths} />}
    </div>
  );
}
