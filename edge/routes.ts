// The routes of a dataset. handler.ts checks the caller's scope before it calls one.

import { ANALYSIS_NAMES, type AnalysisName, answerTable, type QueryResult } from "edgefunnel";
import type { Context } from "hono";
import { accepts } from "hono/accepts";
import { saveBoards, serveBoards } from "./boards/routes.js";
import type { Env } from "./env.js";
import { ApiError, fromOutcome } from "./errors.js";
import type { Access, Requirement } from "./http/auth.js";
import { readJsonObject, refuseUnknown } from "./http/body.js";
import { serveFile } from "./http/files.js";
import { bytesResponse, csvResponse, jsonResponse, type Table } from "./http/responses.js";
import { readBatch } from "./ingest/batch.js";
import { readUserToDelete } from "./ingest/erase.js";
import { readProfileUpload } from "./ingest/profiles.js";
import { filteredInfo, visibleTo } from "./query/filtered.js";
import { analysisQuestion, newTask, type Question, specQuestion, sqlQuestion, type Task } from "./query/question.js";
import { type Answered, answer, inWorker, latestInfo, partialState } from "./query/run.js";
import { answerTotals, totalsTable } from "./query/totals.js";

export type Call = Context<{ Bindings: Env }>;

interface Route extends Requirement {
  method: "GET" | "POST";
  /** Under /v1/datasets/:name/. */
  path: string;
  serve(call: Call, name: string, access: Access): Promise<Response>;
}

export const ROUTES: Route[] = [
  {
    method: "GET",
    path: "access",
    scopes: ["read", "write", "delete", "totals"],
    appliesFilter: true,
    serve: serveAccess,
  },
  { method: "GET", path: "info", scopes: ["read"], appliesFilter: true, serve: serveInfo },
  { method: "POST", path: "query", scopes: ["read"], appliesFilter: true, serve: serveQuery },
  ...ANALYSIS_NAMES.map(analysisRoute),
  { method: "POST", path: "values", scopes: ["read"], appliesFilter: true, serve: serveValues },
  { method: "POST", path: "states", scopes: ["read"], serve: serveState },
  { method: "GET", path: "files/:key{.+}", scopes: ["read"], serve: serveFiles },
  { method: "POST", path: "events", scopes: ["write"], serve: acceptEvents },
  { method: "GET", path: "events", scopes: ["write", "read"], serve: serveBacklog },
  { method: "GET", path: "aside", scopes: ["read"], serve: serveAside },
  { method: "POST", path: "profiles", scopes: ["write"], serve: acceptProfiles },
  { method: "POST", path: "delete-user", scopes: ["delete"], serve: serveDeletion },
  { method: "GET", path: "boards", scopes: ["read"], serve: ({ env }, ...rest) => serveBoards(env.BUCKET, ...rest) },
  {
    method: "POST",
    path: "boards",
    scopes: ["write"],
    serve: ({ req, env }, name) => saveBoards(req.raw, env.BUCKET, name),
  },
];

/** By the value of the parameter "run". */
const FANS_OUT = new Map([
  ["worker", false],
  ["scanners", true],
]);

async function serveAccess(_call: Call, _name: string, { scopes, filter }: Access): Promise<Response> {
  return jsonResponse({ scopes, filtered: filter !== undefined });
}

async function serveInfo({ env }: Call, name: string, access: Access): Promise<Response> {
  const info = await latestInfo(env, name);
  if (!access.filter) return jsonResponse(info);
  const query = async (sql: string) => (await answer(newTask(env, name, access, { query: sql }))).result as QueryResult;
  return jsonResponse(await filteredInfo(info, query));
}

async function serveQuery(call: Call, name: string, access: Access): Promise<Response> {
  return serveAnswer(call, taskOf(call, name, access, sqlQuestion(await readJsonObject(call.req.raw))));
}

/**
 * A totals token may run only the funnel. Paths and drivers name events and values that it never asked for, and the
 * cells of retention are so many and so closely tied that one withheld count would follow from the others.
 */
function analysisRoute(analysis: AnalysisName): Route {
  return {
    method: "POST",
    path: analysis,
    scopes: analysis === "funnel" ? ["read", "totals"] : ["read"],
    appliesFilter: true,
    async serve(call, name, access) {
      const question = analysisQuestion(analysis, await readJsonObject(call.req.raw));
      // In version 0.1 the route "next" ignored its query parameters, so it refuses none.
      const task =
        analysis === "next" ? lenientTaskOf(call, name, access, question) : taskOf(call, name, access, question);
      return access.scope === "totals"
        ? respond(call, task, await answerTotals(task), totalsTable)
        : serveAnswer(call, task);
    },
  };
}

async function serveAnswer(call: Call, task: Task): Promise<Response> {
  const readable = call.req.query("readable") === "true";
  return respond(call, task, await answer(task), (result) => answerTable(task.query, result, { readable }));
}

async function serveValues({ req, env }: Call, name: string, access: Access): Promise<Response> {
  const { column, ...options } = await readJsonObject(req.raw);
  refuseUnknown("field", Object.keys(options), ["column", "search", "event", "limit"]);
  const task = newTask(env, name, access, { query: "SELECT * FROM events" });
  const values = await inWorker(task, (dataset, signal) => {
    return dataset.values(column as string, { ...options, signal });
  });
  return jsonResponse(visibleTo(task.filter, values));
}

async function serveState(call: Call, name: string, access: Access): Promise<Response> {
  const { shards, ...body } = await readJsonObject(call.req.raw);
  if ("spec" in body) refuseUnknown("field", Object.keys(body), ["spec", "shards"]);
  const task = taskOf(call, name, access, "spec" in body ? specQuestion(body.spec) : sqlQuestion(body));
  const { result, fannedOut } = await partialState(task, shards as number[] | undefined);
  return withRunHeader(bytesResponse(result.state), fannedOut);
}

function serveFiles({ req, env, executionCtx }: Call, name: string): Promise<Response> {
  return serveFile(req.raw, env.BUCKET, executionCtx, name, req.param("key") as string);
}

async function acceptEvents({ req, env }: Call, name: string): Promise<Response> {
  const batch = await readBatch(req.raw, name);
  return jsonResponse(await fromOutcome(env.INBOX.getByName(name).accept(batch)));
}

async function acceptProfiles({ req, env }: Call, name: string): Promise<Response> {
  const upload = await readProfileUpload(req.raw, name);
  return jsonResponse(await fromOutcome(env.INBOX.getByName(name).setProfiles(upload)));
}

async function serveDeletion({ req, env }: Call, name: string): Promise<Response> {
  const user = await readUserToDelete(req.raw);
  return jsonResponse(await fromOutcome(env.INBOX.getByName(name).deleteUser(name, user)));
}

async function serveBacklog({ env }: Call, name: string): Promise<Response> {
  return jsonResponse(await fromOutcome(env.INBOX.getByName(name).status()));
}

async function serveAside({ req, env }: Call, name: string): Promise<Response> {
  refuseUnknown("parameter", Object.keys(req.query()), ["before"]);
  const before = Number(req.query("before") ?? Number.MAX_SAFE_INTEGER);
  if (!Number.isSafeInteger(before)) throw new ApiError("usage", '"before" must be the id of an event');
  return jsonResponse(await fromOutcome(env.INBOX.getByName(name).aside(before)));
}

function taskOf(call: Call, name: string, access: Access, question: Question): Task {
  const { run, readable = "false", ...others } = call.req.query();
  refuseUnknown("parameter", Object.keys(others), ["run", "readable"]);
  if (readable !== "true" && readable !== "false") throw new ApiError("usage", '"readable" must be true or false');
  if (run !== undefined && !FANS_OUT.has(run)) throw new ApiError("usage", '"run" must be worker or scanners');
  return lenientTaskOf(call, name, access, question);
}

function lenientTaskOf({ req, env }: Call, name: string, access: Access, question: Question): Task {
  return newTask(env, name, access, question, FANS_OUT.get(req.query("run") ?? ""));
}

function respond<Result extends object>(
  call: Call,
  task: Task,
  { result, fannedOut }: Answered<Result>,
  toTable: (result: Result) => Table,
) {
  const type = accepts(call, { header: "Accept", supports: ["application/json", "text/csv"], default: "" });
  const response = type === "text/csv" ? csvResponse(toTable(result)) : jsonResponse(visibleTo(task.filter, result));
  return task.filter ? response : withRunHeader(response, fannedOut);
}

function withRunHeader(response: Response, fannedOut: boolean): Response {
  response.headers.set("edgefunnel-run", fannedOut ? "scanners" : "worker");
  return response;
}
