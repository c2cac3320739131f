// Rules of a funnel that cannot be used together. A control says so before it is pressed, and the engine is never asked.

import { type ExperimentSpec, toJson } from "edgefunnel";
import { listed } from "./format.js";
import type { Funnel, Step } from "./funnel.js";
import type { FunnelChart } from "./funnel-chart.js";
import { nounOf } from "./sides.js";
import type { Edit } from "./step-order.js";

interface Rule {
  name: string;
  isRuledOut(funnel: Funnel): unknown;
  without(funnel: Funnel): Partial<Funnel>;
}

const isAnyOrder = ({ order }: Funnel) => order === "any";

const RULES: Rule[] = [
  {
    name: "exclusions",
    isRuledOut: (funnel) => isAnyOrder(funnel) && funnel.exclude?.length,
    without: () => ({ exclude: undefined }),
  },
  {
    name: "the longest wait between steps",
    isRuledOut: (funnel) => isAnyOrder(funnel) && funnel.maxStepDuration,
    without: () => ({ maxStepDuration: undefined }),
  },
  stepRule("steps' time limits", "within", isAnyOrder),
  stepRule("first-time rules", "firstTime", isAnyOrder),
  stepRule("sums", "sum", isAnyOrder),
  stepRule("the rule that a step is optional", "optional", ({ order = "sequential" }) => order !== "sequential"),
  {
    name: "a funnel of its own for each value",
    isRuledOut: (funnel) => isAnyOrder(funnel) && funnel.breakdown?.attribution === "each",
    without: ({ breakdown }) => ({ breakdown: { ...breakdown, attribution: undefined } }),
  },
  {
    name: "the experiment",
    isRuledOut: (funnel) => funnel.experiment && nounOf(funnel) !== "user",
    without: () => ({ experiment: undefined }),
  },
];

/** The rules that the funnel's order, or what it counts, rules out: "exclusions and sums". Empty if there is none. */
export function conflictsIn(funnel: Funnel): string {
  return listed(RULES.filter(({ isRuledOut }) => isRuledOut(funnel)).map(({ name }) => name));
}

export function withoutConflicts(funnel: Funnel): Edit {
  const conflicts = conflictsIn(funnel);
  const fitted = { ...funnel };
  for (const { isRuledOut, without } of RULES) {
    if (isRuledOut(fitted)) Object.assign(fitted, without(fitted));
  }
  return { changes: { funnel: fitted }, losses: conflicts ? [`Removed ${conflicts}.`] : [] };
}

/** Its test needs each user to count once. */
export function withExperiment({ funnel }: FunnelChart, experiment: ExperimentSpec | undefined): Edit {
  if (!experiment || nounOf(funnel) === "user") return { changes: { funnel: { ...funnel, experiment } }, losses: [] };
  return {
    changes: { funnel: { ...funnel, experiment, count: undefined, unit: undefined } },
    losses: ["The funnel now counts users, as an experiment needs."],
  };
}

/**
 * The numbers of two steps that differ, though one takes every event of the other, or of one of its names. They cannot
 * be counted in any order. Whether two filters overlap, only the data can tell.
 */
export function overlappingSteps({ steps }: Funnel): [number, number] | undefined {
  const covers = (wide: Step, { event }: Step) =>
    !wide.where && (wide.event.length === 0 || event.some((name) => wide.event.includes(name)));
  for (const [index, step] of steps.entries()) {
    const earlier = steps.slice(0, index).findIndex((other) => {
      return (covers(step, other) || covers(other, step)) && matchText(step) !== matchText(other);
    });
    if (earlier >= 0) return [earlier + 1, index + 1];
  }
  return undefined;
}

/** Whether two steps that differ can take the same event, if only their filters let them. */
export function mayOverlap({ steps }: Funnel): boolean {
  const sharesEvent = (a: Step, b: Step) => a.event.length === 0 || a.event.some((name) => b.event.includes(name));
  return steps.some((a) => steps.some((b) => sharesEvent(a, b) && matchText(a) !== matchText(b)));
}

/** The numbers of the two steps that one row matched, if that is why the engine refused a funnel. */
export function overlapIn(error: Error | undefined): [number, number] | undefined {
  const [, first, second] = /a row matches steps (\d+) and (\d+)/.exec(error?.message ?? "") ?? [];
  return first ? [Number(first), Number(second)] : undefined;
}

function matchText({ event, where }: Step): string {
  return toJson([event, where]);
}

/** Undefined if the step may be optional. */
export function whyNotOptional({ funnel, drill = [] }: FunnelChart, number: number): string | undefined {
  const { steps, order = "sequential", exclude = [], breakdown } = funnel;
  if (number === 1 || number === steps.length) return "The first and the last step cannot be.";
  if (order !== "sequential") return 'Choose "in order" first.';
  if (exclude.some(({ after, before }) => after === number || before === number)) {
    return "First move the exclusion that starts or ends here.";
  }
  if (breakdown?.step === number) return "First take the breakdown's value at another step.";
  return drill.some(({ step }) => step === number) ? "First leave the drill into this step." : undefined;
}

function stepRule(name: string, field: keyof Step, isRefused: (funnel: Funnel) => boolean): Rule {
  return {
    name,
    isRuledOut: (funnel) => isRefused(funnel) && funnel.steps.some((step) => step[field] !== undefined),
    without: ({ steps }) => ({ steps: steps.map((step) => ({ ...step, [field]: undefined })) }),
  };
}
