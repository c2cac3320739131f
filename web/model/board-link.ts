// The fields of a link that are about boards.

import * as v from "valibot";
import { ticksOrText } from "./json.js";

const time = v.optional(ticksOrText);

/** Dates, a zone and a filter that are shown in place of a board's saved ones. Null stands for none. */
export const boardScopeShape = v.object({
  dates: v.nullish(v.object({ from: time, to: time })),
  timeZone: v.nullish(v.string()),
  filter: v.nullish(v.object({ where: v.string(), filters: v.optional(v.unknown()) })),
});
export type BoardScope = v.InferOutput<typeof boardScopeShape>;

/** The board's chart that the explorer was opened from. */
export const editingShape = v.object({
  board: v.string(),
  chart: v.string(),
  /** The fingerprint of its content at the time, which tells whether someone else has changed it since. */
  seen: v.string(),
  scope: v.optional(boardScopeShape),
});
export type Editing = v.InferOutput<typeof editingShape>;
