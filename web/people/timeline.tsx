import { formatDuration, type IdLink, type Scalar, type TimelineEvent, type UserExplanation } from "edgefunnel";
import { CircleCheck, CircleX, Clock, Link } from "lucide";
import { Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted, formatCount } from "../model/format.js";
import { type Funnel, toSpec } from "../model/funnel.js";
import { formatInstant } from "../model/time.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";

/** A bot may have a million events. */
const PAGE_SIZE = 200;
const EVENTS_BEFORE_CHAIN = 5;
const MAX_IDS_LISTED = 10;
const TIME_STYLE: Intl.DateTimeFormatOptions = { dateStyle: "medium", timeStyle: "medium" };

export function Timeline({ funnel, user }: { funnel: Funnel; user: string }) {
  const { source } = useDataset();
  const spec = toSpec(funnel);
  const task = useAnswer([spec, user], (signal) => source.explainUser(spec, user, {}, signal));
  return (
    <Loaded task={task}>
      {(explanation) => (
        <>
          {explanation.person && <Person person={explanation.person} />}
          <Verdict explanation={explanation} steps={funnel.steps.length} />
          {explanation.profile && <Properties values={explanation.profile} prefix="profile." />}
          <Events explanation={explanation} />
        </>
      )}
    </Loaded>
  );
}

function Person({ person: { key, links } }: { person: NonNullable<UserExplanation["person"]> }) {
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

function Id({ children }: { children: string }) {
  return <bdi class="id">{children}</bdi>;
}

function Verdict({ explanation: { depth, reason }, steps }: { explanation: UserExplanation; steps: number }) {
  const icon = { completed: CircleCheck, pending: Clock }[reason.code as string] ?? CircleX;
  return (
    <div class="notice verdict" role="status">
      <Icon of={icon} />
      <div>
        <strong>
          Reached {depth} of {counted(steps, "step")}
        </strong>
        <p class="message">{reason.message}.</p>
      </div>
    </div>
  );
}

/** Starts a little before the chain that the verdict is about. */
function Events({ explanation }: { explanation: UserExplanation }) {
  const { timeline } = explanation;
  const chainStart = timeline.findLastIndex(({ step }) => step === 1);
  const [first, setFirst] = useState(Math.max(chainStart - EVENTS_BEFORE_CHAIN, 0));
  const [end, setEnd] = useState(first + PAGE_SIZE);
  const links = useMemo(() => linksByRow(explanation), [explanation]);
  return (
    <>
      {first > 0 && (
        <button type="button" class="button quiet" onClick={() => setFirst(Math.max(first - PAGE_SIZE, 0))}>
          Show earlier events ({formatCount(first)})
        </button>
      )}
      <ol class="timeline">
        {timeline.slice(first, end).map((event, index) => (
          <Fragment key={first + index}>
            <LinkEntries explanation={explanation} links={links.get(first + index)} />
            <Entry explanation={explanation} event={event} row={first + index} />
          </Fragment>
        ))}
        {end >= timeline.length && <LinkEntries explanation={explanation} links={links.get(timeline.length)} />}
      </ol>
      {end < timeline.length && (
        <button type="button" class="button quiet" onClick={() => setEnd(end + PAGE_SIZE)}>
          Show later events ({formatCount(timeline.length - end)})
        </button>
      )}
    </>
  );
}

/** Each link goes before the first row that is not earlier. Those after every row are at `timeline.length`. */
function linksByRow({ timeline, person }: UserExplanation): Map<number, IdLink[]> {
  let row = 0;
  return Map.groupBy(person?.links ?? [], ({ time }) => {
    // Links and rows are both in order of time.
    while (time !== null && row < timeline.length && (timeline[row] as TimelineEvent).time < time) row += 1;
    return row;
  });
}

function LinkEntries({ explanation, links = [] }: { explanation: UserExplanation; links: IdLink[] | undefined }) {
  const unlisted = links.length - MAX_IDS_LISTED;
  return links.slice(0, MAX_IDS_LISTED).map(({ from, to, time }, index) => (
    <li key={from} class="id-link">
      <Icon of={Link} />
      <p>
        <Id>{from}</Id> linked to <Id>{to}</Id>
        {unlisted > 0 && index === MAX_IDS_LISTED - 1 && ` and ${counted(unlisted, "more link")}`}
      </p>
      <p class="hint when">{time === null ? "No time given" : formatInstant(time, explanation.timeUnit, TIME_STYLE)}</p>
    </li>
  ));
}

function Entry({ explanation, event, row }: { explanation: UserExplanation; event: TimelineEvent; row: number }) {
  const { timeline, timeUnit, reason } = explanation;
  const { time, step, id } = event;
  const { identity } = useDataset().info;
  // The row's own id is shown beside the event, so the column that it came from is left out.
  const isOwnId = (name: string, value: Scalar) =>
    (name === identity?.userId || name === identity?.anonymousId) && String(value) === id;
  const properties = Object.entries(event.properties).filter(([name, value]) => !isOwnId(name, value));
  const previous = timeline[row - 1];
  return (
    <li class={step ? "filled" : undefined}>
      {step ? <span class="step-number">{step}</span> : <span class="dot" />}
      <div>
        <p class="row">
          <bdi class="clipped">{String(event.event ?? "Event")}</bdi>
          {id !== undefined && <Id>{id}</Id>}
          {row === reason.row && <span class="badge reason">the reason</span>}
          {event.exclusions.length > 0 && <span class="badge">excluded event</span>}
        </p>
        <Properties values={Object.fromEntries(properties)} />
      </div>
      <p class="hint when">
        {formatInstant(time, timeUnit, TIME_STYLE)}
        <small>{previous ? `+${formatDuration(BigInt(time) - BigInt(previous.time), timeUnit)}` : "UTC"}</small>
      </p>
    </li>
  );
}

function Properties({ values, prefix = "" }: { values: TimelineEvent["properties"]; prefix?: string }) {
  return (
    <p class="hint">
      {Object.entries(values).map(([name, value]) => (
        <bdi key={name} class="property">
          {prefix + name} <b>{String(value)}</b>
        </bdi>
      ))}
    </p>
  );
}
