// Prints a funnel's report. The table format draws its steps as bars.

import { type BucketValue, breakdownNames } from "../analysis/breakdown.js";
import type { CheckedSpec } from "../analysis/funnel/spec.js";
import { funnelTable, readableFunnelTable } from "../analysis/funnel/table.js";
import type { Bucket, Experiment, FunnelReport, Period, Slice, StepReport } from "../analysis/funnel/types.js";
import type { Value } from "../base/schema.js";
import { formatDuration, formatInstant } from "../base/time-text.js";
import { type FormatFlags, printAs } from "./results.js";
import { counted, print, safeText, tableLines, warn } from "./terminal.js";

type Report = FunnelReport<BucketValue>;

const BAR_WIDTH = 24;
const KIND_NAMES = { other: "(other)", unreached: "(did not reach)" };

export async function printFunnel(report: Report, spec: CheckedSpec, flags: FormatFlags): Promise<void> {
  if (flags.format !== "table") {
    return printAs(report, flags.readable ? readableFunnelTable(report, spec) : funnelTable(report), flags);
  }
  warn(report.warnings);
  await print(await funnelLines(report, spec));
}

async function funnelLines(report: Report, spec: CheckedSpec): Promise<string[]> {
  const { steps, breakdown, trend, timeUnit } = report;
  const parts = [[`${headline(report, spec)}\n\n`], await stepLines(report, spec)];
  if (steps.length > 1 && steps[0]?.count) parts.push(["\n█ went on  ▒ pending  ░ dropped\n"]);
  if (breakdown && spec.breakdown) {
    const names = breakdownNames(spec.breakdown);
    parts.push(["\n"], await sliceLines(names, breakdown, (bucket) => bucketCells(bucket, names.length), spec));
    if (report.otherValues) parts.push([`${counted(report.otherValues, "more value")} not shown: raise --by-limit.\n`]);
  }
  if (trend && spec.trend) {
    const { interval, timeZone } = spec.trend;
    const nameOf = (period: Period) => [formatInstant(period.start, timeUnit, timeZone) + marksOf(period)];
    parts.push(["\n"], await sliceLines([interval], trend, nameOf, spec));
    if (trend.some(marksOf)) parts.push(["cut: only part of it is in the range  open: some are still pending\n"]);
  }
  if (report.experiment) parts.push(["\n"], await experimentLines(report.experiment));
  return parts.flat();
}

/** What one count stands for. */
function nounOf({ count, unit }: CheckedSpec): string {
  if (count === "attempts") return "attempt";
  if (!unit) return "user";
  return unit.column === undefined ? "session" : `${unit.column} value`;
}

function headline({ steps, conversion, timeToConvert, timeUnit }: Report, spec: CheckedSpec): string {
  if (conversion === null) return "Nobody entered the funnel.";
  const entered = safeText(counted(steps[0]?.count as number, nounOf(spec)));
  const time = timeToConvert ? `, in a median time of ${formatDuration(timeToConvert.median, timeUnit)}` : "";
  return `${percent(conversion)} of ${entered} converted${time}.`;
}

function stepLines({ steps, timeUnit }: Report, spec: CheckedSpec): Promise<string[]> {
  const sums = sumColumns(spec);
  const rows = steps.map((step, index) => [
    `${index + 1}. ${step.label}${step.optional ? " (optional)" : ""}`,
    bar(step, steps[0]?.count as number),
    step.count,
    percent(step.rateFromFirst),
    index === 0 ? "" : percent(step.rateFromPrevious),
    step.dropped,
    step.pending,
    step.timeToConvert ? formatDuration(step.timeToConvert.median, timeUnit) : "",
    ...sums.map((sum) => (sum.index === index ? amount(step.sum) : "")),
  ]);
  const columns = ["step", "", `${nounOf(spec)}s`, "of first", "of previous", "dropped", "pending", "median time"];
  const numeric = [3, 4, 7, ...sums.map((_, index) => columns.length + index)];
  return tableLines([...columns, ...sums.map(({ name }) => name)], rows, new Set(numeric));
}

function sumColumns({ steps }: CheckedSpec): { index: number; name: string }[] {
  return steps.flatMap(({ sum }, index) => (sum ? [{ index, name: `${sum} at ${index + 1}` }] : []));
}

function amount(sum: number | bigint | null | undefined): string {
  return (sum ?? 0).toLocaleString("en-US", { maximumSignificantDigits: Math.abs(Number(sum)) < 1 ? 3 : undefined });
}

function bar({ count, dropped, pending }: StepReport, entered: number): string {
  // Rounding up gives even the smallest step a visible bar.
  const cells = (chains: number) => Math.ceil((BAR_WIDTH * chains) / Math.max(entered, 1));
  return "█"
    .repeat(cells(count - dropped - pending))
    .padEnd(cells(count - dropped), "▒")
    .padEnd(cells(count), "░");
}

function sliceLines<Part extends Slice>(
  titles: string[],
  parts: Part[],
  cellsOf: (part: Part) => Value[],
  spec: CheckedSpec,
): Promise<string[]> {
  const sums = sumColumns(spec);
  const rows = parts.map((part) => [
    ...cellsOf(part),
    ...part.counts,
    percent(part.conversion),
    part.interval.map(percent).join(" to "),
    ...sums.map(({ index }) => amount(part.sums?.[index])),
  ]);
  const counts = [...titles, ...spec.steps.map(({ label }) => label)];
  const texts = ["conversion", "95% interval", ...sums.map(({ name }) => name)];
  return tableLines([...counts, ...texts], rows, new Set(texts.map((_, index) => counts.length + index)));
}

function bucketCells({ kind, value }: Bucket<BucketValue>, width: number): Value[] {
  return kind === "value" ? [value].flat() : [KIND_NAMES[kind], ...new Array<string>(width - 1).fill("")];
}

function marksOf({ cut, open }: Period): string {
  return `${cut ? " (cut)" : ""}${open ? " (open)" : ""}`;
}

async function experimentLines({ variants, mixed, unassigned, open }: Experiment): Promise<string[]> {
  const change = (share: number) => `${share < 0 ? "" : "+"}${(100 * share).toFixed(1)}%`;
  const rows = variants.map(({ value, entered, converted, conversion, lift, liftInterval, p }) => [
    value,
    entered,
    converted,
    percent(conversion),
    lift === null ? "" : change(lift),
    liftInterval?.map(change).join(" to ") ?? "",
    p === null ? "" : p < 0.001 ? "<0.001" : p.toFixed(3),
  ]);
  const columns = ["variant", "entered", "converted", "conversion", "lift", "95% interval", "p"];
  return [
    ...(await tableLines(columns, rows, new Set([3, 4, 5, 6]))),
    `Only attempts whose window has closed. Left out: ${counted(mixed, "user")} with several variants, ` +
      `${counted(unassigned, "user")} with none, ${counted(open, "user")} who entered too recently.\n`,
  ];
}

/** Never rounds a small share down to 0%, or a large one up to 100%. */
export function percent(share: number | null): string {
  if (share === null) return "";
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(1)}%`;
}
