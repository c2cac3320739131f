import type { DatasetInfo } from "edgefunnel";
import { X } from "lucide";
import { useRef } from "preact/hooks";
import { DatesPanel } from "../builder/dates-panel.js";
import { Filters } from "../builder/filters.js";
import { Setting } from "../builder/setting.js";
import type { BoardScope } from "../model/board-link.js";
import { describeFilter } from "../model/conditions.js";
import { type Dates, describeRange } from "../model/dates.js";
import { UTC } from "../model/zone.js";
import { useDataset } from "../state/dataset.js";
import { change, route } from "../state/route.js";
import { IconButton } from "../ui/icon.js";
import type { Boards, PlacedBoard } from "./boards.js";
import { offerToUndo } from "./changes.js";
import { BOARD_SCOPE_FIELDS, conditionsOf, savedScope, storeConditions, unsavedPart } from "./scope.js";
import type { Saving } from "./use-saving.js";

interface Props {
  boards: Boards;
  placed: PlacedBoard;
  saving: Saving;
}

const DATES_HINT = "These replace the charts' own dates. Only a funnel's first step has to fall on them.";

/** A change goes into the link first, so that looking at other dates changes nothing for colleagues. */
export function ScopeBar({ boards, placed: { board, place }, saving }: Props) {
  const { info } = useDataset();
  const unsaved = unsavedPart(route.value.scope, board);
  const { dates, timeZone, filter } = { ...savedScope(board), ...unsaved };
  /** The saved scope as it was before the unsaved changes began, or when a conflict was reported. */
  const seen = useRef(savedScope(board));
  if (!unsaved || saving.error) seen.current = savedScope(board);

  const show = (changes: BoardScope) => change({ scope: unsavedPart({ ...unsaved, ...changes }, board) });
  const range: Dates = { ...dates, timeZone: timeZone ?? undefined };
  const days = dates ? describeRange(range, info) : "each chart's own";
  const replaced = unsaved && describeReplaced(savedScope(board), unsaved, info);

  /** Shared dates get a zone too, or each chart would read them in its own. */
  function showDates(changes: Dates): void {
    const { from, to, timeZone: zone = UTC } = { ...range, ...changes };
    show({ dates: "from" in changes || "to" in changes ? { from, to } : dates, timeZone: zone });
  }

  async function save(set: BoardScope): Promise<void> {
    const names = BOARD_SCOPE_FIELDS.filter((name) => name in set);
    const expect = Object.fromEntries(names.map((name) => [name, seen.current[name]]));
    const target = { type: "changeBoard", boardId: board.id } as const;
    const before = route.value;
    await boards.edit(place, { ...target, set, expect });
    // Dates or filters that were chosen during the save stay in the link.
    if (route.value === before) change({ scope: undefined });
    offerToUndo("Saved the dates and filters", () => boards.edit(place, { ...target, set: expect, expect: set }));
  }

  return (
    <section class="scope-bar" aria-label="For all charts">
      <div class="row dates">
        <span class="muted">Dates</span>
        <Setting title="Dates of all charts" text={timeZone ? `${days} (${timeZone})` : days}>
          {(close) => <DatesPanel hint={DATES_HINT} range={range} onChange={showDates} close={close} />}
        </Setting>
        {(dates || timeZone) && (
          <IconButton of={X} label="Use each chart's own dates" onClick={() => show({ dates: null, timeZone: null })} />
        )}
      </div>
      <div class="row">
        <span class="muted">Only events where</span>
        <Filters
          label="Add filter to all charts"
          where={conditionsOf(filter)}
          onChange={(where) => show({ filter: storeConditions(where) })}
        />
      </div>
      {unsaved && (
        <div class="row unsaved">
          <span class="muted">Only in this link{replaced && <bdi>, in place of {replaced}</bdi>}</span>
          <button type="button" class="button" onClick={() => change({ scope: undefined })}>
            Reset
          </button>
          {boards.mayChange(place) && (
            <button type="button" class="button primary" onClick={() => saving.run(() => save(unsaved))}>
              {place === "dataset" ? "Save for everyone" : "Save to the board"}
            </button>
          )}
        </div>
      )}
    </section>
  );
}

/** What saving would overwrite. The bar shows the link's choices, so a colleague's change would otherwise be hidden. */
function describeReplaced({ dates, timeZone, filter }: BoardScope, unsaved: BoardScope, info: DatasetInfo): string {
  const parts = [
    unsaved.dates !== undefined && dates && describeRange({ ...dates, timeZone: timeZone ?? undefined }, info),
    unsaved.timeZone !== undefined && timeZone,
    unsaved.filter !== undefined && filter && describeFilter(conditionsOf(filter)),
  ];
  return parts.filter(Boolean).join("; ");
}
