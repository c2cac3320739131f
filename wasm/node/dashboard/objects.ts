// Answers requests for a dataset's objects, as a static host with Range support would.

import type { OutgoingHttpHeaders } from "node:http";
import { MANIFEST_KEY } from "../../manifest/entries.js";
import type { ByteRange, Store } from "../../store/store.js";

export interface Answer {
  status: number;
  headers?: OutgoingHttpHeaders;
  body?: Uint8Array | string;
}

export const NOT_FOUND: Answer = { status: 404, body: "Not found\n" };

/** The keys in docs/manifest.md that a reader needs. Whatever else lies in the folder stays private. */
const IMMUTABLE_KEY = /^(?:(?:segments|users|cohorts|states)\/[\w-]+\.ef[a-z]|manifests\/[\w-]+\.json)$/;
const HEADERS = { "content-type": "application/octet-stream", "accept-ranges": "bytes" };

export class ObjectHost {
  readonly #store: Store;
  readonly #isFolder: boolean;
  readonly #sizes = new Map<string, number>();

  constructor(store: Store, { isFolder }: { isFolder: boolean }) {
    this.#store = store;
    this.#isFolder = isFolder;
  }

  async answer(key: string, rangeHeader: string | undefined): Promise<Answer> {
    if (key !== MANIFEST_KEY && !IMMUTABLE_KEY.test(key)) return NOT_FOUND;
    // A web host cannot be listed, and whoever may read a bucket need not be allowed to list it.
    const size = this.#isFolder ? await this.#sizeOf(key) : undefined;
    if (this.#isFolder && size === undefined) return NOT_FOUND;

    const range = parseRange(rangeHeader, size);
    if (range && range.length <= 0) return { status: 416, headers: { "content-range": `bytes */${size}` } };
    const object = await this.#store.read(key, { range });
    if (!object) return NOT_FOUND;
    if (!range || object.whole) return { status: 200, headers: HEADERS, body: object.bytes };
    if (object.bytes.length === 0) return { status: 416 };
    const place = `bytes ${range.offset}-${range.offset + object.bytes.length - 1}/${size ?? "*"}`;
    return { status: 206, headers: { ...HEADERS, "content-range": place }, body: object.bytes };
  }

  /** A listing follows no link, so one that leads out of the folder is not found. */
  async #sizeOf(key: string): Promise<number | undefined> {
    if (this.#sizes.has(key)) return this.#sizes.get(key);
    for await (const object of this.#store.list(key)) {
      if (object.key !== key) continue;
      if (key !== MANIFEST_KEY) this.#sizes.set(key, object.bytes);
      return object.bytes;
    }
    return undefined;
  }
}

/**
 * Undefined for anything but one well-formed range, which needs both its ends if the size is unknown.
 * HTTP lets a server send the whole object then.
 */
function parseRange(header: string | undefined, size: number | undefined): ByteRange | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (!first && !last) return undefined;
  if (first && last && Number(last) < Number(first)) return undefined;
  if (size === undefined) {
    const isClosed = first && last && Number.isSafeInteger(Number(last));
    return isClosed ? { offset: Number(first), length: Number(last) - Number(first) + 1 } : undefined;
  }
  const offset = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(Number(last) + 1, size) : size;
  return { offset, length: end - offset };
}
