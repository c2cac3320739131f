import type { WriteProgress } from "edgefunnel/write";
import type { PackedOrigin } from "./origin.js";
import type { PackMethods, PackOptions } from "./pack-worker.js";
import { siteRuntime, startPackWorker } from "./site-runtime.js";
import { WorkerClient } from "./worker-client.js";

export interface Packed extends PackedOrigin {
  notices: string[];
}

export async function pack(
  files: File[],
  options: PackOptions,
  signal: AbortSignal,
  onProgress: (progress: WriteProgress) => void,
): Promise<Packed> {
  const worker = new WorkerClient<PackMethods>(startPackWorker());
  try {
    return await worker.call("pack", [files, await siteRuntime.compile(), options], { signal, onProgress });
  } finally {
    // Only ending the worker gives its memory back.
    worker.close();
  }
}
