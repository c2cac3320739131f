import { canFilterBy, drillInto, drillOf } from "../model/drill.js";
import { toSpec } from "../model/funnel.js";
import type { Report, Side, SideResult, ValueResult } from "../model/sides.js";
import { useAnswer, useDataset } from "./dataset.js";
import type { Task } from "./use-task.js";

/** Each takes a query of its own, and more lines than this cannot be told apart. */
const MAX_VALUES = 5;

/**
 * Runs each side's funnel. Each report is kept with its funnel, so old counts never appear under new names.
 * `byValue` also runs the drills into the largest values of the breakdown.
 */
export function useResults(sides: Side[], byValue = false): Task<SideResult[]> {
  const { source } = useDataset();
  return useAnswer([sides, byValue], async (signal, showPartial) => {
    const reports = new Map<Side, Report>();
    const partials = () => sides.map((side) => ({ ...side, report: reports.get(side) as Report }));

    async function run(side: Side): Promise<SideResult> {
      const report = await source.analyze(toSpec(side.funnel), signal, (partial) => {
        if (reports.set(side, partial).size === sides.length) showPartial(partials());
      });
      reports.set(side, report);
      return { ...side, report, values: byValue ? await runValues(side, report) : undefined };
    }

    async function runValues({ funnel: { breakdown = {}, ...whole } }: Side, report: Report): Promise<ValueResult[]> {
      const values: ValueResult[] = [];
      for (const { kind, value } of largestValues(report, breakdown.step ?? 1)) {
        const funnel = drillInto(whole, [drillOf(breakdown, value)]);
        values.push({ bucket: { kind, value }, funnel, report: await source.analyze(toSpec(funnel), signal) });
      }
      return values;
    }

    return Promise.all(sides.map(run));
  });
}

/** A report lists NULL last, whatever its size. */
function largestValues({ breakdown = [] }: Report, step: number) {
  return breakdown
    .filter(({ kind, value }) => kind === "value" && canFilterBy(value))
    .sort((a, b) => (b.counts[step - 1] ?? 0) - (a.counts[step - 1] ?? 0))
    .slice(0, MAX_VALUES);
}
