// Which rows a step, an exclusion or a behaviour takes, in the one form that the page edits.

import type { Scalar, StepSpec } from "edgefunnel";
import { describeFilter, type Filter, filterOf, toWhere } from "./conditions.js";

/** With no events, any event matches. */
export interface Match {
  event: Scalar[];
  where?: Filter;
}

/** A spec's step needs an event or a predicate, so this one stands for any event. */
const ANY_ROW = "TRUE";

/** The rows that start, end or anchor an analysis. */
export interface NamedMatch extends Match {
  label?: string;
}

export function describeMatch(match: Match): string {
  const events = match.event.length === 0 ? "any event" : eventsName(match);
  return match.where ? `${events} where ${describeFilter(match.where)}` : events;
}

/** Whether it takes every row, and has no name of its own. */
export function isAnyEvent({ event, where, label }: NamedMatch): boolean {
  return event.length === 0 && !where && !label;
}

export function matchName(match: NamedMatch): string {
  return match.label ?? describeMatch(match);
}

export function eventsName({ event }: Match): string {
  return event.length === 0 ? "Any event" : event.join(" or ");
}

/** Of a spec's step in any form. `filters` are the lists of conditions that its SQL may have been written from. */
export function matchOf(step: Scalar | StepSpec, filters: readonly Filter[]): Match {
  if (typeof step !== "object") return { event: [step] };
  const event = [step.event ?? []].flat() as Scalar[];
  return { event, where: step.where === ANY_ROW ? undefined : filterOf(step.where, filters) };
}

/** An event's name alone, if there is no more to say. */
export function shortStep<Given extends Match>(given: Given) {
  const { event, ...rest } = given;
  const isPlain = event.length === 1 && Object.values(rest).every((field) => field === undefined);
  return isPlain ? (event[0] as Scalar) : shortMatch(given);
}

/** Its other fields are kept. */
export function shortMatch<Given extends Match>(given: Given) {
  const { event } = given;
  const where = toWhere(given.where);
  if (event.length === 0) return { ...given, event: undefined, where: where ?? ANY_ROW };
  return { ...given, event: event.length === 1 ? event[0] : event, where };
}
