import { toJson } from "edgefunnel";
import { Waypoints } from "lucide";
import { counted } from "../model/format.js";
import { requiredBefore, stepName } from "../model/funnel.js";
import { type FunnelStart, funnelStart, newPaths } from "../model/paths.js";
import { describeSelection, stepTitle } from "../model/selection.js";
import { nounOf, type SideResult } from "../model/sides.js";
import { useChangeChart } from "../state/change-chart.js";
import { usePlace } from "../state/coming-back.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { Popover } from "../ui/popover.js";
import { focusMain } from "../ui/use-focus.js";

const PLACE = "paths";

/** Leads from a step of a funnel's chart to the paths around it, and to those of the users who dropped before it. */
export function PathsButton({ results, step }: { results: SideResult[]; step: number }) {
  const { info } = useDataset();
  const change = useChangeChart();
  const { funnel: shown } = results[0] as SideResult;
  const { root, leave } = usePlace<HTMLDivElement>(toJson([PLACE, shown.steps.map(stepName), step]));

  function open(anchor: FunnelStart, direction: "before" | undefined): void {
    leave(PLACE);
    focusMain();
    change?.({ paths: { ...newPaths(anchor, info), direction } });
    scrollTo(0, 0);
  }

  function choicesOf({ funnel, report, letter }: SideResult): Choice[] {
    function choice(name: string, selection: FunnelStart["selection"], direction?: "before"): Choice[] {
      const anchor = funnelStart(funnel, selection);
      const count = report.steps[selection.step - 1]?.[selection.outcome === "dropped" ? "dropped" : "count"];
      if (!anchor || !count) return [];
      const detail = `${counted(count, nounOf(funnel))} ${describeSelection(funnel, selection)}`;
      return [{ name: letter ? `${letter}: ${name}` : name, detail, choose: () => open(anchor, direction) }];
    }
    const dropped = { step: requiredBefore(funnel, step), outcome: "dropped" } as const;
    const hasDropOff = step > 1 && !funnel.steps[step - 1]?.optional;
    return [
      ...choice("What they did next", { step }),
      ...choice("What led up to it", { step }, "before"),
      ...(hasDropOff ? choice("What those who dropped did instead", dropped) : []),
    ];
  }

  const choices = change ? results.flatMap(choicesOf) : [];
  if (choices.length === 0) return null;
  const label = `Paths around ${stepTitle(shown, step)}`;
  const trigger = (
    <>
      <Icon of={Waypoints} /> Paths
    </>
  );
  return (
    <div class="to-paths" ref={root}>
      <Popover class="button quiet" trigger={trigger} label={label} title={label} place={PLACE}>
        {(close) => <Menu choices={choices} close={close} />}
      </Popover>
    </div>
  );
}
