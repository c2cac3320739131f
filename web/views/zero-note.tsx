// Says why a step is empty, by running the funnel again without one rule at a time.

import { Info } from "lucide";
import type { Source } from "../data/source.js";
import { replaceStep } from "../model/edits.js";
import { counted } from "../model/format.js";
import { type Funnel, type Step, toSpec } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { eventsName } from "../model/match.js";
import { stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { DAY_MS, dataDurationMs } from "../model/time.js";
import { useChangeChart } from "../state/change-chart.js";
import { type OpenDataset, useAnswer, useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { SideName } from "./side-mark.js";

interface Cause {
  message: string;
  relaxed?: Funnel;
}

export function ZeroNote({ chart, result }: { chart: FunnelChart; result: SideResult }) {
  const step = result.report.steps.findIndex(({ count }) => count === 0) + 1;
  return step > 0 && !result.report.missingShards ? <Diagnosis chart={chart} result={result} step={step} /> : null;
}

function Diagnosis({ chart, result, step }: { chart: FunnelChart; result: SideResult; step: number }) {
  const change = useChangeChart();
  const dataset = useDataset();
  const { funnel } = result;
  const cause = useAnswer([funnel, step], (signal) => findCause(dataset, funnel, step, signal));
  const { message = "", relaxed } = (!cause.isStale && cause.value) || {};
  // With a comparison or a drill, the funnel on screen is not the one in the builder.
  const canApply = change && relaxed && !result.letter && !chart.drill;
  return (
    <div class="notice" role="status">
      <Icon of={Info} />
      <div>
        <SideName side={result} />
        <strong>
          Nobody reached <bdi>{stepTitle(funnel, step)}</bdi>
        </strong>
        <p class="message">{cause.isRunning ? "Looking for the reason…" : message}</p>
      </div>
      {canApply && (
        <button type="button" class="button" onClick={() => change({ funnel: relaxed })}>
          Lift that rule
        </button>
      )}
    </div>
  );
}

/** Removes one rule at a time, until somebody reaches the step. */
async function findCause(
  { source, info }: OpenDataset,
  funnel: Funnel,
  step: number,
  signal: AbortSignal,
): Promise<Cause> {
  if (info.rows === 0) return { message: "The dataset has no events yet." };
  for (const own of funnel.order === "any" ? funnel.steps : funnel.steps.slice(step - 1, step)) {
    if (await isInData(source, own, funnel, signal)) continue;
    return { message: `The data has no event named ${eventsName(own)}.` };
  }

  const relaxations = relaxationsOf(funnel, step, `${Math.floor(dataDurationMs(info) / DAY_MS) + 1}d`);
  for (const { rule, relax } of relaxations) {
    const relaxed = relax(funnel);
    const { steps } = await source.analyze(toSpec({ ...relaxed, breakdown: undefined, trend: undefined }), signal);
    const count = steps[step - 1]?.count ?? 0;
    if (count > 0) return { message: `Without ${rule}, ${counted(count, nounOf(funnel))} would.`, relaxed };
  }
  if (relaxations.length > 1)
    return { message: "No single rule is the cause: lifting any one of them changes nothing." };
  return {
    message: "The event is in the data, but nobody did it after the steps before, however long they are given.",
  };
}

async function isInData(source: Source, { event }: Step, { window }: Funnel, signal: AbortSignal): Promise<boolean> {
  return (await source.analyze(toSpec({ steps: [{ event }], window }), signal)).steps[0]?.count !== 0;
}

/** A rule that could be the reason for an empty step. */
interface Relaxation {
  /** Completes the phrase "Without". */
  rule: string;
  relax(funnel: Funnel): Funnel;
}

const WHOLE_FUNNEL: [rule: string, inForce: (funnel: Funnel) => unknown, without: Partial<Funnel>][] = [
  ["the filter on all events", ({ where }) => where, { where: undefined }],
  ["the dates", ({ from, to, asOf }) => from ?? to ?? asOf, { from: undefined, to: undefined, asOf: undefined }],
  ["the cohort", ({ cohort }) => cohort, { cohort: undefined }],
  ["the exclusions", ({ exclude }) => exclude?.length, { exclude: undefined }],
  ["the strict order", ({ order }) => order === "strict", { order: undefined }],
  ["the longest wait between steps", ({ maxStepDuration }) => maxStepDuration, { maxStepDuration: undefined }],
  ["the same value at every step", ({ holdConstant }) => holdConstant?.length, { holdConstant: undefined }],
  ["the rule against a shared instant", ({ strictIncrease }) => strictIncrease, { strictIncrease: undefined }],
];

/** The likeliest first. `step` counts from 1, and `longestWindow` covers all the data. */
function relaxationsOf(funnel: Funnel, step: number, longestWindow: Funnel["window"]): Relaxation[] {
  const filters = funnel.steps.slice(0, step).flatMap((own, index): Relaxation[] => {
    const relax = (given: Funnel) => replaceStep(given, index, { ...own, where: undefined });
    return own.where ? [{ rule: `the filter on step ${index + 1}`, relax }] : [];
  });
  const others = WHOLE_FUNNEL.filter(([, inForce]) => inForce(funnel)).map(([rule, , without]): Relaxation => {
    return { rule, relax: (given) => ({ ...given, ...without }) };
  });
  const window: Relaxation = { rule: "the time limit", relax: (given) => ({ ...given, window: longestWindow }) };
  return [...filters.toReversed(), ...others, ...(step > 1 ? [window] : [])];
}
