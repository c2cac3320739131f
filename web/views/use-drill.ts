import { type BucketKey, type BucketValue, toJson } from "edgefunnel";
import { breakdownName } from "../model/breakdown.js";
import { canFilterBy, drillOf, whyNoDrill } from "../model/drill.js";
import { toSpec } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import type { Side } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { usePlace } from "../state/coming-back.js";
import { useDataset } from "../state/dataset.js";
import { ignoreRepeatedClicks } from "../ui/repeated-clicks.js";
import { focusMain } from "../ui/use-focus.js";

/** The props of a button that drills into one value. */
export interface DrillProps {
  "data-place": string;
  onClick(): void;
}

/** Drills into the values of a side's breakdown. `root` goes on an element that holds the buttons. */
export function useDrill(chart: FunnelChart, { letter, funnel }: Side) {
  const change = useChangeChart();
  const { info } = useDataset();
  const { view, drill: trail = [] } = chart;
  // The breakdown of the numbers on screen, which lag behind an edit.
  const { breakdown = {} } = funnel;
  const { root, leave } = usePlace<HTMLDivElement>(toJson(["drill", view, letter, trail, breakdownName(breakdown)]));
  const canDrill = change && !whyNoDrill(funnel, info);

  /** An old table stays until an edit is counted, and a drill into the new funnel would not agree with its rows. */
  function isCurrent(): boolean {
    const shown = toJson(toSpec(funnel));
    return sidesShown(chart, info).some((side) => toJson(toSpec(side.funnel)) === shown);
  }

  /** Undefined where a drill would not give the row's numbers. */
  function drillProps({ kind, value }: BucketKey<BucketValue>): DrillProps | undefined {
    if (!canDrill || kind !== "value" || !canFilterBy(value)) return undefined;
    const id = toJson(value);

    function onClick(): void {
      if (!chart.funnel.breakdown || !isCurrent()) return;
      ignoreRepeatedClicks();
      leave(id);
      const drill = drillOf({ ...breakdown, attribution: chart.funnel.breakdown.attribution }, value);
      change?.({ funnel: { ...chart.funnel, breakdown: undefined }, drill: [...trail, drill] });
      focusMain();
      scrollTo(0, 0);
    }

    return { "data-place": id, onClick };
  }

  return { root, drillProps };
}
