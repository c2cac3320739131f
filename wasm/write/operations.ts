import { type SweepResult, sweep } from "../manifest/sweep.js";
import type { LocateOptions } from "../store/locate.js";
import { type AppendOptions, append } from "./append.js";
import { type BuildOptions, build } from "./build.js";
import { type CheckAppendOptions, checkAppend } from "./check-append.js";
import { type CompactOptions, compact } from "./compact.js";
import { deleteUser, type UserKey } from "./delete-user.js";
import { expire } from "./expire.js";
import { Session, type Source, type Target, type WriteOptions, type WritePlatform } from "./session.js";
import { verify } from "./verify.js";

export interface SweepOptions extends LocateOptions {
  /** Must be longer than any write takes, and than any reader keeps a snapshot. Default one day. */
  graceMs?: number;
  signal?: AbortSignal;
}

/** The functions of "edgefunnel/write", for one runtime. */
export function operationsOn(platform: WritePlatform) {
  return {
    build: (inputs: readonly Source[], target: Target, options: BuildOptions = {}) =>
      Session.run(platform, target, options, (session) => build(session, inputs, options)),

    append: (inputs: readonly Source[], target: Target, options: AppendOptions = {}) =>
      Session.run(platform, target, options, (session) => append(session, inputs, options)),

    checkAppend: (inputs: readonly Source[], target: Target, options: CheckAppendOptions = {}) =>
      Session.run(platform, target, options, (session) => checkAppend(session, inputs, options)),

    compact: (target: Target, options: CompactOptions = {}) =>
      Session.run(platform, target, options, (session) => compact(session, options)),

    expire: (target: Target, before: Date, options: WriteOptions = {}) =>
      Session.run(platform, target, options, (session) => expire(session, before)),

    deleteUser: (target: Target, user: UserKey, options: WriteOptions = {}) =>
      Session.run(platform, target, options, (session) => deleteUser(session, user)),

    verify: (target: Target, options: WriteOptions = {}) => Session.run(platform, target, options, verify),

    sweep: async (target: Target, options: SweepOptions = {}): Promise<SweepResult> =>
      sweep(await platform.locate(target, options), { graceMs: options.graceMs, signal: options.signal }),
  };
}
