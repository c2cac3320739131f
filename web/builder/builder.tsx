import { segmentsOf, withSegments } from "../model/compare.js";
import type { Filter } from "../model/conditions.js";
import { counted } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { describeRules } from "../model/rule-words.js";
import { zoneOf } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { CohortEditor } from "./cohort-editor.js";
import { CompareEditor } from "./compare-editor.js";
import { Filters } from "./filters.js";
import { BuilderFrame } from "./frame.js";
import { MoreRules } from "./more-rules.js";
import { Sentence } from "./sentence.js";
import { StepList } from "./step-list.js";

export function Builder({ funnel }: { funnel: Funnel }) {
  const { info } = useDataset();
  const chart: FunnelChart = { ...route.value, funnel };
  const { compare } = chart;
  const onChange = (edited: Funnel) => change({ funnel: edited });
  // While segments are compared, the filter on all events is what the two have in common.
  const segments = compare?.by === "segment" ? segmentsOf(funnel.where, compare.where) : undefined;
  const where = segments ? segments.shared : funnel.where;

  function setWhere(edited: Filter | undefined): void {
    change(segments ? withSegments(funnel, { ...segments, shared: edited }) : { funnel: { ...funnel, where: edited } });
  }

  return (
    <BuilderFrame
      label="Funnel builder"
      head={<Sentence chart={chart} />}
      folded={`${counted(funnel.steps.length, "step")} and filters`}
      rules={describeRules({ ...funnel, where }, info)}
    >
      <section>
        <h2>Steps</h2>
        <StepList chart={chart} />
      </section>
      <section>
        <h2>Only events where</h2>
        <Filters label="Add filter to all events" where={where} onChange={setWhere} />
      </section>
      <section>
        <h2>Only users who</h2>
        <CohortEditor
          cohort={funnel.cohort}
          timeZone={zoneOf(funnel)}
          onChange={(cohort) => onChange({ ...funnel, cohort })}
        />
      </section>
      <section>
        <h2>Compare</h2>
        <CompareEditor chart={chart} />
      </section>
      <section>
        <MoreRules funnel={funnel} onChange={onChange} />
      </section>
    </BuilderFrame>
  );
}
