// Chooses the source for a dataset on a host, by what its token may do.

import { EdgefunnelError } from "edgefunnel";
import { callEdge, isEdgeUrl } from "./edge-client.js";
import { edgeSource, filteredSource, totalsSource } from "./edge-source.js";
import { AccessDenied, type Source } from "./source.js";
import type { HttpConfig } from "./store-config.js";

/** The answer of the Worker's route "access". */
interface Access {
  scopes: string[];
  filtered: boolean;
}

interface HostOptions {
  /** Opens the dataset's files in this browser. */
  openLocal(): Source;
  /** Count on the Worker even if the token could read the files. */
  prefersEdge: boolean;
  signal: AbortSignal;
}

export async function hostSource(config: HttpConfig, { openLocal, prefersEdge, signal }: HostOptions): Promise<Source> {
  if (!isEdgeUrl(config.url)) return openLocal();
  const { scopes, filtered } = await accessOf(config, signal);
  if (scopes.includes("read")) {
    if (filtered) return filteredSource(config);
    return prefersEdge ? edgeSource(config, openLocal) : openLocal();
  }
  if (scopes.includes("totals")) return totalsSource(config);
  const problem = `This is a ${scopes.join(" and ")} token, which cannot read. Use a read token or a signed one.`;
  throw new AccessDenied(problem, { isValidToken: true });
}

async function accessOf(config: HttpConfig, signal: AbortSignal): Promise<Access> {
  try {
    return await callEdge<Access>(config, "access", { signal });
  } catch (error) {
    // The Worker of version 0.1 lacks the route, and so does a static host whose paths only look like the Worker's.
    if (error instanceof EdgefunnelError && error.code === "not_found") return { scopes: ["read"], filtered: false };
    throw error;
  }
}
