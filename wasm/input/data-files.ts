// Picks the files of events out of all those in an archive, under a prefix or in a folder that a browser has listed.

import { EdgefunnelError } from "../base/errors.js";
import { printable } from "../base/quote.js";
import { fromBlob } from "./bytes/streams.js";
import { DELTA_LOG, deltaFiles } from "./delta/log.js";
import {
  datasetRefusal,
  type FolderFile,
  icebergRefusal,
  isIcebergMetadata,
  isSegmentFile,
  isSideFile,
  tableNotice,
} from "./folders.js";
import type { NamedBytes } from "./input.js";

/** Leaves out side files, and those that a Delta table's log does not list. */
export async function* dataFiles(
  name: string,
  files: { path: string; file: FolderFile }[],
): AsyncGenerator<FolderFile> {
  const paths = files.map(({ path }) => path);
  if (paths.some(isIcebergMetadata)) throw icebergRefusal(name);
  const isData = (path: string) => !path.split("/").some(isSideFile);
  const log = `${DELTA_LOG}/`;
  const parents = paths.flatMap((path) => (path.includes(log) ? [path.slice(0, path.indexOf(log))] : []));
  const tables = [...new Set(parents)].filter(isData);
  const byPath = new Map(files.map(({ path, file }) => [path, file]));
  for (const table of tables) {
    const logNames = paths
      .filter((path) => path.startsWith(table + log))
      .map((path) => path.slice((table + log).length));
    yield* await deltaFiles({ name: `${name}/${table}`, logNames, open: async (path) => byPath.get(table + path) });
  }
  const notice = paths.some((path) => /(^|\/)\.hoodie\//.test(path)) ? tableNotice(name, "a Hudi") : undefined;
  for (const { path, file } of files) {
    if (isData(path) && !tables.some((table) => path.startsWith(table))) yield { ...file, notice };
  }
}

/** The inputs in a folder, by the rules for a folder on a disk. `files` has each file by its path inside it. */
export async function folderInputs(name: string, files: ReadonlyMap<string, Blob>): Promise<NamedBytes[]> {
  const folder = printable(name);
  if ([...files.keys()].some(isSegmentFile)) throw datasetRefusal(folder);
  const all = [...files].map(([path, blob]) => {
    return { path, file: { ...fromBlob(blob, `${folder}/${printable(path)}`), canReopen: true } };
  });
  all.sort((one, other) => (one.path < other.path ? -1 : 1));
  const inputs: NamedBytes[] = [];
  for await (const file of dataFiles(folder, all)) inputs.push(file);
  if (inputs.length === 0) throw new EdgefunnelError("input", `${folder} holds no data files.`);
  return inputs;
}
