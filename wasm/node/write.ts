// "edgefunnel/write" in Node, where inputs and targets may be paths, and rows that do not fit in memory go to disk.

import { operationsOn } from "../write/operations.js";
import { nodeWritePlatform } from "./write-platform.js";

export { decompress } from "../input/bytes/archives.js";
export { folderInputs } from "../input/data-files.js";
export { isPlaceholder } from "../input/ids.js";
export { mendJson } from "../write/mend-json.js";

export const {
  build,
  append,
  checkAppend,
  setProfiles,
  stitch,
  compact,
  grow,
  expire,
  deleteUser,
  deleteRows,
  renameEvent,
  renameColumn,
  retypeColumn,
  dropColumn,
  forgetColumn,
  readIds,
  sweep,
  verify,
} = operationsOn(nodeWritePlatform);
