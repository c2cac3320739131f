import type { Experiment, Variant } from "edgefunnel";
import { formatPoints, formatRate, NOTHING } from "../model/format.js";
import { stepTitle, valueName } from "../model/selection.js";
import type { SideResult } from "../model/sides.js";
import { axisAroundZero, directionOf, formatLift, formatP, isMismatched, type Range } from "../model/significance.js";
import { Interval } from "../ui/interval.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Count } from "../views/count.js";

const VERDICTS = { higher: "Significantly higher", lower: "Significantly lower", unclear: "Not significant" };

export interface CardProps {
  result: SideResult;
  experiment: Experiment;
}

export function VariantsTable({ result, experiment, hasControl }: CardProps & { hasControl: boolean }) {
  const { variants } = experiment;
  const rates = variants.flatMap(({ interval }) => interval);
  const rateAxis: Range = [Math.min(...rates), Math.max(...rates)];
  const liftAxis = axisAroundZero(variants.flatMap(({ liftInterval }) => (liftInterval ? [liftInterval] : [])));
  return (
    <Scroller label={`Variants table ${result.letter ?? ""}`}>
      <table class="numbers comparison variants">
        <thead>
          <tr>
            {["Variant", "Result", "Lift", "Conversion"].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {variants.map((variant, index) => (
            <tr key={index}>
              <th scope="row">
                <Name>{nameOf(variant)}</Name>
                <small>
                  <VariantCount result={result} variant={variant} step={variant.counts.length} /> of{" "}
                  <VariantCount result={result} variant={variant} step={1} />
                </small>
              </th>
              {hasControl && index > 0 ? (
                <Comparison variant={variant} axis={liftAxis} isTrusted={!isMismatched(experiment)} />
              ) : (
                <>
                  <td>{hasControl ? <span class="badge">Control</span> : NOTHING}</td>
                  <td>{NOTHING}</td>
                </>
              )}
              <td>
                <Interval value={variant.conversion} range={variant.interval} axis={rateAxis} format={formatRate} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

function Comparison({ variant, axis, isTrusted }: { variant: Variant; axis: Range; isTrusted: boolean }) {
  const { lift, liftInterval, difference, p } = variant;
  const direction = isTrusted ? directionOf(variant) : "unclear";
  return (
    <>
      <td>
        <span class={`badge ${direction}`}>{isTrusted ? VERDICTS[direction] : "Not to be trusted"}</span>
        <small>
          {formatPoints(difference ?? 0)}
          {p !== null && ` · p ${formatP(p)}`}
        </small>
      </td>
      <td>
        {lift !== null && liftInterval ? (
          <Interval value={lift} range={liftInterval} axis={axis} direction={direction} format={formatLift} />
        ) : (
          <strong>{lift === null ? NOTHING : formatLift(lift)}</strong>
        )}
      </td>
    </>
  );
}

export function StepsTable({ result, experiment: { variants } }: CardProps) {
  const { funnel } = result;
  return (
    <Scroller label={`Steps of the variants ${result.letter ?? ""}`}>
      <table class="numbers comparison">
        <thead>
          <tr>
            <th scope="col">Variant</th>
            {funnel.steps.map((_, index) => (
              <th key={index} scope="col">
                <Name>{stepTitle(funnel, index + 1)}</Name>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {variants.map((variant, row) => (
            <tr key={row}>
              <th scope="row">
                <Name>{nameOf(variant)}</Name>
              </th>
              {variant.counts.map((count, index) => (
                <td key={index}>
                  <VariantCount result={result} variant={variant} step={index + 1} />
                  <small title="Of those who entered">{formatRate(count / variant.entered)}</small>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

function VariantCount({ result, variant, step }: { result: SideResult; variant: Variant; step: number }) {
  const selection = { step, variant: { value: variant.value } };
  return <Count side={result} selection={selection} count={variant.counts[step - 1] ?? 0} />;
}

function nameOf({ value }: Variant): string {
  return valueName(value);
}
