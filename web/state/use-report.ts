import type { AnalysisSpec, ReportOf } from "edgefunnel";
import { useAnswer, useDataset } from "./dataset.js";
import type { Task } from "./use-task.js";

/** A report with what was asked, so that old counts never appear under new names. */
export interface Reported<Asked, Report> {
  asked: Asked;
  report: Report;
}

/** Runs an analysis, given in the form that the page edits. */
export function useReport<Asked, Spec extends AnalysisSpec>(
  asked: Asked,
  specOf: (asked: Asked) => Spec,
): Task<Reported<Asked, ReportOf<Spec>>> {
  const { source } = useDataset();
  return useAnswer(asked, async (signal, showPartial) => {
    const report = await source.analyze(specOf(asked), signal, (partial) => showPartial({ asked, report: partial }));
    return { asked, report };
  });
}
