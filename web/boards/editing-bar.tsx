import { EdgefunnelError } from "edgefunnel";
import type { BoardChart } from "edgefunnel/boards";
import { Pencil } from "lucide";
import { useLayoutEffect } from "preact/hooks";
import type { Editing } from "../model/board-link.js";
import type { Chart } from "../model/chart.js";
import { fingerprint } from "../model/fingerprint.js";
import { fragmentOf } from "../model/link.js";
import { goTo } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { type PlacedBoard, useBoards } from "./boards.js";
import { contentOf, offerToUndo, replacement, shortened } from "./changes.js";
import { newId } from "./ids.js";
import { boardRoute } from "./navigation.js";
import { savedScope } from "./scope.js";
import { describeFailure, useSaving } from "./use-saving.js";

/** Above the explorer while it shows a board's chart. It saves the changes back. */
export function EditingBar({ editing, chart }: { editing: Editing; chart: Chart }) {
  const boards = useBoards();
  const saving = useSaving();
  useLayoutEffect(() => {
    boards.lastEdited = editing.chart;
    scrollTo(0, 0);
  }, [editing.chart]);
  const placed = boards.find(editing.board);
  if (!placed) return null;

  const { board, place } = placed;
  const entry = board.charts.find(({ id }) => id === editing.chart);
  const isOvertaken = entry !== undefined && fingerprint(entry.content) !== editing.seen;
  const back = boardRoute(board.id, editing.scope);

  async function saveOver(old: BoardChart): Promise<void> {
    const { edit, undo } = replacement(board.id, old, chart);
    await boards.edit(place, edit);
    goTo(back);
    offerToUndo(`Saved ${old.name}`, () => boards.edit(place, undo));
  }

  async function saveBeside(old: BoardChart): Promise<void> {
    const copy = { ...old, id: newId(), name: shortened(`Copy of ${old.name}`), content: contentOf(chart) };
    const before = board.charts[board.charts.indexOf(old) + 1]?.id;
    await boards.edit(place, { type: "addChart", boardId: board.id, chart: copy, before });
    goTo(back);
  }

  // After a conflict the bar itself says what happened.
  const { error } = saving;
  const isExplained = error instanceof EdgefunnelError && ["conflict", "not_found"].includes(error.code);
  const action = (name: string, save: (old: BoardChart) => Promise<void>, style: string) =>
    entry &&
    boards.mayChange(place) && (
      <button key={name} type="button" class={style} onClick={() => saving.run(() => save(entry))}>
        {name}
      </button>
    );

  return (
    <section class={isOvertaken || error ? "notice banner failure" : "notice banner"} aria-label="Chart of a board">
      <Icon of={Pencil} />
      <p class="message" aria-live="polite">
        <strong>{entry?.name ?? "This chart"}</strong>
        {entry ? ` is on ${board.name}. ` : ` is no longer on ${board.name}. Save adds it again. `}
        {isOvertaken ? "It has been changed there since you opened it." : entry && describeLeftOut(placed, editing)}
        {!boards.mayChange(place) && " The board is read-only: Save keeps a copy."}
        {error && !isExplained && ` ${describeFailure(error)}`}
      </p>
      {isOvertaken
        ? [action("Keep both", saveBeside, "button primary"), action("Replace it", saveOver, "button")]
        : action("Save changes", saveOver, "button primary")}
      <a class="button" href={fragmentOf(back)}>
        Back to the board
      </a>
    </section>
  );
}

function describeLeftOut({ board }: PlacedBoard, { scope }: Editing): string {
  const isScoped = Object.values({ ...savedScope(board), ...scope }).some(Boolean);
  return isScoped ? "Here it is counted without the board's dates and filters." : "";
}
