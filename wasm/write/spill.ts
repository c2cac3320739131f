/** Where rows wait between being read and being packed. */
export interface Spill {
  /** Takes the bytes over, and returns what lends them back until the next such loan. */
  keep(bytes: Uint8Array): () => Uint8Array;
  close(): void;
}

export function memorySpill(): Spill {
  return { keep: (bytes) => () => bytes, close() {} };
}
