// A change to boards is a list of edits, and never a whole new file. So it can be made on top of another writer's.

import * as v from "valibot";
import { EdgefunnelError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { quote } from "../base/quote.js";
import {
  type Board,
  type BoardChart,
  type BoardsFile,
  boardShape,
  chartShape,
  checkLimits,
  checkPlain,
  fieldsShape,
  findMisfit,
  idShape,
  isRecord,
  parseExactly,
} from "./format.js";

const MAX_EDITS = 256;

/** Null stands for a field that is left out. */
type Fields<Item> = { [Name in Exclude<keyof Item, "id" | "charts">]?: Item[Name] | null };

interface Change<Item> {
  set: Fields<Item>;
  /** What the editor last saw. It is a conflict if one of these fields now has neither that value nor the new one. */
  expect?: Fields<Item>;
}

interface Removal<Item> {
  /** The whole of it, as the editor last saw it. It is a conflict if it has changed since. */
  expect?: Item;
}

interface Placement {
  /** The id of the one to go in front of. Without it, or if that one is gone, the place is the end. */
  before?: string;
}

export type BoardEdit =
  | ({ type: "addBoard"; board: Board } & Placement)
  | ({ type: "changeBoard"; boardId: string } & Change<Board>)
  | ({ type: "removeBoard"; boardId: string } & Removal<Board>)
  | ({ type: "addChart"; boardId: string; chart: BoardChart } & Placement)
  | ({ type: "changeChart"; boardId: string; chartId: string } & Change<BoardChart>)
  | ({ type: "moveChart"; boardId: string; chartId: string } & Placement)
  | ({ type: "removeChart"; boardId: string; chartId: string } & Removal<BoardChart>);

const before = v.optional(idShape);
const expect = v.optional(fieldsShape);
const set = v.pipe(
  fieldsShape,
  v.check((fields) => !("id" in fields || "charts" in fields), 'It cannot set "id" or "charts"'),
);
/** A change cannot set the charts, so they need not be checked again for each one. */
const boardFieldsShape = v.omit(boardShape, ["charts"]);
const ofBoard = { boardId: idShape };
const ofChart = { boardId: idShape, chartId: idShape };

const editsShape = v.pipe(
  v.array(
    v.variant("type", [
      v.strictObject({ type: v.literal("addBoard"), board: boardShape, before }),
      v.strictObject({ type: v.literal("changeBoard"), ...ofBoard, set, expect }),
      v.strictObject({ type: v.literal("removeBoard"), ...ofBoard, expect }),
      v.strictObject({ type: v.literal("addChart"), ...ofBoard, chart: chartShape, before }),
      v.strictObject({ type: v.literal("changeChart"), ...ofChart, set, expect }),
      v.strictObject({ type: v.literal("moveChart"), ...ofChart, before }),
      v.strictObject({ type: v.literal("removeChart"), ...ofChart, expect }),
    ]),
  ),
  v.maxLength(MAX_EDITS, `Expected ${MAX_EDITS} edits at most`),
);

/** Gives a copy that is as it will be read back. */
export function checkEdits(edits: unknown): BoardEdit[] {
  let copy: unknown;
  try {
    copy = parseExactly(toJson(checkPlain(edits)));
  } catch (error) {
    throw badEdits((error as Error).message);
  }
  const misfit = findMisfit(editsShape, copy);
  if (misfit) throw badEdits(misfit);
  return copy as BoardEdit[];
}

/** Makes all of the edits or, by throwing, none. `file` is not changed. */
export function applyEdits(file: BoardsFile, edits: readonly BoardEdit[]): BoardsFile {
  const edited = { ...file, boards: checkEdits(edits).reduce(applyEdit, file.boards) };
  try {
    checkPlain(edited);
  } catch (error) {
    throw badEdits((error as Error).message);
  }
  checkLimits(edited, file);
  return edited;
}

function applyEdit(boards: Board[], edit: BoardEdit): Board[] {
  switch (edit.type) {
    case "addBoard":
      return add(boards, edit.board, edit);
    case "changeBoard":
      return update(boards, edit.boardId, "board", (board) => change(board, edit, boardFieldsShape));
    case "removeBoard":
      return remove(boards, edit.boardId, edit);
    default:
      return update(boards, edit.boardId, "board", (board) => ({ ...board, charts: editCharts(board.charts, edit) }));
  }
}

function editCharts(charts: BoardChart[], edit: Extract<BoardEdit, { type: `${string}Chart` }>): BoardChart[] {
  switch (edit.type) {
    case "addChart":
      return add(charts, edit.chart, edit);
    case "changeChart":
      return update(charts, edit.chartId, "chart", (chart) => change(chart, edit, chartShape));
    case "removeChart":
      return remove(charts, edit.chartId, edit);
    case "moveChart": {
      const moved = find(charts, edit.chartId, "chart");
      return edit.before === moved.id ? charts : add(remove(charts, moved.id, {}), moved, edit);
    }
  }
}

type Item = Board | BoardChart;

function add<One extends Item>(items: One[], item: One, { before }: Placement): One[] {
  const present = items.find(({ id }) => id === item.id);
  if (present && isSame(present, item)) return items;
  if (present) throw new EdgefunnelError("exists", `${quote(present.name)} already has the id ${item.id}`);
  const found = items.findIndex(({ id }) => id === before);
  const index = found < 0 ? items.length : found;
  return [...items.slice(0, index), item, ...items.slice(index)];
}

function remove<One extends Item>(items: One[], id: string, { expect }: Removal<One>): One[] {
  const present = items.find((item) => item.id === id);
  if (present && expect && !isSame(present, expect)) throw changedMeanwhile(present);
  return items.filter((item) => item !== present);
}

function find<One extends Item>(items: One[], id: string, noun: string): One {
  const found = items.find((item) => item.id === id);
  if (found) return found;
  throw new EdgefunnelError("not_found", `There is no such ${noun}. Someone may have removed it`);
}

function update<One extends Item>(items: One[], id: string, noun: string, make: (item: One) => One): One[] {
  const found = find(items, id, noun);
  return items.map((item) => (item === found ? make(item) : item));
}

function change<One extends Item>(item: One, edit: { set: object; expect?: object }, shape: v.GenericSchema): One {
  const fields = new Map<string, unknown>(Object.entries(item));
  const wanted = new Map<string, unknown>(Object.entries(edit.set));
  for (const [name, seen] of Object.entries(edit.expect ?? {})) {
    const now = fields.get(name) ?? null;
    if (!isSame(now, seen) && !isSame(now, wanted.get(name))) throw changedMeanwhile(item);
  }
  for (const [name, value] of wanted) {
    if (value === null) fields.delete(name);
    else fields.set(name, value);
  }
  const changed = Object.fromEntries(fields);
  const misfit = findMisfit(shape, changed);
  if (misfit) throw badEdits(`set.${misfit}`);
  return changed as One;
}

/** Compares JSON values, whatever the order of their fields. */
export function isSame(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other)) {
    return one.length === other.length && one.every((item, index) => isSame(item, other[index]));
  }
  if (!isRecord(one) || !isRecord(other)) return one === other;
  return Object.keys({ ...one, ...other }).every((name) => isSame(one[name], other[name]));
}

function changedMeanwhile({ name }: Item): EdgefunnelError {
  return new EdgefunnelError("conflict", `Someone else has changed ${quote(name)} in the meantime`);
}

function badEdits(reason: string): EdgefunnelError {
  return new EdgefunnelError("usage", `The edits are not valid: ${reason}`);
}
