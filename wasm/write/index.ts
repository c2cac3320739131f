// "edgefunnel/write" in browsers and Workers. docs/writing.md describes it.

import { EdgefunnelError } from "../base/errors.js";
import { quote } from "../base/quote.js";
import { webPlatform } from "../query/host.js";
import { operationsOn } from "./operations.js";
import { inputAccessOf, isUrl, openUrls } from "./sources.js";
import { memorySpill } from "./spill.js";

export { decompress } from "../input/bytes/archives.js";
export { folderInputs } from "../input/data-files.js";
export { isPlaceholder } from "../input/ids.js";
export type { Input, NamedBytes } from "../input/input.js";
export type { ReadIdsOptions } from "../input/read-ids.js";
export type { SweepResult } from "../manifest/sweep.js";
export type { WriteWarnings } from "../store/probe.js";
export type { AppendOptions, AppendResult } from "./append.js";
export type { BuildOptions, BuildResult } from "./build.js";
export type { AppendCheck, CheckAppendOptions } from "./check-append.js";
export type { CompactOptions, CompactResult } from "./compact.js";
export type { StitchOptions } from "./convert.js";
export type { DeleteUserOptions, DeleteUserResult } from "./delete-user.js";
export type { ColumnEditResult, RetypeColumnOptions, RetypeColumnResult } from "./edit-columns.js";
export type { DeleteRowsOptions, DeleteRowsResult, EditRowsOptions, RenameEventResult } from "./edit-rows.js";
export type { GrowOptions, GrowResult } from "./grow.js";
export { type MendedJson, type MendOptions, mendJson } from "./mend-json.js";
export type { FileCounts } from "./new-files.js";
export type { SweepOptions } from "./operations.js";
export type { SetProfilesOptions, SetProfilesResult } from "./set-profiles.js";
export type { Stitching } from "./stitcher.js";
export type { ExpireResult } from "./time-ranges.js";
export type { VerifyResult } from "./verify.js";
export type { WriteOptions, WriteProgress } from "./writer.js";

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
} = operationsOn({
  ...webPlatform,
  newSpill: memorySpill,
  async openSources(sources, options) {
    const urls = sources.filter((source) => typeof source === "string");
    const path = urls.find((source) => !isUrl(source));
    if (path !== undefined) {
      throw new EdgefunnelError("usage", `Only Node reads paths such as ${quote(path)}. Pass a File, a Blob or a URL.`);
    }
    const remote = await openUrls(urls, inputAccessOf(options), options.signal);
    return [...remote, ...sources.filter((source) => typeof source !== "string")];
  },
});
