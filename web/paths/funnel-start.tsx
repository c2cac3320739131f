// The anchor of paths that start from a funnel: which of its numbers they are the paths of.

import type { Funnel } from "../model/funnel.js";
import { type FunnelStart, type Paths, withAnchor } from "../model/paths.js";
import { describeFunnelStart } from "../model/paths-words.js";
import { stepTitle } from "../model/selection.js";
import { useDataset } from "../state/dataset.js";
import { offerUndo } from "../state/undo.js";
import { Name } from "../ui/name.js";
import { RemoveButton } from "../ui/remove-button.js";
import { Select } from "../ui/select.js";

const OUTCOMES = [
  ["converted", "Reached"],
  ["dropped", "Dropped after"],
  ["pending", "Are pending after"],
] as const;

interface Props {
  paths: Paths;
  start: FunnelStart;
  onChange(paths: Paths): void;
}

export function FunnelStartEditor({ paths, start, onChange }: Props) {
  const { info } = useDataset();
  const { funnel, selection } = start;
  const { step, outcome = "converted" } = selection;
  const steps = funnel.steps.map((_, index) => [index + 1, `${index + 1}. ${stepTitle(funnel, index + 1)}`] as const);
  const outcomes = OUTCOMES.filter(([own]) => own === "converted" || own === outcome || canStopAt(funnel, step));
  const select = (next: FunnelStart["selection"]) => onChange({ ...paths, anchor: { funnel, selection: next } });

  function selectStep(next: number): void {
    // A time to convert is that of the step it was chosen for.
    select({
      ...selection,
      step: next,
      outcome: canStopAt(funnel, next) ? outcome : undefined,
      timeToConvert: undefined,
    });
  }

  function leaveFunnel(): void {
    const { event = [], where, label } = funnel.steps[step - 1] ?? {};
    onChange(withAnchor(paths, { event, where, label }));
    offerUndo("The paths are now those of everyone with that event.", () => onChange(paths));
  }

  return (
    <div class="step funnel-start">
      <div class="row">
        <strong>Those in a funnel who</strong>
        <RemoveButton label="Remove the funnel, and keep the event" onRemove={leaveFunnel} />
      </div>
      <Select
        label="Outcome"
        options={outcomes}
        value={outcome}
        onChange={(next) => select({ ...selection, outcome: next })}
      />
      <Select label="Step of the funnel" options={steps} value={step} onChange={selectStep} />
      <ul class="hint">
        {describeFunnelStart(start, info).map((rule, index) => (
          <li key={index}>
            <Name>{rule}</Name>
          </li>
        ))}
      </ul>
    </div>
  );
}

/** Nobody drops after the last step, or after one that they need not do. */
function canStopAt({ steps }: Funnel, step: number): boolean {
  return step < steps.length && !steps[step - 1]?.optional;
}
