import type { AnyFunnelSpec, FunnelUser, UserSelection } from "edgefunnel";
import { Download } from "lucide";
import { useState } from "preact/hooks";
import type { Source, UsersFormat } from "../data/source.js";
import { counted, formatCount } from "../model/format.js";
import { type Funnel, toSpec } from "../model/funnel.js";
import { periodName } from "../model/periods.js";
import { bucketName, countOf, nextName, stepTitle, timeRangeName } from "../model/selection.js";
import { nounOf, type Side } from "../model/sides.js";
import { formatInstant, unitOf } from "../model/time.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { change } from "../state/route.js";
import { useTask } from "../state/use-task.js";
import { download } from "../ui/download.js";
import { Failure } from "../ui/failure.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";
import { TextForm } from "../ui/text-form.js";
import { SideName } from "../views/side-mark.js";

const PAGE_SIZE = 50;

export function UserList({ side, selection }: { side: Side; selection: UserSelection }) {
  const { source, info } = useDataset();
  const { funnel } = side;
  const [limit, setLimit] = useState(PAGE_SIZE);
  const spec = toSpec(funnel);
  const total = useAnswer([spec, selection], (signal) => countUsers(source, spec, selection, signal)).value;
  const task = useAnswer([spec, selection, limit], (signal) => source.users(spec, selection, limit, signal));
  const { bucket, period, next, timeToConvert: took } = selection;
  const badges = [
    bucket && `${funnel.breakdown?.column}: ${bucketName(bucket)}`,
    period !== undefined && funnel.trend && `Entered: ${periodName(period, unitOf(info), funnel.trend)}`,
    next && `Right after ${stepTitle(funnel, next.after)}: ${nextName(next)}`,
    took && `Time from ${stepTitle(funnel, took.after ?? 1)}: ${timeRangeName(took, unitOf(info))}`,
  ].filter(Boolean);

  return (
    <>
      <div class="card-head">
        <h3>{total === undefined ? "Counting…" : counted(total, nounOf(funnel))}</h3>
        <SideName side={side} />
        {badges.map((text, index) => (
          <bdi key={index} class="badge clipped">
            {text}
          </bdi>
        ))}
        {!task.error && <ExportButtons spec={spec} selection={selection} />}
      </div>
      <Loaded task={task}>
        {(users) => (
          <>
            <TextForm
              label="Look up any user"
              action="Open"
              placeholder={info.identity ? "Any of their ids" : info.roles.user}
              onSubmit={openUser}
            />
            <Scroller label="Users">
              <table class="numbers users">
                <thead>
                  <tr>
                    <th scope="col">User</th>
                    <th scope="col">Entered (UTC)</th>
                    <th scope="col">Got to</th>
                  </tr>
                </thead>
                <tbody>
                  {users.map((user, index) => (
                    <UserRow key={index} funnel={funnel} user={user} />
                  ))}
                </tbody>
              </table>
            </Scroller>
            {total !== undefined && total > users.length && (
              <button type="button" class="button quiet" onClick={() => setLimit(limit * 3)}>
                Show more than these {formatCount(users.length)}
              </button>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function openUser(user: FunnelUser["user"]): void {
  change({ user: String(user) });
}

function UserRow({ funnel, user: { user, start, depth, pending } }: { funnel: Funnel; user: FunnelUser }) {
  const unit = unitOf(useDataset().info);
  const lastFill = pending ? "pending" : "dropped";
  return (
    <tr class="opens" onClick={() => openUser(user)}>
      <th scope="row">
        <button type="button" class="link clipped">
          <bdi>{String(user)}</bdi>
        </button>
      </th>
      <td>{formatInstant(start, unit, { dateStyle: "medium", timeStyle: "short" })}</td>
      <td>
        <span class="meter depth" aria-hidden="true">
          {funnel.steps.map((_, index) => (
            <i key={index} class={index > depth ? undefined : `fill ${index < depth ? "reached" : lastFill}`} />
          ))}
        </span>
        {depth === funnel.steps.length ? "the end" : `step ${depth}`}
        {pending && ", pending"}
      </td>
    </tr>
  );
}

async function countUsers(source: Source, spec: AnyFunnelSpec, selection: UserSelection, signal: AbortSignal) {
  const { next, step, outcome = "converted" } = selection;
  if (!next) return countOf(await source.analyze(spec, signal), selection);
  const { events } = await source.analyze({ analysis: "next", spec, step: next.after }, signal);
  const row = events.find(({ kind, event }) => kind === next.kind && event === next.event);
  if (!row) return 0;
  return outcome === "converted" && step === next.after ? row.converted + row.dropped + row.pending : row[outcome];
}

const FORMATS = ["csv", "ndjson"] as const;

/** Saves all the users of a selection, however few are listed. */
function ExportButtons({ spec, selection }: { spec: AnyFunnelSpec; selection: UserSelection }) {
  const { source } = useDataset();
  const [asked, setAsked] = useState<{ format?: UsersFormat; times: number }>({ times: 0 });
  const { format, times } = asked;
  const task = useTask(String(times), async (signal) => {
    if (format) download(`users.${format}`, await source.exportUsers(spec, selection, { format }, signal));
  });
  return (
    <>
      <div class="actions">
        {FORMATS.map((own) => (
          <button key={own} type="button" class="button" onClick={() => setAsked({ format: own, times: times + 1 })}>
            <Icon of={Download} /> {own === format && task.isRunning ? "Exporting…" : own.toUpperCase()}
          </button>
        ))}
      </div>
      {task.error && <Failure error={task.error} retry={task.retry} />}
    </>
  );
}
