import { type QueryResult, toJson, type Value } from "edgefunnel";
import { Info } from "lucide";
import { useLayoutEffect, useState } from "preact/hooks";
import { counted, formatCount, listed } from "../model/format.js";
import { summedSteps } from "../model/funnel.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { rulesWithoutSql, sqlOf } from "../model/funnel-sql.js";
import type { Side } from "../model/sides.js";
import { Footer } from "../shell/footer.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { offerUndo } from "../state/undo.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Loaded } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";
import { Breadcrumb } from "./breadcrumb.js";

/** The query runs once the typing has paused for this long. */
const PAUSE_MS = 600;
const MAX_ROWS = 500;
/** A longer list of columns is folded, or it would push the result off the screen. */
const MAX_COLUMNS_LISTED = 20;

export function SqlView({ chart }: { chart: FunnelChart }) {
  const change = useChangeChart();
  const { source, info } = useDataset();
  const side = sidesShown(chart, info)[0] as Side;
  const given = chart.sql;
  const sql = sqlOf(given, side.funnel, info);
  const isOfFunnel = given === undefined && rulesWithoutSql(side.funnel).length === 0;
  const [typed, setTyped] = useState<string>();
  const task = useAnswer(sql, (signal) => source.query(sql, signal));

  function run(): void {
    if (typed !== undefined) change?.({ sql: typed });
    setTyped(undefined);
  }

  function startOver(): void {
    change?.({ sql: undefined });
    offerUndo("Removed your query.", () => change?.({ sql: given }));
  }

  // A timer that outlived a key's press would run the text from before it, and so undo the key.
  useLayoutEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(run, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <>
      {isOfFunnel && <Breadcrumb chart={chart} />}
      <section class="card">
        <div class="card-head">
          <h2>SQL</h2>
          {change && given !== undefined && (
            <button type="button" class="button" onClick={startOver}>
              Start over from the funnel
            </button>
          )}
        </div>
        <textarea
          class="code"
          aria-label="SQL query"
          rows={Math.min(Math.max((typed ?? sql).split("\n").length, change ? 6 : 2), change ? 20 : 6)}
          readOnly={!change}
          spellcheck={false}
          autocapitalize="off"
          value={typed ?? sql}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onBlur={run}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run()}
        />
        {given === undefined ? (
          <LeftOut side={side} />
        ) : (
          change && (
            <p class="hint set-off">
              This is your own query. The funnel's steps, filters and drill-down do not apply to it.
            </p>
          )
        )}
        {change && <Columns />}
      </section>
      <section class="card">
        <Loaded task={task}>{(result) => <ResultTable result={result} isOutdated={typed !== undefined} />}</Loaded>
      </section>
      <Footer zone={side.funnel.timeZone} task={task} reports={task.value ? [task.value] : []} />
    </>
  );
}

function Columns() {
  const { columns, profileColumns } = useDataset().info;
  const names = [...columns, ...profileColumns].map(({ name }) => name);
  const lead = (
    <>
      It runs when you pause. The table <code>events</code> has
    </>
  );
  if (names.length <= MAX_COLUMNS_LISTED)
    return (
      <p class="hint">
        {lead} {names.join(", ")}.
      </p>
    );
  return (
    <details class="hint">
      <summary>
        {lead} {counted(names.length, "column")}.
      </summary>
      {names.join(", ")}
    </details>
  );
}

/** Says what of the funnel the query does not count. */
function LeftOut({ side: { funnel, letter } }: { side: Side }) {
  const lacking = rulesWithoutSql(funnel);
  if (lacking.length > 0) {
    return (
      <div class="notice" role="status">
        <Icon of={Info} />
        <div>
          <strong>This query is not the funnel</strong>
          <p>
            SQL has no form for {listed(lacking, "disjunction")}. The query is an example to start from, which counts
            all events.
          </p>
        </div>
      </div>
    );
  }
  const parts = { "the breakdown": funnel.breakdown, "the sums": summedSteps(funnel).length, "side B": letter };
  const leftOut = Object.entries(parts).flatMap(([name, isUsed]) => (isUsed ? [name] : []));
  if (leftOut.length === 0) return null;
  return <p class="hint set-off">This query gives the count of each step. It leaves out {listed(leftOut)}.</p>;
}

function ResultTable({ result, isOutdated }: { result: QueryResult; isOutdated: boolean }) {
  const { columns, rows } = result;
  const shown = rows.slice(0, MAX_ROWS);
  const classes = columns.map((_, index) => (shown.some((row) => typeof row[index] === "string") ? "text" : "number"));
  return (
    <>
      <div class="card-head">
        <h2>{counted(rows.length, "row")}</h2>
        {rows.length > MAX_ROWS && <p class="hint">The first {formatCount(MAX_ROWS)} are shown. The CSV has all.</p>}
        <CsvButton name={["query", ...columns]} table={() => result} isOutdated={isOutdated} />
      </div>
      <Scroller label="Result">
        <table class="numbers result">
          <thead>
            <tr>
              {columns.map((name, index) => (
                <th key={index} scope="col" class={classes[index]}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, number) => (
              <tr key={number}>
                {row.map((value, index) => (
                  <td key={index} class={classes[index]}>
                    <Cell value={value} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </>
  );
}

/** Numbers are not grouped, since they may be ids or times. */
function Cell({ value }: { value: Value }) {
  if (value === null) return <span class="muted">NULL</span>;
  return <bdi>{Array.isArray(value) ? toJson(value) : String(value)}</bdi>;
}
