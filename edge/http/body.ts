import { decompress } from "edgefunnel/write";
import { ApiError } from "../errors.js";

const MAX_JSON_BYTES = 256 * 1024;
/** Without one, parsing needs no reviver, which is several times slower. */
const LONG_INTEGER = /\d{16}/;

/** Stops reading as soon as the body, unzipped, passes `maxBytes`. */
export async function readBody(request: Request, maxBytes: number): Promise<Uint8Array> {
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge(maxBytes);
  return gather(decodedBody(request), maxBytes);
}

/** As `readBody`, but it also unzips a body that has no Content-Encoding, as a beacon cannot set one. */
export async function readSdkBody(request: Request, maxBytes: number): Promise<Uint8Array> {
  const bytes = await readBody(request, maxBytes);
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  return isGzip ? gather(decompress("gzip", [bytes]), maxBytes) : bytes;
}

async function gather(body: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of body ?? []) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge(maxBytes);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError("usage", "The body is cut short or damaged");
  }
  return new Blob(chunks).bytes();
}

function tooLarge(maxBytes: number): ApiError {
  return new ApiError("too_large", `The body may have ${maxBytes} bytes at most`);
}

function decodedBody({ headers, body }: Request): AsyncIterable<Uint8Array> | null {
  const encoding = headers.get("content-encoding")?.toLowerCase() ?? "identity";
  if (encoding === "identity") return body;
  // DecompressionStream refuses gzip members that are joined end to end.
  if (encoding === "gzip" || encoding === "zstd") return body && decompress(encoding, body);
  if (encoding === "deflate") return body?.pipeThrough(new DecompressionStream("deflate")) ?? null;
  throw new ApiError("encoding", "Content-Encoding must be gzip, zstd or deflate, or left out");
}

export async function readJsonObject(request: Request, maxBytes = MAX_JSON_BYTES): Promise<Record<string, unknown>> {
  const value = parseJson(await readBody(request, maxBytes), { fatal: true });
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new ApiError("usage", "The body must be a JSON object");
}

/** An integer past 2^53 becomes a bigint. Unless `fatal`, bytes that are not UTF-8 are replaced. */
export function parseJson(bytes: Uint8Array, { fatal = false } = {}): unknown {
  try {
    const text = new TextDecoder("utf-8", { fatal, ignoreBOM: false }).decode(bytes);
    return JSON.parse(text, LONG_INTEGER.test(text) ? keepDigits : undefined);
  } catch (error) {
    throw new ApiError("usage", `The body is not JSON: ${(error as Error).message}`);
  }
}

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  return !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

/** A misspelt name would otherwise change the answer unnoticed. */
export function refuseUnknown(noun: string, given: Iterable<string>, known: readonly string[]): void {
  const unknown = [...given].find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new ApiError("usage", `Unknown ${noun} ${JSON.stringify(unknown)}. The known ones are ${known.join(", ")}`);
}
