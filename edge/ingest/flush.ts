// Moves batches from the backlog into the dataset.

import { EdgefunnelError, type Store } from "edgefunnel";
import { append } from "edgefunnel/write";
import { MIB, WRITER } from "../engines.js";
import { refusedFolder } from "../store/datasets.js";
import { r2Store } from "../store/r2-store.js";
import type { Backlog, Flush } from "./backlog.js";
import { toInput } from "./batch.js";

export const FLUSH_BYTES = 8 * MIB;
/** Leaves room for the reads, and for deleting these files again, within an alarm's 10,000 subrequests. */
const MAX_FILES = 4000;
/** These are thrown before the manifest is written, and would be thrown again. */
const LASTING_FAULTS = ["input", "usage", "limit", "out_of_memory"];

/** A batch that was acknowledged, and that the dataset then refused. */
export interface SetAside {
  key: string;
  reason: string;
}

/** Takes one step towards an empty backlog. If it throws, the same step can be taken again. */
export async function flushOnce(backlog: Backlog, bucket: R2Bucket, name: string): Promise<SetAside | undefined> {
  const flush = backlog.nextFlush(FLUSH_BYTES);
  if (flush === undefined) return undefined;
  const inputs = flush.batches.map((batch) => toInput(backlog.pieces(batch)));
  try {
    const options = { ...WRITER, ...flush.create, create: true, batchId: flush.id };
    await append(inputs, withFileLimit(r2Store(bucket, name)), options);
  } catch (error) {
    if (!(error instanceof EdgefunnelError && LASTING_FAULTS.includes(error.code))) throw error;
    if (flush.batches.length === 1) return setAside(backlog, flush, bucket, name, error.message);
    // Batches that each passed may not pass together, as when one has times in seconds and the next in milliseconds.
    backlog.split(flush);
    return undefined;
  }
  backlog.remove(flush);
  return undefined;
}

/** Another writer can change a column's type after a batch was checked. That batch must not hold up the rest. */
async function setAside(backlog: Backlog, flush: Flush, bucket: R2Bucket, name: string, reason: string) {
  const body = await new Blob(flush.batches.flatMap((batch) => backlog.pieces(batch))).bytes();
  const file = `${flush.id}.json`;
  await r2Store(bucket, refusedFolder(name)).write(file, body);
  backlog.remove(flush);
  const key = `${refusedFolder(name)}/${file}`;
  console.error(`A batch for ${name} was set aside as ${key}: ${reason}`);
  return { key, reason };
}

/** A flush that ran into the runtime's own limit would look like a failure of R2, and be tried for ever. */
function withFileLimit(store: Store): Store {
  let files = 0;
  return {
    ...store,
    async write(key, bytes, options) {
      // Only the manifest is written on a condition.
      if (options?.ifVersion === undefined && ++files > MAX_FILES) {
        throw new EdgefunnelError(
          "limit",
          `The events fall into so many shards and partitions that they pass ${MAX_FILES} files`,
        );
      }
      return store.write(key, bytes, options);
    },
  };
}
