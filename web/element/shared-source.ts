// The charts of one dataset and token share its workers, and so their caches.

import type { Source } from "../data/source.js";
import type { HttpConfig } from "../data/store-config.js";
import { type Runtime, workerSource } from "../data/worker-source.js";

/** Put in by the build. */
declare const WORKER_SCRIPT: string;
/** The full engine, gzipped. */
declare const WASM_BASE64: string;

let compiled: Promise<WebAssembly.Module> | undefined;
let workerUrl: string | undefined;

const inlineRuntime: Runtime = {
  compile() {
    compiled ??= compileInlined();
    return compiled;
  },
  startWorker() {
    // A worker's script must have the page's origin. A blob URL has it, even if this script came from a CDN.
    workerUrl ??= URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));
    return new Worker(workerUrl);
  },
};

async function compileInlined(): Promise<WebAssembly.Module> {
  const gzipped = Uint8Array.from(atob(WASM_BASE64), (character) => character.charCodeAt(0));
  const wasm = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(wasm).arrayBuffer());
}

const sources = new Map<string, { source: Source; charts: number }>();

export function sharedSource(config: HttpConfig): Source {
  const key = JSON.stringify([config.url, config.token]);
  const shared = sources.get(key) ?? { source: workerSource(config, inlineRuntime), charts: 0 };
  sources.set(key, shared);
  shared.charts += 1;
  return {
    ...shared.source,
    close() {
      shared.charts -= 1;
      if (shared.charts > 0) return;
      sources.delete(key);
      shared.source.close();
    },
  };
}
