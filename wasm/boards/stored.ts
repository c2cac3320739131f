// Reading and saving the boards of a dataset in a store.

import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { toJson } from "../base/json.js";
import { checkOptions } from "../base/options.js";
import { backoffMs, sleep } from "../base/waiting.js";
import { MANIFEST_KEY } from "../manifest/entries.js";
import { noDataset } from "../manifest/snapshot.js";
import { describeObject } from "../store/describe.js";
import { randomId } from "../store/keys.js";
import { type WriteWarnings, writeWarnings } from "../store/probe.js";
import type { Store } from "../store/store.js";
import { applyEdits, type BoardEdit, checkEdits, isSame } from "./edits.js";
import { BOARDS_KEY, type BoardsFile, findMisfit, idShape, noBoards, parseBoards } from "./format.js";

export interface ReadBoardsOptions {
  signal?: AbortSignal;
}

export interface EditBoardsOptions extends ReadBoardsOptions {
  /** Names this save. A repeat does nothing, until 128 later saves have been made. */
  id?: string;
}

export interface EditBoardsResult extends WriteWarnings {
  /** That of a file that has the edits. */
  revision: number;
}

const REMEMBERED_SAVES = 128;
const MAX_ATTEMPTS = 64;
const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 500;

/** A dataset that has no boards gives an empty list. */
export async function readBoards(store: Store, options: ReadBoardsOptions = {}): Promise<BoardsFile> {
  checkOptions("readBoards", options, ["signal"]);
  return (await readVersion(store, options.signal)).file;
}

/** Makes the edits atomically and at most once. If another writer gets in first, they are made on top of its save. */
export async function editBoards(
  store: Store,
  edits: readonly BoardEdit[],
  options: EditBoardsOptions = {},
): Promise<EditBoardsResult> {
  checkOptions("editBoards", options, ["id", "signal"]);
  const { id = randomId(), signal } = options;
  if (findMisfit(idShape, id)) Field.option("id", id).refuse('1 to 64 letters, digits, "-" and "_"');
  const checked = checkEdits(edits);

  let current = await readVersion(store, signal);
  for (let attempt = 1; !current.file.saves.includes(id); attempt++) {
    if (attempt > MAX_ATTEMPTS) {
      throw new EdgefunnelError("store", `Others saved first ${MAX_ATTEMPTS} times running. Try again`);
    }
    const { file, version } = current;
    const edited = applyEdits(file, checked);
    if (isSame(edited, file)) break;
    const next = { ...edited, revision: file.revision + 1, saves: [...file.saves, id].slice(-REMEMBERED_SAVES) };

    let failure: { error: unknown } | undefined;
    try {
      const isWritten = await store.write(BOARDS_KEY, new TextEncoder().encode(toJson(next)), {
        ifVersion: version,
        signal,
      });
      if (isWritten) return { revision: next.revision, ...(await writeWarnings(store, signal)) };
    } catch (error) {
      failure = { error };
    }
    // A write that failed or was refused may still have landed, in an earlier try of the store's. `saves` tells.
    await sleep(backoffMs(attempt, FIRST_BACKOFF_MS, MAX_BACKOFF_MS), signal);
    current = await readVersion(store, signal);
    if (failure && current.version === version) throw failure.error;
  }
  return { revision: current.file.revision };
}

async function readVersion(store: Store, signal?: AbortSignal): Promise<{ file: BoardsFile; version: string | null }> {
  const object = await store.read(BOARDS_KEY, { signal });
  if (object) {
    const file = parseBoards(new TextDecoder().decode(object.bytes), describeObject(store, BOARDS_KEY));
    return { file, version: object.version };
  }
  // Otherwise a mistyped location would seem to have no boards, and a save would leave a file there.
  if (!(await store.read(MANIFEST_KEY, { range: { offset: 0, length: 1 }, signal }))) throw noDataset(store);
  return { file: noBoards(), version: null };
}
