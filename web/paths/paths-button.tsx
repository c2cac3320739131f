import { Waypoints } from "lucide";
import { counted } from "../model/format.js";
import { type FunnelStart, funnelStart } from "../model/paths.js";
import { describeSelection, requiredBefore, stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { Popover } from "../ui/popover.js";

/** Leads from a step of a funnel's chart to the paths around it, and to those of the users who dropped before it. */
export function PathsButton({ results, step }: { results: SideResult[]; step: number }) {
  const change = useChangeChart();

  function choicesOf({ funnel, report, letter }: SideResult): Choice[] {
    const choice = (name: string, selection: FunnelStart["selection"], direction?: "before"): Choice[] => {
      const anchor = funnelStart(funnel, selection);
      const count = report.steps[selection.step - 1]?.[selection.outcome === "dropped" ? "dropped" : "count"];
      if (!anchor || !count) return [];
      const detail = `${counted(count, nounOf(funnel))} ${describeSelection(funnel, selection)}`;
      const choose = () => {
        // The chart is about to be removed, and the focus would be lost with it.
        document.querySelector("main")?.focus({ preventScroll: true });
        change?.({ paths: { anchor, direction } });
        scrollTo(0, 0);
      };
      return [{ name: letter ? `${letter}: ${name}` : name, detail, choose }];
    };
    const isOptional = funnel.steps[step - 1]?.optional;
    const before = requiredBefore(funnel, step);
    return [
      ...choice("What they did next", { step }),
      ...choice("What led up to it", { step }, "before"),
      ...(before > 0 && !isOptional
        ? choice("What the dropped did instead", { step: before, outcome: "dropped" })
        : []),
    ];
  }

  const choices = change ? results.flatMap(choicesOf) : [];
  const label = `Paths around ${results[0] && stepTitle(results[0].funnel, step)}`;
  return (
    choices.length > 0 && (
      <Popover
        class="button quiet to-paths"
        trigger={
          <>
            <Icon of={Waypoints} /> Paths
          </>
        }
        label={label}
        title={label}
      >
        {(close) => <Menu choices={choices} close={close} />}
      </Popover>
    )
  );
}
