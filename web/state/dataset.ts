// The dataset that the page has open.

import { type DatasetInfo, EdgefunnelError, toJson } from "edgefunnel";
import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import type { Source } from "../data/source.js";
import { type Task, useTask, type Work } from "./use-task.js";
import { type Outage, watch } from "./watch.js";

/** The open dataset, as of its newest commit. */
export interface OpenDataset {
  source: Source;
  info: DatasetInfo;
  /** Present while the polls for a newer commit fail. */
  outage?: Outage;
}

export const DatasetContext = createContext<OpenDataset | null>(null);

export function useDataset(): OpenDataset {
  return useContext(DatasetContext) as OpenDataset;
}

let commitsSeen = 0;

/** A task that reads the dataset. It runs again when new data arrives, and when a host that failed may be back. */
export function useAnswer<Value>(inputs: unknown, work: Work<Value>): Task<Value> {
  const { info } = useDataset();
  // Not the revision: a token with a row filter is told none, and another token sees other rows of the same commit.
  const commit = useMemo(() => ++commitsSeen, [info]);
  return useTask(toJson([commit, inputs]), (...call) => work(...call).catch(waitIfClosed), { recovers: true });
}

/** A source is closed when another is about to take its place, and the task then starts again. */
function waitIfClosed(error: unknown): Promise<never> {
  return error instanceof EdgefunnelError && error.code === "closed" ? new Promise(() => {}) : Promise.reject(error);
}

interface Opening {
  /** While `isStale`, it is the one from before the inputs changed, whose source has been closed. */
  dataset: OpenDataset | undefined;
  isStale: boolean;
  error: Error | undefined;
  retry(): void;
}

/** Opens a new source whenever `inputs` changes, and keeps it at the newest commit. */
export function useOpening(inputs: string, openSource: (signal: AbortSignal) => Source | Promise<Source>): Opening {
  async function open(signal: AbortSignal): Promise<OpenDataset> {
    const source = await openSource(signal);
    if (signal.aborted) source.close();
    signal.throwIfAborted();
    signal.addEventListener("abort", source.close);
    return { source, info: await source.refresh() };
  }
  const { value: opened, isStale, error, retry } = useTask(inputs, open, { recovers: true });
  const [later, setLater] = useState<OpenDataset>();

  useEffect(() => {
    if (!opened || isStale) return;
    const { source, info } = opened;
    return watch(source, info, (latest, outage) => setLater({ source, info: latest, outage }));
  }, [opened, isStale]);

  return { dataset: later?.source === opened?.source ? later : opened, isStale, error, retry };
}
