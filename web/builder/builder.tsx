import { ChevronDown, SlidersHorizontal } from "lucide";
import { useState } from "preact/hooks";
import { counted } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { zoneOf } from "../model/zone.js";
import { change, route } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { CohortEditor } from "./cohort-editor.js";
import { CompareEditor } from "./compare-editor.js";
import { Filters } from "./filters.js";
import { MoreRules } from "./more-rules.js";
import { Sentence } from "./sentence.js";
import { StepList } from "./step-list.js";

export function Builder({ funnel }: { funnel: Funnel }) {
  const { compare } = route.value;
  // Only a narrow screen folds the builder away.
  const [isUnfolded, setUnfolded] = useState(false);
  const editor = { funnel, onChange: (edited: Funnel) => change({ funnel: edited }) };

  return (
    <aside class={isUnfolded ? "builder unfolded" : "builder"} aria-label="Funnel builder">
      <Sentence {...editor} />
      <button type="button" class="button unfold" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
        <Icon of={SlidersHorizontal} /> Edit the {counted(funnel.steps.length, "step")} and filters
        <Icon of={ChevronDown} />
      </button>
      <section>
        <h2>Steps</h2>
        <StepList {...editor} />
      </section>
      {compare?.by !== "segment" && (
        <section>
          <h2>Only events where</h2>
          <Filters
            label="Add filter to all events"
            where={funnel.where}
            onChange={(where) => editor.onChange({ ...funnel, where })}
          />
        </section>
      )}
      <section>
        <h2>Only users who</h2>
        <CohortEditor
          cohort={funnel.cohort}
          timeZone={zoneOf(funnel)}
          onChange={(cohort) => editor.onChange({ ...funnel, cohort })}
        />
      </section>
      <section>
        <h2>Compare</h2>
        <CompareEditor {...editor} compare={compare} />
      </section>
      <section>
        <MoreRules {...editor} />
      </section>
    </aside>
  );
}
