import type { ExperimentSpec } from "edgefunnel";
import { FlaskConical, Plus } from "lucide";
import { withExperiment } from "../model/conflicts.js";
import { MAX_STEPS, type Step, stepName } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import type { Match } from "../model/match.js";
import { insertStep } from "../model/step-order.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { RemoveButton } from "../ui/remove-button.js";
import { applyEdit } from "./apply-edit.js";
import { ExperimentEditor } from "./experiment-editor.js";
import { AddMatch } from "./match-editor.js";

/** A funnel's experiment, or a button that starts one. */
export function ExperimentSection({ chart }: { chart: FunnelChart }) {
  const { experiment, steps } = chart.funnel;
  const remove = () => applyEdit(chart, withExperiment(chart, undefined), "Removed the experiment.");
  const trigger = experiment ? (
    <Name>{`${experiment.column}, against ${experiment.control}`}</Name>
  ) : (
    <>
      <Icon of={Plus} /> Set up the experiment
    </>
  );

  /** A new experiment opens its result. */
  function setExperiment(next: ExperimentSpec): void {
    const { changes, losses } = withExperiment(chart, next);
    applyEdit(chart, { changes: experiment ? changes : { ...changes, view: "experiment", step: undefined }, losses });
  }

  function addExposure(match: Match): void {
    applyEdit(chart, insertStep(chart, 0, match));
  }

  // The button is the same element before and after there is an experiment, so its panel stays open.
  return (
    <div class={experiment ? "step experiment" : undefined}>
      <div class="match">
        {experiment && <Icon of={FlaskConical} />}
        <Popover class={experiment ? "event-button" : "button quiet"} trigger={trigger} title="Experiment">
          {() => <ExperimentEditor value={experiment} onChange={setExperiment} />}
        </Popover>
        {experiment && <RemoveButton label="Remove the experiment" onRemove={remove} />}
      </div>
      {experiment && (
        <div class="exposure">
          <p class="hint">
            Users are exposed at step 1, <Name>{stepName(steps[0] as Step)}</Name>.
          </p>
          {steps.length < MAX_STEPS && <AddMatch icon={Plus} name="Put an exposure event first" add={addExposure} />}
        </div>
      )}
    </div>
  );
}
