// The bucket's datasets as the tables of Pinot's protocol.

import type { QueryPlan, QueryResult } from "edgefunnel";
import type { PinotTables } from "edgefunnel/pinot";
import type { Env } from "./env.js";
import { ApiError, statusOf, toFailure } from "./errors.js";
import { admit, type Grant } from "./http/auth.js";
import { newTask, type Task } from "./query/question.js";
import { answer, latestInfo } from "./query/run.js";
import { checkName, listDatasets } from "./store/datasets.js";

/** What the caller may do with a dataset, or with the list of them. */
type GrantOf = (name?: string) => Promise<Grant>;

/** No route here applies a row filter, so a caller with one is denied. */
const READERS = { scopes: ["read"] } as const;

export function pinotTables(env: Env, grantOf: GrantOf): PinotTables {
  async function readable(name: string): Promise<string> {
    admit(await grantOf(checkName(name)), READERS);
    return name;
  }

  async function names(): Promise<string[]> {
    const allowed: string[] = [];
    for (const name of await listDatasets(env.BUCKET)) {
      const { scopes, filter } = await grantOf(name);
      if (scopes.includes("read") && filter === undefined) allowed.push(name);
    }
    return allowed;
  }

  /** Tools test a connection with "SELECT 1", which any dataset can answer. */
  async function anyName(): Promise<string> {
    const [name] = await names();
    if (name === undefined) throw new ApiError("not_found", "There is no dataset yet");
    return name;
  }

  return {
    names,
    async admit() {
      admit(await grantOf(), READERS);
    },
    info: async (table) => latestInfo(env, await readable(table)),
    async query(table, sql) {
      const name = table === undefined ? await anyName() : await readable(table);
      let plan!: QueryPlan;
      const keepPlan: Task["check"] = async (dataset, signal) => {
        plan = await dataset.plan(sql, { signal });
      };
      const task = newTask(env, name, { scope: "read", scopes: ["read"], filter: undefined }, { query: sql });
      const { result } = await answer({ ...task, check: keepPlan });
      return { plan, result: result as QueryResult };
    },
    explain(error) {
      const failure = toFailure(error);
      return { ...failure, status: statusOf(failure) };
    },
  };
}
