// A funnel as a totals token gets it: counts alone, of which the small ones are withheld.

import { AccessDenied, type Source, type Totals } from "../data/source.js";
import { breakdownName } from "../model/breakdown.js";
import type { Chart } from "../model/chart.js";
import { formatCount, formatRate, NOTHING, ratio } from "../model/format.js";
import { toSpec } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { calendarOf, periodName } from "../model/periods.js";
import { bucketName, stepTitle } from "../model/selection.js";
import type { Side } from "../model/sides.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { Failure } from "../ui/failure.js";
import { Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { SideName, sideClass } from "../views/side-mark.js";

type Ask = NonNullable<Source["totals"]>;
type Counts = (number | null)[];

const REFUSAL = new AccessDenied(
  "A totals token gets only the counts of a funnel's steps, with a breakdown or a trend. Use a signed token for this chart.",
  { isValidToken: true },
);

export function TotalsChart({ chart, ask }: { chart: Chart; ask: Ask }) {
  const isAllowed = "funnel" in chart && ["steps", "trend"].includes(chart.view ?? "steps");
  return isAllowed ? <FunnelTotals chart={chart} ask={ask} /> : <Failure error={REFUSAL} />;
}

function FunnelTotals({ chart, ask }: { chart: FunnelChart; ask: Ask }) {
  // The token is not told the data's dates, by which an interval would be chosen.
  const funnel = { ...chart.funnel, trend: chart.funnel.trend ?? { interval: "week" as const } };
  const sides = sidesShown({ ...chart, funnel }, useDataset().info);
  const task = useAnswer(sides, (signal) => {
    return Promise.all(sides.map(async (side) => ({ side, totals: await ask(toSpec(side.funnel), signal) })));
  });
  return (
    <Loaded task={task}>
      {(results) => results.map((result) => <SideTotals key={result.side.letter} {...result} />)}
    </Loaded>
  );
}

function SideTotals({ side, totals }: { side: Side; totals: Totals }) {
  const { funnel } = side;
  const { steps, breakdown, trend, timeUnit, minCount } = totals;
  const counts = steps.map(({ count }) => count);
  const titles = steps.map((_, index) => stepTitle(funnel, index + 1));
  const parts = [...(breakdown ?? []), ...(trend ?? [])];
  const hasWithheld = [counts, ...parts.map((part) => part.counts)].flat().includes(null);
  return (
    <section class={`totals ${sideClass(side)}`}>
      <SideName side={side} />
      <dl>
        <dt class="muted">Total conversion</dt>
        <dd class="total">{counts.at(-1) === null ? "Withheld" : rateOf(counts, counts.length - 1)}</dd>
      </dl>
      <ol>
        {counts.map((count, index) => (
          <li key={index}>
            <span class="step-number">{index + 1}</span>
            <Name>{titles[index] ?? ""}</Name>
            <strong>
              <Total count={count} />
            </strong>
            <span class="muted">{rateOf(counts, index)}</span>
            <span class={count === null ? "track unknown" : "track"} aria-hidden="true">
              {count !== null && <i class="fill reached" style={{ width: `${(100 * count) / (counts[0] || 1)}%` }} />}
            </span>
          </li>
        ))}
      </ol>
      {breakdown && funnel.breakdown && (
        <TotalsTable
          heading={breakdownName(funnel.breakdown)}
          titles={titles}
          rows={breakdown.map((bucket) => [bucketName(bucket), bucket.counts])}
        />
      )}
      {trend && (
        <TotalsTable
          heading="Entered"
          titles={titles}
          rows={trend.map((period) => [periodName(period.start, timeUnit, calendarOf(funnel)), period.counts])}
        />
      )}
      {(hasWithheld || breakdown || trend) && (
        <p class="hint">
          Counts under {formatCount(minCount)} are withheld
          {(breakdown || trend) && ", and rows that small are left out"}.
        </p>
      )}
    </section>
  );
}

interface TableProps {
  heading: string;
  titles: string[];
  rows: [name: string, counts: Counts][];
}

function TotalsTable({ heading, titles, rows }: TableProps) {
  return (
    <Scroller label={heading}>
      <table class="numbers">
        <thead>
          <tr>
            {[heading, ...titles, "Conversion"].map((title, index) => (
              <th key={index} scope="col">
                <Name>{title}</Name>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([name, counts], row) => (
            <tr key={row}>
              <th scope="row">
                <Name>{name}</Name>
              </th>
              {counts.map((count, index) => (
                <td key={index}>
                  <Total count={count} />
                </td>
              ))}
              <td>{rateOf(counts, counts.length - 1)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

function Total({ count }: { count: number | null }) {
  return (
    <span class={count === null ? "count withheld" : "count"}>{count === null ? "withheld" : formatCount(count)}</span>
  );
}

/** Of those who entered. */
function rateOf(counts: Counts, index: number): string {
  const [entered = null] = counts;
  const count = counts[index] ?? null;
  return entered === null || count === null ? NOTHING : formatRate(ratio(count, entered));
}
