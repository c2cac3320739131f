// Changes to one step of a funnel. step-order.ts adds, removes and moves steps.

import type { Funnel, Step } from "./funnel.js";
import type { Match } from "./match.js";

/** The props of anything that edits the funnel. */
export interface Editor {
  funnel: Funnel;
  onChange(funnel: Funnel): void;
}

export function replaceStep(funnel: Funnel, index: number, step: Step): Funnel {
  return { ...funnel, steps: funnel.steps.with(index, step) };
}

/** A step's own name was given for its events, so it goes when one of those does. */
export function withMatch(step: Step, match: Match): Step {
  const keepsEvents = step.event.every((event) => match.event.includes(event));
  const isAnyEventAsBefore = (step.event.length === 0) === (match.event.length === 0);
  return { ...step, ...match, label: keepsEvents && isAnyEventAsBefore ? step.label : undefined };
}
