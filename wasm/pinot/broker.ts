// The routes of Apache Pinot's broker and controller that its drivers call. docs/bi.md lists them.

import { type Context, Hono, type Next } from "hono";
import { bodyLimit } from "hono/body-limit";
import { EdgefunnelError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { Engine } from "../bindings/engine.js";
import { pointIntoSql } from "../bindings/errors.js";
import { outlineOfSql, type SqlOutline } from "../bindings/query.js";
import type { DatasetInfo } from "../query/info.js";
import type { QueryPlan, QueryResult } from "../query/results.js";
import { brokerError, brokerResult, tableSchema } from "./results.js";

/** The datasets that one caller may read, each as a table. */
export interface PinotTables {
  /** Throws if the caller may use none of the routes. */
  admit(): Promise<void>;
  names(): Promise<string[]>;
  info(table: string): Promise<DatasetInfo>;
  /** `table` is undefined if the SQL names none. */
  query(table: string | undefined, sql: string): Promise<{ plan: QueryPlan; result: QueryResult }>;
  /** What to tell the caller of an error. `code` is an `ErrorCode`, or one of the Worker's. */
  explain(error: unknown): { code: string; message: string; status: number };
}

export interface PinotBrokerOptions {
  /** The compiled edgefunnel.wasm, or a function that gives it, which is called at the first query. */
  wasm: WebAssembly.Module | (() => Promise<WebAssembly.Module>);
  /** What comes before each route in the path. */
  basePath?: string;
}

export interface PinotBroker {
  /** Whether a URL's path is one of its routes. */
  serves(path: string): boolean;
  fetch(request: Request, tables: PinotTables): Promise<Response>;
}

type Call = Context<{ Bindings: PinotTables }>;

const MAX_BODY_BYTES = 256 * 1024;
const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

const QUERY_PATH = "/query/sql";
const GET_ROUTES: Record<string, (call: Call) => Response | Promise<Response>> = {
  "/health": () => new Response("OK", { headers: HEADERS }),
  "/tables": async ({ env }) => json({ tables: await env.names() }),
  "/tables/:name/schema": serveSchema,
  "/schemas/:name": serveSchema,
  "/v2/brokers/tables": serveBrokersOfTables,
  "/v2/brokers/tenants/:name": (call) => json(brokers(call)),
};

export function pinotBroker({ wasm, basePath = "" }: PinotBrokerOptions): PinotBroker {
  let parser: Engine | undefined;

  /** The text names the dataset, so it is parsed on an engine that has none. */
  async function outlineOf(sql: string): Promise<SqlOutline> {
    if (parser === undefined || parser.isRuined) {
      parser = await Engine.start(typeof wasm === "function" ? await wasm() : wasm);
    }
    try {
      return outlineOfSql(parser, sql);
    } catch (error) {
      throw pointIntoSql(error, sql);
    }
  }

  async function serveQuery(call: Call): Promise<Response> {
    const started = performance.now();
    const sql = await readSql(call);
    const outline = await outlineOf(sql);
    // Tools put a schema before the name.
    const table = outline.table.split(".").at(-1) || undefined;
    const { plan, result } = await call.env.query(table, sql);
    const milliseconds = performance.now() - started;
    return json(brokerResult({ outline, columns: plan.columns, result, milliseconds }));
  }

  const app = new Hono<{ Bindings: PinotTables }>().basePath(basePath);
  app.post(QUERY_PATH, admit, bodyLimit({ maxSize: MAX_BODY_BYTES, onError: refuseBody }), serveQuery);
  app.all(QUERY_PATH, () => refuseMethod("POST"));
  for (const [path, serve] of Object.entries(GET_ROUTES)) {
    app.get(path, admit, serve);
    app.all(path, () => refuseMethod("GET"));
  }
  app.onError(serveError);

  return {
    serves: (path) => app.router.match("GET", path)[0].length > 0,
    fetch: async (request, tables) => app.fetch(request, tables),
  };
}

async function admit({ env }: Call, next: Next): Promise<void> {
  await env.admit();
  await next();
}

function refuseMethod(allow: string): Response {
  return json({ code: 405, error: `Use ${allow}` }, 405, { allow });
}

/** Pinot's other fields, such as `queryOptions`, tune its own engines, and are ignored. */
async function readSql({ req }: Call): Promise<string> {
  const body = await req.json().catch(() => undefined);
  if (typeof body?.sql === "string") return body.sql;
  throw new EdgefunnelError("usage", 'The body must be a JSON object with the query in "sql"');
}

function refuseBody(): never {
  throw new EdgefunnelError("limit", `The body may have ${MAX_BODY_BYTES} bytes at most`);
}

async function serveSchema({ env, req }: Call): Promise<Response> {
  const name = req.param("name") as string;
  return json(tableSchema(name, await env.info(name)));
}

async function serveBrokersOfTables(call: Call): Promise<Response> {
  const names = await call.env.names();
  return json(Object.fromEntries(names.map((name) => [name, brokers(call)])));
}

/** The controller and the only broker are one server, at the address that the caller used. */
function brokers({ req }: Call): object[] {
  const { hostname, port, protocol } = new URL(req.url);
  const number = Number(port || (protocol === "https:" ? 443 : 80));
  return [{ instanceName: `Broker_${hostname}_${number}`, host: hostname, port: number }];
}

/** As in Pinot, a query that was let in fails with status 200. */
function serveError(error: unknown, { env, req }: Call): Response {
  const { code, message, status } = env.explain(error);
  const failure = { code: status, error: message };
  // Drivers send a Basic password unasked. Asked for one, a browser would keep it and send it for any page.
  const challenge = status === 401 ? { "www-authenticate": "Bearer" } : undefined;
  if (req.method !== "POST") return json(failure, status, challenge);
  const exceptions = brokerError(code, message);
  return status === 401 || status === 403 ? json({ ...failure, ...exceptions }, status, challenge) : json(exceptions);
}

function json(value: object, status = 200, headers: Record<string, string> = {}): Response {
  const allHeaders = { ...HEADERS, "content-type": "application/json", ...headers };
  return new Response(toJson(value), { status, headers: allHeaders });
}
