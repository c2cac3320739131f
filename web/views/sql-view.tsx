import { type DatasetInfo, type QueryResult, toJson, type Value } from "edgefunnel";
import { useEffect, useState } from "preact/hooks";
import { quoteName } from "../model/conditions.js";
import { counted, formatCount } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { funnelSql } from "../model/snippets.js";
import { Footer } from "../shell/footer.js";
import { useChangeChart } from "../state/change-chart.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Loaded } from "../ui/loaded.js";
import { Scroller } from "../ui/scroller.js";

/** The query runs once the typing has paused for this long. */
const PAUSE_MS = 600;
const MAX_ROWS = 500;

export function SqlView({ funnel, given }: { funnel: Funnel; given?: string }) {
  const change = useChangeChart();
  const { source, info } = useDataset();
  const sql = given ?? funnelSql(funnel, info) ?? sampleSql(info);
  const [typed, setTyped] = useState<string>();
  const task = useAnswer(sql, (signal) => source.query(sql, signal));

  function run(): void {
    if (typed !== undefined) change?.({ sql: typed });
    setTyped(undefined);
  }

  useEffect(() => {
    const timer = setTimeout(run, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <>
      <section class="card">
        <div class="card-head">
          <h2>SQL</h2>
          {change && given !== undefined && (
            <button type="button" class="button" onClick={() => change({ sql: undefined })}>
              Start over from the funnel
            </button>
          )}
        </div>
        <textarea
          class="code"
          aria-label="SQL query"
          rows={Math.min(Math.max((typed ?? sql).split("\n").length, 6), 20)}
          readOnly={!change}
          spellcheck={false}
          autocapitalize="off"
          value={typed ?? sql}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onBlur={run}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run()}
        />
        <p class="hint">
          It runs when you pause. The table <code>events</code> has{" "}
          {[...info.columns, ...info.profileColumns].map(({ name }) => name).join(", ")}.
        </p>
      </section>
      <section class="card">
        <Loaded task={task}>{(result) => <ResultTable result={result} />}</Loaded>
      </section>
      <Footer task={task} reports={task.value ? [task.value] : []} />
    </>
  );
}

function sampleSql({ roles }: DatasetInfo): string {
  const totals = `COUNT(*) AS events, COUNT(DISTINCT ${quoteName(roles.user)}) AS users\nFROM events`;
  return roles.event ? `SELECT ${quoteName(roles.event)}, ${totals}\nGROUP BY 1\nORDER BY 2 DESC` : `SELECT ${totals}`;
}

function ResultTable({ result }: { result: QueryResult }) {
  const { columns, rows } = result;
  const shown = rows.slice(0, MAX_ROWS);
  const classes = columns.map((_, index) => (shown.some((row) => typeof row[index] === "string") ? "text" : "number"));
  return (
    <>
      <div class="card-head">
        <h2>{counted(rows.length, "row")}</h2>
        {rows.length > MAX_ROWS && <p class="hint">The first {formatCount(MAX_ROWS)} are shown. The CSV has all.</p>}
        <CsvButton name={["query", ...columns]} table={() => result} />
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
