import { segmentsOf, withSegments } from "../model/compare.js";
import type { Filter } from "../model/conditions.js";
import { counted } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { describeRules } from "../model/rule-words.js";
import type { Scope } from "../model/scope.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { CompareEditor } from "./compare-editor.js";
import { BuilderFrame } from "./frame.js";
import { MoreRules } from "./more-rules.js";
import { ScopeSections } from "./scope-sections.js";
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

  const editScope = (changes: Scope) =>
    "where" in changes ? setWhere(changes.where) : onChange({ ...funnel, ...changes });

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
      <ScopeSections scope={{ ...funnel, where }} onChange={editScope} />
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
