import type { ComponentChildren } from "preact";
import type { Task } from "../state/use-task.js";
import { Failure } from "./failure.js";

interface Props<Value> {
  task: Task<Value>;
  children(value: Value): ComponentChildren;
}

/** Shows a task's value, dimmed while a newer one is on its way. */
export function Loaded<Value>({ task, children }: Props<Value>) {
  if (task.error) return <Failure error={task.error} retry={task.retry} />;
  if (task.value === undefined) return <Skeleton />;
  return (
    <div class={task.isStale ? "loaded stale" : "loaded"} aria-busy={task.isRunning}>
      {children(task.value)}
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
