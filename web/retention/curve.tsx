import type { RetentionPoint } from "edgefunnel";
import { useMemo } from "preact/hooks";
import { counted, formatCount, formatRate, formatRoundRate } from "../model/format.js";
import { Name } from "../ui/name.js";
import { useOpenUsers } from "../views/count.js";
import type { Drawing, Series } from "../views/draw.js";
import { EditButton } from "../views/edit-button.js";
import { Plot } from "../views/plot.js";
import { cohortsEnded, countedEntries, periodTitle, type RetentionResult } from "./cells.js";
import { type Group, groupsOf } from "./groups.js";

/** The share that returned in each period. It stops where no cohort has finished a period, so it never falls to 0. */
export function Curve({ result }: { result: RetentionResult }) {
  const { asked, report } = result;
  const openUsers = useOpenUsers();
  const groups = groupsOf(report);
  const lines = groups.filter(({ color }) => color);
  const periods = report.curve.flatMap(({ size }, period) => (size > 0 ? [period] : []));

  const seriesOf = (group: Group): Series => ({
    name: group.name,
    color: group.color as string,
    values: periods.map((period) => group.curve[period]?.rate ?? null),
    isOpen: periods.map(() => asked.mode === "onOrAfter"),
    notes: periods.map((period) => [...(lines.length > 1 ? [group.name] : []), ...noteOn(result, group, period)]),
    onPick: (period) => openUsers?.(null, { period, bucket: group.bucket }),
  });
  const drawing = useMemo((): Drawing => {
    const labels = periods.map((period) => periodTitle(result, period));
    return { kind: "line", labels, series: lines.map(seriesOf), formatValue: formatRoundRate, most: 1 };
  }, [result, openUsers]);

  if (periods.length === 0) return <NoneEnded result={result} />;
  return (
    <>
      <Plot label={`Retention by ${report.interval}. The table below has its numbers.`} drawing={drawing} />
      {lines.length > 1 && (
        <ul class="legend" aria-label="Legend">
          {lines.map(({ name, color }) => (
            <li key={color}>
              <i class="swatch" style={{ background: `var(${color})` }} /> <Name>{name}</Name>
            </li>
          ))}
          {groups.length > lines.length && <li>The table has the rest</li>}
        </ul>
      )}
      <p class="hint">
        Each point counts only those whose {report.interval} has ended, so later points rest on fewer users.
        {asked.mode === "onOrAfter" && " Every point can still rise, as any later return counts."}
      </p>
    </>
  );
}

function noteOn({ asked }: RetentionResult, group: Group, period: number): string[] {
  const { size, returned, rate, interval } = group.curve[period] as RetentionPoint;
  if (!interval) return [];
  return [
    `${formatRate(rate)}: ${formatCount(returned)} of ${countedEntries(asked, size)}`,
    `95% interval: ${interval.map(formatRate).join(" to ")}`,
    `From ${counted(cohortsEnded(group, period), "cohort")}`,
  ];
}

function NoneEnded({ result: { asked, report } }: { result: RetentionResult }) {
  return (
    <div class="empty">
      <p>No {report.interval} has ended yet for those who entered, so there is no curve.</p>
      {report.interval !== "day" && (
        <EditButton changes={{ retention: { ...asked, interval: "day" } }}>Count by day</EditButton>
      )}
    </div>
  );
}
