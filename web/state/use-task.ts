import { EdgefunnelError } from "edgefunnel";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { POLL_MS } from "./watch.js";

export interface Task<Value> {
  /** The newest value, which while `isRunning` may be an earlier task's or a partial one. */
  value: Value | undefined;
  isRunning: boolean;
  /** The value is from before the inputs changed. */
  isStale: boolean;
  error: Error | undefined;
  elapsedMs: number;
  retry(): void;
}

export type Work<Value> = (signal: AbortSignal, showPartial: (value: Value) => void) => Promise<Value>;

interface Result<Value> {
  key: string;
  value?: Value;
  error?: Error;
  isFinal: boolean;
  elapsedMs: number;
}

interface TaskOptions {
  /** After a failure of the host it tries again now and then, so the work must be safe to repeat. */
  recovers?: boolean;
}

/** Does the work whenever `inputs` changes, and cancels the previous work. `inputs` must name all that it uses. */
export function useTask<Value>(inputs: string, work: Work<Value>, { recovers }: TaskOptions = {}): Task<Value> {
  const [tries, setTries] = useState(0);
  // These are not part of the key, so the error stays on screen until one of them succeeds.
  const [quietTries, setQuietTries] = useState(0);
  const [result, setResult] = useState<Result<Value>>({ key: "", isFinal: false, elapsedMs: 0 });
  const key = `${tries} ${inputs}`;

  useLayoutEffect(() => {
    const cancel = new AbortController();
    const started = performance.now();
    const show = (outcome: Pick<Result<Value>, "value" | "error">, isFinal: boolean) => {
      if (!cancel.signal.aborted) setResult({ ...outcome, key, isFinal, elapsedMs: performance.now() - started });
    };
    work(cancel.signal, (value) => show({ value }, false)).then(
      (value) => show({ value }, true),
      (error) => show({ error }, true),
    );
    return () => cancel.abort();
  }, [key, quietTries]);

  const isStale = result.key !== key;
  useEffect(() => {
    if (!recovers || isStale || !isOfHost(result.error)) return;
    const timer = setInterval(() => {
      if (document.hidden) return;
      clearInterval(timer);
      setQuietTries((count) => count + 1);
    }, POLL_MS);
    return () => clearInterval(timer);
  }, [result, isStale]);

  return {
    value: result.value,
    isRunning: isStale || !result.isFinal,
    isStale,
    error: isStale ? undefined : result.error,
    elapsedMs: result.elapsedMs,
    retry: () => setTries(tries + 1),
  };
}

function isOfHost(error: Error | undefined): boolean {
  return error instanceof EdgefunnelError && (error.code === "store" || error.code === "not_found");
}
