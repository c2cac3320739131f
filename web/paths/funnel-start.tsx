// The anchor of paths that start from a funnel: which of its numbers they are the paths of.

import type { DatasetInfo } from "edgefunnel";
import { describeDuration } from "../model/duration.js";
import { type Funnel, stepName, trendZoneOf } from "../model/funnel.js";
import { type FunnelStart, type Paths, withAnchor } from "../model/paths.js";
import { periodName } from "../model/periods.js";
import { describeRules } from "../model/rule-words.js";
import { bucketName, stepTitle, timeRangeName } from "../model/selection.js";
import { unitOf } from "../model/time.js";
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
const ORDERS = { sequential: "in order", strict: "one right after another", any: "in any order" };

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

/** The funnel in words, apart from its scope. */
export function describeFunnelStart({ funnel, selection }: FunnelStart, info: DatasetInfo): string[] {
  const { steps, order = "sequential", window, trend } = funnel;
  const { bucket, period, timeToConvert } = selection;
  const unit = unitOf(info);
  const periods = trend && { ...trend, timeZone: trendZoneOf(funnel) };
  return [
    `${steps.map(stepName).join(" → ")}, ${ORDERS[order]} within ${describeDuration(window, unit)}`,
    ...describeRules({ ...funnel, where: undefined, cohort: undefined, asOf: undefined }, info),
    ...(bucket ? [`Only the breakdown's row ${bucketName(bucket)}`] : []),
    ...(period !== undefined && periods ? [`Only those who entered in ${periodName(period, unit, periods)}`] : []),
    ...(timeToConvert ? [`Only those who took ${timeRangeName(timeToConvert, unit)}`] : []),
  ];
}

/** Nobody drops after the last step, or after one that they need not do. */
function canStopAt({ steps }: Funnel, step: number): boolean {
  return step < steps.length && !steps[step - 1]?.optional;
}
