import { ChevronRight } from "lucide";
import { describeCondition } from "../model/conditions.js";
import { type Drill, drillCondition } from "../model/drill.js";
import type { Funnel } from "../model/funnel.js";
import { useChangeChart } from "../state/change-chart.js";
import { Icon } from "../ui/icon.js";

export function Breadcrumb({ funnel, trail }: { funnel: Funnel; trail: Drill[] }) {
  const change = useChangeChart();
  const names = ["Everyone", ...trail.map((drill) => describeCondition(drillCondition(drill)))];

  /** Back to the table that the next drill came from. */
  function backTo(depth: number): void {
    const { column, step } = trail[depth] as Drill;
    const breakdown = { column, step: step > 1 ? Math.min(step, funnel.steps.length) : undefined };
    change?.({ funnel: { ...funnel, breakdown }, drill: depth > 0 ? trail.slice(0, depth) : undefined });
  }

  return (
    <nav class="breadcrumb" aria-label="Drill-down">
      <ol>
        {names.map((name, depth) => (
          <li key={depth}>
            {depth > 0 && <Icon of={ChevronRight} />}
            {change && depth < trail.length ? (
              <button type="button" class="link clipped" onClick={() => backTo(depth)}>
                {name}
              </button>
            ) : (
              <strong class="clipped" aria-current={depth === trail.length ? "page" : undefined}>
                {name}
              </strong>
            )}
          </li>
        ))}
      </ol>
      <p class="hint">A user with events of several values counts under each.</p>
    </nav>
  );
}
