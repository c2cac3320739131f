import { toJson } from "edgefunnel";

const FNV = { basis: 0xcbf29ce484222325n, prime: 0x100000001b3n };

/** A short text that changes with the value. It can be the id of a board's chart. */
export function fingerprint(value: unknown): string {
  let hash = FNV.basis;
  for (const byte of new TextEncoder().encode(toJson(value))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV.prime);
  }
  return hash.toString(36);
}
