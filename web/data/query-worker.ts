// A Web Worker with one engine. The page sends it shards to scan, states to merge, and lookups.

import {
  type AnalysisSpec,
  type AnyFunnelSpec,
  type Dataset,
  open,
  type Progress,
  type Query,
  type RunReport,
  type SelectionOf,
  type Store,
} from "edgefunnel";
import { fetchEngine } from "./fetch-engine.js";
import { RangeCache } from "./range-cache.js";
import { sharingReads } from "./shared-reads.js";
import type { ExplainQuestion, ExportProgress, UsersFile, ValuesQuestion } from "./source.js";
import { MANIFEST, readerOf, type StoreConfig } from "./store-config.js";
import { type Call, serveCalls } from "./worker-calls.js";

type Selection = SelectionOf<AnalysisSpec>;

let dataset: Dataset;
let cache: RangeCache | undefined;
/** The page reads the manifest and hands it to every worker, so that all are at the same commit. */
let manifest: Uint8Array;

const methods = {
  async open(_: Call, config: StoreConfig, wasm: WebAssembly.Module, firstManifest: Uint8Array, fullWasmUrl?: string) {
    manifest = firstManifest;
    // A private dataset is not cached on the disk.
    if ("url" in config && !config.token) cache = await RangeCache.open(config.url);
    const reader = readerOf(config);
    const readObject = sharingReads(cache?.around(reader.read) ?? reader.read);
    const read: Store["read"] = async (key, options) =>
      key === MANIFEST ? { bytes: manifest, version: "" } : readObject(key, options);
    const fullWasm = fullWasmUrl === undefined ? undefined : () => fetchEngine(fullWasmUrl);
    dataset = await open({ ...reader, read } as Store, { wasm, fullWasm });
  },

  async moveTo(_: Call, nextManifest: Uint8Array) {
    manifest = nextManifest;
    await dataset.refresh();
  },

  info: () => dataset.info(),
  trimCache: async () => cache?.trim(await dataset.info()),
  clearCache: async () => cache?.clear(),

  partial: ({ signal }: Call, query: Query, shards: number[], now: Date) =>
    dataset.partial(query, { shards, now, signal }),
  merge: (
    { signal }: Call,
    query: Query,
    states: Uint8Array[],
    allowIncomplete: boolean,
    now: Date,
  ): Promise<RunReport> => dataset.merge(query, states, { allowIncomplete, now, signal }),

  values: ({ signal }: Call, column: string, question: ValuesQuestion) =>
    dataset.values(column, { ...question, signal }),
  explainUser: ({ signal }: Call, spec: AnyFunnelSpec, user: string, question: ExplainQuestion) =>
    dataset.explainUser(spec, user, { ...question, signal }),

  count: ({ signal }: Call, spec: AnalysisSpec, selection: Selection) => dataset.count(spec, selection, { signal }),

  async users({ signal }: Call, spec: AnalysisSpec, selection: Selection, limit: number) {
    const users: unknown[] = [];
    for await (const user of dataset.users(spec, selection, { signal })) {
      if (users.push(user) >= limit) break;
    }
    return users;
  },

  async exportUsers(call: Call, spec: AnalysisSpec, selection: Selection, file: UsersFile) {
    const chunks: Blob[] = [];
    let bytes = 0;
    const onProgress = ({ done, total }: Progress) => call.onProgress({ done, total, bytes } satisfies ExportProgress);
    for await (const chunk of dataset.exportUsers(spec, selection, { ...file, signal: call.signal, onProgress })) {
      chunks.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
      bytes += chunk.length;
    }
    return new Blob(chunks);
  },
};

export type QueryMethods = typeof methods;

serveCalls(methods);
