import { useState } from "preact/hooks";
import { type Segments, segmentsOf, withoutComparison, withPeriodBefore, withSegments } from "../model/compare.js";
import type { Dates } from "../model/dates.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { lazy } from "../ui/lazy.js";
import { Segmented } from "../ui/select.js";
import { SideMark } from "../views/side-mark.js";
import { applyEdit } from "./apply-edit.js";
import { DatesSetting } from "./dates-editor.js";
import { Filters } from "./filters.js";
import { OPENING } from "./setting.js";

const ExperimentSection = lazy(() => import("./experiment-section.js"), "ExperimentSection", OPENING);

const KINDS = [
  [undefined, "Off"],
  ["segment", "Segments"],
  ["period", "Periods"],
  ["experiment", "Variants"],
] as const;
type Kind = (typeof KINDS)[number][0];

/** Compares two segments, two periods, or the variants of an experiment. A link may have an experiment with either. */
export function CompareEditor({ chart }: { chart: FunnelChart }) {
  const { info } = useDataset();
  const { funnel, compare } = chart;
  const [isAddingExperiment, setAddingExperiment] = useState(false);
  const showsExperiment = funnel.experiment !== undefined || (isAddingExperiment && !compare);
  const kind = compare?.by ?? (showsExperiment ? "experiment" : undefined);
  const segments = compare?.by === "segment" ? segmentsOf(funnel.where, compare.where) : undefined;

  function start(next: Kind): void {
    if (next === kind) return;
    setAddingExperiment(next === "experiment");
    const endsExperiment = kind === "experiment" && funnel.experiment;
    const plain = withoutComparison(endsExperiment ? { ...funnel, experiment: undefined } : funnel, compare);
    const off = { funnel: plain, compare: undefined };
    const changes = next === "segment" ? withSegments(plain, { shared: plain.where }) : off;
    const losses = [];
    if (segments?.a || segments?.b) losses.push("Removed the filters of A and B.");
    if (endsExperiment) losses.push("Removed the experiment.");
    applyEdit(chart, { changes: next === "period" ? withPeriodBefore(plain, info) : changes, losses });
  }

  const setSegments = (changes: Segments) => change(withSegments(funnel, { ...segments, ...changes }));
  const setDates = (dates: Dates) => change({ funnel: { ...funnel, ...dates } });

  return (
    <>
      <Segmented label="Compare" options={KINDS} value={kind} onChange={start} />
      {segments && (
        <div class="sides">
          <SideMark letter="A" />
          <Filters label="Add filter to A" where={segments.a} onChange={(a) => setSegments({ a })} />
          <SideMark letter="B" />
          <Filters label="Add filter to B" where={segments.b} onChange={(b) => setSegments({ b })} />
        </div>
      )}
      {compare?.by === "period" && (
        <div class="sides">
          <SideMark letter="A" />
          <DatesSetting label="Dates of A" range={funnel} hasZone={false} onChange={setDates} />
          <SideMark letter="B" />
          <DatesSetting
            label="Dates of B"
            range={{ ...funnel, from: compare.from, to: compare.to }}
            hasZone={false}
            onChange={(dates) => change({ funnel, compare: { ...compare, ...dates } })}
          />
        </div>
      )}
      {showsExperiment && <ExperimentSection chart={chart} />}
    </>
  );
}
