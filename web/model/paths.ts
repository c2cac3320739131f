// A spec of paths in the form that the page edits. Fields at their default stay left out.

import { type AnyFunnelSpec, type DatasetInfo, EdgefunnelError, type FunnelAnchor, type PathsSpec } from "edgefunnel";
import * as v from "valibot";
import { eventPropertiesOf } from "./columns.js";
import type { Filter } from "./conditions.js";
import { type Funnel, funnelOf, toSpec } from "./funnel.js";
import { positive, scalar, ticksOrText } from "./json.js";
import { type NamedMatch, shortStep } from "./match.js";
import { readScope, type Scope, scopeIn, scopeSpec } from "./scope.js";
import { matchShape, maybe, readMatch, readShape, SCOPE_FIELDS, whole } from "./spec-shapes.js";

/** The users behind one of a funnel's numbers. */
export interface FunnelStart {
  funnel: Funnel;
  selection: FunnelAnchor["selection"];
}

/** With a funnel as the anchor, the funnel has the dates, the zone and the cohort. */
export interface Paths extends Scope, Omit<PathsSpec, keyof Scope | "anchor"> {
  anchor: NamedMatch | FunnelStart;
}

/** What a spec means by leaving these out, and the most that it takes. */
export const PATHS_DEFAULTS = { depth: 4, gap: "30m", limit: 5, pathLimit: 10 };
export const MAX_DEPTH = 32;
export const MAX_LISTED = 500;

const selectionShape = v.looseObject({
  step: positive,
  outcome: maybe(v.picklist(["converted", "dropped", "pending"])),
});

const pathsShape = v.strictObject({
  analysis: v.literal("paths"),
  anchor: v.union([matchShape, v.strictObject({ funnel: v.unknown(), selection: selectionShape })]),
  direction: maybe(v.picklist(["after", "before"])),
  depth: maybe(whole),
  by: maybe(v.string()),
  hide: maybe(v.array(scalar)),
  collapse: maybe(v.boolean()),
  gap: maybe(ticksOrText),
  limit: maybe(whole),
  pathLimit: maybe(whole),
  ...SCOPE_FIELDS,
});

export function readPaths(spec: unknown, filters: readonly Filter[]): Paths {
  const { analysis, anchor, ...given } = readShape(pathsShape, spec);
  const { where, ...ofUsers } = readScope(given, filters);
  const rules = { ...given, where, ...ofUsers } as Omit<Paths, "anchor">;
  if (typeof anchor !== "object" || !("funnel" in anchor)) return { anchor: readMatch(anchor, filters), ...rules };

  const [misplaced] = Object.entries(ofUsers).find(([, value]) => value !== undefined) ?? [];
  if (misplaced) throw new EdgefunnelError("spec", `The field "${misplaced}" belongs in the anchor's funnel`);
  return { anchor: { ...anchor, funnel: funnelOf(anchor.funnel as AnyFunnelSpec, filters) }, ...rules };
}

export function pathsSpec(paths: Paths): { analysis: "paths" } & PathsSpec {
  const { anchor, hide, ...rest } = paths;
  return {
    analysis: "paths",
    anchor: "funnel" in anchor ? { ...anchor, funnel: toSpec(anchor.funnel) } : shortStep(anchor),
    ...rest,
    hide: hide?.length ? hide : undefined,
    ...scopeSpec(paths),
  };
}

/** With another step as its anchor. It keeps the scope of a funnel that was the anchor, as well as its own filter. */
export function withAnchor(paths: Paths, anchor: NamedMatch): Paths {
  if (!("funnel" in paths.anchor)) return { ...paths, anchor };
  const scope = scopeIn(paths.anchor.funnel);
  const where = [...(scope.where ?? []), ...(paths.where ?? [])];
  return { ...paths, ...scope, where: where.length > 0 ? where : undefined, anchor };
}

/** Undefined for a funnel whose chains paths cannot follow. */
export function funnelStart(funnel: Funnel, selection: FunnelStart["selection"]): FunnelStart | undefined {
  if (funnel.unit !== undefined || funnel.experiment) return undefined;
  return { funnel: { ...funnel, breakdown: undefined, trend: undefined }, selection };
}

/** Where there is no event column, the first property of text names the steps. */
export function newPaths(anchor: Paths["anchor"], info: DatasetInfo): Paths {
  const naming = eventPropertiesOf(info).find(({ type }) => type === "text");
  return { anchor, by: info.roles.event === null ? naming?.name : undefined };
}
