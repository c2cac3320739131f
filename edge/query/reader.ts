// The isolate's one open dataset, and the queue of those who want it.
//
// Engine memory never shrinks, so a second open dataset could pass the isolate's limit. Requests share resolved
// values but never a promise, which belongs to the request that made it. So those who wait poll.

import { type Dataset, EdgefunnelError, open } from "edgefunnel";
import { READER } from "../engines.js";
import { ApiError } from "../errors.js";
import { r2Store } from "../store/r2-store.js";

const MAX_RUNNING = 8;
const MAX_QUEUED = 256;
const POLL_MS = 2;
const TIMEOUT_MS = 25_000;

interface Ticket {
  name: string;
  alone: boolean;
  /** Whether another ran at the same time. */
  shared: boolean;
  /** A ticket that is still here by then belongs to a request that the runtime ended. */
  expires: number;
}

export type ReaderWork<Result> = (dataset: Dataset, signal: AbortSignal) => Promise<Result>;

/** Those who run and then those who wait, in order of arrival. */
let tickets: Ticket[] = [];
let current: { name: string; dataset: Dataset } | undefined;

/** Calls `work` with the dataset as of some commit, which need not be the latest. It may be called twice. */
export async function withReader<Result>(bucket: R2Bucket, name: string, work: ReaderWork<Result>): Promise<Result> {
  const ticket = newTicket(name, false);
  try {
    return await takeTurn(bucket, ticket, work);
  } catch (error) {
    // The query that asked for the last byte need not be the one that took the rest.
    const mayBeBystander = ticket.shared && error instanceof EdgefunnelError && error.code === "out_of_memory";
    if (!mayBeBystander) throw error;
    return takeTurn(bucket, newTicket(name, true), work);
  }
}

/** The same, as of the commit that `Dataset.snapshot` gave, in this isolate or another. */
export function withReaderAt<Result>(
  bucket: R2Bucket,
  name: string,
  snapshot: Uint8Array,
  work: ReaderWork<Result>,
): Promise<Result> {
  return withReader(bucket, name, async (dataset, signal) => work(await moveTo(dataset, snapshot, signal), signal));
}

async function moveTo(dataset: Dataset, snapshot: Uint8Array, signal: AbortSignal): Promise<Dataset> {
  try {
    return dataset.at(snapshot);
  } catch (error) {
    // Another dataset may have taken the name since this isolate opened it.
    if (!(error instanceof EdgefunnelError && error.code === "state")) throw error;
    await dataset.refresh({ signal });
    return dataset.at(snapshot);
  }
}

function newTicket(name: string, alone: boolean): Ticket {
  return { name, alone, shared: false, expires: Date.now() + 3 * TIMEOUT_MS };
}

async function takeTurn<Result>(bucket: R2Bucket, ticket: Ticket, work: ReaderWork<Result>): Promise<Result> {
  dropAbandoned();
  if (tickets.length >= MAX_QUEUED) throw overloaded();
  tickets.push(ticket);
  const timeout = new AbortController();
  const tooSlow = () => new ApiError("limit", `The query took more than ${TIMEOUT_MS / 1000} seconds`);
  let timer: number | null = null;
  try {
    await awaitTurn(ticket);
    timer = setTimeout(() => timeout.abort(tooSlow()), TIMEOUT_MS);
    return await work(await openDataset(bucket, ticket.name, timeout.signal), timeout.signal);
  } finally {
    clearTimeout(timer);
    tickets = tickets.filter((other) => other !== ticket);
  }
}

async function awaitTurn(ticket: Ticket): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  const canShare = (other: Ticket) => other.name === ticket.name && !other.alone && !ticket.alone;
  for (;;) {
    const ahead = tickets.slice(0, tickets.indexOf(ticket));
    if (ahead.length < MAX_RUNNING && ahead.every(canShare)) {
      ticket.shared = ahead.length > 0;
      for (const other of ahead) other.shared = true;
      return;
    }
    if (Date.now() > deadline) throw overloaded();
    await scheduler.wait(POLL_MS);
  }
}

/** An abandoned query never gave back what it held in the engine, so that goes too. */
function dropAbandoned(): void {
  const alive = tickets.filter(({ expires }) => expires > Date.now());
  if (alive.length < tickets.length) current = undefined;
  tickets = alive;
}

async function openDataset(bucket: R2Bucket, name: string, signal: AbortSignal): Promise<Dataset> {
  if (current?.name === name) return current.dataset;
  const dataset = await open(r2Store(bucket, name), { ...READER, signal });
  // Of several that opened it at once, all use the first one's engine.
  if (current?.name !== name) current = { name, dataset };
  return current.dataset;
}

function overloaded(): ApiError {
  return new ApiError("overloaded", "Too many queries are waiting. Try again");
}
