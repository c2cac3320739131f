// What the drawer needs to know about one number of a chart. Each analysis has a file here that works it out.

import type { AnalysisSpec, AnyFunnelSpec, AnyUserSelection, Ticks, TimelineEvent } from "edgefunnel";
import type { Funnel } from "../funnel.js";
import type { Selection } from "../people.js";
import type { Scope } from "../scope.js";
import type { Noun, Side } from "../sides.js";
import type { SessionRule } from "../timeline.js";

export interface Listing {
  spec: AnalysisSpec;
  selection: Selection;
  title: string;
  /** What narrows the title, such as a row of the breakdown. */
  facts: string[];
  /** What the number counts. */
  noun: Noun | "entry";
  /** Heads the column of times. */
  timeName: string;
  zone: string;
  side?: Side;
  /** The dates and filters, which tell one export from another. */
  scope: Scope;
  timeline: Explained | Marked;
  sessions?: SessionRule;
}

/** A funnel's timeline has a chain, and the reason that it stopped. */
interface Explained {
  funnel: Funnel;
  selection: AnyUserSelection;
}

/** The other analyses have no chain. Their timeline is that of a funnel whose steps only tell which rows match. */
interface Marked {
  spec: AnyFunnelSpec;
  /** Labels the rows that the number is about. `time` is that of the list's row, and its event comes first. */
  mark(rows: readonly TimelineEvent[], time: Ticks): Map<TimelineEvent, string>;
}

/** Of the rows at a listed time, the one that matches the first step. */
export function anchorAt(rows: readonly TimelineEvent[], time: Ticks): TimelineEvent | undefined {
  return rows.find((row) => row.matches.includes(1) && BigInt(row.time) === BigInt(time));
}
