import { type Funnel, parseFunnel } from "../model/funnel.js";
import { SessionContext } from "../state/session.js";
import { useOpening } from "../state/use-opening.js";
import { useOutcomes } from "../state/use-outcomes.js";
import { useTask } from "../state/use-task.js";
import { Failure } from "../ui/failure.js";
import { Loaded, Skeleton } from "../ui/loaded.js";
import { Headline } from "../views/headline.js";
import { PartialNote } from "../views/partial-note.js";
import { StepsChart } from "../views/steps-chart.js";
import { sharedSource } from "./shared-source.js";

export function EmbeddedChart({ src, spec }: { src: string; spec: string }) {
  const { session, error, retry } = useOpening(src, () => sharedSource(new URL(src, document.baseURI).href));
  const parsed = useTask(spec, async () => parseFunnel(spec));
  const problem = parsed.error ?? error;
  if (problem) return <Failure error={problem} retry={retry} />;
  if (!session || !parsed.value) return <Skeleton />;
  return (
    <SessionContext.Provider value={session}>
      <Chart funnel={parsed.value} />
    </SessionContext.Provider>
  );
}

function Chart({ funnel }: { funnel: Funnel }) {
  const task = useOutcomes([{ letter: null, name: "", funnel: { ...funnel, breakdown: undefined, trend: undefined } }]);
  return (
    <Loaded task={task}>
      {(outcomes) => (
        <>
          <PartialNote outcomes={outcomes} />
          <Headline outcomes={outcomes} />
          <StepsChart outcomes={outcomes} />
        </>
      )}
    </Loaded>
  );
}
