// All that is on screen, and its form as a URL's fragment. docs/dashboard.md lists the fields.

import { toJson } from "edgefunnel";
import * as v from "valibot";
import { type Filter, filterOf, filtersToKeep, parseFilters, toWhere } from "./conditions.js";
import { drillShape } from "./drill.js";
import { type Funnel, filtersIn, parseFunnel, toSpec } from "./funnel.js";
import { parseExactly, ticks } from "./json.js";
import { peopleShape } from "./people.js";
import type { Compare } from "./sides.js";

export const VIEWS = ["steps", "trend", "time", "next", "sql"] as const;
export type View = (typeof VIEWS)[number];

const stepNumber = v.pipe(v.number(), v.integer(), v.minValue(1));

const timeValue = v.optional(v.union([ticks, v.string()]));
const compareShape = v.variant("by", [
  v.object({ by: v.literal("segment"), where: v.optional(v.string()) }),
  v.object({ by: v.literal("period"), from: timeValue, to: timeValue }),
]);

const TEXT_FIELDS = {
  src: v.string(),
  run: v.literal("edge"),
  view: v.picklist(VIEWS),
  sql: v.string(),
  user: v.string(),
};
const JSON_FIELDS = {
  drill: v.array(drillShape),
  /** The step that the time and next-event views are about. */
  step: stepNumber,
  people: peopleShape,
};
type Fields = typeof TEXT_FIELDS & typeof JSON_FIELDS;

export type Route = { [Name in keyof Fields]?: v.InferOutput<Fields[Name]> } & { funnel?: Funnel; compare?: Compare };

/** `problem` is about the first field that could not be read. */
export function parseFragment(fragment: string): { route: Route; problem?: Error } {
  const fields = new URLSearchParams(fragment.slice(1));
  const filters = parseFilters(fields.get("filters"));
  const route: Route = {};
  let problem: Error | undefined;
  for (const [name, text] of fields) {
    try {
      Object.assign(route, parseField(name, text, filters));
    } catch (error) {
      problem ??= name === "spec" ? (error as Error) : new Error(`"${name}": ${(error as Error).message}`);
    }
  }
  return { route, problem };
}

export function fragmentOf({ funnel, ...rest }: Route): string {
  const segment = rest.compare?.by === "segment" ? rest.compare : undefined;
  const fields = {
    spec: funnel && toSpec(funnel),
    ...rest,
    ...(segment && { compare: { ...segment, where: toWhere(segment.where) } }),
    filters: filtersToKeep([...(funnel ? filtersIn(funnel) : []), segment?.where]),
  };
  const pairs = Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined) return [];
    return `${name}=${encodeURIComponent(name in TEXT_FIELDS ? String(value) : toJson(value))}`;
  });
  return `#${pairs.join("&")}`;
}

function parseField(name: string, text: string, filters: Filter[]): Route {
  if (name === "spec") return { funnel: parseFunnel(text, filters) };
  if (name === "compare") {
    const compare = v.parse(compareShape, parseExactly(text));
    return { compare: compare.by === "segment" ? { ...compare, where: filterOf(compare.where, filters) } : compare };
  }
  if (Object.hasOwn(TEXT_FIELDS, name)) return { [name]: v.parse(TEXT_FIELDS[name as keyof typeof TEXT_FIELDS], text) };
  if (!Object.hasOwn(JSON_FIELDS, name)) return {};
  return { [name]: v.parse(JSON_FIELDS[name as keyof typeof JSON_FIELDS], parseExactly(text)) };
}
