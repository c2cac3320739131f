import type { StoredObject } from "./store.js";

/** What one operation has cost so far, and what its user should be told. */
export interface Tally {
  bytesRead: number;
  requests: number;
  warnings: Set<string>;
}

export interface Io {
  signal?: AbortSignal;
  tally?: Tally;
}

export function newTally(): Tally {
  return { bytesRead: 0, requests: 0, warnings: new Set() };
}

export function countRead(tally: Tally | undefined, object: StoredObject | null): void {
  if (tally) {
    tally.requests += 1;
    tally.bytesRead += object?.bytes.length ?? 0;
  }
}
