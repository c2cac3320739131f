// Saves, combines, imports and deletes cohorts. Each call refreshes the handle before and after.

import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { quote } from "../base/quote.js";
import { findCohort, type Put } from "../manifest/cohort-objects.js";
import { commit } from "../manifest/commit.js";
import type { CohortEntry, CohortPart } from "../manifest/entries.js";
import { noDataset, type Snapshot } from "../manifest/snapshot.js";
import { CohortEditor } from "../query/cohorts/editor.js";
import { type Cohort, CohortFilter } from "../query/cohorts/filter.js";
import { cohortOfParts, storePart } from "../query/cohorts/parts.js";
import type { Connection } from "../query/connection.js";
import { withReader } from "../query/execution.js";
import type { CohortInfo } from "../query/info.js";
import type { ClockOptions, RunOptions } from "../query/results.js";
import { newCosts } from "../store/io.js";
import { type WriteWarnings, writeWarnings } from "../store/probe.js";
import type { UserList } from "./analysis.js";
import { type Bitmap, membersOf } from "./cohort-bitmaps.js";
import { type CohortExpression, checkCohort, planCohort } from "./cohort-expression.js";
import { listShards } from "./users.js";

export interface SaveCohortOptions extends RunOptions {
  /** Replaces a cohort of the same name. */
  overwrite?: boolean;
}

export interface SavedCohort extends CohortInfo, WriteWarnings {}

export interface ImportedCohort extends SavedCohort {
  /** Those of its users who have no events yet. They count once they do. */
  unknownUsers: number;
}

export type UserIds = Iterable<string | number | bigint> | AsyncIterable<string | number | bigint>;

/** Gives a list as of a pinned connection's commit. */
export type FindUsers = (connection: Connection) => Promise<UserList>;

/** Stores a cohort's objects, as of a pinned connection's commit. */
type StoreCohort = (pinned: Connection, put: Put) => Promise<CohortEntry>;

const MAX_NAME_LENGTH = 128;
const EVERYONE = planCohort({ did: { where: "TRUE" } }, { option: "expression", path: [] });

export function saveCohort(
  connection: Connection,
  name: string,
  find: FindUsers,
  options: SaveCohortOptions & ClockOptions,
): Promise<SavedCohort> {
  return save(connection, name, options, async (pinned, put) => {
    const { snapshot } = pinned.catalog;
    const parts: CohortPart[] = [];
    for await (const { shard, ids } of listShards(pinned, await find(pinned), options)) {
      const members = { ids, looseKeys: new Set<string>() };
      const part = await withReader(pinned, options, (reader) => storePart(reader, put, snapshot, shard, members));
      if (part) parts.push(part);
    }
    return cohortOfParts(snapshot, parts);
  });
}

export function combineCohorts(
  connection: Connection,
  name: string,
  expression: CohortExpression,
  options: SaveCohortOptions,
): Promise<SavedCohort> {
  const checked = checkCohort(Field.option("expression", expression));
  const cohort = amongUsersWithRows(planCohort(checked, { option: "expression", path: [] }));
  return save(connection, name, options, (pinned, put) => {
    const { snapshot } = pinned.catalog;
    const total = snapshot.layout.shards;
    const io = { signal: options.signal, costs: newCosts() };
    return withReader(pinned, io, async (reader) => {
      const filter = new CohortFilter(reader, pinned.catalog, pinned.cohortIds, cohort);
      const report = (done: number) => {
        if (options.onProgress) options.onProgress({ done, total, bytesRead: io.costs.bytesRead });
      };
      try {
        const parts: CohortPart[] = [];
        report(0);
        for (let shard = 0; shard < total; shard++) {
          const part = await storePart(reader, put, snapshot, shard, await filter.membersOf(shard));
          if (part) parts.push(part);
          report(shard + 1);
        }
        return cohortOfParts(snapshot, parts);
      } finally {
        filter.free();
      }
    });
  });
}

export async function importCohort(
  connection: Connection,
  name: string,
  given: UserIds | Bitmap,
  options: Omit<SaveCohortOptions, "onProgress">,
): Promise<ImportedCohort> {
  checkName(name);
  const isBitmap = typeof given === "object" && given !== null && "bitmap" in given;
  const ids = isBitmap ? await membersOf(connection, given, options.signal) : given;
  const keys = await distinctKeys(ids, options.signal);
  let unknownUsers = 0;
  const saved = await save(connection, name, options, (pinned, put) => {
    return withReader(pinned, options, async (reader) => {
      const editor = new CohortEditor(reader, pinned.catalog.snapshot);
      await editor.add(keys);
      unknownUsers = editor.looseCount;
      return editor.store(put);
    });
  });
  return { ...saved, unknownUsers };
}

export async function deleteCohort(connection: Connection, name: string, { signal }: RunOptions): Promise<void> {
  await change(connection, name, signal, async (current) => {
    findCohort(current, name);
    return null;
  });
}

/** The dictionary also has users whose rows are gone, whom a saved "not" must leave out. */
function amongUsersWithRows(cohort: Cohort): Cohort {
  if ("and" in cohort) return { and: cohort.and.map(amongUsersWithRows) };
  if ("or" in cohort) return { or: cohort.or.map(amongUsersWithRows) };
  return "not" in cohort ? { and: [EVERYONE, { not: amongUsersWithRows(cohort.not) }] } : cohort;
}

async function distinctKeys(ids: UserIds, signal: AbortSignal | undefined): Promise<string[]> {
  const isList = typeof ids === "object" && ids !== null && (Symbol.iterator in ids || Symbol.asyncIterator in ids);
  if (!isList) Field.option("ids", ids).refuse("an array or another iterable of ids");
  const keys = new Set<string>();
  function add(id: unknown): void {
    signal?.throwIfAborted();
    const isId = (typeof id === "string" && id !== "") || typeof id === "bigint" || Number.isSafeInteger(id);
    if (!isId) Field.option("Each id", id).refuse("text, a bigint, or an integer below 2^53");
    // The dictionary has half of a surrogate pair as UTF-8 does.
    keys.add(String(id).replace(/\p{Surrogate}/gu, "\ufffd"));
  }
  if (Symbol.iterator in ids) for (const id of ids) add(id);
  else for await (const id of ids) add(id);
  return [...keys];
}

async function save(
  connection: Connection,
  name: string,
  { signal, overwrite, now }: SaveCohortOptions & ClockOptions,
  storeCohort: StoreCohort,
): Promise<SavedCohort> {
  checkName(name);
  const { store } = connection;
  const written: string[] = [];
  let stored: { entry: CohortEntry; basis: string } | undefined;

  function put(key: string, bytes: Uint8Array) {
    written.push(key);
    return store.write(key, bytes, { signal });
  }

  await change(connection, name, signal, async (current) => {
    const isTaken = name in current.cohorts && !overwrite;
    if (stored && (isTaken || stored.basis !== basisOf(current))) {
      for (const key of written.splice(0)) await store.delete(key);
      stored = undefined;
    }
    if (isTaken) {
      const advice = [{ purpose: "To replace it", option: "overwrite", value: true }];
      throw new EdgefunnelError("exists", `There is a cohort ${quote(name)} already.`, { advice });
    }
    stored ??= { entry: await storeCohort(connection.pinned(current, now), put), basis: basisOf(current) };
    return stored.entry;
  });
  return { name, users: stored?.entry.users as number, ...(await writeWarnings(store, signal)) };
}

/** Changes when users are erased, linked or given new ids. A cohort that was stored before that must be found again. */
function basisOf({ id, layout, manifest }: Snapshot): string {
  return JSON.stringify([id, layout.epoch, layout.erasures, manifest.links]);
}

function checkName(name: string): void {
  const field = Field.option("name", name);
  const accepts = `text of 1 to ${MAX_NAME_LENGTH} characters`;
  if (field.text(accepts).length > MAX_NAME_LENGTH) field.refuse(accepts);
}

/** `plan` gives the cohort's new entry, or null to delete it. It is called again if another writer gets in first. */
async function change(
  connection: Connection,
  name: string,
  signal: AbortSignal | undefined,
  plan: (current: Snapshot) => Promise<CohortEntry | null>,
): Promise<void> {
  const { store } = connection;
  async function planChange(current: Snapshot | null) {
    if (!current) throw noDataset(store);
    return { cohorts: { [name]: await plan(current) } };
  }
  await connection.refresh(signal);
  await commit(store, connection.catalog.snapshot, planChange, { signal });
  await connection.refresh(signal);
}
