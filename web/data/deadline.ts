// A host may accept a request and never answer, so nothing is awaited from the network without a deadline.

import { EdgefunnelError } from "edgefunnel";

export const DEADLINES_MS = {
  /** What a host answers with no work, such as the manifest. It ends before the next poll is due. */
  lookup: 8_000,
  /** A script or an engine. */
  code: 30_000,
  /** The Worker may keep a query waiting for 25 seconds, and then run it for as long. */
  query: 60_000,
};

export interface Fetched {
  status: number;
  ok: boolean;
  headers: Headers;
  bytes: ArrayBuffer;
}

/** Reads a whole response. It fails once nothing has arrived for `ms`, so a slow download is not cut off. */
export async function fetchWithin(ms: number, url: string, init: RequestInit = {}): Promise<Fetched> {
  const silence = new AbortController();
  const signal = init.signal ? AbortSignal.any([init.signal, silence.signal]) : silence.signal;
  let timer: ReturnType<typeof setTimeout> | undefined;
  function restartTimer(): void {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), ms);
  }

  try {
    restartTimer();
    const { status, ok, headers, body } = await fetch(url, { ...init, signal });
    const reader = body?.getReader();
    const chunks: BlobPart[] = [];
    for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
      chunks.push(read.value);
      restartTimer();
    }
    return { status, ok, headers, bytes: await new Blob(chunks).arrayBuffer() };
  } catch (cause) {
    init.signal?.throwIfAborted();
    const problem = silence.signal.aborted ? silentFor(ms) : `could not be reached: ${(cause as Error).message}`;
    // The query may hold a token.
    throw new EdgefunnelError("store", `${url.split("?")[0]} ${problem}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** A browser may remember that a script failed, so a worker that throws this is replaced. */
export class ScriptNotLoaded extends EdgefunnelError {
  constructor(problem: string, cause?: unknown) {
    super("store", `A script of the dashboard ${problem}`, { cause });
  }
}

/** The build puts this around every dynamic import, those of the library included. */
export function importWithin<Module>(loading: Promise<Module>): Promise<Module> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new ScriptNotLoaded(silentFor(DEADLINES_MS.code))), DEADLINES_MS.code);
    loading
      .then(resolve, (cause) => reject(new ScriptNotLoaded(`could not be loaded: ${cause.message}`, cause)))
      .finally(() => clearTimeout(timer));
  });
}

export function silentFor(ms: number): string {
  return `did not answer for ${ms / 1000} seconds`;
}
