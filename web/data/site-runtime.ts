import { EdgefunnelError } from "edgefunnel";
import type { Runtime } from "./worker-source.js";

/** The build gives each file a name that changes with its content. */
declare const SITE_FILES: { wasm: string; queryWorker: string; packWorker: string };

let compiled: Promise<WebAssembly.Module> | undefined;

export const siteRuntime: Runtime = {
  compile() {
    compiled ??= compileEngine().catch((cause) => {
      compiled = undefined;
      throw new EdgefunnelError("store", `The engine could not be loaded: ${cause.message}`, { cause });
    });
    return compiled;
  },
  startWorker: () => new Worker(SITE_FILES.queryWorker, { type: "module" }),
};

export function startPackWorker(): Worker {
  return new Worker(SITE_FILES.packWorker, { type: "module" });
}

/** Not streamed, since that needs a content type that many hosts do not send. */
async function compileEngine(): Promise<WebAssembly.Module> {
  const response = await fetch(SITE_FILES.wasm);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}
