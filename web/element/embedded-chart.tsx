import { toJson } from "edgefunnel";
import { useEffect } from "preact/hooks";
import { hostSource } from "../data/host-source.js";
import { AccessDenied } from "../data/source.js";
import { withoutManifest } from "../data/store-config.js";
import { type Chart, parseChart } from "../model/chart.js";
import { type FunnelChart, sidesShown } from "../model/funnel-chart.js";
import { cleanToken, isSigned } from "../model/token.js";
import { DatasetContext, useDataset, useOpening } from "../state/dataset.js";
import { useResults } from "../state/use-results.js";
import { useTask } from "../state/use-task.js";
import { Failure } from "../ui/failure.js";
import { Loaded, Skeleton } from "../ui/loaded.js";
import { OutageNote } from "../ui/outage-note.js";
import { ChartView } from "../views/chart-view.js";
import { Headline } from "../views/headline.js";
import { Legend } from "../views/legend.js";
import { PartialNote } from "../views/partial-note.js";
import { StepsChart } from "../views/steps-chart.js";
import { sharedSource } from "./shared-source.js";
import { TotalsChart } from "./totals-chart.js";

interface Props {
  src: string;
  token: string | undefined;
  runsAtEdge: boolean;
  /** The attributes that hold the chart. */
  fields: Map<string, string | null>;
  /** The host wants a token, or another one. */
  onDenied(): void;
}

/** When the token changes, the chart stays until the new token's counts replace it. */
export function EmbeddedChart({ src, token, runsAtEdge, fields, onDenied }: Props) {
  const { dataset, isStale, error, retry } = useOpening(toJson([token, runsAtEdge]), async (signal) => {
    const config = { url: new URL(withoutManifest(src), document.baseURI).href, token: token && cleanToken(token) };
    const prefersEdge = runsAtEdge || isSigned(config.token);
    return hostSource(config, { openLocal: () => sharedSource(config), prefersEdge, signal });
  });
  const parsed = useTask(toJson([...fields]), async () => parseChart((name) => fields.get(name) ?? null));

  const failure = error ?? (isStale ? undefined : dataset?.outage?.error);
  const isDenied = failure instanceof AccessDenied && !failure.isValidToken;
  useEffect(() => {
    if (isDenied) onDenied();
  }, [isDenied, token]);

  const problem = parsed.error ?? error;
  if (problem) return <Failure error={problem} retry={parsed.error ? undefined : retry} />;
  if (!dataset || !parsed.value) return <Skeleton />;
  return (
    <DatasetContext.Provider value={dataset}>
      <div class="embedded">
        <OutageNote />
        <AnyChart chart={parsed.value} />
      </div>
    </DatasetContext.Provider>
  );
}

function AnyChart({ chart }: { chart: Chart }) {
  const { totals } = useDataset().source;
  if (!("funnel" in chart) || chart.view) {
    return totals ? <TotalsChart chart={chart} ask={totals} /> : <ChartView chart={chart} />;
  }
  const plain = { ...chart, funnel: { ...chart.funnel, breakdown: undefined } };
  return totals ? <TotalsChart chart={plain} ask={totals} /> : <PlainSteps chart={plain} />;
}

/** What an element with no view shows of a funnel. */
function PlainSteps({ chart }: { chart: FunnelChart }) {
  const task = useResults(sidesShown(chart, useDataset().info));
  return (
    <Loaded task={task}>
      {(results) => (
        <>
          <PartialNote results={results} />
          <Headline results={results} />
          <StepsChart results={results} />
          <Legend />
        </>
      )}
    </Loaded>
  );
}
