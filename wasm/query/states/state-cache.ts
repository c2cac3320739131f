/** Stored states by id, so that a warm query reads nothing. The oldest go first. */
export class StateCache {
  readonly #maxBytes: number;
  readonly #states = new Map<string, Uint8Array>();
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get(id: string): Uint8Array | undefined {
    return this.#states.get(id);
  }

  add(id: string, state: Uint8Array): void {
    if (this.#states.has(id) || state.length > this.#maxBytes) return;
    this.#states.set(id, state);
    this.#bytes += state.length;
    for (const oldest of this.#states.keys()) {
      if (this.#bytes <= this.#maxBytes) break;
      this.delete(oldest);
    }
  }

  delete(id: string): void {
    this.#bytes -= this.#states.get(id)?.length ?? 0;
    this.#states.delete(id);
  }
}
