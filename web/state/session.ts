import { type DatasetInfo, toJson } from "edgefunnel";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Source } from "../data/source.js";
import { type Task, useTask, type Work } from "./use-task.js";

/** The open dataset, as of its newest commit. */
export interface Session {
  source: Source;
  info: DatasetInfo;
  /** Why the last look for a newer commit failed. */
  watchError?: Error;
}

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

/** A task that reads the dataset, and so runs again when new data arrives. */
export function useAnswer<Value>(inputs: unknown, work: Work<Value>): Task<Value> {
  const { info } = useSession();
  return useTask(toJson([info.revision, info.committedAt, inputs]), work);
}
