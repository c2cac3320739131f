import { Hourglass } from "lucide";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Task } from "../state/use-task.js";
import { Failure } from "./failure.js";
import { Icon } from "./icon.js";

interface Props<Value> {
  task: Task<Value>;
  children(value: Value): ComponentChildren;
}

/** Dimming the old answer for less than this would flicker, and cost a repaint. */
const DIM_AFTER_MS = 120;
const SLOW_AFTER_MS = 10_000;

/** False inside a <Loaded> whose value is old or partial. */
export const IsFinal = createContext(true);

/** Shows a task's value, dimmed while a newer one is computed. */
export function Loaded<Value>({ task, children }: Props<Value>) {
  const isDimmed = useTrueFor(DIM_AFTER_MS, task.isStale);
  // A partial value shows progress, so it starts the wait again.
  const slowNote = useTrueFor(SLOW_AFTER_MS, task.isRunning, task.value) && <SlowNote retry={task.retry} />;
  const isFinal = useContext(IsFinal) && !task.isRunning;
  if (task.error) return <Failure error={task.error} retry={task.retry} />;
  if (task.value === undefined)
    return (
      <>
        {slowNote}
        <Skeleton />
      </>
    );
  return (
    <>
      {slowNote}
      <div class={isDimmed ? "loaded stale" : "loaded"} aria-busy={task.isRunning}>
        <IsFinal.Provider value={isFinal}>{children(task.value)}</IsFinal.Provider>
      </div>
    </>
  );
}

export function Skeleton() {
  return (
    <div class="skeleton" role="status" aria-busy="true">
      Counting…
    </div>
  );
}

function SlowNote({ retry }: { retry(): void }) {
  return (
    <div class="notice caution" role="status">
      <Icon of={Hourglass} />
      <p>No answer yet. The question may be a large one, or the host may be slow.</p>
      <button type="button" class="button" onClick={retry}>
        Ask again
      </button>
    </div>
  );
}

/** Whether it has been true for `ms`, with no change of `since`. */
function useTrueFor(ms: number, isTrue: boolean, since?: unknown): boolean {
  const [hasLasted, setLasted] = useState(false);
  useLayoutEffect(() => {
    setLasted(false);
    if (!isTrue) return;
    const timer = setTimeout(() => setLasted(true), ms);
    return () => clearTimeout(timer);
  }, [isTrue, since]);
  return isTrue && hasLasted;
}
