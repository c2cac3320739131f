import { createHash } from "node:crypto";
import { open, readdir, readFile, stat, unlink } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { checkKey, STAGING_PREFIX } from "../store/keys.js";
import type { ByteRange, ListedObject, Store, StoredObject } from "../store/store.js";
import { fileError, unlessMissing } from "./file-errors.js";
import { removeIfEmpty, replaceFile, replaceFileIf } from "./folder-store-writes.js";

/** Keeps each object as a plain file, so that any static host can serve the folder. The first write creates it. */
export function folderStore(folder: string): Store {
  const root = resolve(folder);

  async function atPath<Result>(action: string, key: string, run: (path: string) => Promise<Result>): Promise<Result> {
    checkKey(key);
    const path = join(root, key);
    try {
      return await run(path);
    } catch (error) {
      throw fileError(action, path, error);
    }
  }

  return {
    location: root,

    async read(key, { range, signal } = {}) {
      signal?.throwIfAborted();
      return atPath("read", key, (path) => unlessMissing(range ? readRange(path, range) : readWhole(path)));
    },

    async write(key, bytes, { ifVersion, signal } = {}) {
      signal?.throwIfAborted();
      return atPath("write", key, async (path) => {
        if (ifVersion === undefined) {
          await replaceFile(path, bytes);
          return true;
        }
        const holds = async () => ifVersion === ((await unlessMissing(readWhole(path)))?.version ?? null);
        return replaceFileIf(path, bytes, holds, signal);
      });
    },

    async *list(prefix) {
      try {
        yield* listFiles(root, "", prefix);
      } catch (error) {
        throw fileError("list", root, error);
      }
    },

    async delete(key) {
      await atPath("delete", key, async (path) => {
        await unlessMissing(unlink(path));
        if (basename(dirname(key)).startsWith(STAGING_PREFIX)) await removeIfEmpty(dirname(path));
      });
    },
  };
}

/** The version is a hash, since two quick writes can leave the same size, inode number and modification time. */
async function readWhole(path: string): Promise<StoredObject> {
  const buffer = await readFile(path);
  const bytes = new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length);
  return { bytes, version: createHash("sha256").update(bytes).digest("hex") };
}

async function readRange(path: string, { offset, length }: ByteRange): Promise<StoredObject> {
  const file = await open(path, "r");
  try {
    const bytes = new Uint8Array(length);
    let filled = 0;
    while (filled < length) {
      const { bytesRead } = await file.read(bytes, filled, length - filled, offset + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return { bytes: bytes.subarray(0, filled), version: "" };
  } finally {
    await file.close();
  }
}

/** Follows no link: what lies behind one may be another dataset's, and a sweep deletes from what is listed. */
async function* listFiles(root: string, parent: string, prefix: string): AsyncIterable<ListedObject> {
  const entries = await unlessMissing(readdir(join(root, parent), { withFileTypes: true }));
  for (const entry of entries ?? []) {
    const key = parent + entry.name;
    if (entry.isDirectory() && (key.startsWith(prefix) || prefix.startsWith(`${key}/`))) {
      yield* listFiles(root, `${key}/`, prefix);
    } else if (entry.isFile() && key.startsWith(prefix)) {
      const stats = await unlessMissing(stat(join(root, key)));
      if (stats) yield { key, bytes: stats.size, modified: new Date(Math.floor(stats.mtimeMs)) };
    }
  }
}
