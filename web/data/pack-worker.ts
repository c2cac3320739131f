// Packs dropped files into a dataset in memory. The readers of input are loaded here and nowhere else.

import { type Advice, EdgefunnelError, memoryStore, type Wording } from "edgefunnel";
import { build, folderInputs, type Input, setProfiles } from "edgefunnel/write";
import { counted } from "../model/format.js";
import { FORM_WORDING, isStitchingAdvice, PROFILES_WORDING, type ReadOptions } from "../model/read-options.js";
import type { DroppedFiles } from "./dropped-files.js";
import { type Call, serveCalls } from "./worker-calls.js";

const methods = {
  async pack({ onProgress }: Call, files: DroppedFiles, wasm: WebAssembly.Module, options: ReadOptions) {
    // A notice is only text. Its advice on stitching is collected here, for the page to offer as a button.
    const stitchingAdvice: Advice[] = [];
    const wording: Wording = {
      ...FORM_WORDING,
      advise(advice) {
        if (!isStitchingAdvice(advice)) return FORM_WORDING.advise(advice);
        stitchingAdvice.push(advice);
        return undefined;
      },
    };
    const store = memoryStore();
    const { profiles = [], key = "", ...buildOptions } = options;
    const built = await build(await inputsOf(files), store, { ...buildOptions, wasm, onProgress, wording }).catch(
      rewordWith(FORM_WORDING),
    );
    const { rows, skippedRows, roles, columns, stitching, notices } = built;
    let skippedProfiles = 0;
    if (profiles.length > 0) {
      const own = { key, skipBadRows: options.skipBadRows, wasm, onProgress, wording: PROFILES_WORDING };
      const result = await setProfiles(profiles, store, own).catch(rewordWith(PROFILES_WORDING));
      notices.push(`Read ${counted(result.rows, "row")} of profiles.`, ...result.notices);
      skippedProfiles = result.skippedRows;
    }
    const objects = new Map<string, Blob>();
    for await (const { key } of store.list("")) {
      const object = await store.read(key);
      objects.set(key, new Blob([object?.bytes as Uint8Array<ArrayBuffer>]));
    }
    return {
      objects,
      reading: { rows, skippedRows, skippedProfiles, roles, columns, stitching, stitchingAdvice, notices },
    };
  },
};

async function inputsOf(files: DroppedFiles): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const [name, own] of Map.groupBy(files, ([path]) => path.split("/")[0] as string)) {
    const file = files.get(name);
    const inside = own.map(([path, member]) => [path.slice(name.length + 1), member] as const);
    inputs.push(...(file ? [file] : await folderInputs(name, new Map(inside))));
  }
  return inputs;
}

function rewordWith(wording: Wording): (error: unknown) => never {
  return (error) => {
    if (error instanceof EdgefunnelError) error.message = error.describe(wording);
    throw error;
  };
}

export type PackMethods = typeof methods;

serveCalls(methods);
