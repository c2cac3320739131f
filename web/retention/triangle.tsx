// One table for the averages and the cohorts. Each group has a row of averages, under which its cohorts unfold.

import { answerTable, type RetentionCohort, type RetentionSelection, toJson } from "edgefunnel";
import { ChevronRight } from "lucide";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { breakdownName } from "../model/breakdown.js";
import { describeBounds } from "../model/dates.js";
import { counted, formatCount, formatRate } from "../model/format.js";
import { matchName } from "../model/match.js";
import { periodName } from "../model/periods.js";
import { retentionSpec } from "../model/retention.js";
import { scopeWords } from "../model/rule-words.js";
import { useDataset } from "../state/dataset.js";
import { CsvButton } from "../ui/csv-button.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Scroller } from "../ui/scroller.js";
import { Segmented } from "../ui/select.js";
import { useArrowKeys } from "../ui/use-arrow-keys.js";
import { Count } from "../views/count.js";
import {
  cutPart,
  entryBounds,
  INTERVAL_NAMES,
  inPeriod,
  periodsBegun,
  periodTitle,
  type RetentionResult,
} from "./cells.js";
import { type Group, groupsOf } from "./groups.js";

const OUTCOMES = [
  ["returned", "Returned"],
  ["absent", "Did not return"],
] as const;
type Outcome = (typeof OUTCOMES)[number][0];

/** Days over years, or a large limit on a breakdown, would be too many rows to draw at once. */
const ROWS_AT_A_TIME = 60;

/** What every row needs. */
interface Table {
  result: RetentionResult;
  outcome: Outcome;
  /** Those that have begun for some cohort. */
  periods: number[];
  /** The rate that gets the deepest shade. */
  highest: number;
}

export function Triangle({ result }: { result: RetentionResult }) {
  const { asked, report } = result;
  const [outcome, setOutcome] = useState<Outcome>("returned");
  const [groupsShown, setGroupsShown] = useState(ROWS_AT_A_TIME);
  const keys = useArrowKeys<HTMLTableElement>("tr", "rows");
  const groups = groupsOf(report);
  const length = report.cohorts.reduce((most, cohort) => Math.max(most, periodsBegun(result, cohort)), 0);
  const periods = Array.from({ length }, (_, period) => period);
  const table = { result, outcome, periods, highest: highestRate(groups, outcome) };
  const by = asked.breakdown && breakdownName(asked.breakdown);
  const rules = [report.interval, by, asked.entry, asked.clock, asked.mode, ...scopeWords(asked, useDataset().info)];
  const name = ["retention", matchName(asked.start), "to", matchName(asked.return), "by", ...rules];

  return (
    <section class="card">
      <div class="card-head">
        <h2>
          By {by && <Name>{`${by} and `}</Name>}
          {report.interval} of entry
        </h2>
        <Segmented label="Cells count those who" options={OUTCOMES} value={outcome} onChange={setOutcome} />
        <CsvButton name={name} table={() => answerTable(retentionSpec(asked), report, { readable: true })} />
      </div>
      <Scroller label="Cohorts">
        <table class="triangle" style={{ "--periods": length }} {...keys}>
          <thead>
            <tr>
              <th scope="col">Cohort</th>
              <th scope="col">{asked.entry === "each" ? "Entries" : "Users"}</th>
              {periods.map((period) => (
                <th key={period} scope="col">
                  {periodTitle(result, period)}
                </th>
              ))}
            </tr>
          </thead>
          {groups.slice(0, groupsShown).map((group) => (
            <GroupRows key={toJson([by, group.bucket])} table={table} group={group} isAlone={groups.length === 1} />
          ))}
        </table>
      </Scroller>
      {groups.length > groupsShown && (
        <button type="button" class="button quiet" onClick={() => setGroupsShown(groupsShown + ROWS_AT_A_TIME)}>
          Show more of the {counted(groups.length - 1, "value")}
        </button>
      )}
      <Notes result={result} />
    </section>
  );
}

function highestRate(groups: Group[], outcome: Outcome): number {
  const points = groups.flatMap(({ curve }) => curve).filter(({ size }) => size > 0);
  return points.reduce((most, { size, returned }) => Math.max(most, countOf(outcome, returned, size) / size), 0);
}

function countOf(outcome: Outcome, returned: number, size: number): number {
  return outcome === "returned" ? returned : size - returned;
}

function GroupRows({ table, group, isAlone }: { table: Table; group: Group; isAlone: boolean }) {
  const { name, bucket, color, entered, curve, cohorts } = group;
  const [isUnfolded, setUnfolded] = useState(false);
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const isOpen = isAlone || isUnfolded;

  function showEarlier({ currentTarget }: MouseEvent): void {
    // The button goes with the last of the rows.
    const isLast = cohorts.length <= shown + ROWS_AT_A_TIME;
    if (isLast) (currentTarget as Element).closest<HTMLElement>(".scroller")?.focus({ preventScroll: true });
    setShown(shown + ROWS_AT_A_TIME);
  }

  return (
    <tbody>
      <tr class="average">
        <th scope="row">
          {isAlone ? (
            "All cohorts"
          ) : (
            <button type="button" class="row-name" aria-expanded={isOpen} onClick={() => setUnfolded(!isOpen)}>
              <Icon of={ChevronRight} />
              <i class="swatch" style={color && { background: `var(${color})` }} />
              <Name>{name}</Name>
            </button>
          )}
        </th>
        <td>
          <Count selection={{ bucket }} count={entered} who="entered" />
        </td>
        {table.periods.map((period) => {
          const { size = 0, returned = 0 } = curve[period] ?? {};
          if (size === 0) return <td key={period} />;
          return (
            <Cell key={period} table={table} selection={{ period, bucket }} size={size} returned={returned} hasEnded>
              <small>
                <Count selection={{ period, bucket, outcome: "entered" }} count={size} who="entered long enough ago">
                  of {formatCount(size)}
                </Count>
              </small>
            </Cell>
          );
        })}
      </tr>
      {isOpen && cohorts.length > shown && (
        <tr>
          <td class="earlier" colSpan={table.periods.length + 2}>
            <button type="button" class="button quiet" onClick={showEarlier}>
              Show earlier cohorts ({formatCount(cohorts.length - shown)})
            </button>
          </td>
        </tr>
      )}
      {isOpen &&
        cohorts
          .slice(-shown)
          .map((cohort) => <CohortRow key={String(cohort.start)} table={table} group={group} cohort={cohort} />)}
    </tbody>
  );
}

function CohortRow({ table, group: { bucket }, cohort }: { table: Table; group: Group; cohort: RetentionCohort }) {
  const { result, periods } = table;
  const { asked, report } = result;
  const { start, size, returned, ended } = cohort;
  const entries = entryBounds(asked, useDataset().info);
  const cut = entries && cutPart(cohort, report, entries);
  const begun = periodsBegun(result, cohort);
  // The table's title says that they are weeks, so each needs only its first day.
  const calendar = report.interval === "week" ? { ...report, interval: "day" as const } : report;
  return (
    <tr>
      <th scope="row">
        {periodName(start, report.timeUnit, calendar)}
        {cut && <small class="cut">only {describeBounds(cut, report.timeZone)}</small>}
      </th>
      <td>
        <Count selection={{ start, bucket }} count={size} who="entered then" />
      </td>
      {periods.map((period) => {
        if (period >= begun) return <td key={period} />;
        const numbers = { size, returned: returned[period] ?? 0, hasEnded: ended[period] ?? false };
        return <Cell key={period} table={table} selection={{ start, period, bucket }} {...numbers} />;
      })}
    </tr>
  );
}

interface CellProps {
  table: Table;
  selection: RetentionSelection & { period: number };
  size: number;
  returned: number;
  hasEnded: boolean;
  children?: ComponentChildren;
}

/** A cell that has not ended gets no shade, which would read as a fall. */
function Cell({ table: { result, outcome, highest }, selection, size, returned, hasEnded, children }: CellProps) {
  const count = countOf(outcome, returned, size);
  const shade = Math.sqrt(Math.min(count / size / (highest || 1), 1));
  const who = `${outcome === "returned" ? "returned" : "did not return"} ${inPeriod(result, selection.period)}`;
  return (
    <td class={hasEnded ? "cell" : "cell running"} style={hasEnded ? { "--shade": shade.toFixed(2) } : undefined}>
      <Count selection={{ ...selection, outcome }} count={count} who={who}>
        <strong>{formatRate(count / size)}</strong>{" "}
        <small>
          {formatCount(count)}
          {!hasEnded && " so far"}
        </small>
      </Count>
      {children}
    </td>
  );
}

function Notes({ result: { asked, report } }: { result: RetentionResult }) {
  const { interval } = report;
  const isRolling = asked.clock === "rolling";
  const first = isRolling ? `the first ${interval === "week" ? "7 days" : "24 hours"}` : `the rest of the ${interval}`;
  return (
    <ul class="legend" aria-label="Legend of the table">
      <li>
        <i class="fill running" /> Not ended yet, and left out of the averages
      </li>
      <li>
        {INTERVAL_NAMES[interval]} 0 is {first} after entering
      </li>
    </ul>
  );
}
