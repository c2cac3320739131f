// A funnel's conversion in each variant of a test.

import type { Experiment, ExperimentSpec } from "edgefunnel";
import { TriangleAlert } from "lucide";
import { ExperimentEditor } from "../builder/experiment-editor.js";
import { withExperiment } from "../model/conflicts.js";
import { counted, formatCount, formatRate } from "../model/format.js";
import { toSpec } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { exportName, readableTable } from "../model/funnel-tables.js";
import { nounOf, type Side, type SideResult } from "../model/sides.js";
import { formatP, isMismatched } from "../model/significance.js";
import { Footer } from "../shell/footer.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { Count } from "../views/count.js";
import { SideName, sideClass } from "../views/side-mark.js";
import { type CardProps, StepsTable, VariantsTable } from "./variant-tables.js";

export function ExperimentView({ chart }: { chart: FunnelChart }) {
  const { experiment } = chart.funnel;
  const change = useChangeChart();
  const noun = nounOf(chart.funnel);
  return (
    <>
      {/* One popover serves both states, so that it stays open when a choice in it starts the experiment. */}
      <section class={experiment ? "card question" : "card invitation"} aria-label="Experiment">
        {experiment ? (
          <p>
            The variant is in <Name>{experiment.column}</Name>, and the control is{" "}
            <Name>{String(experiment.control)}</Name>.{chart.funnel.breakdown && " The breakdown does not apply here."}
          </p>
        ) : (
          <div>
            <h2>Compare the variants of a test</h2>
            <p class="muted">
              Choose the property that holds each user's variant, and which value is the control.
              {noun !== "user" && ` The funnel will then count users, not ${noun}s.`}
            </p>
          </div>
        )}
        {change && (
          <Popover
            class={experiment ? "button" : "button primary"}
            title="Experiment"
            trigger={experiment ? "Edit the experiment" : "Set up an experiment"}
          >
            {() => (
              <ExperimentEditor value={experiment} onChange={(next) => change(withExperiment(chart, next).changes)} />
            )}
          </Popover>
        )}
      </section>
      {experiment && <Results chart={chart} />}
    </>
  );
}

function Results({ chart }: { chart: FunnelChart }) {
  const { source, info } = useDataset();
  const sides = sidesShown(chart, info);
  // A test of some shards could call something significant that the whole does not, so there is no partial result.
  const task = useAnswer(sides, (signal) => {
    const run = async (side: Side) => ({ ...side, report: await source.analyze(toSpec(side.funnel), signal) });
    return Promise.all(sides.map(run));
  });
  return (
    <>
      <Loaded task={task}>
        {(results) => results.map((result) => <Card key={result.letter} chart={chart} result={result} />)}
      </Loaded>
      <Footer zone={chart.funnel.timeZone} task={task} reports={task.value?.map(({ report }) => report) ?? []} />
    </>
  );
}

function Card({ chart, result }: { chart: FunnelChart; result: SideResult }) {
  const { funnel, report, letter } = result;
  const experiment = report.experiment as Experiment;
  const { column, control, weights } = funnel.experiment as ExperimentSpec;
  const { variants, splitP } = experiment;
  const hasControl = String(variants[0]?.value) === String(control);
  const split = weights ? `the intended split (${sharesOf(Object.entries(weights))})` : "an even split";
  return (
    <section class={`card ${sideClass(result)}`} aria-label={`Variants ${letter ?? ""}`}>
      <div class="card-head">
        <h2>
          Conversion by <Name>{column}</Name>
        </h2>
        <SideName side={result} />
        <CsvButton name={exportName(`experiment on ${column}`, result, chart)} table={() => readableTable(result)} />
      </div>
      {isMismatched(experiment) && <Mismatch experiment={experiment} split={split} />}
      {variants.length === 0 ? (
        <p class="empty">
          {report.steps[0]?.count
            ? "All who entered are left out, for the reasons below."
            : "Nobody entered the funnel. The Steps view says why."}
        </p>
      ) : (
        <>
          {!hasControl && (
            <p class="notice">Nobody is in the control, {String(control)}, so there is nothing to compare with.</p>
          )}
          <VariantsTable result={result} experiment={experiment} hasControl={hasControl} />
          <p class="hint">
            The lines are 95% intervals. Significant means a p below 0.05. It is not adjusted for{" "}
            {variants.length > 2 && "several variants, or for "}repeated checks.{" "}
            {splitP === null && "The variants' sizes were not tested."}
            {splitP !== null && !isMismatched(experiment) && `The variants' sizes fit ${split} (p ${formatP(splitP)}).`}
          </p>
          <h3>Each step</h3>
          <StepsTable result={result} experiment={experiment} />
        </>
      )}
      <LeftOut result={result} experiment={experiment} />
    </section>
  );
}

function sharesOf(sizes: [name: string, size: number][]): string {
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  return sizes.map(([name, size]) => `${name} ${formatRate(size / total)}`).join(", ");
}

function Mismatch({ experiment: { variants, splitP }, split }: { experiment: Experiment; split: string }) {
  return (
    <div class="notice failure">
      <Icon of={TriangleAlert} />
      <div>
        <strong>Sample-ratio mismatch: do not trust these results</strong>
        <p>
          The variants' sizes ({sharesOf(variants.map(({ value, entered }) => [String(value), entered]))}) are too far
          from {split} to be chance: p is {formatP(splitP as number)}. Check how users were assigned, and that the
          experiment has the right weights.
        </p>
      </div>
    </div>
  );
}

function LeftOut({ result, experiment: { mixed, unassigned, open } }: CardProps) {
  const entered = result.report.steps[0]?.count ?? 0;
  const leftOut = (kind: "mixed" | "unassigned" | "open", count: number, who: string) => (
    <Count side={result} selection={{ step: 1, variant: { kind } }} count={count} who={who} />
  );
  return (
    <>
      <h3>
        Left out: {formatCount(mixed + unassigned + open)} of the{" "}
        <Count side={result} selection={{ step: 1 }} count={entered}>
          {counted(entered, "user")}
        </Count>{" "}
        who entered
      </h3>
      <dl class="stats">
        <div>
          <dt>In several variants</dt>
          <dd>{leftOut("mixed", mixed, "is in several variants")}</dd>
        </div>
        <div>
          <dt>In no variant</dt>
          <dd>{leftOut("unassigned", unassigned, "is in no variant")}</dd>
        </div>
        <div>
          <dt>Entered too recently to tell</dt>
          <dd>{leftOut("open", open, "entered too recently")}</dd>
        </div>
      </dl>
    </>
  );
}
