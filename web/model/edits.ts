// Changes to a funnel's steps that keep the step numbers elsewhere in it meaningful.

import type { Exclusion, Funnel, Step } from "./funnel.js";

export function replaceStep(funnel: Funnel, index: number, step: Step): Funnel {
  return { ...funnel, steps: funnel.steps.with(index, step) };
}

export function insertStep(funnel: Funnel, index: number, step: Step): Funnel {
  const steps = funnel.steps.toSpliced(index, 0, step);
  const shifted = (number?: number) => (number && number > index ? number + 1 : number);
  const exclude = funnel.exclude?.map((rule) => ({ ...rule, after: shifted(rule.after), before: shifted(rule.before) }));
  const breakdown = funnel.breakdown && { ...funnel.breakdown, step: shifted(funnel.breakdown.step) };
  return { ...funnel, steps, exclude, breakdown };
}

/** An exclusion goes too if no pair of its steps is left. */
export function removeStep(funnel: Funnel, index: number): Funnel {
  const steps = funnel.steps.toSpliced(index, 1);
  const removed = index + 1;
  const exclude = funnel.exclude
    ?.map((rule) => ({
      ...rule,
      after: rule.after && rule.after > removed ? rule.after - 1 : rule.after,
      before: rule.before && rule.before >= removed ? rule.before - 1 : rule.before,
    }))
    .filter((rule) => spanOf(rule, steps).after < spanOf(rule, steps).before);
  const step = funnel.breakdown?.step;
  const breakdown = funnel.breakdown && { ...funnel.breakdown, step: step && step >= removed ? step - 1 || 1 : step };
  return { ...funnel, steps, exclude, breakdown };
}

/** Exclusions and the breakdown keep their step numbers. */
export function moveStep(funnel: Funnel, from: number, to: number): Funnel {
  return { ...funnel, steps: funnel.steps.toSpliced(from, 1).toSpliced(to, 0, funnel.steps[from] as Step) };
}

export function spanOf({ after = 1, before }: Exclusion, steps: readonly Step[]): { after: number; before: number } {
  return { after, before: before ?? steps.length };
}
