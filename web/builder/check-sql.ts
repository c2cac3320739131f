// Tries SQL that was typed into an editor, so that a mistake is shown there and the chart is left as it was.

import { type AnyFunnelSpec, EdgefunnelError } from "edgefunnel";
import { capitalized } from "../model/format.js";
import type { OpenDataset } from "../state/dataset.js";

export function checkCondition(dataset: OpenDataset, where: string): Promise<string | undefined> {
  return problemWith(dataset, { where });
}

export function checkExpression(dataset: OpenDataset, expression: string): Promise<string | undefined> {
  return problemWith(dataset, { breakdown: { expression } });
}

async function problemWith({ source, info }: OpenDataset, fields: Partial<AnyFunnelSpec>): Promise<string | undefined> {
  // It ends before the first event, so next to nothing is read.
  const spec = { steps: [{ where: "TRUE" }], window: 1, to: info.minTime ?? 0, ...fields };
  try {
    await source.analyze(spec, new AbortController().signal);
    return undefined;
  } catch (error) {
    // Any other failure, such as the host's, is for the chart to report.
    const isMistake = error instanceof EdgefunnelError && (error.code === "sql" || error.code === "spec");
    return isMistake ? capitalized(error.reason) : undefined;
  }
}
