// The stored form of a dataset's boards, as docs/boards.md specifies it. Fields that it does not know are kept.

import { isInteger, parse } from "lossless-json";
import * as v from "valibot";
import { EdgefunnelError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { quote } from "../base/quote.js";

/** Beside the manifest and not in it, so that a save is no commit, and no sweep or older writer touches it. */
export const BOARDS_KEY = "boards.json";

/** They hold for a save. A reader accepts more, so that a later release can raise them. */
export const BOARD_LIMITS = { boards: 100, chartsOnBoard: 100, nameLength: 200, bytes: 1024 * 1024 } as const;

const FORMAT = "edgefunnel-boards";
const VERSION = 1;
/** Far above any spec's, and far below what would overflow a reader's stack. */
const MAX_DEPTH = 100;

export const idShape = v.pipe(v.string(), v.regex(/^[\w-]{1,64}$/, 'Expected 1 to 64 letters, digits, "-" and "_"'));
export const fieldsShape = v.custom<Record<string, unknown>>(isRecord, "Expected an object");
const nameShape = v.pipe(v.string(), v.regex(/\S/, "It is blank"));
const timeShape = v.optional(v.union([v.string(), v.number(), v.bigint()]));

export const chartShape = v.object({
  id: idShape,
  name: nameShape,
  /** The spec is not checked here: one from a later release must outlast a save by this one. */
  content: v.looseObject({ spec: fieldsShape }),
  /** The board's dates and time zone do not apply. */
  ownDates: v.optional(v.boolean()),
  /** It takes a whole row of the page. */
  wide: v.optional(v.boolean()),
});
export type BoardChart = v.InferOutput<typeof chartShape>;

export const boardShape = v.object({
  id: idShape,
  name: nameShape,
  /** Replaces the `from` and `to` of each chart. */
  dates: v.optional(v.object({ from: timeShape, to: timeShape })),
  /** Replaces that of each chart. */
  timeZone: v.optional(v.string()),
  /** `where` is added to that of each chart. `filters` has the conditions that the page shows for it. */
  filter: v.optional(v.object({ where: v.string(), filters: v.optional(v.unknown()) })),
  charts: v.pipe(v.array(chartShape), v.check(hasDistinctIds, "Two charts have the same id")),
});
export type Board = v.InferOutput<typeof boardShape>;

const fileShape = v.object({
  format: v.literal(FORMAT),
  version: v.literal(VERSION),
  /** The number of saves so far. */
  revision: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  boards: v.pipe(v.array(boardShape), v.check(hasDistinctIds, "Two boards have the same id")),
  /** The ids of the latest saves, oldest first. */
  saves: v.array(v.string()),
});
export type BoardsFile = v.InferOutput<typeof fileShape>;

export function noBoards(): BoardsFile {
  return { format: FORMAT, version: VERSION, revision: 0, boards: [], saves: [] };
}

/** `source` names the text in an error. */
export function parseBoards(text: string, source: string): BoardsFile {
  const damaged = (reason: string) => new EdgefunnelError("corrupt", `${source} cannot be read as boards: ${reason}`);
  let file: unknown;
  try {
    file = parseExactly(text);
  } catch (error) {
    throw damaged(`it is not JSON (${(error as Error).message})`);
  }
  if (!isRecord(file) || file.format !== FORMAT) throw damaged(`its "format" is not "${FORMAT}"`);
  if (typeof file.version === "number" && file.version > VERSION) {
    throw new EdgefunnelError("version", `${source} has version ${file.version}, which needs a newer edgefunnel`);
  }
  const misfit = findMisfit(fileShape, file);
  if (misfit) throw damaged(misfit);
  return file as BoardsFile;
}

/** Refuses a file that passes a limit, unless it was already as far past it `before`. So it can always be trimmed. */
export function checkLimits(file: BoardsFile, before: BoardsFile): void {
  const { boards, chartsOnBoard, nameLength, bytes } = BOARD_LIMITS;
  function check(measure: (boards: Board[]) => number, limit: number, problem: string): void {
    const now = measure(file.boards);
    if (now > limit && now > measure(before.boards)) throw new EdgefunnelError("limit", problem);
  }

  check((all) => all.length, boards, `A dataset may have ${boards} boards at most. Delete one first`);
  check((all) => new Blob([toJson(all)]).size, bytes, "The boards may take 1 MiB at most. Delete some charts first");
  for (const { id, name } of file.boards) {
    const charts = (all: Board[]) => all.find((board) => board.id === id)?.charts.length ?? 0;
    check(charts, chartsOnBoard, `The board ${quote(name)} is full: a board may have ${chartsOnBoard} charts`);
  }
  const longNames = (all: Board[]) =>
    all.flatMap((board) => [board, ...board.charts]).filter(({ name }) => name.length > nameLength).length;
  check(longNames, 0, `A name may have ${nameLength} characters at most`);
}

/** Says where and how a value is not of a shape. The value itself is used, since parsing would drop unknown fields. */
export function findMisfit(shape: v.GenericSchema, value: unknown): string | undefined {
  const [issue] = v.safeParse(shape, value, { abortEarly: true }).issues ?? [];
  if (!issue) return undefined;
  const path = v.getDotPath(issue);
  return path === null ? issue.message : `${path}: ${issue.message}`;
}

/** An integer past 2^53, such as a time in nanoseconds, becomes a bigint. */
export function parseExactly(text: string): unknown {
  const value = parse(text, null, (digits) => {
    return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
  });
  return checkPlain(value);
}

/** The parser takes a field named "__proto__" for the object's prototype. Its fields would be read, but not stored. */
export function checkPlain<Value>(value: Value, depth = 0): Value {
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  const inherits = isRecord(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) !== null;
  if (inherits) throw new Error("it has an object that is not plain data");
  for (const inner of Object.values(value)) checkPlain(inner, depth + 1);
  return value;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function hasDistinctIds<Item extends { id: string }>(items: Item[]): boolean {
  return new Set(items.map(({ id }) => id)).size === items.length;
}
