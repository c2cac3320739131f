import type { Period } from "edgefunnel";
import { counted, formatRate, formatSum, NOTHING } from "../model/format.js";
import { calendarOf, isCut, isStillOpen, periodName } from "../model/periods.js";
import type { SideResult } from "../model/sides.js";
import { useDataset } from "../state/dataset.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Count, Figure } from "./count.js";
import { SliceCells, sliceColumns, sliceTableClass } from "./slice-cells.js";
import { type Line, linesOf, nameOf, periodsOf, Swatch } from "./trend-lines.js";

/** An hourly trend over years would have too many rows to draw. */
const MAX_ROWS = 1000;

interface Props {
  result: SideResult;
  /** The step whose sum is plotted, if one is. */
  summed: number | undefined;
}

/** A row for each period, with a column for each step or, if the trend is split, for each line. */
export function PeriodTable({ result, summed }: Props) {
  const { funnel, report, values } = result;
  const periods = report.trend ?? [];
  const { headings, cellsOf } = values ? columnsOfLines(result, summed) : columnsOfSteps(result);
  return (
    <>
      <Scroller label={`Periods ${result.letter ?? ""}`}>
        <table class={values ? "numbers slices tight" : sliceTableClass(funnel)}>
          <thead>
            <tr>
              <th scope="col">Entered</th>
              {headings}
            </tr>
          </thead>
          <tbody>
            {periods.slice(-MAX_ROWS).map((period) => (
              <tr key={String(period.start)}>
                <PeriodHeading result={result} period={period} />
                {cellsOf(period)}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {periods.length > MAX_ROWS && (
        <p class="hint">The table has the last {counted(MAX_ROWS, "period")}. The CSV has all.</p>
      )}
    </>
  );
}

function columnsOfSteps(result: SideResult) {
  return {
    headings: sliceColumns(result.funnel).map(({ id, name }) => (
      <th key={id} scope="col">
        <Name>{name}</Name>
      </th>
    )),
    cellsOf: (period: Period) => <SliceCells side={result} slice={period} part={{ period: period.start }} />,
  };
}

function columnsOfLines(result: SideResult, summed: number | undefined) {
  const lines = linesOf(result).map((line) => ({ line, periods: periodsOf(line) }));
  return {
    headings: lines.map(({ line }, index) => (
      <th key={index} scope="col" class="of-line">
        <Swatch line={line} />
        <Name>{nameOf(line)}</Name>
      </th>
    )),
    cellsOf: ({ start }: Period) =>
      lines.map(({ line, periods }, index) => (
        <LineCell key={index} {...line} period={periods.get(start)} summed={summed} />
      )),
  };
}

function PeriodHeading({ result, period }: { result: SideResult; period: Period }) {
  const { info } = useDataset();
  const calendar = calendarOf(result.funnel);
  const marks = [
    isCut(period, result, info) && `part of the ${calendar.interval}`,
    isStillOpen(period, result) && "still open",
  ].filter(Boolean);
  return (
    <th scope="row">
      {periodName(period.start, result.report.timeUnit, calendar)}
      {marks.length > 0 && <small class="marks"> {marks.join(", ")}</small>}
    </th>
  );
}

function LineCell({ result, value, period, summed }: Props & Line & { period?: Period }) {
  if (!period) return <td class="muted">{NOTHING}</td>;
  const { counts, sums, conversion, start } = period;
  const reaching = (step: number) => {
    return { side: result, selection: { step, period: start, bucket: value?.bucket }, count: counts[step - 1] ?? 0 };
  };
  const step = summed ?? counts.length;
  return (
    <td>
      <strong>
        <Figure {...reaching(step)}>{summed ? formatSum(sums?.[summed - 1]) : formatRate(conversion)}</Figure>
      </strong>
      <small>
        <Count {...reaching(step)} /> of <Count {...reaching(1)} />
      </small>
    </td>
  );
}
