// The bars are plain elements and not a canvas, so that each lines up with its numbers and turns sideways on a phone.

import type { StepReport, UserSelection } from "edgefunnel";
import type { ComponentChildren } from "preact";
import { conditionParts } from "../model/conditions.js";
import { describeDuration } from "../model/duration.js";
import { counted, formatRate, formatSum } from "../model/format.js";
import type { Step } from "../model/funnel.js";
import { requiredBefore } from "../model/funnel.js";
import { describeSelection, stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { PathsButton } from "../paths/paths-button.js";
import { Name, Names } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Count, Figure, useOpenUsers } from "./count.js";
import { quantile } from "./headline.js";
import { SideMark, sideClass } from "./side-mark.js";

interface StepProps {
  result: SideResult;
  /** From 1. */
  step: number;
}

export function StepsChart({ results }: { results: SideResult[] }) {
  const first = results[0] as SideResult;
  return (
    <Scroller label="Steps of the funnel">
      <ol class={results.length > 1 ? "steps-chart paired" : "steps-chart"}>
        {first.funnel.steps.map(({ optional }, index) => (
          <li key={index} class={optional ? "optional" : undefined}>
            <StepTitle result={first} step={index + 1} />
            {results.map((result) => (
              <div key={result.letter} class={`step-side ${sideClass(result)}`}>
                <Bar result={result} step={index + 1} />
                <Reached result={result} step={index + 1} />
              </div>
            ))}
            <StepFacts results={results} step={index + 1} />
            <PathsButton results={results} step={index + 1} />
          </li>
        ))}
      </ol>
    </Scroller>
  );
}

function StepTitle({ result: { funnel, report }, step }: StepProps) {
  const { where, optional, firstTime, within, sum } = funnel.steps[step - 1] as Step;
  const rules = [
    optional && "optional",
    firstTime && "first time only",
    within !== undefined && `within ${describeDuration(within, report.timeUnit)}`,
    funnel.order !== "any" && where?.flatMap((condition) => [" and ", ...conditionParts(condition)]).slice(1),
    sum !== undefined && `sum of ${sum}`,
  ].filter(Boolean);
  return (
    <div class="step-title">
      <span class="step-number">{step}</span>
      <Name>{stepTitle(funnel, step)}</Name>
      {rules.length > 0 && (
        <small>
          <Names parts={rules.flatMap((rule) => [" · ", rule as string | string[]].flat()).slice(1)} />
        </small>
      )}
    </div>
  );
}

/**
 * Its parts add up to the required step before, unless nobody need take it. It repeats the numbers under it, so the
 * keyboard and screen readers skip it.
 */
function Bar({ result, step }: StepProps) {
  const openUsers = useOpenUsers();
  const { steps } = result.report;
  const { count: reached, optional } = steps[step - 1] as StepReport;
  const before = requiredBefore(result.funnel, step);
  const { pending = 0, dropped = 0 } = (!optional && steps[before - 1]) || {};
  const entered = steps[0]?.count || 1;
  const parts: [kind: string, count: number, selection: UserSelection][] = [
    ["reached", reached, { step }],
    ["pending", pending, { step: before, outcome: "pending" }],
    ["dropped", dropped, { step: before, outcome: "dropped" }],
  ];
  return (
    <div class={openUsers ? "bar opens" : "bar"} aria-hidden="true">
      {parts.map(
        ([kind, count, selection]) =>
          count > 0 && (
            <i
              key={kind}
              class={`fill ${kind}`}
              aria-hidden="true"
              style={{ flexBasis: `${(100 * count) / entered}%` }}
              title={`${counted(count, nounOf(result.funnel))} ${describeSelection(result.funnel, selection)}`}
              onClick={() => openUsers?.(result, selection)}
            />
          ),
      )}
    </div>
  );
}

function Reached({ result, step }: StepProps) {
  const { count, rateFromFirst } = result.report.steps[step - 1] as StepReport;
  const reaching = { side: result, selection: { step }, count };
  return (
    <p class="reached-count">
      <SideMark letter={result.letter} />
      <Count {...reaching} />
      {!result.letter && (
        <span class="rate">
          <Figure {...reaching} about="Of those who entered">
            {formatRate(rateFromFirst)}
          </Figure>
        </span>
      )}
    </p>
  );
}

/** What happened on the way to a step from the required one before, with a column for each side. */
function StepFacts({ results, step }: { results: SideResult[]; step: number }) {
  const { funnel } = results[0] as SideResult;
  const before = requiredBefore(funnel, step);
  const { optional, sum } = funnel.steps[step - 1] as Step;
  const fact = (name: string, show: (own: StepReport, side: SideResult) => ComponentChildren) => (
    <>
      <dt>{name}</dt>
      {results.map((side) => (
        <dd key={side.letter} class={sideClass(side)} title={side.name || undefined}>
          {show(side.report.steps[step - 1] as StepReport, side)}
        </dd>
      ))}
    </>
  );
  const figure = (name: string, textOf: (own: StepReport, side: SideResult) => string) =>
    fact(name, (own, side) => (
      <Figure side={side} selection={{ step }} count={own.count}>
        {textOf(own, side)}
      </Figure>
    ));
  const lost = (name: string, outcome: "dropped" | "pending") =>
    fact(name, (_, side) => (
      <Count side={side} selection={{ step: before, outcome }} count={side.report.steps[before - 1]?.[outcome] ?? 0} />
    ));
  const ofSum = sum !== undefined && figure("Sum", (own) => formatSum(own.sum));
  if (step === 1) return ofSum ? <dl class="facts">{ofSum}</dl> : <p class="facts hint">{nounOf(funnel)}s entered</p>;
  return (
    <dl class="facts">
      {results.length > 1 && figure("Overall", ({ rateFromFirst }) => formatRate(rateFromFirst))}
      {figure(`From step ${before}`, ({ rateFromPrevious }) => formatRate(rateFromPrevious))}
      {!optional && lost("Dropped", "dropped")}
      {!optional && lost("Pending", "pending")}
      {figure("Median", ({ timeToConvert }, { report }) => quantile(timeToConvert, "median", report.timeUnit))}
      {ofSum}
    </dl>
  );
}
