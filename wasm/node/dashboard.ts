// Serves the dashboard's files and boards, a dataset's objects as a static host would, and Pinot's protocol.

import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { basename, extname } from "node:path";
import { EdgefunnelError } from "../base/errors.js";
import { BOARDS_KEY } from "../boards/format.js";
import { isObjectKey, isServedKey } from "../manifest/entries.js";
import { readSnapshot } from "../manifest/snapshot.js";
import { schemeOf } from "../store/locate.js";
import { clampRange, parseRange } from "../store/range-header.js";
import type { ByteRange, Store } from "../store/store.js";
import { BoardsHost } from "./boards-host.js";
import { localBroker } from "./broker.js";
import { locate } from "./locate.js";

export const LOOPBACK = "127.0.0.1";

/** Guards against DNS rebinding: another site's name may resolve to this machine, but it then shows in the Host header. */
const LOCAL_HOST = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/i;
const HASHED_NAME = /-\w{8}\.\w+$/;
const CONTENT_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
  ".woff2": "font/woff2",
};
const COMMON_HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-cache",
};

/** Serves the dashboard and one dataset on loopback. Resolves once it is listening. */
export async function serveDashboard(location: string, port: number): Promise<Server> {
  const store = await locate(location);
  await readSnapshot(store);
  const objects = new ObjectHost(store, { isFolder: (schemeOf(location) ?? "file") === "file" });
  const name = basename(store.location ?? "").replace(/[^\w-]+/g, "-") || "events";
  // The page takes the dataset's name from this path, and keeps the browser's own boards under it.
  const dataPath = `data/${name}/`;
  const boardsPath = `${dataPath}boards`;
  const files = await siteFiles(dataPath, boardsPath);
  const boards = new BoardsHost(store, location);
  const broker = localBroker(location, name);

  async function answer(request: IncomingMessage): Promise<Answer> {
    const { method, url = "/", headers } = request;
    if (!LOCAL_HOST.test(headers.host ?? "")) return { status: 403, body: "Open this page as localhost\n" };
    const brokered = await broker(request);
    if (brokered) return toAnswer(brokered);
    const path = url.slice(1).split("?")[0] || PAGE;
    if (path === boardsPath) return toAnswer(await boards.answer(request));
    if (method !== "GET" && method !== "HEAD") return { status: 405, headers: { allow: "GET, HEAD" } };
    if (path.startsWith(dataPath)) return objects.answer(path.slice(dataPath.length), headers.range);
    const body = files.get(path);
    if (!body) return NOT_FOUND;
    const caching = HASHED_NAME.test(path) && { "cache-control": "max-age=86400, immutable" };
    return { status: 200, headers: { "content-type": CONTENT_TYPES[extname(path)], ...caching }, body };
  }

  const server = createServer(async (request, response) => {
    const { status, headers, body = "" } = await answer(request).catch(failure);
    response.writeHead(status, { ...COMMON_HEADERS, ...headers, "content-length": Buffer.byteLength(body) }).end(body);
  });
  await once(server.listen(port, LOOPBACK), "listening").catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === "EADDRINUSE" ? "it is in use" : cause.message;
    const advice = [{ purpose: "To use another", option: "port" }];
    throw new EdgefunnelError("store", `Cannot listen on port ${port}: ${problem}`, { cause, advice });
  });
  return server;
}

async function toAnswer(response: Response): Promise<Answer> {
  return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
}

function failure(error: Error): Answer {
  return { status: 502, body: `${error.message}\n` };
}

export const PAGE = "index.html";

const SITE_FOLDER = new URL("../site/", import.meta.url);

/** The dashboard's files by name. The page opens `datasetUrl`, and saves its boards at `boardsUrl`. Both may be relative. */
export async function siteFiles(datasetUrl = "", boardsUrl = ""): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  for (const name of await readdir(SITE_FOLDER)) files.set(name, await readFile(new URL(name, SITE_FOLDER)));
  let page = String(files.get(PAGE));
  for (const [name, url] of Object.entries({ dataset: datasetUrl, boards: boardsUrl })) {
    page = page.replace(`<meta name="edgefunnel-${name}" content="`, (tag) => tag + attributeText(url));
  }
  return files.set(PAGE, Buffer.from(page));
}

function attributeText(text: string): string {
  return text.replace(/[&"<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}

interface Answer {
  status: number;
  headers?: OutgoingHttpHeaders;
  body?: Uint8Array | string;
}

const NOT_FOUND: Answer = { status: 404, body: "Not found\n" };

const HEADERS = { "content-type": "application/octet-stream", "accept-ranges": "bytes" };

class ObjectHost {
  readonly #store: Store;
  readonly #isFolder: boolean;
  readonly #sizes = new Map<string, number>();

  constructor(store: Store, { isFolder }: { isFolder: boolean }) {
    this.#store = store;
    this.#isFolder = isFolder;
  }

  async answer(key: string, rangeHeader: string | undefined): Promise<Answer> {
    if (!isServedKey(key) && key !== BOARDS_KEY) return NOT_FOUND;
    // Only a folder's sizes are known: a web host cannot be listed, and a bucket's reader may lack the right to list.
    const size = this.#isFolder ? await this.#sizeOf(key) : undefined;
    if (this.#isFolder && size === undefined) return NOT_FOUND;

    const range = rangeToRead(rangeHeader, size);
    if (range && range.length === 0) return { status: 416, headers: { "content-range": `bytes */${size}` } };
    const object = await this.#store.read(key, { range });
    if (!object) return NOT_FOUND;
    if (!range || object.whole) return { status: 200, headers: HEADERS, body: object.bytes };
    if (object.bytes.length === 0) return { status: 416 };
    const contentRange = `bytes ${range.offset}-${range.offset + object.bytes.length - 1}/${size ?? "*"}`;
    return { status: 206, headers: { ...HEADERS, "content-range": contentRange }, body: object.bytes };
  }

  /** Listing skips symbolic links, so a link to a file outside the folder is never served. */
  async #sizeOf(key: string): Promise<number | undefined> {
    if (this.#sizes.has(key)) return this.#sizes.get(key);
    for await (const object of this.#store.list(key)) {
      if (object.key !== key) continue;
      if (isObjectKey(key)) this.#sizes.set(key, object.bytes);
      return object.bytes;
    }
    return undefined;
  }
}

/** Undefined means the whole object. Where its size is unknown, only a range with both ends can be read. */
function rangeToRead(header: string | undefined, size: number | undefined): ByteRange | undefined {
  const range = parseRange(header);
  if (range && size !== undefined) return clampRange(range, size);
  return range && "length" in range ? range : undefined;
}
