// A batch of events: what a request must send, and whether the dataset can take it.

import type { Store } from "edgefunnel";
import { EdgefunnelError } from "edgefunnel";
import { type AppendCheck, type AppendOptions, checkAppend, type NamedBytes } from "edgefunnel/write";
import { MIB, WRITER } from "../engines.js";
import { ApiError } from "../errors.js";
import { readBody, refuseUnknown } from "../http/body.js";

const MAX_BODY_BYTES = 4 * MIB;
const MAX_KEY_LENGTH = 255;
/** A dataset keeps its number of shards, and a live one starts small. */
const DEFAULT_SHARDS = 8;
const CREATE_OPTIONS = ["user", "time", "event", "timeUnit", "shards", "partition", "index"] as const;
/** The library reads what starts otherwise as CSV, or unpacks it to any size. */
const JSON_START = /^\s*(\[\s*)?\{\s*["}]|^\s*\[\s*\]\s*$/;
const START_BYTES = 4096;
/** The library ends some messages with a flag of the CLI, which a request cannot pass. */
const FLAG_ADVICE = /[.;] [^.;"]*--[a-z][^"]*$/;

export type CreateOptions = Pick<AppendOptions, (typeof CREATE_OPTIONS)[number]>;

export interface Batch {
  name: string;
  body: Uint8Array;
  idempotencyKey: string | null;
  /** Used only if the batch creates the dataset. */
  create: CreateOptions;
}

export async function readBatch(request: Request, name: string): Promise<Batch> {
  const idempotencyKey = request.headers.get("idempotency-key");
  if (idempotencyKey === "" || (idempotencyKey?.length ?? 0) > MAX_KEY_LENGTH) {
    throw new ApiError("usage", `Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters`);
  }
  const { searchParams } = new URL(request.url);
  refuseUnknown("parameter", searchParams.keys(), CREATE_OPTIONS);
  const create = { ...Object.fromEntries(searchParams), shards: Number(searchParams.get("shards") ?? DEFAULT_SHARDS) };

  const body = await readBody(request, MAX_BODY_BYTES);
  const start = new TextDecoder().decode(body.subarray(0, START_BYTES));
  if (!JSON_START.test(start)) {
    const line = /^\s*/.exec(start)?.[0].split("\n").length;
    throw new ApiError("input", `The batch, line ${line}: it must be NDJSON or a JSON array of objects.`, { line });
  }
  return { name, body, idempotencyKey, create };
}

export function toInput(pieces: Uint8Array[]): NamedBytes {
  return { name: "The batch", bytes: pieces };
}

/** Reads the batch as its flush will. `after` is the dataset's layout with every earlier batch in it. */
export async function checkBatch(batch: Batch, store: Store, after: AppendCheck["layout"]): Promise<AppendCheck> {
  const options = { ...WRITER, ...(after === null && batch.create), create: true, after };
  const check = (pieces: Uint8Array[]) => checkAppend([toInput(pieces)], store, options);
  try {
    return await check([batch.body]);
  } catch (error) {
    if (!isInputError(error)) throw error;
    const line = error.line ?? (await findLine(batch.body, error, check));
    throw new ApiError("input", error.message.replace(FLAG_ADVICE, "."), { line });
  }
}

function isInputError(error: unknown): error is EdgefunnelError {
  return error instanceof EdgefunnelError && error.code === "input";
}

/** A fault of a whole column comes with no line. It is on the last line of the shortest start that has the fault. */
async function findLine(
  body: Uint8Array,
  fault: EdgefunnelError,
  check: (pieces: Uint8Array[]) => Promise<unknown>,
): Promise<number> {
  const text = new TextDecoder().decode(body);
  const lines = text.split("\n");
  const closing = /^\s*\[/.test(text) ? "]" : "";

  async function hasFault(count: number): Promise<boolean> {
    try {
      await check([new TextEncoder().encode(lines.slice(0, count).join("\n") + closing)]);
      return false;
    } catch (error) {
      if (!isInputError(error)) throw error;
      // An event that is printed over several lines was cut in two.
      if (error.line === undefined) return error.message === fault.message;
      const whole = Math.min(error.line, count) - 1;
      return whole > 0 && hasFault(whole);
    }
  }

  let [least, most] = [1, lines.length];
  while (least < most) {
    const middle = (least + most) >> 1;
    if (await hasFault(middle)) most = middle;
    else least = middle + 1;
  }
  return least;
}
