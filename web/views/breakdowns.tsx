import type { Bucket } from "edgefunnel";
import { propertiesOf } from "../builder/column-picker.js";
import type { Funnel } from "../model/funnel.js";
import type { Outcome } from "../model/sides.js";
import { change, place } from "../state/place.js";
import { useSession } from "../state/session.js";
import { BreakdownTable } from "./breakdown-table.js";

const MOST_SUGGESTED = 6;

/** A table for each side or, with no breakdown, some columns to break down by. */
export function Breakdowns({ funnel, outcomes }: { funnel: Funnel; outcomes: Outcome[] }) {
  const { info } = useSession();
  const { drill = [] } = place.value;
  const breakDown = (breakdown: Funnel["breakdown"]) => change({ funnel: { ...funnel, breakdown } });
  // That of the numbers on screen, which lag a change.
  const shown = outcomes[0]?.funnel.breakdown;

  if (shown) {
    const { column, step } = shown;
    const onDrill = ({ value }: Bucket) => {
      change({ funnel: { ...funnel, breakdown: undefined }, drill: [...drill, { column, step: step ?? 1, value }] });
      // The table goes, and with it the focus.
      document.querySelector("main")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    };
    const onShowMore = (limit: number) => breakDown({ ...shown, limit });
    return outcomes
      .filter(({ report }) => report.breakdown?.length)
      .map((outcome) => (
        <BreakdownTable key={outcome.letter} outcome={outcome} onDrill={onDrill} onShowMore={onShowMore} />
      ));
  }

  const suggested = propertiesOf(info)
    .filter(({ name, type }) => (type === "text" || type === "boolean") && !drill.some(({ column }) => column === name))
    .slice(0, MOST_SUGGESTED);
  return (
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
