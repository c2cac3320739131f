import { ChevronRight } from "lucide";
import { describeFilter } from "../model/conditions.js";
import { breakdownBefore, type Drill, drillConditions } from "../model/drill.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { useChangeChart } from "../state/change-chart.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";

export function Breadcrumb({ chart: { funnel, drill: trail = [] } }: { chart: FunnelChart }) {
  const change = useChangeChart();
  if (trail.length === 0) return null;

  function nameOf(drill: Drill): string {
    const filter = describeFilter(drillConditions(drill));
    if (funnel.order === "any") return `${filter}, on all events`;
    return drill.step > 1 ? `${filter}, at step ${Math.min(drill.step, funnel.steps.length)}` : filter;
  }

  /** Back to the table that the next drill came from. */
  function backTo(depth: number): void {
    const breakdown = breakdownBefore(trail[depth] as Drill, funnel);
    change?.({ funnel: { ...funnel, breakdown }, drill: depth > 0 ? trail.slice(0, depth) : undefined });
  }

  return (
    <nav class="breadcrumb" aria-label="Drill-down">
      <ol>
        {["Everyone", ...trail.map(nameOf)].map((name, depth) => (
          <li key={depth}>
            {depth > 0 && <Icon of={ChevronRight} />}
            {change && depth < trail.length ? (
              <button type="button" class="link" onClick={() => backTo(depth)}>
                <Name>{name}</Name>
              </button>
            ) : (
              <strong aria-current={depth === trail.length ? "page" : undefined}>
                <Name>{name}</Name>
              </strong>
            )}
          </li>
        ))}
      </ol>
    </nav>
  );
}
