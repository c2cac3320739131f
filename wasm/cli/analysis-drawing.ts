// Prints the report of any analysis but the funnel. The table format lays it out for a terminal.

import { type AnalysisSpec, answerTable, type ReportOf } from "../analyses.js";
import type { Driver, DriverSide, DriversReport } from "../analysis/drivers/types.js";
import { columnName, nodeName } from "../analysis/paths/tables.js";
import type { PathsReport } from "../analysis/paths/types.js";
import { bucketNames } from "../analysis/retention/tables.js";
import type { RetentionCohort, RetentionReport } from "../analysis/retention/types.js";
import type { Value } from "../base/schema.js";
import { formatDuration, formatInstant } from "../base/time-text.js";
import { percent } from "./funnel-drawing.js";
import { type FormatFlags, printAs } from "./results.js";
import { counted, print, safeText, say, tableLines, warn } from "./terminal.js";

/** The other formats have all the drivers. */
const MOST_DRIVERS = 25;
const SIGNIFICANT = 0.05;

export async function printAnalysis(
  spec: AnalysisSpec,
  report: ReportOf<AnalysisSpec>,
  flags: FormatFlags & { readable?: boolean },
): Promise<void> {
  const paragraphs = flags.format === "table" ? await paragraphsOf(report) : undefined;
  if (paragraphs) {
    warn(report.warnings);
    return print(paragraphs.flatMap((lines, index) => (index > 0 ? ["\n", ...lines] : lines)));
  }
  await printAs(report, answerTable(spec, report, { readable: flags.readable }), flags);
  if ("note" in report && flags.format === "csv") say(report.note);
}

async function paragraphsOf(report: ReportOf<AnalysisSpec>): Promise<string[][] | undefined> {
  if ("curve" in report) return retentionParagraphs(report);
  if ("links" in report) return pathsParagraphs(report);
  return "drivers" in report ? driversParagraphs(report) : undefined;
}

function sentence(text: string): string[] {
  return [`${safeText(text)}\n`];
}

/** The columns from `firstAmount` on are aligned to the right. */
function amountLines(columns: string[], rows: Value[][], firstAmount: number): Promise<string[]> {
  return tableLines(columns, rows, new Set([...columns.keys()].slice(firstAmount)));
}

async function retentionParagraphs(report: RetentionReport): Promise<string[][]> {
  const { entered, cohorts, curve, breakdown, breakdownBy = [], interval, timeUnit, timeZone } = report;
  if (entered === 0) return [sentence("Nobody entered.")];
  const periods = curve.map((_, period) => `${interval} ${period}`);
  const triangle = cohorts.map((cohort) => [
    formatInstant(cohort.start, timeUnit, timeZone),
    cohort.size,
    ...cellsOf(cohort),
  ]);
  const points = curve.flatMap(({ size, returned, rate, interval: bounds }, period) => {
    return bounds ? [[periods[period] as string, size, returned, percent(rate), bounds.map(percent).join(" to ")]] : [];
  });
  const paragraphs = [await amountLines(["cohort", "size", ...periods], triangle, 1)];
  if (cohorts.some(({ ended }) => ended.includes(false)))
    paragraphs.push(sentence("* has not ended, and is not counted below"));
  if (points.length === 0) return paragraphs;
  paragraphs.push(await amountLines(["all cohorts", "size", "returned", "rate", "95% interval"], points, 1));
  if (breakdown) {
    const rows = breakdown.map((bucket) => {
      return [...bucketNames(bucket, breakdownBy), bucket.entered, ...bucket.curve.map(({ rate }) => percent(rate))];
    });
    paragraphs.push(await amountLines([...breakdownBy, "size", ...periods], rows, breakdownBy.length));
  }
  return paragraphs;
}

/** The cells after the one that is under way are left blank, unless they have returns. */
function cellsOf({ size, returned, ended }: RetentionCohort): string[] {
  return returned.map((count, period) => {
    if (ended[period]) return percent(count / size);
    return count > 0 || ended[period - 1] !== false ? `*${percent(count / size)}` : "";
  });
}

async function pathsParagraphs(report: PathsReport): Promise<string[][]> {
  const { entered, columns, paths, anchor, direction } = report;
  if (entered === 0) return [sentence(`Nobody has ${anchor}.`)];
  const paragraphs = [sentence(`${counted(entered, "path")} ${direction} ${anchor}.`)];
  for (const [column, nodes] of columns.entries()) {
    const rows = nodes.map((node) => [nodeName(node), node.count, percent(node.count / entered)]);
    paragraphs.push(await amountLines([columnName(report, column), "count", "share"], rows, 1));
  }
  const rows = paths.map(({ values, count }) => {
    const names = values.length < columns.length ? [...values, "(ended)"] : values;
    return [count, percent(count / entered), names.join(direction === "after" ? " → " : " ← ")];
  });
  if (rows.length > 0) paragraphs.push(await tableLines(["count", "share", "commonest paths"], rows, new Set([1])));
  return paragraphs;
}

async function driversParagraphs(report: DriversReport): Promise<string[][]> {
  const { total, open, drivers, untested, steps, lookback, timeUnit, note } = report;
  const rate =
    total.users > 0 ? `${percent(total.converted / total.users)} of ${counted(total.users, "user")}` : "Nobody";
  const leftOut = open > 0 ? ` It leaves out ${counted(open, "user")} whose attempt is still open.` : "";
  const headline = sentence(`${rate} went from ${steps[0]} to ${steps[1]}.${leftOut}`);
  if (drivers.length === 0) return [headline, sentence("No event or value has 25 users with it and 25 without.")];

  const columns = ["driver", "users", "with", "without", "difference", "95% interval", "adjusted p"];
  const significant = drivers.filter(({ p }) => p < SIGNIFICANT).length;
  const remarks = [
    `Of ${counted(drivers.length, "candidate")} tested, ${significant} had an adjusted p below ${SIGNIFICANT}.`,
    ...(drivers.length > MOST_DRIVERS ? ["--format csv lists them all."] : []),
    ...(untested > 0 ? [`Too rare or too common to test: ${counted(untested, "other")}.`] : []),
  ];
  const rule = `Events count in the ${formatDuration(lookback, timeUnit)} up to ${steps[0]}. Differences are in points.`;
  const lines = await amountLines(columns, drivers.slice(0, MOST_DRIVERS).map(driverCells), 1);
  return [headline, lines, [remarks.join(" "), rule, note].flatMap(sentence)];
}

function driverCells({ event, column, value, difference, interval, p, ...sides }: Driver): Value[] {
  const rateOf = ({ users, converted }: DriverSide) => percent(converted / users);
  const points = (share: number) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
  const name = column === undefined ? `did ${event}` : `${column} = ${value}`;
  const tests = [points(difference), interval.map(points).join(" to "), p < 0.001 ? "<0.001" : p.toFixed(3)];
  return [name, sides.with.users, rateOf(sides.with), rateOf(sides.without), ...tests];
}
