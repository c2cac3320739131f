// Turns dropped files into a dataset in memory, unless they are one already.

import { EdgefunnelError } from "edgefunnel";
import type { WriteProgress } from "edgefunnel/write";
import type { ReadOptions } from "../model/read-options.js";
import type { DroppedFiles } from "./dropped-files.js";
import type { PackMethods } from "./pack-worker.js";
import { compileFullEngine, startPackWorker } from "./site-runtime.js";
import { type BlobConfig, MANIFEST } from "./store-config.js";
import { WorkerClient } from "./worker-calls.js";

/** How files of events were read. */
export type Reading = Awaited<ReturnType<PackMethods["pack"]>>["reading"];

export interface Packed extends BlobConfig {
  /** Absent if the files were a dataset's folder. */
  reading?: Reading;
}

/** What was dropped is neither events nor one whole dataset, so no option can help. */
export class NotEventFiles extends EdgefunnelError {
  constructor(message: string) {
    super("input", message);
  }
}

export async function pack(
  files: DroppedFiles,
  options: ReadOptions,
  signal: AbortSignal,
  onProgress: (progress: WriteProgress) => void,
): Promise<Packed> {
  const objects = datasetAmong(files);
  if (objects) return { objects };
  const worker = new WorkerClient<PackMethods>(startPackWorker());
  try {
    return await worker.call("pack", [files, await compileFullEngine(), options], { signal, onProgress });
  } finally {
    // Wasm memory never shrinks, so the worker is ended to free it.
    worker.close();
  }
}

/** The objects of the dataset that the files are. Undefined if they are files of events. */
function datasetAmong(files: DroppedFiles): BlobConfig["objects"] | undefined {
  const paths = [...files.keys()];
  if (paths.length === 0) throw new NotEventFiles("The folder is empty.");
  const segments = paths.filter((path) => path.endsWith(".efs"));
  if (segments.length === 0 && paths.join() !== MANIFEST) return undefined;

  const folders = new Set(segments.map((path) => path.replace(/[^/]*\/?[^/]*$/, "")));
  const whole = [...folders].filter((folder) => files.has(folder + MANIFEST));
  const [root] = whole;
  if (root === undefined) {
    const problem = "This is only a part of a dataset.";
    throw new NotEventFiles(`${problem} Drop the whole folder, which holds ${MANIFEST} and "segments".`);
  }
  if (whole.length > 1) {
    throw new NotEventFiles(`There are several datasets here: ${whole.join(", ")}. Drop one of them.`);
  }
  const inside = [...files].filter(([path]) => path.startsWith(root));
  return new Map(inside.map(([path, file]) => [path.slice(root.length), file]));
}
