// One person: who they are, why they stopped, and their events.

import { EdgefunnelError, type Scalar, toJson, type UserExplanation } from "edgefunnel";
import { ChevronLeft, ChevronRight, CircleCheck, CircleX, Clock } from "lucide";
import { useMemo } from "preact/hooks";
import type { Source } from "../data/source.js";
import { counted, formatCount } from "../model/format.js";
import { type Funnel, toSpec } from "../model/funnel.js";
import type { Listing } from "../model/listings/listing.js";
import type { Attempt } from "../model/people.js";
import { allRows, attemptsIn, explainedMarks, listedMarks } from "../model/timeline.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Events, Id } from "./events.js";
import { Properties } from "./properties.js";
import { Facts } from "./user-list.js";

const MAX_IDS_LISTED = 10;
const PROFILE_FIELDS_SHOWN = 6;

interface Question {
  listing: Listing;
  user: string;
  attempt?: Attempt;
}

/** It has its question, so that an old answer is never drawn as that of a new one. */
interface Answer extends Question {
  explanation: UserExplanation;
  /** The attempt that was asked for is not among the user's. */
  isOtherAttempt?: boolean;
}

export function Timeline(question: Question) {
  const { source } = useDataset();
  const task = useAnswer(keyOf(question), (signal) => explain(source, question, signal));
  return <Loaded task={task}>{(answer) => <Person answer={answer} />}</Loaded>;
}

function keyOf({ listing, user, attempt }: Question): string {
  return toJson(["timeline", listing.spec, listing.selection, user, attempt ?? null]);
}

async function explain(source: Source, question: Question, signal: AbortSignal): Promise<Answer> {
  const { listing, user, attempt } = question;
  const { timeline } = listing;
  if ("spec" in timeline) {
    return { ...question, explanation: await source.explainUser(timeline.spec, user, { filteredOut: true }, signal) };
  }
  const ask = (picked: Partial<Attempt> | undefined) => {
    const options = { selection: timeline.selection, filteredOut: true, ...picked };
    return source.explainUser(toSpec(timeline.funnel), user, options, signal);
  };
  try {
    return { ...question, explanation: await ask(attempt) };
  } catch (error) {
    // New events, or dates that count back from the newest, can do away with the chain that a link names.
    if (!(error instanceof EdgefunnelError && error.option === "start")) throw error;
    return { ...question, explanation: await ask({ unit: attempt?.unit }), isOtherAttempt: true };
  }
}

function Person({ answer }: { answer: Answer }) {
  const { listing, attempt, explanation } = answer;
  const { person, profile = {}, unit } = explanation;
  const { timeline } = listing;
  const rows = useMemo(() => allRows(explanation), [explanation]);
  const marks = useMemo(() => {
    if ("funnel" in timeline) return explainedMarks(explanation);
    return listedMarks(attempt ? timeline.mark(explanation.timeline, attempt.start) : new Map());
  }, [answer]);
  return (
    <>
      <Facts listing={listing} lead="Opened from" />
      {person && <LinkedIds person={person} />}
      {Object.keys(profile).length > 0 && <Profile profile={profile} />}
      {unit !== undefined && (
        <p class="person">
          These are everyone's events that have the account <Id>{String(unit)}</Id>
        </p>
      )}
      {"funnel" in timeline && <Verdict answer={answer} funnel={timeline.funnel} />}
      {rows.length > 0 && <Events {...{ listing, explanation, rows, marks }} memoryKey={keyOf(answer)} />}
      {rows.length === 0 && "spec" in timeline && <p class="empty">There are no events with this id.</p>}
    </>
  );
}

function LinkedIds({ person: { key, links } }: { person: NonNullable<UserExplanation["person"]> }) {
  if (links.length === 0) return null;
  return (
    <p class="person">
      The person <Id>{key}</Id> also has the {links.length === 1 ? "id" : "ids"}{" "}
      {links.slice(0, MAX_IDS_LISTED).map(({ from }) => (
        <Id key={from}>{from}</Id>
      ))}
      {links.length > MAX_IDS_LISTED && ` and ${formatCount(links.length - MAX_IDS_LISTED)} more`}
    </p>
  );
}

function Profile({ profile }: { profile: Record<string, Scalar> }) {
  return (
    <section class="profile" aria-label="Profile">
      <strong>Profile</strong>
      <Properties values={profile} first={Object.keys(profile).slice(0, PROFILE_FIELDS_SHOWN)} />
    </section>
  );
}

function Verdict({ answer: { explanation, isOtherAttempt }, funnel }: { answer: Answer; funnel: Funnel }) {
  const { depth, reason } = explanation;
  const icon = { completed: CircleCheck, pending: Clock }[reason.code as string] ?? CircleX;
  const hasOptional = funnel.steps.some(({ optional }) => optional);
  const reached = hasOptional && depth > 0 ? `step ${depth} of ${funnel.steps.length}` : undefined;
  return (
    <div class="notice verdict">
      <Icon of={icon} />
      <div role="status">
        <strong>Reached {reached ?? `${depth} of ${counted(funnel.steps.length, "step")}`}</strong>
        <p class="message">{reason.message}.</p>
        {isOtherAttempt && <p class="hint">The attempt that the link names is not counted now. This is another.</p>}
      </div>
      <Attempts explanation={explanation} funnel={funnel} />
    </div>
  );
}

/** Steps through a user's chains, where each is counted. */
function Attempts({ explanation, funnel }: { explanation: UserExplanation; funnel: Funnel }) {
  const attempts = useMemo(() => attemptsIn(explanation, funnel), [explanation]);
  const { chain } = explanation;
  if (!chain || attempts.length < 2) return null;
  const stepper = (of: typeof ChevronLeft, label: string, attempt: Attempt | undefined) => (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={label}
      aria-disabled={!attempt}
      onClick={() => attempt && change({ attempt })}
    >
      <Icon of={of} />
    </button>
  );
  return (
    <p class="attempts">
      {stepper(ChevronLeft, "Earlier attempt", attempts[chain - 2])}
      Attempt {formatCount(chain)} of {formatCount(attempts.length)}
      {stepper(ChevronRight, "Later attempt", attempts[chain])}
    </p>
  );
}
