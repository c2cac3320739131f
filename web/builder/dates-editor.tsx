import { describeRange } from "../model/dates.js";
import { UTC, zoneOf } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { lazy } from "../ui/lazy.js";
import type { DatesProps } from "./dates-panel.js";
import { OPENING, Setting } from "./setting.js";

const DatesPanel = lazy(() => import("./dates-panel.js"), "DatesPanel", OPENING);

export function DatesSetting({ label, ...props }: DatesProps & { label: string }) {
  const { range, hasZone = true } = props;
  const zone = zoneOf(range);
  const days = describeRange(range, useDataset().info);
  return (
    <>
      <Setting title={label} text={days}>
        {(close) => <DatesPanel {...props} close={close} />}
      </Setting>
      {hasZone && zone !== UTC && <span class="zone"> in {zone}</span>}
    </>
  );
}
