// The route by which the dashboard reads and saves a dataset's boards. It answers as the Worker's does.

import { access, constants, lstat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { EdgefunnelError, type ErrorCode } from "../base/errors.js";
import { Field } from "../base/field.js";
import { toJson } from "../base/json.js";
import { parseExactly } from "../boards/format.js";
import { BOARD_LIMITS, BOARDS_KEY, type BoardEdit, editBoards, readBoards } from "../boards/index.js";
import { schemeOf } from "../store/locate.js";
import type { Store } from "../store/store.js";
import { unlessMissing } from "./file-errors.js";
import { pathOf } from "./locate.js";

/** An edit may hold both the old and the new form of what it changes. */
const MAX_BODY_BYTES = 2 * BOARD_LIMITS.bytes;

const STATUSES: Partial<Record<ErrorCode, number>> = {
  usage: 400,
  not_found: 404,
  conflict: 409,
  exists: 409,
  limit: 422,
  store: 503,
};

export class BoardsHost {
  readonly #store: Store;
  readonly #folder: string | undefined;
  readonly #isOnWebHost: boolean;
  /** This server's saves take turns, so they are safe from each other even in a bucket that ignores conditions. */
  #lastSave: Promise<unknown> = Promise.resolve();

  constructor(store: Store, location: string) {
    this.#store = store;
    this.#folder = pathOf(location);
    this.#isOnWebHost = schemeOf(location)?.startsWith("http") ?? false;
  }

  async answer(request: IncomingMessage): Promise<Response> {
    try {
      await this.#refuseLink();
      if (request.method === "POST") return await this.#save(request);
      if (request.method !== "GET" && request.method !== "HEAD") {
        return refusal(405, "method", "Use GET, POST", { allow: "GET, POST" });
      }
      const readOnly = await this.#whyReadOnly();
      return json(200, { ...(await readBoards(this.#store)), writable: readOnly === undefined, readOnly });
    } catch (error) {
      if (!(error instanceof EdgefunnelError)) throw error;
      return refusal(STATUSES[error.code] ?? 500, error.code, error.message);
    }
  }

  async #save(request: IncomingMessage): Promise<Response> {
    const { origin, host, "content-type": type = "" } = request.headers;
    if (origin !== undefined && origin !== `http://${host}`) {
      return refusal(403, "forbidden", "Pages of other origins may not change boards");
    }
    // A second guard: no form can send this type, and another origin's script needs a preflight, which is refused.
    if (!/^application\/json\s*(;|$)/i.test(type)) return refusal(415, "encoding", "Send application/json");
    const readOnly = await this.#whyReadOnly();
    if (readOnly !== undefined) return refusal(403, "forbidden", readOnly);

    const text = await readText(request);
    if (text === undefined) return refusal(413, "too_large", `The body may have ${MAX_BODY_BYTES} bytes at most`);
    const { id, edits } = Field.option("body", parseBody(text)).record(["id", "edits"]);
    const saved = this.#lastSave.then(() => {
      return editBoards(this.#store, edits.value as BoardEdit[], { id: id.value as string | undefined });
    });
    this.#lastSave = saved.catch(() => {});
    return json(200, await saved);
  }

  /** Whether a bucket's credentials may write shows only when they try. */
  async #whyReadOnly(): Promise<string | undefined> {
    if (this.#isOnWebHost) return "The dataset is on a web host, which can only be read";
    if (this.#folder === undefined) return undefined;
    return access(this.#folder, constants.W_OK).then(
      () => undefined,
      () => "The dataset's folder is read-only",
    );
  }

  /** As with the dataset's objects, nothing outside its folder is served. */
  async #refuseLink(): Promise<void> {
    const stats = this.#folder === undefined ? null : await unlessMissing(lstat(join(this.#folder, BOARDS_KEY)));
    if (stats?.isSymbolicLink()) throw new EdgefunnelError("store", `${BOARDS_KEY} is a link, which is not followed`);
  }
}

/** Undefined if the body is too large. It is still read to its end, since the client could not get the answer before. */
async function readText(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size > MAX_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}

function parseBody(text: string): unknown {
  try {
    return parseExactly(text);
  } catch (error) {
    throw new EdgefunnelError("usage", `The body is not JSON: ${(error as Error).message}`);
  }
}

function json(status: number, value: unknown, headers: Record<string, string> = {}): Response {
  return new Response(toJson(value), { status, headers: { "content-type": "application/json", ...headers } });
}

function refusal(status: number, code: string, message: string, headers?: Record<string, string>): Response {
  return json(status, { error: { code, message } }, headers);
}
