// Polls a source for new commits.

import { type DatasetInfo, EdgefunnelError } from "edgefunnel";
import { silentFor } from "../data/deadline.js";
import type { Source } from "../data/source.js";

export const POLL_MS = 10_000;

export interface Outage {
  error: Error;
  /** When the host last answered. */
  since: Date;
  /** Polls at once. */
  retry(): void;
}

/**
 * Polls while the tab is visible, and when it becomes visible or comes online. `onChange` is not called for a poll
 * that finds all as it was. Returns a function that stops it.
 */
export function watch(
  source: Source,
  first: DatasetInfo,
  onChange: (info: DatasetInfo, outage: Outage | undefined) => void,
): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  const { pollMs = POLL_MS } = source;
  let info = first;
  let since = new Date();
  let failure: Error | undefined;
  let isPolling = false;

  function report(latest: DatasetInfo, error?: Error): void {
    if (!error) since = new Date();
    if (signal.aborted || (latest === info && error?.message === failure?.message)) return;
    info = latest;
    failure = error;
    onChange(info, error && { error, since, retry: poll });
  }

  async function poll(): Promise<void> {
    if (isPolling || document.hidden) return;
    isPolling = true;
    // Each request has a deadline, but with its retries that may be too far off for a warning.
    const overdue = new EdgefunnelError("store", `The host ${silentFor(pollMs)}`);
    const warning = setTimeout(() => report(info, failure ?? overdue), pollMs);
    await source.refresh().then(report, (error) => report(info, error));
    clearTimeout(warning);
    isPolling = false;
  }

  const timer = setInterval(poll, pollMs);
  document.addEventListener("visibilitychange", poll, { signal });
  addEventListener("online", poll, { signal });
  return () => {
    clearInterval(timer);
    stopped.abort();
  };
}
