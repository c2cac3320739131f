import { type Bucket, type BucketValue, toJson } from "edgefunnel";
import { ArrowDown, ArrowUp } from "lucide";
import { breakdownName } from "../model/breakdown.js";
import { whyNoDrill } from "../model/drill.js";
import { counted, formatCount } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { exportName, readableTable } from "../model/funnel-tables.js";
import { EVERYONE } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { useRemembered } from "../state/coming-back.js";
import { useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { SideName, sideClass } from "./side-mark.js";
import { SliceCells, sliceColumns, sliceTableClass } from "./slice-cells.js";
import { useDrill } from "./use-drill.js";
import { ValueName } from "./value-name.js";

type Row = Bucket<BucketValue>;

interface Props {
  chart: FunnelChart;
  result: SideResult;
}

/** The id of the first column. */
const BY_VALUE = "value";
const BY_NAME = new Intl.Collator(undefined, { numeric: true });
/** The engine's limits, for a list of columns and for one. */
const MOST_VALUES = { list: 1000, single: 1_000_000 };

export function BreakdownTable({ chart, result }: Props) {
  const { funnel, report, letter } = result;
  const { breakdown = {} } = funnel;
  const name = breakdownName(breakdown);
  const { root, drillProps } = useDrill(chart, result);
  const reason = whyNoDrill(funnel, useDataset().info);

  const columns = sliceColumns(funnel);
  const bySize = { id: `step ${breakdown.step ?? 1}`, isAscending: false };
  const [chosen, setSort] = useRemembered(toJson(["breakdown", letter, name]), bySize);
  const sort = chosen.id === BY_VALUE || columns.some(({ id }) => id === chosen.id) ? chosen : bySize;
  const column = columns.find(({ id }) => id === sort.id);
  const compare = (a: Row, b: Row) =>
    column ? column.numberIn(a) - column.numberIn(b) : compareValues(a.value, b.value);

  const buckets = report.breakdown ?? [];
  const values = buckets.filter(({ kind }) => kind === "value");
  const sorted = values.toSorted((a, b) => (sort.isAscending ? compare(a, b) : compare(b, a)));
  const best = buckets.reduce((most, { conversion }) => Math.max(most, conversion), report.conversion ?? 0) || 1;
  const whole = { counts: report.steps.map(({ count }) => count), sums: report.steps.map(({ sum }) => sum ?? null) };

  function heading(id: string, title: string) {
    const direction = sort.isAscending ? "ascending" : "descending";
    const isAscending = id === sort.id ? !sort.isAscending : id === BY_VALUE;
    return (
      <th key={id} scope="col" aria-sort={id === sort.id ? direction : undefined}>
        <button type="button" class="sort" onClick={() => setSort({ id, isAscending })}>
          <Name>{title}</Name>
          {id === sort.id && <Icon of={sort.isAscending ? ArrowUp : ArrowDown} />}
        </button>
      </th>
    );
  }

  function row(bucket: Row) {
    const key = { kind: bucket.kind, value: bucket.value };
    const drill = drillProps(key);
    return (
      <tr
        key={toJson(key)}
        class={drill && "opens"}
        onClick={({ target }) => (target as Element).closest("button") || drill?.onClick()}
      >
        <th scope="row" class={key.kind === "value" ? undefined : "muted"}>
          <ValueName bucket={key} drill={drill} />
        </th>
        <SliceCells side={result} slice={bucket} part={{ bucket: key }} best={best} />
      </tr>
    );
  }

  return (
    <section class={`card ${sideClass(result)}`}>
      <div class="card-head">
        <h2>
          By <bdi>{name}</bdi>
        </h2>
        {report.missingShards && <span class="badge">Partial</span>}
        <SideName side={result} />
        <CsvButton name={exportName(`by ${name}`, result, chart)} table={() => readableTable(result)} />
      </div>
      <div ref={root} class="with-notes">
        <p class="hint">
          {describeAttribution(funnel)} {reason && `Rows do not drill down, since ${reason}.`}
        </p>
        <ValuesLeftOut chart={chart} result={result} isBySize={sort.id === bySize.id && !sort.isAscending} />
        <Scroller label={`Breakdown ${letter ?? ""}`}>
          <table class={sliceTableClass(funnel)}>
            <thead>
              <tr>
                {heading(BY_VALUE, name)}
                {columns.map((own) => heading(own.id, own.name))}
              </tr>
            </thead>
            <tbody>{[...sorted, ...buckets.filter(({ kind }) => kind !== "value")].map(row)}</tbody>
            <tfoot>
              <tr>
                <th scope="row">{EVERYONE}</th>
                <SliceCells side={result} slice={whole} part={{}} best={best} />
              </tr>
            </tfoot>
          </table>
        </Scroller>
      </div>
    </section>
  );
}

/** Only the largest values are counted one by one, so any other order is an order of those alone. */
function ValuesLeftOut({ chart: { funnel }, result, isBySize }: Props & { isBySize: boolean }) {
  const change = useChangeChart();
  const { breakdown: buckets = [], otherValues } = result.report;
  if (!otherValues && !buckets.some(({ kind }) => kind === "other")) return null;
  const shown = buckets.filter(({ value }) => [value].flat().some((part) => part !== null)).length;
  const most = Array.isArray(funnel.breakdown?.column) ? MOST_VALUES.list : MOST_VALUES.single;
  const showMore = () =>
    change?.({ funnel: { ...funnel, breakdown: { ...funnel.breakdown, limit: Math.min(shown * 4, most) } } });
  const largest = otherValues
    ? `${formatCount(shown)} largest of ${counted(shown + otherValues, "value")}`
    : `${formatCount(shown)} largest values`;
  return (
    <p class={isBySize ? "hint" : "hint set-off"} role="status">
      {isBySize ? `These are the ${largest}.` : `Only the ${largest} are sorted. Any other might rank higher.`}{" "}
      {change && funnel.breakdown && shown < most && (
        <button type="button" class="link" onClick={showMore}>
          Show more values
        </button>
      )}
    </p>
  );
}

function describeAttribution(funnel: Funnel): string {
  const { step = 1, attribution } = funnel.breakdown ?? {};
  const noun = nounOf(funnel);
  if (attribution === "each") {
    const own =
      step > 1 ? `the funnel with that value at step ${step}, so all rows start alike` : "a funnel of its own";
    const who = noun === "attempt" ? "user" : noun;
    return `Each row is ${own}. One ${who} can be in several, so the rows may add up to more than the whole.`;
  }
  const place = funnel.order === "any" ? `whichever step came in place ${step}` : `step ${step}`;
  if (attribution === "chain") {
    return `Each ${noun} counts once, under the value at ${place}${noun === "attempt" ? "" : " of the furthest attempt"}.`;
  }
  const whose = funnel.unit?.column === undefined ? "user" : "account";
  const which = attribution === "first" ? "earliest" : "latest";
  return `Each ${noun} counts once, under the ${whose}'s ${which} value on any event up to ${place}.`;
}

/** Lists compare part by part, and NULL comes first. */
function compareValues(a: BucketValue, b: BucketValue): number {
  const others = [b].flat();
  const orders = [a].flat().map((own, index) => {
    const other = others[index] ?? null;
    if (own === null || other === null) return Number(own !== null) - Number(other !== null);
    return typeof own === "string" ? BY_NAME.compare(own, String(other)) : Number(own > other) - Number(own < other);
  });
  return orders.find((order) => order !== 0) ?? 0;
}
