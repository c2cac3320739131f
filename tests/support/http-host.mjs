import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { locate } from "../../dist/node/locate.js";

/**
 * Serves a folder or a store on loopback, as a static host with Range and CORS would.
 *
 * The result has `url`, `close()`, `reset(behaviour)`, and since the last reset: `requests`, `bytes` (of bodies),
 * `rounds` and `log` ({ key, range, status, bytes, headers, query } each).
 *
 * A behaviour, all optional:
 * - `roundMs`: holds answers until no request has arrived for this long, then sends them together as one round.
 *   `rounds` is counted only then. Allow 100 ms or more on a busy machine.
 * - `cors: false` leaves out the CORS headers.
 * - `fault`: what goes wrong, for the next `times` requests (default all) whose key matches `only` (default all).
 *   A number is a status to answer with, along with `retryAfter`. Or: "ignore-range"; "range-as-200"; "wrong-range";
 *   "short" (a body too short, with a length to match); "cut" (the connection drops mid-body); "gzip" (ranges are
 *   of a compressed copy); "reset" (no answer); "hang"; "stall" (hangs mid-body).
 */
export async function startHttpHost(folderOrStore, initialBehaviour = {}) {
  const store = await locate(folderOrStore);
  let behaviour;
  let faultsLeft;
  let held = [];
  let roundTimer;

  function nextRound() {
    clearTimeout(roundTimer);
    roundTimer = setTimeout(() => {
      host.rounds += 1;
      for (const release of held) release();
      held = [];
    }, behaviour.roundMs);
    return new Promise((release) => held.push(release));
  }

  function takeFault(key) {
    if (faultsLeft <= 0 || behaviour.only?.test(key) === false) return undefined;
    faultsLeft -= 1;
    return behaviour.fault;
  }

  async function serve(request, response) {
    const url = new URL(request.url, host.url);
    const key = decodeURIComponent(url.pathname.slice(1));
    const record = { key, range: request.headers.range, bytes: 0, headers: request.headers, query: url.search };
    host.log.push(record);
    host.requests += 1;
    const fault = takeFault(key);
    if (behaviour.roundMs) await nextRound();
    if (fault === "hang") return;
    if (fault === "reset") return request.socket.destroy();

    const { status, headers, body = new Uint8Array(0) } = await answer(store, request, key, fault);
    if (behaviour.cors !== false) Object.assign(headers, CORS_HEADERS);
    if (status === fault && behaviour.retryAfter) headers["retry-after"] = behaviour.retryAfter;
    Object.assign(record, { status, bytes: body.length });
    host.bytes += body.length;
    response.writeHead(status, { ...headers, "content-length": body.length });
    if (fault !== "cut" && fault !== "stall") return response.end(body);
    response.write(body.subarray(0, body.length >> 1), () => fault === "cut" && request.socket.destroy());
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error) => response.writeHead(400).end(error.message));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const host = {
    url: `http://127.0.0.1:${server.address().port}/`,
    reset(nextBehaviour = {}) {
      behaviour = nextBehaviour;
      faultsLeft = behaviour.times ?? Infinity;
      Object.assign(host, { requests: 0, bytes: 0, rounds: 0, log: [] });
    },
    async close() {
      clearTimeout(roundTimer);
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
  host.reset(initialBehaviour);
  return host;
}

const CORS_HEADERS = {
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "authorization, range",
  "access-control-expose-headers": "content-range, content-encoding, etag",
};

async function answer(store, request, key, fault) {
  if (typeof fault === "number") return { status: fault, headers: {} };
  if (request.method === "OPTIONS") return { status: 204, headers: {} };
  if (request.method !== "GET") return { status: 405, headers: {} };
  const object = await store.read(key, { range: { offset: 0, length: 0 } });
  if (!object) return { status: 404, headers: {} };

  const [, from, to] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "") ?? [];
  const headers = fault === "gzip" ? { "content-encoding": "gzip" } : {};
  const readWhole = async () => {
    const { bytes, version } = await store.read(key);
    headers.etag = `"${version}"`;
    return fault === "gzip" ? gzipSync(bytes) : bytes;
  };
  if (from === undefined || fault === "ignore-range") return { status: 200, headers, body: await readWhole() };

  const range = { offset: Number(from) + (fault === "wrong-range" ? 1 : 0), length: to - from + 1 };
  const source = fault === "gzip" ? inMemory(await readWhole()) : await inStore(store, key);
  if (range.offset >= source.size) return { status: 416, headers: {} };
  const body = await source.read(range);
  headers["content-range"] = `bytes ${range.offset}-${range.offset + body.length - 1}/${source.size}`;
  return { status: fault === "range-as-200" ? 200 : 206, headers, body: fault === "short" ? body.subarray(1) : body };
}

function inMemory(bytes) {
  return { size: bytes.length, read: ({ offset, length }) => bytes.subarray(offset, offset + length) };
}

/** Reads only what is asked for, so that serving a large file is not what a benchmark measures. */
async function inStore(store, key) {
  for await (const object of store.list(key)) {
    if (object.key === key)
      return { size: object.bytes, read: async (range) => (await store.read(key, { range })).bytes };
  }
  return inMemory((await store.read(key)).bytes);
}
