// Where a dataset's objects are, in a form that can be sent to a worker.

import { EdgefunnelError, type HttpStoreOptions, httpStore, type Store } from "edgefunnel";
import { DEADLINES_MS } from "./deadline.js";
import { AccessDenied } from "./source.js";

export interface HttpConfig {
  url: string;
  token?: string;
}

/** A dropped file's dataset. Posting a Blob to a worker does not copy its bytes. */
export interface BlobConfig {
  objects: Map<string, Blob>;
}

export type StoreConfig = HttpConfig | BlobConfig;

export const MANIFEST = "manifest.json";

/** Few, since a person is waiting and can press "Try again". */
const ATTEMPTS = 3;

/** Addresses that are often given in place of a dataset's, each with the way out. */
const WRONG_ADDRESSES: [RegExp, string][] = [
  [/\/v1\/datasets\/[^/]+\/$/, 'On the edge Worker, the address ends in "/files".'],
  [/\/segments\/([^/]+\.efs\/)?$/, 'Give the address of the folder that holds "segments".'],
  [
    /\.(csv|tsv|json|jsonl|ndjson|parquet|avro|arrow|gz|zst|zip)\/$/i,
    'That names a file of events. Download it and drop it on the dashboard, or pack it with "edgefunnel build".',
  ],
];

/** The address of a dataset's folder, given that or the address of its manifest. */
export function withoutManifest(address: string): string {
  return address.replace(/^([^?#]*\/|)manifest\.json(?=$|[?#])/, (_, folder) => folder || "./");
}

export function authorization({ token }: HttpConfig): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

export function readerOf(config: StoreConfig, network: HttpStoreOptions = {}): Pick<Store, "read" | "location"> {
  if ("url" in config) {
    return httpStore(config.url, { headers: authorization(config), attempts: ATTEMPTS, ...network });
  }
  return {
    async read(key, { range } = {}) {
      const object = config.objects.get(key);
      if (!object) return null;
      const part = range ? object.slice(range.offset, range.offset + range.length) : object;
      return { bytes: new Uint8Array(await part.arrayBuffer()), version: "" };
    },
  };
}

export async function readManifest(config: StoreConfig): Promise<Uint8Array> {
  let status = 0;
  const reader = readerOf(config, {
    timeoutMs: DEADLINES_MS.lookup,
    async fetch(url, init) {
      const response = await fetch(url, init);
      status = response.status;
      return response;
    },
  });
  const object = await reader.read(MANIFEST).catch((cause) => {
    throw status === 401 || status === 403 ? new AccessDenied(cause.message, { cause }) : cause;
  });
  // Some hosts answer any path with their front page.
  const isPage = object && /^\s*</.test(new TextDecoder().decode(object.bytes.subarray(0, 100)));
  if (object && !isPage) return object.bytes;
  const { location = "" } = reader;
  const problem = isPage ? `it has a web page in place of ${MANIFEST}` : `it has no ${MANIFEST}`;
  const [, advice = ""] = WRONG_ADDRESSES.find(([pattern]) => pattern.test(location)) ?? [];
  throw new EdgefunnelError("not_found", `There is no dataset at ${location}: ${problem}. ${advice}`.trim());
}
