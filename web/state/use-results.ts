import type { FunnelReport } from "edgefunnel";
import { toSpec } from "../model/funnel.js";
import type { Side, SideResult } from "../model/sides.js";
import { useAnswer, useDataset } from "./dataset.js";
import type { Task } from "./use-task.js";

/** Runs each side's funnel. Each report is kept with its funnel, so old counts never appear under new names. */
export function useResults(sides: Side[]): Task<SideResult[]> {
  const { source } = useDataset();
  return useAnswer(sides, async (signal, showPartial) => {
    const reports = new Map<Side, FunnelReport>();
    const results = () => sides.map((side) => ({ ...side, report: reports.get(side) as FunnelReport }));

    async function run(side: Side): Promise<void> {
      const whole = await source.analyze(toSpec(side.funnel), signal, (partial) => {
        if (reports.set(side, partial).size === sides.length) showPartial(results());
      });
      reports.set(side, whole);
    }

    await Promise.all(sides.map(run));
    return results();
  });
}
