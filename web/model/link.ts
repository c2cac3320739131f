// All that is on screen, and its form as a URL's fragment. docs/dashboard.md lists the fields.

import { toJson } from "edgefunnel";
import * as v from "valibot";
import { boardScopeShape, editingShape } from "./board-link.js";
import { type ChartFields, chartTexts, parseChartField, readChartField, STORED_FIELDS } from "./chart.js";
import { type Filter, parseFilters } from "./conditions.js";
import { parseExactly } from "./json.js";
import { attemptShape, peopleShape } from "./people.js";

// A link's fields besides those of its chart.
const TEXT_FIELDS = {
  src: v.string(),
  run: v.literal("edge"),
  user: v.string(),
  board: v.string(),
  /** The board's chart that `people` and `user` are about. */
  onBoard: v.string(),
};
const JSON_FIELDS = {
  people: peopleShape,
  attempt: attemptShape,
  scope: boardScopeShape,
  editing: editingShape,
};
const FIELDS = { ...TEXT_FIELDS, ...JSON_FIELDS };

export type Route = { [Name in keyof typeof FIELDS]?: v.InferOutput<(typeof FIELDS)[Name]> } & ChartFields;

/** `problem` is about the first field that could not be read. */
export function parseFragment(fragment: string): { route: Route; problem?: Error } {
  const fields = new URLSearchParams(fragment.slice(1));
  const filters = parseFilters(fields.get("filters"));
  fields.delete("filters");
  const route: Route = {};
  let problem: Error | undefined;
  for (const [name, text] of fields) {
    try {
      Object.assign(route, parseField(name, text, filters));
    } catch (error) {
      problem ??= error as Error;
    }
  }
  return { route: withRowOpened(route), problem };
}

/** Version 0.1 broke down by "chain" without naming it, and its links may open a row that "each" does not have. */
function withRowOpened(route: Route): Route {
  const { funnel, people } = route;
  const isOfChain = people?.bucket !== undefined && people.bucket.kind !== "value";
  if (!isOfChain || !funnel?.breakdown || funnel.breakdown.attribution || funnel.order === "any") return route;
  return { ...route, funnel: { ...funnel, breakdown: { ...funnel.breakdown, attribution: "chain" } } };
}

export function fragmentOf(route: Route): string {
  const own = Object.keys(FIELDS).flatMap((name) => {
    const value = route[name as keyof typeof FIELDS];
    return value === undefined ? [] : [[name, name in TEXT_FIELDS ? String(value) : toJson(value)] as const];
  });
  // The fields keep their order, so a link that is read and written again is the same text.
  const order = ["spec", ...Object.keys(route), "filters"];
  const fields = [...chartTexts(route), ...own].sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
  return `#${fields.map(([name, text]) => `${name}=${encodeURIComponent(text)}`).join("&")}`;
}

function parseField(name: string, text: string, filters: Filter[]): Route {
  if (STORED_FIELDS.includes(name)) return readChartField(name, parseChartField(name, text), filters);
  if (!Object.hasOwn(FIELDS, name)) return {};
  try {
    return { [name]: v.parse(FIELDS[name as keyof typeof FIELDS], name in TEXT_FIELDS ? text : parseExactly(text)) };
  } catch (cause) {
    throw new Error(`"${name}": ${(cause as Error).message}`, { cause });
  }
}
