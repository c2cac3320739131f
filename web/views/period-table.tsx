import { type Period, toJson } from "edgefunnel";
import { counted, formatRate, formatSum, NOTHING } from "../model/format.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { calendarOf, isCut, isStillOpen, periodName } from "../model/periods.js";
import type { SideResult, ValueResult } from "../model/sides.js";
import { useDataset } from "../state/dataset.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Count, Figure } from "./count.js";
import { SliceCells, sliceColumns, sliceTableClass } from "./slice-cells.js";
import { useDrill } from "./use-drill.js";
import { ValueName } from "./value-name.js";

/** An hourly trend over years would have too many rows to draw. */
const MAX_ROWS = 1000;

interface Props {
  chart: FunnelChart;
  result: SideResult;
  /** The step whose sum is plotted, if one is. */
  summed: number | undefined;
}

/** The custom property that colours a value's line. The whole funnel's is grey. */
export function valueColor({ values = [] }: SideResult, value: ValueResult | undefined): string {
  return value ? `--value-${values.indexOf(value) + 1}` : "--muted";
}

/** A row for each period, with a column for each step or, if the trend is split, for each line. */
export function PeriodTable({ chart, result, summed }: Props) {
  const { root, drillProps } = useDrill(chart, result);
  const { funnel, report, values } = result;
  const periods = report.trend ?? [];
  const lines =
    values &&
    [undefined, ...values].map((value) => {
      return { value, byStart: new Map((value ?? result).report.trend?.map((period) => [period.start, period])) };
    });

  const headings = lines
    ? lines.map(({ value }) => (
        <th key={toJson(value?.bucket ?? null)} scope="col">
          <span class="line-name">
            <i class="swatch" style={{ background: `var(${valueColor(result, value)})` }} />
            {value ? <ValueName bucket={value.bucket} drill={drillProps(value.bucket)} /> : "The whole funnel"}
          </span>
        </th>
      ))
    : sliceColumns(funnel).map(({ id, name }) => (
        <th key={id} scope="col">
          <Name>{name}</Name>
        </th>
      ));

  function cellsOf(period: Period) {
    if (!lines) return <SliceCells side={result} slice={period} part={{ period: period.start }} />;
    return lines.map(({ value, byStart }, index) => (
      <LineCell key={index} result={result} value={value} period={byStart.get(period.start)} summed={summed} />
    ));
  }

  return (
    <div ref={root} class="with-notes">
      <Scroller label={`Periods ${result.letter ?? ""}`}>
        <table class={lines ? "numbers slices tight" : sliceTableClass(funnel)}>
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
    </div>
  );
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

function LineCell({ result, value, period, summed }: Omit<Props, "chart"> & { value?: ValueResult; period?: Period }) {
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
