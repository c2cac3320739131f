// A timeline's rows, under the headings of their sessions.

import {
  type DatasetInfo,
  formatDuration,
  type IdLink,
  type Scalar,
  type Ticks,
  type TimelineEvent,
  toJson,
  type UserExplanation,
} from "edgefunnel";
import { Link, UnfoldVertical } from "lucide";
import { Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { eventPropertiesOf } from "../model/columns.js";
import { describeDuration } from "../model/duration.js";
import { counted, formatCount } from "../model/format.js";
import type { Listing } from "../model/listings/listing.js";
import { formatInstant } from "../model/time.js";
import {
  linksByRow,
  type Mark,
  propertyPicker,
  type Session,
  type SessionRule,
  type Stretch,
  sessionsOf,
  shownStretches,
} from "../model/timeline.js";
import { usePlace, useRemembered } from "../state/coming-back.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Properties } from "./properties.js";

const USUAL_SESSIONS: SessionRule = { gap: "30m" };
/** A bot may have a million events. */
const ROWS_PER_PRESS = 200;
const MAX_LINKS_LISTED = 10;
const DAY: Intl.DateTimeFormatOptions = { dateStyle: "medium" };
const TIME: Intl.DateTimeFormatOptions = { timeStyle: "medium" };

type Format = (time: Ticks, style: Intl.DateTimeFormatOptions) => string;

interface Props {
  listing: Listing;
  explanation: UserExplanation;
  /** With those that were filtered out. */
  rows: TimelineEvent[];
  marks: Map<TimelineEvent, Mark>;
  memoryKey: string;
}

export function Events({ listing, explanation, rows, marks, memoryKey }: Props) {
  const { info } = useDataset();
  const { timeUnit, person, filteredOut = [] } = explanation;
  const rule = sessionRuleIn(info, listing.sessions);
  const format: Format = (time, style) => formatInstant(time, timeUnit, style, listing.zone);
  const { sessions, links, pick, filtered, important } = useMemo(
    () => ({
      sessions: sessionsOf(rows, rule, timeUnit),
      links: linksByRow(rows, person?.links ?? []),
      pick: propertyPicker(rows, toJson(listing.spec), [
        ...idColumnsOf(info),
        ...("column" in rule ? [rule.column] : []),
      ]),
      filtered: new Set(filteredOut),
      important: rows.flatMap((row, index) => (marks.has(row) ? [index] : [])),
    }),
    [rows, marks],
  );
  const [unfolded, setUnfolded] = useRemembered<Stretch[]>(memoryKey, []);
  const shown = shownStretches(rows.length, important, unfolded);
  const { root, focusNext } = useRowInView(
    memoryKey,
    important.find((row) => marks.get(rows[row] as TimelineEvent)?.isMain),
  );
  const hasSeveralIds = Boolean(person?.links.length);

  /** Unfolds from the side that is next to the first rows shown, or else from the top. */
  function fold(start: number, end: number) {
    const isFirst = start === 0;
    const stretch: Stretch = isFirst
      ? [Math.max(end - ROWS_PER_PRESS, 0), end]
      : [start, Math.min(start + ROWS_PER_PRESS, end)];
    const unfold = () => {
      focusNext(isFirst ? end - 1 : start);
      setUnfolded([...unfolded, stretch]);
    };
    const which = isFirst ? "earlier" : end === rows.length ? "later" : "more";
    return (
      start < end && (
        <li key={`fold ${start}`} class="fold">
          <Icon of={UnfoldVertical} />
          <button type="button" class="link" onClick={unfold}>
            Show {which} events ({formatCount(end - start)})
          </button>
        </li>
      )
    );
  }

  function entry(index: number, isFirstShown: boolean) {
    const event = rows[index] as TimelineEvent;
    const previous = rows[index - 1];
    const [session, day] = [sessions[index], format(event.time, DAY)];
    const isNewSession = isFirstShown || session !== sessions[index - 1];
    const hasHeading = isNewSession || day !== format(previous?.time ?? 0, DAY);
    const gap = previous && formatDuration(BigInt(event.time) - BigInt(previous.time), timeUnit);
    const id = event.user ?? (hasSeveralIds && (hasHeading || event.id !== previous?.id) ? event.id : undefined);
    return (
      <Fragment key={index}>
        {hasHeading && <Heading {...{ day, session, isNewSession, explanation }} />}
        <LinkEntries links={links.get(index)} format={format} />
        <Entry
          {...{ index, event, id, gap, pick }}
          mark={marks.get(event)}
          isFiltered={filtered.has(event)}
          time={format(event.time, TIME)}
        />
      </Fragment>
    );
  }

  const sessionEnd =
    "gap" in rule ? `ends after ${describeDuration(rule.gap, timeUnit)} with no event` : `is a value of ${rule.column}`;
  const lastEnd = shown.at(-1)?.[1] ?? 0;
  return (
    <>
      <p class="hint">
        {counted(rows.length, "event")}
        {filteredOut.length > 0 && `, of which the filter leaves out ${formatCount(filteredOut.length)}`}. A session{" "}
        {sessionEnd}. Times are in {listing.zone}.
      </p>
      <ol ref={root} class="timeline">
        {shown.flatMap(([start, end], index) => [
          fold(shown[index - 1]?.[1] ?? 0, start),
          ...Array.from({ length: end - start }, (_, offset) => entry(start + offset, offset === 0)),
        ])}
        {fold(lastEnd, rows.length)}
        {lastEnd === rows.length && <LinkEntries links={links.get(rows.length)} format={format} />}
      </ol>
    </>
  );
}

/** A spec may write a column's name in any case. A row has only its properties to be split by. */
function sessionRuleIn(info: DatasetInfo, rule = USUAL_SESSIONS): SessionRule {
  if ("gap" in rule) return rule;
  const names = eventPropertiesOf(info).map(({ name }) => name);
  const column =
    names.find((name) => name === rule.column) ??
    names.find((name) => name.toLowerCase() === rule.column.toLowerCase());
  return column === undefined ? USUAL_SESSIONS : { column };
}

function idColumnsOf({ identity, eventId }: DatasetInfo): string[] {
  return [identity?.userId, identity?.anonymousId, eventId].filter((name) => typeof name === "string");
}

/** Brings the main row into view, or else the place where the same timeline was left. */
function useRowInView(key: string, main: number | undefined) {
  const wanted = useRef<number | undefined>(undefined);
  const rowAt = (index: number | undefined) => root.current?.querySelector<HTMLElement>(`[data-place="${index}"]`);

  useLayoutEffect(() => rowAt(main)?.scrollIntoView({ block: "nearest" }), [key]);
  const { root, leave } = usePlace<HTMLOListElement>(key);
  useLayoutEffect(() => {
    rowAt(wanted.current)?.focus();
    wanted.current = undefined;
  });

  const keepPlace = useRef(() => {});
  keepPlace.current = () => {
    const focused = document.activeElement?.closest<HTMLElement>(".timeline [data-place]");
    // A drawer that has been closed has lost its scroll.
    if (root.current?.checkVisibility()) leave(focused?.dataset.place ?? String(main ?? 0));
  };
  useLayoutEffect(() => () => keepPlace.current(), []);

  return {
    root,
    focusNext(index: number) {
      wanted.current = index;
    },
  };
}

interface HeadingProps {
  day: string;
  session?: Session;
  /** False where a session runs past midnight. */
  isNewSession: boolean;
  explanation: UserExplanation;
}

function Heading({ day, session, isNewSession, explanation }: HeadingProps) {
  const length = session && BigInt(session.end) - BigInt(session.start);
  const facts = session
    ? [`Session ${formatCount(session.number)}`, counted(session.events, "event")]
    : ["In no session"];
  if (length) facts.push(formatDuration(length, explanation.timeUnit));
  return (
    <li class="session">
      <strong>{day}</strong> {session && !isNewSession ? `${facts[0]}, continued` : facts.join(" · ")}
    </li>
  );
}

interface EntryProps {
  index: number;
  event: TimelineEvent;
  mark?: Mark;
  isFiltered: boolean;
  /** Whose it is, where that is not plain. */
  id?: Scalar;
  time: string;
  /** Since the row before. */
  gap?: string;
  pick(event: TimelineEvent): string[];
}

function Entry({ index, event, mark = {}, isFiltered, id, time, gap, pick }: EntryProps) {
  const { step, label, isBlamed } = mark;
  const classes = [step && "filled", isFiltered && "filtered", (isBlamed || (mark.isMain && label)) && "main"];
  return (
    <li class={["event", ...classes].filter(Boolean).join(" ")} data-place={index} tabIndex={-1}>
      {step ? <span class="step-number">{step}</span> : <span class={label ? "dot marked" : "dot"} />}
      <div>
        <p class="row">
          <Name>{String(event.event ?? "Event")}</Name>
          {isBlamed && <span class="badge reason">the reason</span>}
          {label && <span class="badge marked">{label}</span>}
          {isFiltered && <span class="badge">filtered out</span>}
          {!isFiltered && event.exclusions.length > 0 && <span class="badge">excluded event</span>}
          {id !== undefined && <Id>{String(id)}</Id>}
        </p>
        <Properties values={event.properties} first={pick(event)} />
      </div>
      <p class="hint when">
        {time}
        {gap && <small>+{gap}</small>}
      </p>
    </li>
  );
}

function LinkEntries({ links = [], format }: { links: IdLink[] | undefined; format: Format }) {
  const unlisted = links.length - MAX_LINKS_LISTED;
  return links.slice(0, MAX_LINKS_LISTED).map(({ from, to, time }, index) => (
    <li key={from} class="id-link">
      <Icon of={Link} />
      <p>
        <Id>{from}</Id> linked to <Id>{to}</Id>
        {unlisted > 0 && index === MAX_LINKS_LISTED - 1 && ` and ${counted(unlisted, "more link")}`}
      </p>
      <p class="hint when">
        {time === null ? "No time given" : format(time, TIME)}
        {time !== null && <small>{format(time, DAY)}</small>}
      </p>
    </li>
  ));
}

export function Id({ children }: { children: string }) {
  return <bdi class="id">{children}</bdi>;
}
