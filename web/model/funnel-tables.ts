// A funnel's views as tables to export, and the names of their files.

import {
  answerTable,
  type FunnelReport,
  formatDuration,
  type Table,
  type TimeToConvert,
  type TimeUnit,
  type Value,
} from "edgefunnel";
import { breakdownColumns } from "./breakdown.js";
import { toSpec } from "./funnel.js";
import type { FunnelChart } from "./funnel-chart.js";
import { stepTitle, valueName } from "./selection.js";
import type { Counted, Side, SideResult } from "./sides.js";

/** As `edgefunnel funnel --format csv --readable` prints it. */
export function readableTable({ funnel, report }: Counted): Table {
  return answerTable(toSpec(funnel), report as FunnelReport, { readable: true });
}

/** The whole funnel's table, and then that of each value that was counted apart. */
export function tableByValue({ funnel, report, values = [] }: SideResult): Table {
  const whole = readableTable({ funnel: { ...funnel, breakdown: undefined }, report: { ...report, breakdown: [] } });
  if (!funnel.breakdown || values.length === 0) return whole;
  const { expression } = funnel.breakdown;
  const names = expression === undefined ? breakdownColumns(funnel.breakdown) : [expression];
  const ofValues = values.flatMap((own) => {
    const key = [own.bucket.value].flat();
    return readableTable(own).rows.map(([part, ...cells]) => [
      part === "total" ? "value" : `value ${part}`,
      ...key,
      ...cells,
    ]);
  });
  const ofWhole = whole.rows.map((row) => row.toSpliced(1, 0, ...names.map(() => null)));
  return { columns: whole.columns.toSpliced(1, 0, ...names), rows: [...ofWhole, ...ofValues] };
}

export function histogramTable({ histogram, count }: TimeToConvert, unit: TimeUnit): Table {
  const rows = histogram.map((bin): Value[] => {
    const ends = [bin.from, bin.to].map((end) => (end === null ? null : formatDuration(end, unit)));
    return [...ends, bin.count, bin.count / count];
  });
  return { columns: ["at_least", "under", "count", "share"], rows };
}

/** `what` tells the view's tables apart. It and the side come first, as a long name loses its end. */
export function exportName(what: string, { letter, funnel }: Side, { drill = [] }: FunnelChart): string[] {
  const drilled = drill.map(({ value }) => valueName(value));
  const [first, last] = [1, funnel.steps.length].map((step) => stepTitle(funnel, step)) as [string, string];
  return ["funnel", letter ?? "", what, ...drilled, first, "to", last];
}
