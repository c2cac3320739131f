import { ChevronDown, Database } from "lucide";
import { isEdgeUrl } from "../data/edge-client.js";
import { chartIn, scopeOf } from "../model/chart.js";
import { describeRange } from "../model/dates.js";
import { formatBytes, formatCompact, formatCount } from "../model/format.js";
import { useDataset } from "../state/dataset.js";
import { change, goTo, route } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { Popover } from "../ui/popover.js";
import { absoluteUrl, address, datasetName } from "./address.js";

export function DatasetMenu({ choices }: { choices: Choice[] }) {
  const { info, source } = useDataset();
  const chart = chartIn(route.value);
  const { seeAllRows } = source.can;
  const name = datasetName(address.value);
  const runsAtEdge = route.value.run === "edge";
  const whereToCount = [
    { name: "Count in this browser", isChosen: !runsAtEdge, choose: () => change({ run: undefined }) },
    { name: "Count on the edge Worker", isChosen: runsAtEdge, choose: () => change({ run: "edge" }) },
  ];
  const trigger = (
    <>
      <Icon of={Database} />
      <h1 class="clipped">{name}</h1>
      <span class="muted wide-only">{formatCompact(info.rows)} events</span>
      <Icon of={ChevronDown} />
    </>
  );
  return (
    <Popover class="button dataset" trigger={trigger} title="Dataset">
      {(close) => (
        <>
          <dl class="about">
            <dt>Events</dt>
            <dd>{formatCount(info.rows)}</dd>
            <dt>{info.identity ? "Persons" : "Users"}</dt>
            <dd>{formatCount(info.users)}</dd>
            {seeAllRows && (
              <>
                <dt>Ids</dt>
                <dd>{info.identity ? formatCount(info.identity.ids) : "not stitched"}</dd>
              </>
            )}
            <dt>Dates</dt>
            <dd>{describeRange({ timeZone: chart && scopeOf(chart).timeZone }, info)}</dd>
            {seeAllRows && (
              <>
                <dt>Size</dt>
                <dd>{formatBytes(info.bytes)}</dd>
              </>
            )}
          </dl>
          {seeAllRows && isEdgeUrl(absoluteUrl(address.value)) && <Menu choices={whereToCount} close={close} />}
          <Menu
            choices={[...choices, { name: "Open another dataset…", choose: () => goTo({ src: "" }) }]}
            close={close}
          />
        </>
      )}
    </Popover>
  );
}
