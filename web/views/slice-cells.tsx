// The columns that a table of buckets and a table of periods share.

import type { AnyUserSelection, Slice } from "edgefunnel";
import { formatRate, formatSum, ratio } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { requiredBefore, summedSteps } from "../model/funnel.js";
import { stepTitle, sumName } from "../model/selection.js";
import type { Side } from "../model/sides.js";
import { Count, Figure } from "./count.js";

export interface SliceColumn {
  id: string;
  name: string;
  numberIn(slice: Slice): number;
}

/** With more than this many, each rate goes under its count. */
const MAX_ROOMY_COLUMNS = 5;

/** In the order of the cells. */
export function sliceColumns(funnel: Funnel): SliceColumn[] {
  const ofSteps = funnel.steps.map(({ optional }, index): SliceColumn => {
    const name = stepTitle(funnel, index + 1) + (optional ? " (optional)" : "");
    return { id: `step ${index + 1}`, name, numberIn: ({ counts }) => counts[index] ?? 0 };
  });
  const ofSums = summedSteps(funnel).map((step): SliceColumn => {
    const name = summedSteps(funnel).length > 1 ? `Sum at step ${step}` : sumName(funnel, step);
    return { id: `sum ${step}`, name, numberIn: ({ sums }) => Number(sums?.[step - 1]) };
  });
  return [{ id: "conversion", name: "Conversion", numberIn: ({ conversion }) => conversion }, ...ofSteps, ...ofSums];
}

export function sliceTableClass(funnel: Funnel): string {
  return sliceColumns(funnel).length > MAX_ROOMY_COLUMNS ? "numbers slices tight" : "numbers slices";
}

interface Props {
  side: Side;
  slice: Pick<Slice, "counts" | "sums"> & Partial<Pick<Slice, "interval">>;
  /** Names the slice in a selection. */
  part: Pick<AnyUserSelection, "bucket" | "period">;
  /** The conversion that fills the meter. Without it there is none. */
  best?: number;
}

export function SliceCells({ side, slice: { counts, sums, interval }, part, best }: Props) {
  const { funnel } = side;
  const countAt = (step: number) => counts[step - 1] ?? 0;
  const reaching = (step: number) => ({ side, selection: { step, ...part }, count: countAt(step) });
  const conversion = ratio(countAt(counts.length), countAt(1));
  return (
    <>
      <td>
        {best !== undefined && (
          <span class="meter" aria-hidden="true">
            <i class="fill reached" style={{ flexBasis: `${(100 * (conversion ?? 0)) / best}%` }} />
          </span>
        )}
        <strong>
          <Figure
            {...reaching(counts.length)}
            about={interval && `95% interval: ${interval.map(formatRate).join(" to ")}`}
          >
            {formatRate(conversion)}
          </Figure>
        </strong>
      </td>
      {counts.map((count, index) => {
        const before = requiredBefore(funnel, index + 1);
        return (
          <td key={index}>
            <Count {...reaching(index + 1)} />
            {index > 0 && (
              <small>
                <Figure {...reaching(index + 1)} about={`Of step ${before}`}>
                  {formatRate(ratio(count, countAt(before)))}
                </Figure>
              </small>
            )}
          </td>
        );
      })}
      {summedSteps(funnel).map((step) => (
        <td key={`sum ${step}`}>
          <Figure {...reaching(step)}>{formatSum(sums?.[step - 1])}</Figure>
        </td>
      ))}
    </>
  );
}
