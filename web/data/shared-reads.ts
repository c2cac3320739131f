// A query often wants the very range that a prefetch, or the other side of a comparison, is already fetching.

import type { Store } from "edgefunnel";

interface Read {
  object: ReturnType<Store["read"]>;
  cancel: AbortController;
  readers: number;
}

/** Joins the reads of one range while it is in flight. It is cancelled when the last of them is. */
export function sharingReads(read: Store["read"]): Store["read"] {
  const inFlight = new Map<string, Read>();

  return async (key, { range, signal } = {}) => {
    signal?.throwIfAborted();
    const id = `${key} ${range?.offset} ${range?.length}`;
    const cancel = new AbortController();
    const shared = inFlight.get(id) ?? { object: read(key, { range, signal: cancel.signal }), cancel, readers: 0 };
    inFlight.set(id, shared);
    shared.readers += 1;

    const done = new AbortController();
    try {
      return await new Promise((resolve, reject) => {
        signal?.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
        shared.object.then(resolve, reject);
      });
    } finally {
      done.abort();
      shared.readers -= 1;
      if (shared.readers === 0) {
        inFlight.delete(id);
        shared.cancel.abort();
      }
    }
  };
}
