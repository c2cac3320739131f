import { formatDuration, type TimeToConvert, type TimeUnit } from "edgefunnel";
import { counted, formatPoints, formatRate, formatSum, NOTHING, ratio } from "../model/format.js";
import { requiredAfter, summedSteps } from "../model/funnel.js";
import { stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { Name } from "../ui/name.js";
import { Count, Figure } from "./count.js";
import { SideName } from "./side-mark.js";

export function Headline({ results }: { results: SideResult[] }) {
  const base = results[0]?.report.conversion ?? null;
  return (
    <div class="headlines">
      {results.map((result, index) => (
        <div key={result.letter}>
          <SideName side={result} />
          <dl class="figures">
            <Conversion result={result} base={index > 0 ? base : null} />
            <LargestLoss result={result} />
            <Sum result={result} />
            <MedianTime result={result} />
          </dl>
        </div>
      ))}
    </div>
  );
}

export function quantile(time: TimeToConvert | null, name: "median" | "p90", unit: TimeUnit): string {
  if (!time) return NOTHING;
  return (time.relativeError > 0 ? "≈ " : "") + formatDuration(time[name], unit);
}

/** The props of a number that opens those who reached a step, by default the last. */
function converted(side: SideResult, step = side.report.steps.length) {
  return { side, selection: { step }, count: side.report.steps[step - 1]?.count ?? 0 };
}

function Conversion({ result, base }: { result: SideResult; base: number | null }) {
  const { conversion, steps } = result.report;
  const entered = steps[0]?.count ?? 0;
  return (
    <div>
      <dt>Total conversion</dt>
      <dd class="figure">
        <Figure {...converted(result)}>{formatRate(conversion)}</Figure>
        {base !== null && conversion !== null && <span class="badge">{formatPoints(conversion - base)}</span>}
      </dd>
      <dd>
        <Count {...converted(result)} /> of{" "}
        <Count side={result} selection={{ step: 1 }} count={entered}>
          {counted(entered, nounOf(result.funnel))}
        </Count>
      </dd>
    </div>
  );
}

function LargestLoss({ result }: { result: SideResult }) {
  const { funnel, report } = result;
  const dropped = Math.max(...report.steps.map((step) => step.dropped));
  const step = report.steps.findIndex((other) => other.dropped === dropped) + 1;
  const rate = ratio(dropped, report.steps[step - 1]?.count ?? 0);
  const lost = { side: result, selection: { step, outcome: "dropped" as const }, count: dropped };
  return (
    <div>
      <dt>Largest loss</dt>
      <dd class="figure">
        <Figure {...lost}>{dropped > 0 ? formatRate(rate) : NOTHING}</Figure>
      </dd>
      {dropped > 0 ? (
        <dd>
          <Count {...lost} /> dropped before <Name>{stepTitle(funnel, requiredAfter(funnel, step))}</Name>
        </dd>
      ) : (
        <dd>none dropped</dd>
      )}
    </div>
  );
}

/** Of the last step that has one. */
function Sum({ result }: { result: SideResult }) {
  const { funnel, report } = result;
  const step = summedSteps(funnel).at(-1);
  if (!step) return null;
  return (
    <div class="sum">
      <dt>Sum at step {step}</dt>
      <dd class="figure">
        <Figure {...converted(result, step)}>{formatSum(report.steps[step - 1]?.sum)}</Figure>
      </dd>
      <dd>
        of <Name>{funnel.steps[step - 1]?.sum ?? ""}</Name>, once for each {nounOf(funnel)}
      </dd>
    </div>
  );
}

function MedianTime({ result }: { result: SideResult }) {
  const { timeToConvert, timeUnit } = result.report;
  return (
    <div>
      <dt>Median time</dt>
      <dd class="figure">
        <Figure {...converted(result)}>{quantile(timeToConvert, "median", timeUnit)}</Figure>
      </dd>
      <dd>first step to last</dd>
    </div>
  );
}
