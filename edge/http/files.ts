// Serves a dataset's files, so that a client with a token can open it as it would on a static host.

import { type ByteRange, clampRange, isServedKey, parseRange, type RequestedRange } from "edgefunnel";
import { BOARDS_KEY } from "edgefunnel/boards";
import { MIB } from "../engines.js";
import { ApiError } from "../errors.js";
import { callR2, getObject } from "../store/r2-store.js";
import { PRIVATE } from "./responses.js";

/** The only files that are ever replaced. */
const REPLACED = ["manifest.json", BOARDS_KEY];
/** Bounds how long a copy outlives the sweep of its file, as after a user's deletion. */
const CACHE_SECONDS = 24 * 60 * 60;
/** A longer range is streamed, because caching buffers a range in memory until a slow client has read it. */
const MAX_CACHED_BYTES = 2 * MIB;

export async function serveFile(
  request: Request,
  bucket: R2Bucket,
  context: Pick<ExecutionContext, "waitUntil">,
  name: string,
  key: string,
): Promise<Response> {
  if (!isServedKey(key) && key !== BOARDS_KEY) throw noFile();
  const range = parseRange(request.headers.get("range"));
  const read = () => readFile(bucket, `${name}/${key}`, range);
  if (REPLACED.includes(key)) return toClient(await read(), "no-store");

  const isSmall = range !== undefined && "length" in range && range.length <= MAX_CACHED_BYTES;
  const file = isSmall ? await throughCache(cacheKey(request, range), context, read) : await read();
  return toClient(file, `private, max-age=${CACHE_SECONDS}, immutable`);
}

/** Has status 200 even for a range, since the Cache API refuses a 206. */
async function readFile(bucket: R2Bucket, path: string, range: RequestedRange | undefined): Promise<Response> {
  const object = await callR2(`read ${path}`, undefined, () => getObject(bucket, path, range));
  if (object === null) throw noFile();
  if (object === "past the end") throw new ApiError("range", "The range starts past the end of the file");

  const headers = new Headers({ etag: object.httpEtag, "cache-control": `max-age=${CACHE_SECONDS}` });
  if (range) headers.set("edgefunnel-range", contentRange(range, object.size));
  return new Response(object.body, { headers });
}

function contentRange(range: RequestedRange, size: number): string {
  const { offset, length } = clampRange(range, size);
  return `bytes ${offset}-${offset + length - 1}/${size}`;
}

function cacheKey(request: Request, { offset, length }: ByteRange): URL {
  return new URL(`?range=${offset}+${length}`, request.url);
}

async function throughCache(
  key: URL,
  context: Pick<ExecutionContext, "waitUntil">,
  read: () => Promise<Response>,
): Promise<Response> {
  // A named cache, because Cloudflare serves the default one to requests that have no token.
  const cache = await caches.open("edgefunnel");
  const cached = await cache.match(key);
  if (cached) return cached;
  const file = await read();
  context.waitUntil(cache.put(key, file.clone()));
  return file;
}

function toClient(file: Response, cacheControl: string): Response {
  const range = file.headers.get("edgefunnel-range");
  const headers = {
    ...PRIVATE,
    "content-type": "application/octet-stream",
    "cache-control": `${cacheControl}, no-transform`,
    "accept-ranges": "bytes",
    vary: "Authorization",
    etag: file.headers.get("etag") as string,
    ...(range !== null && { "content-range": range }),
  };
  return new Response(file.body, { status: range === null ? 200 : 206, headers });
}

function noFile(): ApiError {
  return new ApiError("not_found", "The dataset has no such file");
}
