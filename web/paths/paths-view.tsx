import { answerTable } from "edgefunnel";
import { useMemo } from "preact/hooks";
import { scopeOf } from "../model/chart.js";
import { describeDuration } from "../model/duration.js";
import { PATHS_DEFAULTS, type Paths, pathsSpec } from "../model/paths.js";
import { scopeWords } from "../model/rule-words.js";
import { describeSelection } from "../model/selection.js";
import { Footer } from "../shell/footer.js";
import { useDataset } from "../state/dataset.js";
import { useReport } from "../state/use-report.js";
import { CsvButton } from "../ui/csv-button.js";
import { Loaded } from "../ui/loaded.js";
import { Name } from "../ui/name.js";
import { Count } from "../views/count.js";
import { PartialNote } from "../views/partial-note.js";
import { CommonPaths } from "./common-paths.js";
import { anchorName, countedPaths, namesOf, type PathsResult } from "./names.js";
import { Sankey } from "./sankey.js";

export function PathsView({ paths }: { paths: Paths }) {
  const task = useReport(paths, pathsSpec);
  return (
    <>
      <Loaded task={task}>{(result) => <Report result={result} />}</Loaded>
      <Footer zone={scopeOf({ paths }).timeZone} task={task} reports={task.value ? [task.value.report] : []} />
    </>
  );
}

function Report({ result }: { result: PathsResult }) {
  const { asked, report } = result;
  const { entered, direction, by } = report;
  const names = useMemo(() => namesOf(report), [report]);
  const scope = scopeWords(scopeOf({ paths: asked }), useDataset().info);
  const fileName = ["paths", direction, whose(asked), asked.by && `by ${by}`, ...scope];
  const isOfAttempts = "funnel" in asked.anchor && asked.anchor.funnel.count === "attempts";
  return (
    <>
      <section class="card" aria-label="Paths">
        <PartialNote results={[result]} />
        <div class="card-head">
          <h2>
            <Count selection={{}} count={entered} who={whose(asked)}>
              {countedPaths(asked, entered)}
            </Count>{" "}
            {isOfAttempts ? "that" : "who"} <Name>{whose(asked)}</Name>
          </h2>
          <CsvButton name={fileName} table={() => answerTable(pathsSpec(asked), report, { readable: true })} />
        </div>
        {entered > 0 && <Sankey result={result} names={names} />}
        {entered > 0 && <Notes result={result} origin={names.origin} />}
        {entered === 0 && !report.missingShards && (
          <p class="empty">There are no paths with these dates and filters.</p>
        )}
      </section>
      {report.paths.length > 0 && <CommonPaths result={result} names={names} />}
    </>
  );
}

/** Completes the phrase "users who". */
function whose(paths: Paths): string {
  const { anchor } = paths;
  if ("funnel" in anchor) return `${describeSelection(anchor.funnel, anchor.selection)} in the funnel`;
  return `did ${anchorName(paths)}`;
}

function Notes({ result: { asked, report }, origin }: { result: PathsResult; origin: string }) {
  const { anchor, gap = PATHS_DEFAULTS.gap, collapse = true, hide = [] } = asked;
  const notes = [
    !("funnel" in anchor) && "Each user counts once, at their first time in these dates.",
    `A path ends at a pause of over ${describeDuration(gap, report.timeUnit)}, or where the data does.`,
    collapse && "Repeats count as one step.",
    hide.length > 0 && `Left out: ${hide.join(", ")}.`,
    origin && `Addresses with no host are on ${origin}.`,
  ];
  return <p class="hint">{notes.filter(Boolean).join(" ")}</p>;
}
