import type { RetentionPoint } from "edgefunnel";
import { formatRate, NOTHING } from "../model/format.js";
import { isAnyEvent, matchName } from "../model/match.js";
import { type Retention, retentionSpec } from "../model/retention.js";
import { Footer } from "../shell/footer.js";
import { useReport } from "../state/use-report.js";
import { Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { Count } from "../views/count.js";
import { EditButton } from "../views/edit-button.js";
import { PartialNote } from "../views/partial-note.js";
import { countedEntries, inPeriod, periodTitle, type RetentionResult } from "./cells.js";
import { Curve } from "./curve.js";
import { Triangle } from "./triangle.js";

export function RetentionView({ retention }: { retention: Retention }) {
  const task = useReport(retention, retentionSpec);
  return (
    <>
      <Loaded task={task}>
        {(result) => (
          <>
            <section class="card" aria-label="Retention">
              <PartialNote results={[result]} />
              <Headline result={result} />
              {result.report.entered > 0 ? <Curve result={result} /> : <NobodyEntered result={result} />}
            </section>
            {result.report.entered > 0 && <Triangle result={result} />}
          </>
        )}
      </Loaded>
      <Footer zone={retention.timeZone} task={task} reports={task.value ? [task.value.report] : []} />
    </>
  );
}

function Headline({ result }: { result: RetentionResult }) {
  const { asked, report } = result;
  const first = Math.min(1, report.curve.length - 1);
  const last = report.curve.findLastIndex(({ size }) => size > 0);
  return (
    <div class="headlines">
      <dl class="figures">
        <div>
          <dt>{asked.entry === "each" ? "Entries" : "Users who entered"}</dt>
          <dd class="figure">
            <Count selection={{}} count={report.entered} who="entered" />
          </dd>
          <dd>
            with <Name>{matchName(asked.start)}</Name>
          </dd>
        </div>
        <Retained result={result} period={first} />
        {last > first && <Retained result={result} period={last} />}
      </dl>
    </div>
  );
}

function Retained({ result, period }: { result: RetentionResult; period: number }) {
  const { size, returned, rate } = result.report.curve[period] as RetentionPoint;
  const back = result.asked.return;
  return (
    <div>
      <dt>{periodTitle(result, period)}</dt>
      <dd class="figure">{size > 0 ? formatRate(rate) : NOTHING}</dd>
      {size > 0 ? (
        <dd>
          <Count selection={{ period }} count={returned} who={`returned ${inPeriod(result, period)}`} /> of{" "}
          <Count selection={{ period, outcome: "entered" }} count={size} who="entered long enough ago">
            {countedEntries(result.asked, size)}
          </Count>{" "}
          {isAnyEvent(back) ? "returned" : <Name>{`did ${matchName(back)}`}</Name>}
        </dd>
      ) : (
        <dd>has ended for nobody</dd>
      )}
    </div>
  );
}

function NobodyEntered({ result: { asked, report } }: { result: RetentionResult }) {
  if (report.missingShards) return null;
  // A user's first time is that of all history, so dates leave out everyone who began before them.
  const isFirstOnly = asked.entry !== "each" && asked.from !== undefined;
  return (
    <div class="empty">
      <p>
        Nobody did <Name>{matchName(asked.start)}</Name>
        {isFirstOnly && " for the first time"}, with these dates and filters.
      </p>
      {isFirstOnly && (
        <EditButton changes={{ retention: { ...asked, entry: "each" } }}>Count later times too</EditButton>
      )}
    </div>
  );
}
