import { type DatasetInfo, EdgefunnelError, toJson } from "edgefunnel";
import { parseExactly } from "../model/json.js";
import { AccessDenied, type Source } from "./source.js";
import { authorization, type HttpConfig } from "./store-config.js";
import { fromSentError, type SentError } from "./worker-calls.js";

/** Matches the end of a dataset's URL on the edge Worker. Replacing it gives the other routes, such as /funnel. */
const FILES_ROUTE = /(?<=\/v1\/datasets\/[^/]+\/)files\/?$/;

export function isEdgeUrl(url: string): boolean {
  return FILES_ROUTE.test(url);
}

/** Sends queries to the edge Worker. It has no route for single users, so `openLocal`'s source answers for those. */
export function edgeSource(config: HttpConfig, openLocal: () => Source): Source {
  let info: DatasetInfo | undefined;
  let local: Source | undefined;

  async function send<Answer>(route: string, body?: unknown, signal?: AbortSignal): Promise<Answer> {
    const url = config.url.replace(FILES_ROUTE, route);
    const headers = { ...authorization(config), "content-type": "application/json" };
    const init = body === undefined ? { headers } : { method: "POST", headers, body: toJson(body), signal };
    const response = await fetch(url, init).catch((cause) => {
      throw new EdgefunnelError("store", `${url} could not be reached: ${cause.message}`, { cause });
    });
    if (!response.ok) throw await errorOf(response);
    return parseExactly(await response.text()) as Answer;
  }

  async function files(): Promise<Source> {
    local ??= openLocal();
    await local.refresh();
    return local;
  }

  return {
    async refresh() {
      const latest = await send<DatasetInfo>("info");
      if (latest.revision !== info?.revision || latest.committedAt !== info.committedAt) info = latest;
      return info;
    },
    can: { listUsers: true },
    analyze(given, signal) {
      const { analysis = "funnel", ...spec } = given as { analysis?: string };
      return send(analysis, spec, signal);
    },
    prefetch() {},
    query: (sql, signal) => send("query", { sql }, signal),
    values: (column, question, signal) => send("values", { column, ...question }, signal),
    count: async (...question) => (await files()).count(...question),
    users: async (...question) => (await files()).users(...question),
    exportUsers: async (...question) => (await files()).exportUsers(...question),
    explainUser: async (...question) => (await files()).explainUser(...question),
    close: () => local?.close(),
  };
}

async function errorOf(response: Response): Promise<Error> {
  const { status, url } = response;
  // An error from a proxy may not be JSON.
  const body: { error?: Partial<SentError> } = await response.json().catch(() => ({}));
  const error: SentError = { code: "store", message: `${url} answered ${status}`, ...body.error };
  return status === 401 || status === 403 ? new AccessDenied(error.message) : fromSentError(error);
}
