// Sources that count on the edge Worker, one for each kind of token.

import { type AnalysisSpec, type DatasetInfo, toJson } from "edgefunnel";
import { DEADLINES_MS } from "./deadline.js";
import { callEdge } from "./edge-client.js";
import { AccessDenied, type Source } from "./source.js";
import type { HttpConfig } from "./store-config.js";

/** Under a row filter or a totals token a poll costs the Worker a query, so there are fewer. */
const COSTLY_POLL_MS = 60_000;

/** Stands in for what a token is not told. */
const UNTOLD: DatasetInfo = {
  rows: 0,
  users: 0,
  bytes: 0,
  minTime: null,
  maxTime: null,
  columns: [],
  profileColumns: [],
  roles: { user: "", time: "", event: null },
  shards: 0,
  partition: "month",
  indexes: [],
  cohorts: [],
  revision: 0,
  committedAt: "",
  segments: [],
};

/** The Worker has no route for single users, so `openLocal`'s source answers for those, from the dataset's files. */
export function edgeSource(config: HttpConfig, openLocal: () => Source): Source {
  let local: Source | undefined;
  let isClosed = false;

  async function files(): Promise<Source> {
    if (!local) {
      local = openLocal();
      if (isClosed) local.close();
    }
    await local.refresh();
    return local;
  }

  return {
    ...queriesOf(config),
    can: { listUsers: true, seeAllRows: true },
    refresh: keepingUnchanged(
      () => callEdge(config, "info"),
      ({ revision, committedAt }) => [revision, committedAt],
    ),
    count: async (...question) => (await files()).count(...question),
    users: async (...question) => (await files()).users(...question),
    exportUsers: async (...question) => (await files()).exportUsers(...question),
    explainUser: async (...question) => (await files()).explainUser(...question),
    close() {
      isClosed = true;
      local?.close();
    },
  };
}

/** For a token with a row filter. It may not read the files, and is not told of commits. */
export function filteredSource(config: HttpConfig): Source {
  const refuse = () => Promise.reject(new AccessDenied("This token cannot list users", { isValidToken: true }));
  const readInfo = () => callEdge<Partial<DatasetInfo>>(config, "info", { deadlineMs: DEADLINES_MS.query });
  return {
    ...queriesOf(config),
    can: { listUsers: false, seeAllRows: false },
    pollMs: COSTLY_POLL_MS,
    refresh: keepingUnchanged(
      async () => ({ ...UNTOLD, ...(await readInfo()) }),
      (info) => info,
    ),
    count: refuse,
    users: refuse,
    exportUsers: refuse,
    explainUser: refuse,
    close() {},
  };
}

/** For a totals token. It cannot learn whether there is new data, so each poll counts as a new commit. */
export function totalsSource(config: HttpConfig): Source {
  const refuse = () => Promise.reject(new AccessDenied("This token gets only totals", { isValidToken: true }));
  let polls = 0;
  return {
    ...filteredSource(config),
    async refresh() {
      // The token has just been checked when the source is opened.
      if (polls++ > 0) await callEdge(config, "access");
      return { ...UNTOLD };
    },
    analyze: refuse,
    totals: (body, signal) => callEdge(config, "funnel", { body, signal }),
  };
}

function queriesOf(config: HttpConfig): Pick<Source, "analyze" | "prefetch" | "query" | "values"> {
  return {
    analyze(spec: AnalysisSpec, signal) {
      const { analysis = "funnel", ...body } = spec as { analysis?: string };
      return callEdge<never>(config, analysis, { body, signal });
    },
    prefetch() {},
    query: (sql, signal) => callEdge(config, "query", { body: { sql }, signal }),
    values: (column, question, signal) => callEdge(config, "values", { body: { column, ...question }, signal }),
  };
}

function keepingUnchanged(read: () => Promise<DatasetInfo>, markOf: (info: DatasetInfo) => unknown): Source["refresh"] {
  let kept: DatasetInfo | undefined;
  return async () => {
    const latest = await read();
    if (!kept || toJson(markOf(kept)) !== toJson(markOf(latest))) kept = latest;
    return kept;
  };
}
