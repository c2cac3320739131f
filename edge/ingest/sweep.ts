import type { Store } from "edgefunnel";
import { sweep } from "edgefunnel/write";
import { deleteAll, listPages, r2Store, toListed, WRITER_MARK } from "../store/r2-store.js";

/**
 * Sweeps only what the Worker wrote, which it commits within minutes. A short grace period could otherwise take the
 * files of a long `edgefunnel append` before its commit.
 */
export async function sweepOwnFiles(bucket: R2Bucket, name: string, graceMs: number): Promise<void> {
  const prefix = `${name}/`;
  const doomed: string[] = [];
  const ownFiles: Store = {
    ...r2Store(bucket, name),
    async *list(start) {
      const options = { prefix: prefix + start, include: ["customMetadata"] };
      for await (const { objects } of listPages(bucket, options)) {
        yield* objects.filter(isForSweep).map((object) => toListed(object, prefix));
      }
    },
    // One at a time, they would use up the alarm's subrequests.
    delete: async (key) => void doomed.push(prefix + key),
  };
  await sweep(ownFiles, { graceMs });
  await deleteAll(bucket, doomed);
}

/** Any writer's drop note says which files readers may still need. */
function isForSweep({ key, customMetadata }: R2Object): boolean {
  return customMetadata?.writer === WRITER_MARK.writer || key.endsWith(".dropped");
}
