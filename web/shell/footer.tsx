import type { RunReport } from "edgefunnel";
import { useEffect, useState } from "preact/hooks";
import { counted, formatBytes, formatCount } from "../model/format.js";
import { formatAge, formatInstant, unitOf } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import type { Task } from "../state/use-task.js";

const AGE_TICK_MS = 30_000;
const NEWEST: Intl.DateTimeFormatOptions = {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
};

/** What the answer on screen cost, and how fresh its data is. */
export function Footer({ task, reports, zone }: { task: Task<unknown>; reports: RunReport[]; zone?: string }) {
  const { info, source } = useDataset();
  const warnings = [...new Set(reports.flatMap((report) => (task.isRunning ? [] : report.warnings)))];
  const { seeAllRows } = source.can;
  const newest = info.maxTime !== null && formatInstant(info.maxTime, unitOf(info), NEWEST, zone);

  return (
    <footer class="footer">
      {warnings.map((warning) => (
        <p key={warning} class="warning">
          {warning}
        </p>
      ))}
      <p>
        {task.isRunning && "Counting…"}
        {!task.isRunning &&
          !task.error &&
          `${formatCount(Math.round(task.elapsedMs))} ms · ${seeAllRows ? describeReads(reports) : "counted on the Worker"}`}
      </p>
      <p>
        {newest && `Newest event ${newest}`}
        {newest && seeAllRows && " · "}
        {seeAllRows && <Updated at={info.committedAt} />}
      </p>
    </footer>
  );
}

function describeReads(reports: RunReport[]): string {
  const bytes = reports.reduce((sum, { stats }) => sum + stats.bytesRead, 0);
  const requests = reports.reduce((sum, { stats }) => sum + stats.requests, 0);
  return requests > 0 ? `${formatBytes(bytes)} read in ${counted(requests, "range")}` : "all in memory";
}

function Updated({ at }: { at: string }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), AGE_TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return <span class="unbroken">Updated {formatAge(Date.now() - Date.parse(at))}</span>;
}
