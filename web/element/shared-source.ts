// The charts of one dataset share its workers, and so its pages.

import type { Source } from "../data/source.js";
import { type Runtime, workerSource } from "../data/worker-source.js";

/** Put in by the build. */
declare const WORKER_SCRIPT: string;
declare const WASM_BASE64: string;

let compiled: Promise<WebAssembly.Module> | undefined;
let workerUrl: string | undefined;

const inlineRuntime: Runtime = {
  compile() {
    compiled ??= WebAssembly.compile(Uint8Array.from(atob(WASM_BASE64), (character) => character.charCodeAt(0)));
    return compiled;
  },
  startWorker() {
    // A worker's script must be of the page's origin, which a blob is wherever this script came from.
    workerUrl ??= URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));
    return new Worker(workerUrl);
  },
};

const sources = new Map<string, { source: Source; users: number }>();

export function sharedSource(url: string): Source {
  const shared = sources.get(url) ?? { source: workerSource({ url }, inlineRuntime), users: 0 };
  sources.set(url, shared);
  shared.users += 1;
  return {
    ...shared.source,
    close() {
      shared.users -= 1;
      if (shared.users > 0) return;
      sources.delete(url);
      shared.source.close();
    },
  };
}
