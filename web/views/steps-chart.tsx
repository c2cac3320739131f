// The bars are plain elements and not a canvas, so that each lines up with its numbers and turns sideways on a phone.

import type { StepReport, UserSelection } from "edgefunnel";
import { useContext } from "preact/hooks";
import { describeWhere } from "../model/conditions.js";
import { counted, formatRate } from "../model/format.js";
import { describeSelection, stepTitle } from "../model/selection.js";
import { nounOf, type Outcome } from "../model/sides.js";
import { Scroller } from "../ui/scroller.js";
import { Count, OpenUsers } from "./count.js";
import { Legend } from "./legend.js";
import { SideMark, sideClass } from "./side-mark.js";
import { StepFacts } from "./step-facts.js";

interface StepProps {
  outcome: Outcome;
  /** From 1. */
  step: number;
}

export function StepsChart({ outcomes }: { outcomes: Outcome[] }) {
  const { funnel } = outcomes[0] as Outcome;
  return (
    <>
      <Scroller label="Steps of the funnel">
        <ol class={outcomes.length > 1 ? "steps-chart paired" : "steps-chart"}>
          {funnel.steps.map(({ where }, index) => (
            <li key={index}>
              <div class="step-title" title={stepTitle(funnel, index + 1)}>
                <span class="step-number">{index + 1}</span>
                <bdi class="clipped">{stepTitle(funnel, index + 1)}</bdi>
                {where && funnel.order !== "any" && <small class="clipped">{describeWhere(where)}</small>}
              </div>
              {outcomes.map((outcome) => (
                <div key={outcome.letter} class={`step-side ${sideClass(outcome)}`}>
                  <Bar outcome={outcome} step={index + 1} />
                  <Reached outcome={outcome} step={index + 1} />
                </div>
              ))}
              {index > 0 ? (
                <StepFacts outcomes={outcomes} step={index + 1} />
              ) : (
                <p class="facts hint">{nounOf(funnel)}s entered</p>
              )}
            </li>
          ))}
        </ol>
      </Scroller>
      <Legend />
    </>
  );
}

/** As high as the step before. It only repeats the numbers under it, so the keyboard and screen readers skip it. */
function Bar({ outcome, step }: StepProps) {
  const openUsers = useContext(OpenUsers);
  const { steps } = outcome.report;
  const { pending = 0, dropped = 0 } = steps[step - 2] ?? {};
  const entered = steps[0]?.count || 1;
  const parts: [kind: string, count: number, selection: UserSelection][] = [
    ["reached", steps[step - 1]?.count ?? 0, { step }],
    ["pending", pending, { step: step - 1, outcome: "pending" }],
    ["dropped", dropped, { step: step - 1, outcome: "dropped" }],
  ];
  return (
    <div class={openUsers ? "bar opens" : "bar"} aria-hidden="true">
      {parts.map(([kind, count, selection]) => (
        <i
          key={kind}
          class={count > 0 ? `fill ${kind}` : undefined}
          aria-hidden="true"
          style={{ flexBasis: `${(100 * count) / entered}%` }}
          title={`${counted(count, nounOf(outcome.funnel))} ${describeSelection(outcome.funnel, selection)}`}
          onClick={() => openUsers?.(outcome, selection)}
        />
      ))}
    </div>
  );
}

function Reached({ outcome, step }: StepProps) {
  const { count, rateFromFirst } = outcome.report.steps[step - 1] as StepReport;
  return (
    <p class="reached-count">
      <SideMark letter={outcome.letter} />
      <Count side={outcome} selection={{ step }} count={count} />
      {!outcome.letter && (
        <span class="rate" title="Of those who entered">
          {formatRate(rateFromFirst)}
        </span>
      )}
    </p>
  );
}
