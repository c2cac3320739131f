import type { PathNodeKey, PathsSelection, TimeUnit } from "edgefunnel";
import { parenthesized, toWhere } from "../conditions.js";
import { toSpec } from "../funnel.js";
import { matchName } from "../match.js";
import { type FunnelStart, PATHS_DEFAULTS, type Paths, pathsSpec } from "../paths.js";
import { describeSelection, stepTitle } from "../selection.js";
import { nounOf } from "../sides.js";
import { zoneOf } from "../zone.js";
import { factsOf } from "./funnel.js";
import { anchorAt, type Listing } from "./listing.js";

export function pathsListing(paths: Paths, selection: PathsSelection, unit: TimeUnit): Listing {
  const { anchor, direction = "after", gap } = paths;
  const isOfFunnel = "funnel" in anchor;
  const scope = isOfFunnel ? anchor.funnel : paths;
  const noun = isOfFunnel ? nounOf(anchor.funnel) : "user";
  const anchorName = isOfFunnel ? stepTitle(anchor.funnel, anchor.selection.step) : matchName(anchor);
  const label = direction === "after" ? "the path starts here" : "the path ends here";
  return {
    spec: pathsSpec(paths),
    selection,
    title: `${noun === "user" ? "Users" : "Attempts"} ${describe(paths, selection, anchorName)}`,
    facts: isOfFunnel ? factsOfFunnel(anchor, unit) : [],
    noun,
    timeName: `Time of ${anchorName}`,
    zone: zoneOf(scope),
    scope,
    timeline: {
      spec: timelineSpec(paths),
      mark(rows, time) {
        const row = anchorAt(rows, time);
        return new Map(row ? [[row, label]] : []);
      },
    },
    sessions: gap === undefined ? undefined : { gap },
  };
}

function factsOfFunnel({ funnel, selection }: FunnelStart, unit: TimeUnit): string[] {
  return [`Of those who ${describeSelection(funnel, selection)}`, ...factsOf(funnel, selection, unit)];
}

/** Completes the phrase "users". */
function describe(paths: Paths, { column = 0, node, next, path }: PathsSelection, anchor: string): string {
  const { direction = "after", depth = PATHS_DEFAULTS.depth } = paths;
  const inOrder = (names: string[]) => (direction === "after" ? names : names.toReversed()).join(" → ");
  if (path) {
    const end = path.length < depth ? [nodeName({ kind: "ended", value: null })] : [];
    return `with the path ${inOrder([anchor, ...path.map(String), ...end])}`;
  }
  if (!node) return `with a path ${direction} ${anchor}`;
  if (next) {
    return `with ${inOrder([node, next].map(nodeName))} as steps ${column + 1} and ${column + 2} ${direction} ${anchor}`;
  }
  return `with ${nodeName(node)} as step ${column + 1} ${direction} ${anchor}`;
}

function nodeName({ kind, value }: PathNodeKey): string {
  return { value: String(value), other: "something else", ended: "nothing more" }[kind];
}

function timelineSpec({ anchor, where, asOf, timeZone }: Paths) {
  if (!("funnel" in anchor)) return toSpec({ steps: [anchor], window: "1d", where, asOf, timeZone });
  const { funnel, selection } = anchor;
  // In any order, any of the steps may have come at that place.
  const { event = [], where: ofStep } = (funnel.order !== "any" && funnel.steps[selection.step - 1]) || {};
  const steps = [{ event, where: ofStep }];
  const conditions = [funnel.where, where].flatMap((filter) => toWhere(filter) ?? []);
  return {
    ...toSpec({ steps, window: "1d", asOf: funnel.asOf, timeZone: funnel.timeZone }),
    where: conditions.length > 1 ? conditions.map(parenthesized).join(" AND ") : conditions[0],
  };
}
