import { toJson } from "edgefunnel";
import { ArrowLeft } from "lucide";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Chart } from "../model/chart.js";
import { listingOf } from "../model/listings/of-chart.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { Dialog } from "../ui/dialog.js";
import { IconButton } from "../ui/icon.js";
import { Segmented } from "../ui/select.js";
import { Exports } from "./exports.js";
import { Timeline } from "./timeline.js";
import { UserList } from "./user-list.js";

const OUTCOMES = [
  [undefined, "All"],
  ["converted", "Went on"],
  ["dropped", "Dropped"],
] as const;

/** The users behind a number of the chart, or one of them. */
export function PeopleDrawer({ chart }: { chart: Chart }) {
  const { people, user, attempt } = route.value;
  const listing = listingOf(chart, people, useDataset().info);
  const isList = user === undefined;
  const list = useRef<HTMLDivElement>(null);
  // A list that has been shown stays behind a timeline, so that going back to it asks nothing again.
  const hasList = useRef(false);
  hasList.current ||= isList;

  // The control that led from one to the other has gone.
  useLayoutEffect(() => {
    const dialog = list.current?.closest("dialog");
    const { activeElement } = document;
    if (!dialog?.contains(activeElement) || !activeElement?.checkVisibility()) dialog?.querySelector("button")?.focus();
  }, [user]);

  const back = !isList && people && (
    <IconButton
      of={ArrowLeft}
      label="Back to the list"
      onClick={() => change({ user: undefined, attempt: undefined })}
    />
  );
  return (
    <Dialog
      kind="drawer"
      title={<bdi>{isList ? listing.title : `User ${user}`}</bdi>}
      lead={back}
      onClose={() => change({ people: undefined, user: undefined, attempt: undefined })}
    >
      <div ref={list} class="user-list" hidden={!isList}>
        {"funnel" in chart && chart.view === "drivers" && people?.outcome !== "open" && (
          <Segmented
            label="Outcome"
            options={OUTCOMES}
            value={people?.outcome}
            onChange={(outcome) => change({ people: { ...people, outcome } })}
          />
        )}
        {hasList.current && (
          <UserList key={toJson([listing.spec, listing.selection])} listing={listing} isShown={isList} />
        )}
      </div>
      {!isList && <Timeline key={user} listing={listing} user={user} attempt={attempt} />}
      <Exports />
    </Dialog>
  );
}
