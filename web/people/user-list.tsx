import { type FunnelUser, type TimedUser, toJson } from "edgefunnel";
import { Download } from "lucide";
import type { UsersFormat } from "../data/source.js";
import { fileName } from "../model/file-name.js";
import { counted, formatCount } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { requiredSteps } from "../model/funnel.js";
import type { Listing } from "../model/listings/listing.js";
import type { Attempt } from "../model/people.js";
import { scopeWords } from "../model/rule-words.js";
import { formatInstant, unitOf } from "../model/time.js";
import { usePlace, useRemembered } from "../state/coming-back.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { isExporting, startExport } from "../state/exports.js";
import { change } from "../state/route.js";
import { Failure } from "../ui/failure.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";
import { TextForm } from "../ui/text-form.js";
import { SideName } from "../views/side-mark.js";

type Listed = FunnelUser | TimedUser;

const FIRST_ROWS = 50;
/** More would make the page slow. An export has them all. */
const MOST_ROWS = 4050;
const FORMATS = ["csv", "ndjson"] as const;
const TIME_STYLE: Intl.DateTimeFormatOptions = { dateStyle: "medium", timeStyle: "short" };

export function UserList({ listing, isShown }: { listing: Listing; isShown: boolean }) {
  const { source, info } = useDataset();
  const { spec, selection, noun } = listing;
  const key = toJson(["users", spec, selection]);
  const [limit, setLimit] = useRemembered(key, FIRST_ROWS);
  const total = useAnswer(key, (signal) => source.count(spec, selection, signal));
  const task = useAnswer([key, limit], async (signal) => {
    const users: Listed[] = await source.users(spec, selection, limit + 1, signal);
    return { users: users.slice(0, limit), hasMore: users.length > limit };
  });
  const count = total.value;

  return (
    <>
      <div class="card-head">
        <h3 aria-busy={total.isRunning}>
          {count !== undefined && counted(count, noun)}
          {count === undefined && (total.error ? "Not counted" : "Counting…")}
        </h3>
        {!task.error && (
          <div class="actions">
            {FORMATS.map((format) => (
              <ExportButton key={format} listing={listing} format={format} />
            ))}
          </div>
        )}
      </div>
      <Facts listing={listing} />
      {total.error && !task.error && <Failure error={total.error} retry={total.retry} />}
      <TextForm
        label="Look up any user"
        action="Open"
        placeholder={info.identity ? "Any of their ids" : info.roles.user}
        onSubmit={(user) => change({ user, attempt: undefined })}
      />
      <Loaded task={task}>
        {({ users, hasMore }) => (
          <>
            <Rows listing={listing} users={users} placeKey={isShown ? key : ""} />
            {hasMore && users.length >= MOST_ROWS && <p class="hint">Export the list to see the rest.</p>}
            {hasMore && users.length < MOST_ROWS && (
              <button type="button" class="button quiet" onClick={() => setLimit(users.length * 3)}>
                Show more than these {formatCount(users.length)}
              </button>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

/** What narrows the drawer's title. */
export function Facts({ listing: { side, facts }, lead }: { listing: Listing; lead?: string }) {
  if (!side?.letter && facts.length === 0) return null;
  return (
    <div class="listing-facts">
      {lead && <span class="hint">{lead}</span>}
      {side && <SideName side={side} />}
      {facts.map((text, index) => (
        <bdi key={index} class="badge">
          {text}
        </bdi>
      ))}
    </div>
  );
}

/** Saves all the users of a selection, however few are listed. */
function ExportButton({ listing, format }: { listing: Listing; format: UsersFormat }) {
  const { source, info } = useDataset();
  const { spec, selection, title, facts, side, scope } = listing;
  const key = toJson([info.revision, spec, selection, format]);
  const start = () =>
    startExport({
      key,
      name: fileName([side?.letter, title, ...facts, ...scopeWords(scope, info)], format),
      work: (signal, onProgress) => source.exportUsers(spec, selection, { format, readable: true }, signal, onProgress),
    });
  return (
    <button type="button" class="button" aria-disabled={isExporting(key)} onClick={start}>
      <Icon of={Download} /> {format.toUpperCase()}
    </button>
  );
}

function Rows({ listing, users, placeKey }: { listing: Listing; users: Listed[]; placeKey: string }) {
  const unit = unitOf(useDataset().info);
  const { root, leave } = usePlace<HTMLTableElement>(placeKey);
  const { timeline, timeName, zone } = listing;
  const funnel = "funnel" in timeline ? timeline.funnel : undefined;
  const accountColumn = funnel?.unit?.column;
  if (users.length === 0) return <p class="empty">Nobody.</p>;

  function row(listed: Listed, index: number) {
    const user = String(listed.user);
    const attempt = attemptOf(listed);
    const place = toJson([user, attempt]);
    const open = () => {
      leave(place);
      change({ user, attempt });
    };
    return (
      <tr key={index} class="opens" onClick={open}>
        <th scope="row">
          <button type="button" class="link clipped" title={user} data-place={place}>
            <bdi>{user}</bdi>
          </button>
        </th>
        {attempt.unit !== undefined && (
          <td>
            <bdi class="clipped">{String(attempt.unit)}</bdi>
          </td>
        )}
        <td>{formatInstant(attempt.start, unit, TIME_STYLE, zone)}</td>
        {funnel && "depth" in listed && <Depth funnel={funnel} user={listed} />}
      </tr>
    );
  }

  return (
    <>
      {accountColumn !== undefined && <p class="hint">Each row is a user who took part in one of the accounts.</p>}
      <Scroller label="Users">
        <table ref={root} class="numbers users">
          <thead>
            <tr>
              <th scope="col">User</th>
              {accountColumn !== undefined && <th scope="col">Account</th>}
              <th scope="col">
                {timeName} ({zone})
              </th>
              {funnel && <th scope="col">Reached</th>}
            </tr>
          </thead>
          <tbody>{users.map(row)}</tbody>
        </table>
      </Scroller>
    </>
  );
}

function attemptOf(listed: Listed): Attempt {
  return "time" in listed ? { start: listed.time } : { start: listed.start, depth: listed.depth, unit: listed.unit };
}

function Depth({ funnel, user: { depth, pending } }: { funnel: Funnel; user: FunnelUser }) {
  // A list does not tell whether an optional step was filled.
  const required = requiredSteps(funnel);
  const next = required.find((step) => step > depth);
  const fillOf = (step: number) => {
    if (step <= depth) return "fill reached";
    return step === next ? `fill ${pending ? "pending" : "dropped"}` : undefined;
  };
  return (
    <td>
      <span class="meter depth" aria-hidden="true">
        {required.map((step) => (
          <i key={step} class={fillOf(step)} />
        ))}
      </span>
      {next === undefined ? "the end" : `step ${depth}`}
      {pending && ", pending"}
    </td>
  );
}
