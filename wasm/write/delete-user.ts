import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { groupBy, rowsOf } from "../base/lists.js";
import { holdsIdCopies, idColumnsOf } from "../input/vendors.js";
import type { Change } from "../manifest/change.js";
import type { ChunkEntry, Layout, LinkChunkEntry, SegmentEntry } from "../manifest/entries.js";
import { noDataset, readSnapshot, type Snapshot } from "../manifest/snapshot.js";
import { layoutOf, PROFILE_KEYS } from "../manifest/tables.js";
import { findUserIds, keysByShard, NO_USER } from "../query/dictionary.js";
import { findIdsOf, findPersons } from "../query/persons.js";
import { type BundleOption, bundleIfAsked } from "./bundle.js";
import { cohortsWithout } from "./cohorts.js";
import { DictionaryWriter } from "./dictionary-writer.js";
import { storeLinks, withLinkChunks } from "./link-chunks.js";
import { storeSegments } from "./packer.js";
import { eraseMessages, type MessageErasure, ownerTest } from "./refused-messages.js";
import { type Replacement, rewriter, toChange } from "./replacements.js";
import { anyOf, type IdsByColumn, type RowFilter, repack } from "./stored-rows.js";
import { Unbundler } from "./unbundle.js";
import type { WriteOptions, Writer } from "./writer.js";

export type UserKey = string | number | bigint;

export interface DeleteUserOptions extends WriteOptions, BundleOption {
  /** Called before the commit, after which the person's other ids are no longer known. It may be called again. */
  eraseElsewhere?: (person: PersonToErase) => Promise<void>;
}

export interface PersonToErase {
  /** Their key first. */
  ids: string[];
  /** Whether the JSON text of an event has one of the ids in a field of ids. */
  isTheirs(event: string): boolean;
}

export interface DeleteUserResult {
  /** Whether the dataset held the key anywhere. */
  found: boolean;
  removedRows: number;
  /** The saved cohorts that the user was taken out of. */
  cohorts: string[];
  /** Present if the dataset is stitched: all the ids of the person, their key first. */
  ids?: string[];
  /** Present if the dataset has a Kafka stream, whose bad messages are kept. */
  badMessages?: MessageErasure;
}

/** Removes a person's rows, links and profile, and their ids from every object, in one commit. */
export async function deleteUser(writer: Writer, user: UserKey, options: DeleteUserOptions): Promise<DeleteUserResult> {
  const isKey = (typeof user === "string" && user !== "") || typeof user === "bigint" || Number.isSafeInteger(user);
  if (!isKey) throw new EdgefunnelError("usage", "The user must be text, a bigint, or an integer below 2^53.");
  const { eraseElsewhere } = options;
  if (eraseElsewhere !== undefined && typeof eraseElsewhere !== "function") {
    Field.option("eraseElsewhere", eraseElsewhere).refuse("a function");
  }
  bundleIfAsked(writer, options);
  let eraser: Eraser | undefined;
  let result: DeleteUserResult | undefined;
  let removedMessages = 0;

  await writer.commit(await readSnapshot(writer.store, writer.io), async (current) => {
    if (current === null) throw noDataset(writer.store);
    const [person] = (await findPersons(writer, current, [String(user)])) as [string];
    const ids = await findIdsOf(writer, current, person);
    if (!eraser?.erases(ids)) eraser = new Eraser(writer, ids);
    const change = await eraser.plan(current);
    const cohorts = await cohortsWithout(writer, current, person);
    const names = Object.keys(cohorts);
    const { removeSegments, addSegments, removeChunks, removeLinks } = change;
    const hasChange = removeSegments.length + removeChunks.length + removeLinks.length + names.length > 0;
    // Before the commit, since a run that is repeated after it no longer knows the person's other ids.
    const erasure = current.manifest.streams && (await eraseMessages(writer, current.layout, ids));
    await eraseElsewhere?.({ ids, isTheirs: ownerTest(current.layout, ids) });
    removedMessages += erasure?.removed ?? 0;
    result = {
      found: hasChange || removedMessages > 0,
      removedRows: rowsOf(removeSegments) - rowsOf(addSegments),
      cohorts: names,
      ...(current.layout.identity && { ids }),
      ...(erasure && { badMessages: { ...erasure, removed: removedMessages } }),
    };
    // Any bundle may still have the bytes of a replaced object with their rows, so none is kept.
    return hasChange ? { ...(await eraser.unbundler.addTo(change, current)), cohorts } : null;
  });
  return result as DeleteUserResult;
}

/** Rewrites the objects that hold one person's ids. It works on each object once, however often it must plan. */
class Eraser {
  readonly unbundler: Unbundler;
  readonly #writer: Writer;
  /** The person's key first. */
  readonly #ids: string[];
  readonly #rewriteSegments = rewriter<SegmentEntry>();
  readonly #rewriteChunks = rewriter<ChunkEntry>();
  readonly #rewriteLinks = rewriter<LinkChunkEntry>();

  constructor(writer: Writer, ids: string[]) {
    this.#writer = writer;
    this.#ids = ids;
    this.unbundler = new Unbundler(writer);
  }

  erases(ids: string[]): boolean {
    const own = new Set(this.#ids);
    return ids[0] === this.#ids[0] && ids.length === own.size && ids.every((id) => own.has(id));
  }

  async plan(current: Snapshot) {
    const writer = this.#writer;
    const { layout } = current;
    const shards = [...keysByShard(writer.engine, this.#ids, layout.shards).keys()];
    const chunks = await current.chunks({ shards }, writer.io);
    const allChunks = await current.allChunks({ shards }, writer.io);
    const chunkChanges = await this.#rewriteChunks(allChunks, (one) =>
      DictionaryWriter.gather(writer, [one], this.#ids),
    );
    const linkChanges = await this.#eraseLinks(current);

    // Where ids are stitched, any segment may have them: in masked rows, or in those of whoever shared a device.
    // Elsewhere, a key that the dictionary lacks has no rows.
    const suspectShards = layout.identity ? undefined : chunkChanges.length > 0 ? shards : [];
    const segments = await this.#eraseRows(
      layout,
      await current.segments({ shards: suspectShards }, writer.io),
      chunks,
    );
    const profiles = await this.#eraseProfile(layout, await current.profiles({ shards: suspectShards }, writer.io));

    return {
      ...toChange({ segments, profiles, chunks: chunkChanges, links: linkChanges }),
      layout: await this.#layoutAfter(layout, chunkChanges),
    } satisfies Change;
  }

  /** Old chunks keep links that no longer count, so every chunk is read. */
  async #eraseLinks(current: Snapshot): Promise<Replacement<LinkChunkEntry>[]> {
    const writer = this.#writer;
    return this.#rewriteLinks(await current.links({}, writer.io), (chunk) => {
      return withLinkChunks(writer, [chunk], (table) => {
        return table.erase(this.#ids) ? storeLinks(writer, table, current.layout.shards, "loaded") : [chunk];
      });
    });
  }

  #eraseRows(layout: Layout, suspects: SegmentEntry[], allChunks: ChunkEntry[]): Promise<Replacement<SegmentEntry>[]> {
    const writer = this.#writer;
    const theirs = anyOf(layout, [[layout.roles.user, this.#ids]]);
    const cells = this.#idsByColumn(layout);
    const mentions = layout.identity ? anyOf(layout, cells) : theirs;
    const erasures = cells.map(([column, texts]) => ({ column, texts, by: null }));
    return this.#rewriteSegments(suspects, async (segment) => {
      const chunks = allChunks.filter((chunk) => chunk.shard === segment.shard);
      if (!(await this.#hasRows(layout, segment, mentions, chunks))) return [segment];
      const filter = chunks.length > 0 ? negate(theirs) : undefined;
      return storeSegments(writer, await repack(writer, layout, { segments: [segment], chunks, filter }, erasures));
    });
  }

  /** Each row of a person's profile has one of their ids as its own. */
  #eraseProfile(ofEvents: Layout, suspects: SegmentEntry[]): Promise<Replacement<SegmentEntry>[]> {
    const writer = this.#writer;
    const layout = layoutOf(ofEvents, "profiles");
    const theirs = anyOf(layout, [[PROFILE_KEYS.ownId, this.#ids]]);
    return this.#rewriteSegments(suspects, async (segment) => {
      if (!(await this.#hasRows(layout, segment, theirs))) return [segment];
      return storeSegments(writer, await repack(writer, layout, { segments: [segment], filter: negate(theirs) }));
    });
  }

  /** Masked rows count too. */
  async #hasRows(layout: Layout, segment: SegmentEntry, filter: RowFilter, chunks?: ChunkEntry[]): Promise<boolean> {
    return (await repack(this.#writer, layout, { segments: [withoutMask(segment)], chunks, filter })).length > 0;
  }

  #idsByColumn({ identity, columns, roles }: Layout): IdsByColumn {
    if (!identity) return [];
    const names = columns.map(({ name }) => name).filter((name) => name !== roles.user);
    const cells = new Map(names.filter(holdsIdCopies).map((column) => [column, this.#ids]));
    for (const { column, prefix } of idColumnsOf(identity, names)) {
      const texts = this.#ids.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
      cells.set(column, [...new Set([...(cells.get(column) ?? []), ...texts])]);
    }
    return [...cells];
  }

  async #layoutAfter(layout: Layout, chunkChanges: Replacement<ChunkEntry>[]): Promise<Layout> {
    const after = { ...layout, erasures: layout.erasures + 1 };
    if (!layout.identity) return after;
    const linkedIds = this.#ids.slice(1);
    const rewritten = chunkChanges.flatMap(({ inputs }) => inputs).filter((chunk) => !chunk.reserved);
    let mergedUsers = 0;
    for (const chunks of groupBy(rewritten, ({ shard }) => shard)) {
      const users = await findUserIds(this.#writer, chunks, linkedIds);
      mergedUsers += users.filter((user) => user !== NO_USER).length;
    }
    const counts = {
      linkedIds: layout.identity.linkedIds - linkedIds.length,
      mergedUsers: layout.identity.mergedUsers - mergedUsers,
    };
    return { ...after, identity: { ...layout.identity, ...counts } };
  }
}

function negate(filter: RowFilter): RowFilter {
  return { ...filter, where: `NOT (${filter.where})` };
}

/** The segment with the rows that its mask hides. */
function withoutMask({ mask, ...segment }: SegmentEntry): SegmentEntry {
  return mask ? { ...segment, id: mask.segment, rows: segment.rows + mask.rows } : segment;
}
