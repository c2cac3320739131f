/** Where rows wait between being read and being packed. */
export interface Spill {
  /** Takes the bytes over, and returns what gives them back. */
  keep(bytes: Uint8Array): () => Uint8Array;
  close(): void;
}

export function memorySpill(): Spill {
  return { keep: (bytes) => () => bytes, close() {} };
}
