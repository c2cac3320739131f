import { type HttpAnswer, type HttpClient, type HttpRequest, TransientFailure } from "./http-client.js";
import type { ByteRange, StoredObject, StoreReadOptions } from "./store.js";

/** Reads an object with GET. `refused` interprets any answer that carries none. */
export function getObject(
  client: HttpClient,
  url: URL,
  { range, signal }: StoreReadOptions,
  refused: (request: HttpRequest, answer: HttpAnswer) => null,
): Promise<StoredObject | null> {
  // Only this form of Range spares a browser the CORS preflight.
  const headers = range && { range: `bytes=${range.offset}-${range.offset + range.length - 1}` };
  const request: HttpRequest = { method: "GET", url, headers, signal };
  return client.send(request, (answer) => {
    // A proxy that compresses a body marks its ETag as weak, but the store behind it knows only the strong one.
    const version = (answer.headers.get("etag") ?? "").replace(/^W\//, "");
    // The object ends before the range starts. Like any object that is too short, it is the caller's to report.
    if (range && answer.status === 416) return { bytes: new Uint8Array(0), version };
    if (answer.status !== 200 && !(range && answer.status === 206)) return refused(request, answer);
    if (!range) return { bytes: answer.body, version };
    if (!isPartial(answer, range)) return { bytes: answer.body, version, whole: true };
    checkPartial(answer, range);
    return { bytes: answer.body, version };
  });
}

/** Some hosts send the right range under status 200. */
function isPartial({ status, headers, body }: HttpAnswer, range: ByteRange): boolean {
  return status === 206 || headers.has("content-range") || (range.offset > 0 && body.length === range.length);
}

/** Content-Range is checked where it shows: a browser hides it unless the host exposes it. */
function checkPartial({ headers, body }: HttpAnswer, range: ByteRange): void {
  const [, start, size] = /^bytes (\d+)-\d+\/(\d+)?/.exec(headers.get("content-range") ?? "") ?? [];
  if (start !== undefined && Number(start) !== range.offset) {
    throw new TransientFailure(`the host sent the bytes at offset ${start} instead of ${range.offset}`);
  }
  const expected = size === undefined ? range.length : Math.min(range.length, Number(size) - range.offset);
  if (body.length !== expected) {
    throw new TransientFailure(
      `the host sent ${body.length} bytes for a range of ${expected}. ` +
        "Check that the file is whole, and that the host does not compress or cut it",
    );
  }
}
