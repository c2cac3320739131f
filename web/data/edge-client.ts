// Calls the routes of the edge Worker.

import { toJson } from "edgefunnel";
import { parseExactly } from "../model/json.js";
import { DEADLINES_MS, fetchWithin } from "./deadline.js";
import { AccessDenied } from "./source.js";
import { authorization, type HttpConfig } from "./store-config.js";
import { fromSentError, type SentError } from "./worker-calls.js";

/** Matches the end of a dataset's URL on the Worker. Replacing it gives the other routes, such as /funnel. */
const FILES_ROUTE = /(?<=\/v1\/datasets\/[^/]+\/)files\/?$/;

/** The Worker's own codes for a failure that will pass. */
const BUSY = ["overloaded", "unavailable"];

export function isEdgeUrl(url: string): boolean {
  return FILES_ROUTE.test(url);
}

export function edgeRoute(url: string, route: string): string {
  return url.replace(FILES_ROUTE, route);
}

interface EdgeCall {
  /** Sent as JSON. */
  body?: unknown;
  /** By default POST with a body, and GET without. */
  method?: string;
  /** By default that of a query with a body, and of a lookup without. */
  deadlineMs?: number;
  signal?: AbortSignal;
}

export async function callEdge<Answer>(config: HttpConfig, route: string, call: EdgeCall = {}): Promise<Answer> {
  const hasBody = call.body !== undefined;
  const { method = hasBody ? "POST" : "GET", deadlineMs = DEADLINES_MS[hasBody ? "query" : "lookup"], signal } = call;
  const url = edgeRoute(config.url, route);
  const headers = { ...authorization(config), ...(hasBody && { "content-type": "application/json" }) };
  const body = hasBody ? toJson(call.body) : undefined;
  const { ok, status, bytes } = await fetchWithin(deadlineMs, url, { method, headers, body, signal });
  const answer = parseAnswer(bytes);
  if (ok && answer) return answer as Answer;

  // Whatever is not the Worker's JSON came from another server, such as a proxy.
  const foreign: SentError = {
    code: ok || status === 404 ? "not_found" : "store",
    message: ok ? `${url} is not a route of the edge Worker` : `${url} answered ${status}`,
  };
  const error = { ...foreign, ...answer?.error };
  if (status === 401 || status === 403) throw new AccessDenied(error.message, { isValidToken: status === 403 });
  throw fromSentError(BUSY.includes(error.code) ? { ...error, code: "store" } : error);
}

function parseAnswer(bytes: ArrayBuffer): { error?: Partial<SentError> } | undefined {
  try {
    return parseExactly(new TextDecoder().decode(bytes)) as object;
  } catch {
    return undefined;
  }
}
