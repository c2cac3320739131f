import { breakdownName } from "../model/breakdown.js";
import { whyNoDrill } from "../model/drill.js";
import { formatCount } from "../model/format.js";
import type { SideResult } from "../model/sides.js";
import { useDataset } from "../state/dataset.js";

/** Says how much of the breakdown a view shows, where its values are counted one by one. */
export function ValuesNote({ result: { funnel, report, values } }: { result: SideResult }) {
  const { info } = useDataset();
  if (!funnel.breakdown) return null;
  const name = <bdi>{breakdownName(funnel.breakdown)}</bdi>;
  const reason = whyNoDrill(funnel, info);
  if (reason) {
    return (
      <p class="hint set-off">
        This view is of the whole funnel. It cannot be split by {name}, since {reason}. The Steps view has the
        breakdown.
      </p>
    );
  }
  if (!values) return <p class="hint">Counting each value of {name}…</p>;
  const hasMore = (report.breakdown?.length ?? 0) > values.length || Boolean(report.otherValues);
  return (
    <p class="hint">
      {hasMore && `The ${formatCount(values.length)} largest values are shown. `}Each value is a funnel of its own, so
      they may add up to more than the whole.
    </p>
  );
}
