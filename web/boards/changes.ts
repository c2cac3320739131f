// Changes to boards that take more than one edit, or that can be undone.

import { BOARD_LIMITS, type Board, type BoardChart, type BoardEdit } from "edgefunnel/boards";
import { type Chart, STORED_FIELDS, storeChart } from "../model/chart.js";
import { goTo } from "../state/route.js";
import { offerUndo } from "../state/undo.js";
import type { Boards, Place, PlacedBoard } from "./boards.js";
import { newId } from "./ids.js";
import { boardRoute, explorerRoute } from "./navigation.js";
import { describeFailure } from "./use-saving.js";

export function contentOf(chart: Chart): BoardChart["content"] {
  const stored = storeChart(chart);
  return { ...stored, spec: { ...stored.spec } };
}

/** Fields of the old content that this release does not know are kept. */
export function replacement(boardId: string, old: BoardChart, chart: Chart, ownDates = old.ownDates) {
  const unknown = Object.entries(old.content).filter(([name]) => !STORED_FIELDS.includes(name));
  const content = { ...Object.fromEntries(unknown), ...contentOf(chart) };
  const before = { content: old.content, ownDates: old.ownDates ?? null };
  const after = { content, ownDates: ownDates || null };
  const target = { type: "changeChart", boardId, chartId: old.id } as const;
  return { edit: { ...target, set: after, expect: before }, undo: { ...target, set: before, expect: after } };
}

/** If undoing fails, the offer comes back with the reason, since it may hold the only copy. */
export function offerToUndo(message: string, undo: () => Promise<unknown>): void {
  offerUndo(message, () => undo().catch((error) => offerToUndo(`Not undone. ${describeFailure(error)}`, undo)));
}

export async function removeChart(boards: Boards, { board, place }: PlacedBoard, chart: BoardChart): Promise<void> {
  const before = board.charts[board.charts.indexOf(chart) + 1]?.id;
  await boards.edit(place, { type: "removeChart", boardId: board.id, chartId: chart.id, expect: chart });
  offerToUndo(`Removed ${chart.name}`, () =>
    boards.edit(place, { type: "addChart", boardId: board.id, chart, before }),
  );
}

/** `to` is the index that the chart has afterwards. */
export function moveOf(board: Board, chartId: string, to: number): BoardEdit {
  const others = board.charts.filter(({ id }) => id !== chartId);
  return { type: "moveChart", boardId: board.id, chartId, before: others[to]?.id };
}

export async function deleteBoard(boards: Boards, { board, place }: PlacedBoard): Promise<void> {
  await boards.edit(place, { type: "removeBoard", boardId: board.id, expect: board });
  goTo(explorerRoute());
  offerToUndo(`Deleted ${board.name}`, async () => {
    await boards.edit(place, { type: "addBoard", board });
    goTo(boardRoute(board.id));
  });
}

export async function duplicateBoard(boards: Boards, board: Board, place: Place): Promise<void> {
  const copy = { ...board, id: newId(), name: shortened(`Copy of ${board.name}`) };
  await boards.edit(place, { type: "addBoard", board: copy });
  goTo(boardRoute(copy.id));
}

/** The browser's copy goes only once the dataset has one. That gets a new id, since a colleague's may have the old. */
export async function moveToDataset(boards: Boards, board: Board): Promise<void> {
  const moved = { ...board, id: newId() };
  await boards.edit("dataset", { type: "addBoard", board: moved });
  try {
    await boards.edit("browser", { type: "removeBoard", boardId: board.id, expect: board });
  } catch (cause) {
    const problem = `The dataset now has the board, but this browser's copy is still here. ${(cause as Error).message}`;
    throw new Error(problem, { cause });
  }
  goTo(boardRoute(moved.id));
}

export function shortened(name: string): string {
  return name.length > BOARD_LIMITS.nameLength ? `${name.slice(0, BOARD_LIMITS.nameLength - 1)}…` : name;
}
