// Adds, removes and moves steps. Whatever names a step by its number goes on naming that step, or is told as lost.

import type { Breakdown } from "./breakdown.js";
import { type Exclusion, type Step, stepName } from "./funnel.js";
import type { FunnelChart } from "./funnel-chart.js";
import { eventsName } from "./match.js";
import { valueName } from "./selection.js";

export interface Edit {
  changes: Partial<FunnelChart> & Pick<FunnelChart, "funnel">;
  /** A sentence for each thing that the edit changed besides what was asked. */
  losses: string[];
}

/** The steps after an edit. A number is the step that had it before, and anything else is a new step. */
type Arrangement = (number | Step)[];

interface Renumbering {
  steps: Step[];
  /** A step's new number. Undefined if it is gone. */
  follow(number: number): number | undefined;
  losses: string[];
}

export function insertStep(chart: FunnelChart, index: number, step: Step): Edit {
  return rearrange(chart, numbersOf(chart).toSpliced(index, 0, step));
}

export function removeStep(chart: FunnelChart, index: number): Edit {
  return rearrange(chart, numbersOf(chart).toSpliced(index, 1));
}

export function moveStep(chart: FunnelChart, from: number, to: number): Edit {
  const others = numbersOf(chart).toSpliced(from, 1);
  return rearrange(chart, others.toSpliced(to, 0, from + 1));
}

function numbersOf({ funnel }: FunnelChart): Arrangement {
  return funnel.steps.map((_, index) => index + 1);
}

function rearrange(chart: FunnelChart, arrangement: Arrangement): Edit {
  const { funnel } = chart;
  const losses: string[] = [];
  const steps = arrangement.map((item, index) => {
    const step = typeof item === "number" ? (funnel.steps[item - 1] as Step) : item;
    return fitToPlace(step, index, arrangement.length, losses);
  });
  const byStep = { steps, losses, follow: (number: number) => arrangement.indexOf(number) + 1 || undefined };
  // In any order, a number stands for the step that came k-th, whichever that is.
  const byPlace = { steps, losses, follow: (number: number) => (number <= steps.length ? number : undefined) };
  const renumbering = funnel.order === "any" ? byPlace : byStep;

  const exclude = funnel.exclude?.flatMap((rule) => followExclusion(rule, byStep));
  const breakdown = funnel.breakdown && followBreakdown(funnel.breakdown, renumbering);
  const drill = (chart.drill ?? []).flatMap((own) => {
    const step = renumbering.follow(own.step);
    if (step === undefined) losses.push(`The drill into ${valueName(own.value)} went with its step.`);
    return step === undefined ? [] : [{ ...own, step }];
  });
  const step = chart.step && renumbering.follow(chart.step);
  if (chart.step && !step) losses.push("The view was about that step, and is back at its start.");
  const changes = {
    funnel: { ...funnel, steps, exclude, breakdown },
    drill: drill.length > 0 ? drill : undefined,
    step,
  };
  return { changes, losses };
}

function fitToPlace(step: Step, index: number, count: number, losses: string[]): Step {
  const fitted = { ...step };
  if (index === 0 && step.within !== undefined) {
    fitted.within = undefined;
    losses.push(`${stepName(step)} is now first, so it has no time limit.`);
  }
  if (step.optional && (index === 0 || index === count - 1)) {
    fitted.optional = undefined;
    losses.push(`${stepName(step)} is now ${index === 0 ? "first" : "last"}, so it is no longer optional.`);
  }
  return fitted;
}

/** If one of its ends is removed, it keeps what is left of its stretch. */
function followExclusion(rule: Exclusion, { steps, follow, losses }: Renumbering): Exclusion[] {
  const [start, end] = [follow(rule.after), follow(rule.before)];
  if (start && end) return [{ ...rule, after: Math.min(start, end), before: Math.max(start, end) }];

  const stretch = Array.from(
    { length: rule.before - rule.after + 1 },
    (_, offset) => follow(rule.after + offset) ?? [],
  );
  const required = stretch.flat().filter((number) => !steps[number - 1]?.optional);
  const [after = 0, before = 0] = [required[0], required.at(-1)];
  const name = `The exclusion of ${eventsName(rule)}`;
  if (after === before) {
    losses.push(`${name} went with it.`);
    return [];
  }
  const [first, last] = [after, before].map((number) => stepName(steps[number - 1] as Step));
  losses.push(`${name} is now between ${first} and ${last}.`);
  return [{ ...rule, after, before }];
}

function followBreakdown(breakdown: Breakdown, { steps, follow, losses }: Renumbering): Breakdown {
  const step = follow(breakdown.step ?? 1);
  if (step === undefined) losses.push(`The breakdown now takes its value at ${stepName(steps[0] as Step)}.`);
  return { ...breakdown, step: step === 1 ? undefined : step };
}
