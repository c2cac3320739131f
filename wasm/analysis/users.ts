// Lists users one shard at a time, so that no list has to fit in memory.
//
// The engine gives a shard's rows as integers, with the users' ids. Their keys are then read from the dictionary in one
// pass. Both stay as bytes, outside the engine, until a caller wants objects.

import { EdgefunnelError } from "../base/errors.js";
import { sqlName } from "../base/quote.js";
import { UserSet } from "../base/user-set.js";
import type { Layout } from "../manifest/entries.js";
import { answer } from "../query/answer.js";
import type { Connection } from "../query/connection.js";
import { readKeyBlocks } from "../query/dictionary.js";
import { type Execution, execute } from "../query/execution.js";
import { decodeEntries, KeyBlocks } from "../query/key-blocks.js";
import type { RunOptions } from "../query/results.js";
import { type ListedUser, selectFrom, tableSource, type UserList } from "./analysis.js";

export interface ListedShard {
  shard: number;
  /** In order. None is empty. */
  pages: RowPage[];
  ids: UserSet;
  /** Filled only if they were asked for. They are taken page by page, in order. */
  keys: KeyBlocks;
}

/** So few that the objects or lines of one page stay in the CPU's cache, and are collected young. */
const PAGE_ROWS = 1024;

/** Some rows of a list. Column 0 is the user's id in the shard, and the list's own columns follow. */
export class RowPage {
  readonly rows: number;
  readonly cells: BigInt64Array;
  readonly #halves: Int32Array;
  readonly #width: number;

  constructor(cells: BigInt64Array, width: number) {
    this.cells = cells;
    this.#halves = new Int32Array(cells.buffer, cells.byteOffset, 2 * cells.length);
    this.#width = width;
    this.rows = this.cells.length / width;
  }

  /** The same rows, as pages of at most so many. */
  *split(rows: number): Generator<RowPage> {
    const cells = rows * this.#width;
    for (let first = 0; first < this.cells.length; first += cells) {
      yield new RowPage(this.cells.subarray(first, first + cells), this.#width);
    }
  }

  id(row: number): number {
    return this.#halves[2 * row * this.#width] as number;
  }

  /** Returns the number of its users. */
  addIdsTo(ids: UserSet): number {
    let count = 0;
    for (let row = 0, last = -1; row < this.rows; row++) {
      const id = this.id(row);
      if (id !== last) count += 1;
      ids.add(id);
      last = id;
    }
    return count;
  }

  /** The keys of its users, for `texts` and the engine. */
  entriesFrom(keys: KeyBlocks): Uint8Array {
    return keys.take(this.id(0), this.id(this.rows - 1));
  }

  /** The key of each row. The entries are spoiled. */
  texts(entries: Uint8Array): string[] {
    const first = this.id(0);
    const byUser = decodeEntries(entries, first, this.id(this.rows - 1));
    const texts = new Array<string>(this.rows);
    for (let row = 0; row < this.rows; row++) texts[row] = byUser[this.id(row) - first] as string;
    return texts;
  }

  /** A number where that is exact. */
  integer(row: number, column: number): number | bigint {
    const index = row * this.#width + column;
    const integer = (this.#halves[2 * index + 1] as number) * 2 ** 32 + ((this.#halves[2 * index] as number) >>> 0);
    return Number.isSafeInteger(integer) ? integer : (this.cells[index] as bigint);
  }

  /** Sorts each user's rows by some columns. The engine has put them next to each other. */
  sortWithinUsers(order: { column: number; sign: number }[]): void {
    const compare = (a: number, b: number) => {
      for (const { column, sign } of order) {
        const [first, second] = [this.integer(a, column), this.integer(b, column)];
        if (first !== second) return first < second ? -sign : sign;
      }
      return 0;
    };
    for (let first = 0, end = 1; first < this.rows; first = end++) {
      while (end < this.rows && this.id(end) === this.id(first)) end++;
      if (end - first === 1) continue;
      const rows = Array.from({ length: end - first }, (_, index) => first + index).sort(compare);
      const sorted = rows.map((row) => this.cells.slice(row * this.#width, (row + 1) * this.#width));
      for (const [index, cells] of sorted.entries()) this.cells.set(cells, (first + index) * this.#width);
    }
  }
}

export function columnsOf(list: UserList): string[] {
  return ["user", "id", ...list.columns.map(({ name }) => name)];
}

export function hasTextKeys({ columns, roles }: Layout): boolean {
  return columns.some(({ name, type }) => name === roles.user && type === "text");
}

/** `connection` is pinned. It reads no keys. */
export async function countSelected(connection: Connection, list: UserList, options: RunOptions): Promise<number> {
  if (list.count !== undefined) return list.count;
  const { rows } = await answer(connection, tableSource(list.spec, selectFrom(list, "SELECT COUNT(*)", "")), options);
  return rows[0]?.[0] as number;
}

/** `connection` is pinned. A shard is good until the next one is asked for. */
export async function* listShards(
  connection: Connection,
  list: UserList,
  { signal, onProgress }: RunOptions,
  withKeys = false,
): AsyncGenerator<ListedShard> {
  const names = columnsOf(list).slice(1);
  const source = tableSource(list.spec, selectFrom(list, `SELECT ${names.map(sqlName).join(", ")}`, ""));
  const order = list.order.map(({ name, descending }) => ({ column: names.indexOf(name), sign: descending ? -1 : 1 }));
  const shards = await execute(connection, source, { signal }, (execution) => execution.work());
  const progress = { done: 0, total: shards.length, bytesRead: 0 };

  if (onProgress) onProgress({ ...progress });
  for (const work of shards) {
    const listed = await execute(connection, source, { signal }, async (execution) => {
      const { shard } = work;
      const pages: RowPage[] = [];
      const ids = UserSet.empty(execution.catalog.snapshot.nextUser(shard));
      await execution.listRows(work, ({ buffer }) => {
        const page = new RowPage(new BigInt64Array(buffer), names.length);
        if (page.addIdsTo(ids) < page.rows) page.sortWithinUsers(order);
        pages.push(...page.split(PAGE_ROWS));
      });
      const keys = withKeys ? await readAllKeys(execution, shard, ids) : new KeyBlocks();
      progress.bytesRead += execution.io.costs.bytesRead;
      return { shard, pages, ids, keys };
    });
    yield listed;
    // The caller's variable would keep it alive while the next shard is read.
    Object.assign(listed, { pages: [], keys: new KeyBlocks() });
    progress.done += 1;
    if (onProgress) onProgress({ ...progress });
  }
}

async function readAllKeys(execution: Execution, shard: number, ids: UserSet): Promise<KeyBlocks> {
  const { snapshot } = execution.catalog;
  const chunks = await snapshot.chunks({ shards: [shard] }, execution.io);
  const keys = await readKeyBlocks(execution, chunks, snapshot.layout.shards, ids);
  if (keys.count === ids.size) return keys;
  throw new EdgefunnelError("corrupt", `The user dictionary of shard ${shard} does not agree with its segments`);
}

/** `connection` is pinned. */
export async function* userPages(
  connection: Connection,
  list: UserList,
  options: RunOptions,
): AsyncGenerator<ListedUser[]> {
  const isText = hasTextKeys(connection.catalog.snapshot.layout);
  for await (const { shard, pages, keys } of listShards(connection, list, options, true)) {
    for (const page of pages) {
      options.signal?.throwIfAborted();
      const texts = page.texts(page.entriesFrom(keys));
      yield texts.map((key, row) => userAt(list, shard, page, row, isText ? key : integerKey(key)));
    }
  }
}

export function userAt(
  list: UserList,
  shard: number,
  page: RowPage,
  row: number,
  user: ListedUser["user"],
): ListedUser {
  return list.toUser(user, typeof user === "string" ? shard * 2 ** 32 + page.id(row) : user, page, row);
}

function integerKey(key: string): number | bigint {
  const number = Number(key);
  return Number.isSafeInteger(number) ? number : BigInt(key);
}
