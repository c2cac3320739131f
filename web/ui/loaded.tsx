import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Task } from "../state/use-task.js";
import { Failure } from "./failure.js";

interface Props<Value> {
  task: Task<Value>;
  children(value: Value): ComponentChildren;
}

/** Dimming the old answer for less than this would flicker, and cost a repaint. */
const DIM_AFTER_MS = 120;

/** False inside a <Loaded> whose value is old or partial. */
export const IsFinal = createContext(true);

/** Shows a task's value, dimmed while a newer one is computed. */
export function Loaded<Value>({ task, children }: Props<Value>) {
  const isDimmed = useTrueForAWhile(task.isStale);
  const isFinal = useContext(IsFinal) && !task.isRunning;
  if (task.error) return <Failure error={task.error} retry={task.retry} />;
  if (task.value === undefined) return <Skeleton />;
  return (
    <div class={isDimmed ? "loaded stale" : "loaded"} aria-busy={task.isRunning}>
      <IsFinal.Provider value={isFinal}>{children(task.value)}</IsFinal.Provider>
    </div>
  );
}

export function Skeleton() {
  return (
    <div class="skeleton" role="status" aria-busy="true">
      Counting…
    </div>
  );
}

function useTrueForAWhile(isTrue: boolean): boolean {
  const [hasLasted, setLasted] = useState(false);
  useLayoutEffect(() => {
    if (!isTrue) return setLasted(false);
    const timer = setTimeout(() => setLasted(true), DIM_AFTER_MS);
    return () => clearTimeout(timer);
  }, [isTrue]);
  return isTrue && hasLasted;
}
