import { ArrowLeft, Funnel, Repeat, Waypoints } from "lucide";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Source } from "../data/source.js";
import { ANALYSES, type Analysis, analysisOf, type Chart, scopeOf, withScope } from "../model/chart.js";
import { funnelOfScope } from "../model/scope.js";
import { switched } from "../model/switching.js";
import { useDataset } from "../state/dataset.js";
import { firstFunnel } from "../state/first-funnel.js";
import { change } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { focusMain } from "../ui/use-focus.js";

const LABELS = {
  funnel: [Funnel, "Funnel"],
  retention: [Repeat, "Retention"],
  paths: [Waypoints, "Paths"],
} as const;

/** What each analysis last showed of a dataset, so that a look at another loses nothing. */
const lastCharts = new WeakMap<Source, Partial<Record<Analysis, Chart>>>();

export function AnalysisSwitch({ chart }: { chart: Chart }) {
  const { source } = useDataset();
  const current = analysisOf(chart);
  const switchTo = useSwitch(chart);
  useLayoutEffect(() => {
    lastCharts.set(source, { ...lastCharts.get(source), [current]: chart });
  });
  return (
    <nav class="segmented analyses" aria-label="Analyses">
      {ANALYSES.map((analysis) => (
        <button
          key={analysis}
          type="button"
          aria-current={analysis === current ? "page" : undefined}
          onClick={() => switchTo(analysis)}
        >
          <Icon of={LABELS[analysis][0]} /> {LABELS[analysis][1]}
        </button>
      ))}
    </nav>
  );
}

/** Shown above paths that were opened from a funnel. */
export function BackToFunnel({ chart }: { chart: Chart }) {
  const switchTo = useSwitch(chart);
  function goBack(): void {
    focusMain();
    switchTo("funnel");
  }
  return (
    <button type="button" class="button quiet way-back" onClick={goBack}>
      <Icon of={ArrowLeft} /> Back to the funnel
    </button>
  );
}

function useSwitch(chart: Chart): (analysis: Analysis) => Promise<void> {
  const dataset = useDataset();
  const guessing = useRef<AbortController>(null);
  useLayoutEffect(() => () => guessing.current?.abort(), []);

  return async (analysis) => {
    guessing.current?.abort();
    if (analysis === analysisOf(chart)) return;
    const next = switched(chart, analysis, lastCharts.get(dataset.source)?.[analysis], dataset.info);
    if (next) return change(next);

    guessing.current = new AbortController();
    const { signal } = guessing.current;
    // If the events cannot be read, the funnel's own count then says why, and offers to try again.
    const funnel = await firstFunnel(dataset, signal).catch(() => funnelOfScope({}));
    if (!signal.aborted) change(withScope({ funnel }, scopeOf(chart)));
  };
}
