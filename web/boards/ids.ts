import { toJson } from "edgefunnel";

const FNV = { basis: 0xcbf29ce484222325n, prime: 0x100000001b3n };

/** `randomUUID` is missing on plain HTTP. */
export function newId(): string {
  const [bits = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return bits.toString(36);
}

/** A short text that changes with the value. It has the form of an id. */
export function fingerprint(value: unknown): string {
  let hash = FNV.basis;
  for (const byte of new TextEncoder().encode(toJson(value))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * FNV.prime);
  }
  return hash.toString(36);
}
