import type { FunnelReport } from "edgefunnel";
import { toSpec } from "../model/funnel.js";
import type { Outcome, Side } from "../model/sides.js";
import { useAnswer, useSession } from "./session.js";
import type { Task } from "./use-task.js";

/** Runs each side's funnel. A report stays with the funnel that it is of, so an old one is never shown under new names. */
export function useOutcomes(sides: Side[]): Task<Outcome[]> {
  const { source } = useSession();
  return useAnswer(sides, async (signal, showPartial) => {
    const reports = new Map<Side, FunnelReport>();
    const outcomes = () => sides.map((side) => ({ ...side, report: reports.get(side) as FunnelReport }));

    async function run(side: Side): Promise<void> {
      const whole = await source.funnel(toSpec(side.funnel), signal, (partial) => {
        if (reports.set(side, partial).size === sides.length) showPartial(outcomes());
      });
      reports.set(side, whole);
    }

    await Promise.all(sides.map(run));
    return outcomes();
  });
}
