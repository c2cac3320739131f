// One person's rows as the page shows them: in sessions, with the long stretches and most properties folded.

import {
  type IdLink,
  parseDuration,
  type Scalar,
  type Ticks,
  type TimelineEvent,
  type TimeUnit,
  toJson,
  type UserExplanation,
} from "edgefunnel";
import type { Funnel } from "./funnel.js";
import type { Attempt } from "./people.js";
import { toMs } from "./time.js";

/** A session ends at a longer gap, or is a value of the column. */
export type SessionRule = { gap: Ticks | string } | { column: string };

export interface Session {
  /** From 1, in order of their first rows. */
  number: number;
  start: Ticks;
  end: Ticks;
  events: number;
}

/** What sets a row apart. A row that has one is never folded away. */
export interface Mark {
  /** The step that it fills in the chain. */
  step?: number;
  label?: string;
  isBlamed?: boolean;
  /** The one row that the timeline opens at. */
  isMain?: boolean;
}

/** Rows from `start`, and before `end`. */
export type Stretch = [start: number, end: number];

/** A shorter timeline is shown whole. */
const MOST_UNFOLDED = 40;
const ROWS_AROUND = 4;
/** A button would take as much room as these rows. */
const TOO_FEW_TO_FOLD = 2;
const PROPERTIES_SHOWN = 3;
/** A bot may have a million rows, and these tell enough about its properties. */
const ROWS_SAMPLED = 500;

/** The rows that the analysis saw and those that its filter left out, in order of time. */
export function allRows({ timeline, filteredOut = [] }: UserExplanation): TimelineEvent[] {
  return [...timeline, ...filteredOut].sort((a, b) => (a.time < b.time ? -1 : a.time > b.time ? 1 : 0));
}

/** The chain that was explained, any other attempt that the reason is about, and the row to blame. */
export function explainedMarks(explanation: UserExplanation): Map<TimelineEvent, Mark> {
  const { timeline, chain = 1, reason } = explanation;
  const marks = new Map<TimelineEvent, Mark>();
  const add = (row: TimelineEvent | undefined, mark: Mark) => row && marks.set(row, { ...marks.get(row), ...mark });
  const own = timeline.filter((row) => row.chain !== null && row.chain === chain);
  const nearest = (reason.attempt ?? []).map((index) => timeline[index]);
  const blamed = blamedRow(explanation);

  for (const row of own) add(row, { step: row.step as number });
  for (const row of nearest) add(row, { label: reason.code === "pending" ? "open attempt" : "nearest attempt" });
  add(blamed, { isBlamed: true });
  add(blamed ?? nearest.at(-1) ?? own.at(-1), { isMain: true });
  return marks;
}

function blamedRow({ reason, timeline, filteredOut = [] }: UserExplanation): TimelineEvent | undefined {
  const { row, hidden } = reason;
  if (!hidden) return row === null ? undefined : timeline[row];
  return filteredOut.find((other) => other.time === hidden.time && toJson(other) === toJson(hidden));
}

/** The first of the labelled rows is the main one. */
export function listedMarks(labels: Map<TimelineEvent, string>): Map<TimelineEvent, Mark> {
  return new Map([...labels].map(([row, label], index) => [row, { label, isMain: index === 0 }]));
}

/** Each of the timeline's chains, as a list would name it. */
export function attemptsIn({ timeline, unit }: UserExplanation, { steps }: Funnel): Attempt[] {
  const attempts: Attempt[] = [];
  for (const { chain, step, time } of timeline) {
    if (chain === null || step === null || steps[step - 1]?.optional) continue;
    attempts[chain - 1] = { start: attempts[chain - 1]?.start ?? time, depth: step, unit };
  }
  return attempts;
}

/** Each row's session. A row that lacks the column has none. An account's users each have their own. */
export function sessionsOf(rows: readonly TimelineEvent[], rule: SessionRule, unit: TimeUnit): (Session | undefined)[] {
  const longestGap = "gap" in rule ? ticksIn(rule.gap, unit) : undefined;
  const latest = new Map<Scalar | undefined, Session>();
  let count = 0;
  return rows.map(({ time, user, properties }) => {
    const key = "column" in rule ? properties[rule.column] : user;
    if ("column" in rule && key === undefined) return undefined;
    let session = latest.get(key);
    if (!session || (longestGap !== undefined && BigInt(time) - BigInt(session.end) > longestGap)) {
      count += 1;
      session = { number: count, start: time, end: time, events: 0 };
      latest.set(key, session);
    }
    session.end = time;
    session.events += 1;
    return session;
  });
}

function ticksIn(duration: Ticks | string, unit: TimeUnit): bigint {
  const nanos = parseDuration(String(duration));
  return nanos === undefined ? BigInt(duration) : nanos / BigInt(Math.round(toMs(1e6, unit)));
}

/** Each link goes before the first row that is not earlier. Those after every row are at `rows.length`. */
export function linksByRow(rows: readonly TimelineEvent[], links: readonly IdLink[]): Map<number, IdLink[]> {
  const byRow = new Map<number, IdLink[]>();
  let row = 0;
  for (const link of links) {
    // Links and rows are both in order of time.
    while (link.time !== null && row < rows.length && (rows[row] as TimelineEvent).time < link.time) row += 1;
    byRow.set(row, [...(byRow.get(row) ?? []), link]);
  }
  return byRow;
}

/** What is shown of so many rows: all that is near an important one, and what has been unfolded. In order. */
export function shownStretches(count: number, important: readonly number[], unfolded: readonly Stretch[]): Stretch[] {
  const around = important.map((row): Stretch => [row - ROWS_AROUND, row + ROWS_AROUND + 1]);
  const first: Stretch[] = count <= MOST_UNFOLDED || important.length === 0 ? [[0, MOST_UNFOLDED]] : around;
  const shown: Stretch[] = [];
  for (const [from, to] of [...first, ...unfolded].sort(([a], [b]) => a - b)) {
    const start = from <= TOO_FEW_TO_FOLD ? 0 : from;
    const end = count - to <= TOO_FEW_TO_FOLD ? count : to;
    const last = shown.at(-1);
    if (last && start - last[1] <= TOO_FEW_TO_FOLD) last[1] = Math.max(last[1], end);
    else if (start < end) shown.push([start, end]);
  }
  return shown;
}

/**
 * Gives a function that picks the few properties to show beside an event. First come those that `named` mentions, and
 * then those that tell the rows apart: the rarest first, as they belong to the event and not to the device. The `ids`
 * tell a reader nothing.
 */
export function propertyPicker(
  rows: readonly TimelineEvent[],
  named: string,
  ids: readonly string[],
): (row: TimelineEvent) => string[] {
  const sample = rows.slice(0, ROWS_SAMPLED);
  const values = new Map<string, Scalar[]>();
  for (const { properties } of sample) {
    for (const [name, value] of Object.entries(properties)) {
      if (!values.get(name)?.push(value)) values.set(name, [value]);
    }
  }
  const words = new Set(named.split(/[^\p{L}\p{N}_$.]+/u));
  const ranks = new Map<string, number>();
  for (const [name, own] of values) {
    const isConstant = own.length === sample.length && new Set(own).size === 1;
    ranks.set(name, words.has(name) ? -1 : own.length + Number(isConstant));
  }
  for (const name of ids) ranks.set(name, Number.POSITIVE_INFINITY);
  const rankOf = (name: string) => ranks.get(name) ?? 0;
  return ({ event, properties }) => {
    const names = Object.keys(properties);
    if (names.length <= PROPERTIES_SHOWN) return names;
    const telling = names.filter((name) => Number.isFinite(rankOf(name)) && properties[name] !== event);
    return telling.sort((a, b) => rankOf(a) - rankOf(b)).slice(0, PROPERTIES_SHOWN);
  };
}
