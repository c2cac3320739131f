import { type Bucket, funnelTable } from "edgefunnel";
import { ArrowDown, ArrowUp, ChevronRight } from "lucide";
import { useState } from "preact/hooks";
import { propertiesOf } from "../builder/column-picker.js";
import { breakdownName } from "../model/breakdown.js";
import { formatRate, ratio } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { bucketName, stepTitle } from "../model/selection.js";
import type { SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Scroller } from "../ui/scroller.js";
import { Count } from "./count.js";
import { SideName, sideClass } from "./side-mark.js";

const MAX_SUGGESTED = 6;

/** A table for each side or, with no breakdown, some columns to break down by. */
export function Breakdowns({ chart, results }: { chart: FunnelChart; results: SideResult[] }) {
  const { info } = useDataset();
  const change = useChangeChart();
  const { funnel, drill = [] } = chart;
  const breakDown = (breakdown: Funnel["breakdown"]) => change?.({ funnel: { ...funnel, breakdown } });
  // The breakdown of the numbers on screen, which lag behind an edit.
  const shown = results[0]?.funnel.breakdown;

  if (shown) {
    const { step } = shown;
    const column = breakdownName(shown);
    const onDrill = ({ value }: Bucket) => {
      change?.({ funnel: { ...funnel, breakdown: undefined }, drill: [...drill, { column, step: step ?? 1, value }] });
      // The table is about to be removed, and the focus would be lost with it.
      document.querySelector("main")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    };
    const onShowMore = (limit: number) => breakDown({ ...shown, limit });
    return results
      .filter(({ report }) => report.breakdown?.length)
      .map((result) => (
        <BreakdownTable key={result.letter} result={result} onDrill={onDrill} onShowMore={onShowMore} />
      ));
  }

  const idColumns = [info.identity?.userId, info.identity?.anonymousId];
  const suggested = propertiesOf(info)
    .filter(({ name }) => !idColumns.includes(name))
    .filter(({ name, type }) => (type === "text" || type === "boolean") && !drill.some(({ column }) => column === name))
    .slice(0, MAX_SUGGESTED);
  return (
    change &&
    suggested.length > 0 && (
      <section class="card suggestions">
        <h2>Break down by</h2>
        {suggested.map(({ name }) => (
          <button key={name} type="button" class="button" onClick={() => breakDown({ column: name })}>
            <bdi class="clipped">{name}</bdi>
          </button>
        ))}
      </section>
    )
  );
}

/** A number is the index of a step. */
type SortKey = "value" | "conversion" | number;

const BY_NAME = new Intl.Collator(undefined, { numeric: true });

interface TableProps {
  result: SideResult;
  onDrill(bucket: Bucket): void;
  onShowMore(limit: number): void;
}

function BreakdownTable({ result, onDrill, onShowMore }: TableProps) {
  const { funnel, report } = result;
  const [sort, setSort] = useState<{ key: SortKey; isAscending: boolean }>({ key: 0, isAscending: false });
  const buckets = report.breakdown ?? [];
  const values = buckets.filter(({ kind }) => kind === "value");
  const sorted = values.toSorted((a, b) => compareBuckets(a, b, sort.key) * (sort.isAscending ? 1 : -1));
  const best = Math.max(...buckets.map(({ conversion }) => conversion)) || 1;
  const column = breakdownName(funnel.breakdown ?? {});

  const heading = (key: SortKey, name: string) => {
    const direction = sort.isAscending ? "ascending" : "descending";
    const isAscending = key === sort.key ? !sort.isAscending : key === "value";
    return (
      <th key={key} scope="col" aria-sort={key === sort.key ? direction : undefined}>
        <button type="button" class="sort" onClick={() => setSort({ key, isAscending })}>
          <bdi class="clipped">{name}</bdi>
          {key === sort.key && <Icon of={sort.isAscending ? ArrowUp : ArrowDown} />}
        </button>
      </th>
    );
  };

  return (
    <section class={`card ${sideClass(result)}`}>
      <div class="card-head">
        <h2>
          By <bdi>{column}</bdi>
        </h2>
        <SideName side={result} />
        <CsvButton name={["funnel by", column, result.letter]} table={() => funnelTable(report)} />
      </div>
      <Scroller label={`Breakdown ${result.letter ?? ""}`}>
        <table class="numbers breakdown">
          <thead>
            <tr>
              {heading("value", column)}
              {heading("conversion", "Conversion")}
              {funnel.steps.map((_, index) => heading(index, stepTitle(funnel, index + 1)))}
            </tr>
          </thead>
          <tbody>
            {[...sorted, ...buckets.filter(({ kind }) => kind !== "value")].map((bucket, index) => (
              <BucketRow key={index} result={result} bucket={bucket} best={best} onDrill={onDrill} />
            ))}
          </tbody>
        </table>
      </Scroller>
      {buckets.some(({ kind }) => kind === "other") && (
        <button type="button" class="button quiet" onClick={() => onShowMore(values.length * 4)}>
          Show more values
        </button>
      )}
    </section>
  );
}

function BucketRow({
  result,
  bucket,
  best,
  onDrill,
}: Omit<TableProps, "onShowMore"> & { bucket: Bucket; best: number }) {
  const { kind, value, counts, conversion, interval } = bucket;
  const name = bucketName(bucket);
  const canDrill = useChangeChart() && kind === "value";
  return (
    <tr
      class={canDrill ? "opens" : undefined}
      onClick={({ target }) => canDrill && !(target as Element).closest("button.count") && onDrill(bucket)}
    >
      <th scope="row">
        {canDrill ? (
          <button type="button" class="row-name" title={`Drill into ${name}`}>
            <bdi class="clipped">{name}</bdi>
            <Icon of={ChevronRight} />
          </button>
        ) : (
          <bdi class={kind === "value" ? "clipped" : "muted"}>{name}</bdi>
        )}
      </th>
      <td title={`95% interval: ${interval.map(formatRate).join(" to ")}`}>
        <span class="meter" aria-hidden="true">
          <i class="fill reached" style={{ flexBasis: `${(100 * conversion) / best}%` }} />
        </span>
        <strong>{formatRate(conversion)}</strong>
      </td>
      {counts.map((count, index) => (
        <td key={index}>
          <Count side={result} selection={{ step: index + 1, bucket: { kind, value } }} count={count} />
          {index > 0 && <small title="Of the step before">{formatRate(ratio(count, counts[index - 1] ?? 0))}</small>}
        </td>
      ))}
    </tr>
  );
}

function compareBuckets(a: Bucket, b: Bucket, key: SortKey): number {
  if (key === "conversion") return a.conversion - b.conversion;
  if (key !== "value") return (a.counts[key] ?? 0) - (b.counts[key] ?? 0);
  const isText = typeof a.value === "string" || typeof b.value === "string";
  return isText ? BY_NAME.compare(bucketName(a), bucketName(b)) : Number(a.value) - Number(b.value);
}
