// The inbox's SQLite tables: acknowledged batches that are not yet in the dataset, and receipts for their keys.

import { MIB } from "../engines.js";
import type { CreateOptions } from "./batch.js";

/** A row holds 2 MB at most. */
const PIECE_BYTES = MIB;
/** What the smallest batch counts as, so that limits in bytes bound the number of batches too. */
const LEAST_WEIGHT = 4096;
const RECEIPT_MS = 24 * 60 * 60 * 1000;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY, weight INTEGER NOT NULL, rows INTEGER NOT NULL, creates TEXT, flush TEXT);
  CREATE TABLE IF NOT EXISTS pieces (
    batch INTEGER NOT NULL, place INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (batch, place));
  CREATE TABLE IF NOT EXISTS receipts (
    key TEXT PRIMARY KEY, digest TEXT NOT NULL, rows INTEGER NOT NULL, expires INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS receipts_by_expiry ON receipts (expires);`;

type BatchRow = { id: number; weight: number; creates: string | null; flush: string | null };

export type Receipt = { digest: string; rows: number };

export type BacklogSize = { batches: number; rows: number; bytes: number };

/**
 * Batches that go into the dataset in one commit. They are stored under `id` before R2 sees any of them, and the
 * commit carries it as its batch id. So a flush that is begun again after a crash lands at most once.
 */
export interface Flush {
  id: string;
  batches: number[];
  create: CreateOptions | undefined;
}

/** The writes of one method have no `await` between them, so they become durable together. */
export class Backlog {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    sql.exec(SCHEMA);
  }

  size(): BacklogSize {
    const query = "SELECT count(*) AS batches, total(rows) AS rows, total(weight) AS bytes FROM batches";
    return this.#sql.exec<BacklogSize>(query).one();
  }

  add(body: Uint8Array, rows: number, create: CreateOptions | undefined): void {
    const insert = "INSERT INTO batches (weight, rows, creates) VALUES (?, ?, ?) RETURNING id";
    const weight = Math.max(body.length, LEAST_WEIGHT);
    const { id } = this.#sql.exec<{ id: number }>(insert, weight, rows, create ? JSON.stringify(create) : null).one();
    for (let start = 0; start < body.length; start += PIECE_BYTES) {
      this.#sql.exec("INSERT INTO pieces VALUES (?, ?, ?)", id, start, body.subarray(start, start + PIECE_BYTES));
    }
  }

  batches(): number[] {
    return this.#rows().map(({ id }) => id);
  }

  pieces(batch: number): Uint8Array[] {
    const rows = this.#sql.exec<{ bytes: ArrayBuffer }>(
      "SELECT bytes FROM pieces WHERE batch = ? ORDER BY place",
      batch,
    );
    return rows.toArray().map(({ bytes }) => new Uint8Array(bytes));
  }

  /** The oldest flush that was begun and not removed, or else a new one of the oldest batches. */
  nextFlush(maxBytes: number): Flush | undefined {
    const rows = this.#rows();
    const [first] = rows;
    if (first === undefined) return undefined;
    const create = first.creates === null ? undefined : JSON.parse(first.creates);
    if (first.flush !== null) {
      return {
        id: first.flush,
        batches: rows.filter(({ flush }) => flush === first.flush).map(({ id }) => id),
        create,
      };
    }

    // A batch that creates the dataset goes alone, so that it settles the layout as it did when it was checked.
    const batches = [first.id];
    let bytes = first.weight;
    for (const { id, weight } of create ? [] : rows.slice(1)) {
      bytes += weight;
      if (bytes > maxBytes) break;
      batches.push(id);
    }
    return { id: this.#seal(batches), batches, create };
  }

  /** Makes two of a flush. Only for one that has not landed and never will. */
  split({ batches }: Flush): void {
    const half = batches.length >> 1;
    this.#seal(batches.slice(0, half));
    this.#seal(batches.slice(half));
  }

  remove({ id }: Flush): void {
    this.#sql.exec("DELETE FROM pieces WHERE batch IN (SELECT id FROM batches WHERE flush = ?)", id);
    this.#sql.exec("DELETE FROM batches WHERE flush = ?", id);
    this.#sql.exec("DELETE FROM receipts WHERE expires < ?", Date.now());
  }

  receipt(key: string): Receipt | undefined {
    return this.#sql.exec<Receipt>("SELECT digest, rows FROM receipts WHERE key = ?", key).next().value;
  }

  addReceipt(key: string, { digest, rows }: Receipt): void {
    this.#sql.exec("INSERT INTO receipts VALUES (?, ?, ?, ?)", key, digest, rows, Date.now() + RECEIPT_MS);
  }

  #rows(): BatchRow[] {
    return this.#sql.exec<BatchRow>("SELECT id, weight, creates, flush FROM batches ORDER BY id").toArray();
  }

  /** `batches` follow one another. */
  #seal(batches: number[]): string {
    const id = `edge-${crypto.randomUUID()}`;
    this.#sql.exec("UPDATE batches SET flush = ? WHERE id BETWEEN ? AND ?", id, batches[0], batches.at(-1));
    return id;
  }
}
