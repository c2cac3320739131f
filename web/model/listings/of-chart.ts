import type { AnyUserSelection, DatasetInfo, DriversSelection, PathsSelection, RetentionSelection } from "edgefunnel";
import type { Chart } from "../chart.js";
import { describeCondition } from "../conditions.js";
import { drillConditions } from "../drill.js";
import { driversQuery } from "../drivers.js";
import { sidesShown } from "../funnel-chart.js";
import { type People, selectionOf } from "../people.js";
import type { Side } from "../sides.js";
import { unitOf } from "../time.js";
import { driversListing } from "./drivers.js";
import { funnelListing } from "./funnel.js";
import type { Listing } from "./listing.js";
import { pathsListing } from "./paths.js";
import { retentionListing } from "./retention.js";

/** With no `people` it is of everyone who entered. */
export function listingOf(chart: Chart, people: People | undefined, info: DatasetInfo): Listing {
  const unit = unitOf(info);
  const selection = selectionOf(people ?? {});
  if ("retention" in chart) return retentionListing(chart.retention, selection as RetentionSelection, unit);
  if ("paths" in chart) return pathsListing(chart.paths, selection as PathsSelection, unit);

  const sides = sidesShown(chart, info);
  const side = (people?.side === "B" ? sides.at(-1) : sides[0]) as Side;
  const listing =
    chart.view === "drivers"
      ? driversListing(side, driversQuery(chart), selection as DriversSelection, unit)
      : funnelListing(side, { step: 1, ...selection } as AnyUserSelection, unit);
  const drills = (chart.drill ?? []).flatMap(drillConditions).map(describeCondition);
  return { ...listing, facts: [...drills, ...listing.facts] };
}
