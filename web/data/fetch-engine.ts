import { EdgefunnelError } from "edgefunnel";
import { DEADLINES_MS, fetchWithin } from "./deadline.js";

/** Not streamed, since that needs a content type that many hosts do not send. */
export async function fetchEngine(url: string): Promise<WebAssembly.Module> {
  try {
    const { ok, status, bytes } = await fetchWithin(DEADLINES_MS.code, url);
    if (!ok) throw new Error(`${url} answered ${status}`);
    return await WebAssembly.compile(bytes);
  } catch (cause) {
    throw new EdgefunnelError("store", `The engine could not be loaded: ${(cause as Error).message}`, { cause });
  }
}
