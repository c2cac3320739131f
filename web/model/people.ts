// A link's `people` names one number of any analysis, and so the users behind it.

import type { AnyUserSelection, DriversSelection, PathsSelection, RetentionSelection } from "edgefunnel";
import * as v from "valibot";
import { positive, scalar, ticks, ticksOrText } from "./json.js";

export type Selection = AnyUserSelection | RetentionSelection | PathsSelection | DriversSelection;

const index = v.pipe(v.number(), v.integer(), v.minValue(0));
const value = v.nullable(scalar);
const nodeShape = v.object({ kind: v.picklist(["value", "other", "ended"]), value });

/** The fields of every selection. Which of them go together is for the analysis to check. */
export const peopleShape = v.partial(
  v.object({
    /** Which of two compared charts. */
    side: v.picklist(["A", "B"]),
    step: positive,
    outcome: v.picklist(["converted", "dropped", "pending", "returned", "absent", "entered", "open"]),
    bucket: v.object({ kind: v.picklist(["value", "other", "unreached"]), value: v.union([value, v.array(value)]) }),
    period: ticks,
    variant: v.union([v.object({ kind: v.picklist(["mixed", "unassigned", "open"]) }), v.object({ value: scalar })]),
    next: v.union([v.object({ kind: v.picklist(["event", "nothing"]), event: value, after: positive }), nodeShape]),
    timeToConvert: v.partial(v.object({ after: positive, from: ticks, to: v.nullable(ticks) })),
    start: ticksOrText,
    column: index,
    node: nodeShape,
    path: v.array(scalar),
    driver: v.partial(v.object({ event: scalar, column: v.string(), value: scalar })),
    /** The `side` of a selection of drivers. */
    having: v.picklist(["with", "without"]),
  }),
);
export type People = v.InferOutput<typeof peopleShape>;

/** The row of a list that was pressed. A user may have several. */
export const attemptShape = v.object({
  /** The time of the chain's first row, or of the entry or anchor. */
  start: ticks,
  depth: v.optional(positive),
  /** The account, if those are counted. */
  unit: v.optional(scalar),
});
export type Attempt = v.InferOutput<typeof attemptShape>;

/** A row of a report may stand for its key. Its counts are left out. */
export function peopleOf(selection: Selection, letter?: People["side"] | null): People {
  const having = "side" in selection ? selection.side : undefined;
  return v.parse(peopleShape, { ...selection, side: letter ?? undefined, having });
}

export function selectionOf({ side: _letter, having, ...selection }: People): Selection {
  return (having ? { ...selection, side: having } : selection) as Selection;
}
