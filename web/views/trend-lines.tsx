import { type Period, type Ticks, toJson } from "edgefunnel";
import type { FunnelChart } from "../model/funnel-chart.js";
import { bucketName, EVERYONE } from "../model/selection.js";
import type { SideResult, ValueResult } from "../model/sides.js";
import { useDrill } from "./use-drill.js";
import { ValueName } from "./value-name.js";

/** A line of the trend: a side's whole funnel, or one value of it. */
export interface Line {
  result: SideResult;
  value?: ValueResult;
}

/** The lines of a side that is split by value. */
export function linesOf(result: SideResult): Line[] {
  return [{ result }, ...(result.values ?? []).map((value) => ({ result, value }))];
}

/** Empty for a funnel's only line. */
export function nameOf({ result, value }: Line): string {
  if (value) return bucketName(value.bucket);
  return result.values ? EVERYONE : result.name;
}

/** By their start. */
export function periodsOf({ result, value }: Line): Map<Ticks | null, Period> {
  return new Map((value ?? result).report.trend?.map((period) => [period.start, period]));
}

/** A custom property. Beside its values, the whole funnel is grey. */
export function colorOf({ result: { values, letter }, value }: Line): string {
  if (values) return value ? `--value-${values.indexOf(value) + 1}` : "--muted";
  return letter === "B" ? "--side-b" : "--side-a";
}

export function Swatch({ line }: { line: Line }) {
  return <i class="swatch" style={{ background: `var(${colorOf(line)})` }} />;
}

export function LineLegend({ chart, result }: { chart: FunnelChart; result: SideResult }) {
  const { root, drillProps } = useDrill(chart, result);
  return (
    <div ref={root}>
      <ul class="legend" aria-label="Lines">
        {linesOf(result).map((line) => (
          <li key={toJson(line.value?.bucket ?? null)}>
            <Swatch line={line} />
            {line.value ? <ValueName bucket={line.value.bucket} drill={drillProps(line.value.bucket)} /> : EVERYONE}
          </li>
        ))}
      </ul>
    </div>
  );
}
