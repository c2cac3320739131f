import { toJson } from "edgefunnel";
import { Info } from "lucide";
import { findCause, without } from "../model/empty-step.js";
import { toSpec } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { ignoreRepeatedClicks } from "../ui/repeated-clicks.js";
import { SideName } from "./side-mark.js";

/** Says why a step is empty, and offers to lift the rules that are to blame. */
export function ZeroNote({ chart, result, step }: { chart: FunnelChart; result: SideResult; step: number }) {
  const change = useChangeChart();
  const { source, info } = useDataset();
  const { funnel, letter } = result;
  const cause = useAnswer([funnel, step], (signal) =>
    findCause(funnel, step, info, async (spec) => (await source.analyze(spec, signal)).steps.map(({ count }) => count)),
  );
  const { message = "The reason could not be found.", rules = [] } = (!cause.isStale && cause.value) || {};

  // A drill's rule, or one side's, is not among the funnel's own, and cannot be lifted there.
  const lifted = without(rules, chart.funnel);
  const side = sidesShown({ ...chart, funnel: lifted }, info).find((own) => own.letter === letter);
  const canLift = rules.length > 0 && side && toJson(toSpec(side.funnel)) === toJson(toSpec(without(rules, funnel)));
  const noun = nounOf(funnel);

  function lift(): void {
    ignoreRepeatedClicks();
    change?.({ funnel: lifted });
  }

  return (
    <div class="notice" role="status">
      <Icon of={Info} />
      <div>
        <SideName side={result} />
        <strong>
          {noun === "user" ? "Nobody" : `No ${noun}`} reached <bdi>{stepTitle(funnel, step)}</bdi>
        </strong>
        <p class="message">{cause.isRunning ? "Looking for the reason…" : message}</p>
      </div>
      {change && canLift && (
        <button type="button" class="button" onClick={lift}>
          {rules.length === 1 ? "Remove that rule" : "Remove those rules"}
        </button>
      )}
    </div>
  );
}
