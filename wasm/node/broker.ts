// Answers Pinot's protocol for one dataset, on Node's HTTP server.

import type { IncomingMessage } from "node:http";
import { EdgefunnelError } from "../base/errors.js";
import type { Dataset } from "../dataset.js";
import { type PinotTables, pinotBroker } from "../pinot/index.js";
import { open } from "./index.js";
import { nodePlatform } from "./platform.js";

const STATUSES: Record<string, number> = { not_found: 404, store: 503 };

/** Returns undefined for a path that is not Pinot's. */
export type Broker = (request: IncomingMessage) => Promise<Response | undefined>;

export function localBroker(location: string, table: string): Broker {
  const broker = pinotBroker({ wasm: nodePlatform.loadModule });
  const tables = oneTable(location, table);
  return async (incoming) => {
    const { method = "GET", url = "/", headers } = incoming;
    const address = new URL(`http://${headers.host}${url}`);
    if (!broker.serves(address.pathname)) return undefined;
    // Another site's page could not read the answer, but it could keep this machine busy.
    if (headers.origin !== undefined && headers.origin !== address.origin) {
      return Response.json({ code: 403, error: "Pages of other origins may not call this server" }, { status: 403 });
    }
    const body = method === "POST" ? incoming : undefined;
    return broker.fetch(new Request(address, { method, body, duplex: "half" } as RequestInit), tables);
  };
}

function oneTable(location: string, name: string): PinotTables {
  let opened: Dataset | undefined;

  /** Opened when first needed: the dashboard alone runs no engine in the server. */
  async function latest(): Promise<Dataset> {
    opened ??= await open(location);
    await opened.refresh();
    return opened.at(opened.snapshot());
  }

  return {
    admit: async () => {},
    names: async () => [name],
    async info(table) {
      if (table !== name) throw new EdgefunnelError("not_found", `There is no such table. The only one is ${name}`);
      return (await latest()).info();
    },
    // As everywhere in SQL, any name stands for the dataset.
    async query(_table, sql) {
      const dataset = await latest();
      return { plan: await dataset.plan(sql), result: await dataset.query(sql) };
    },
    explain(error) {
      const code = error instanceof EdgefunnelError ? error.code : "internal";
      return { code, message: (error as Error).message, status: STATUSES[code] ?? 500 };
    },
  };
}
