import { Engine, type EngineOptions } from "../engine/engine.js";
import { memoryLimits } from "../engine/memory-limits.js";
import { readSnapshot, type Snapshot } from "../manifest/snapshot.js";
import type { Platform } from "../platform.js";
import type { LocateOptions } from "../store/locate.js";
import { RangeReader } from "../store/range-reader.js";
import type { Store } from "../store/store.js";
import { Catalog } from "./catalog.js";
import { StateCache } from "./states/state-cache.js";

export interface OpenOptions extends EngineOptions, LocateOptions {
  /** Cancels the opening only. */
  signal?: AbortSignal;
}

/** What the queries of one open dataset share. Each takes the engine and catalog of its start, and keeps them. */
export class Connection {
  readonly platform: Platform;
  readonly options: OpenOptions;
  readonly store: Store;
  readonly reader: RangeReader;
  readonly states: StateCache;
  #engine: Engine;
  #catalog: Catalog;
  /** Numbers the refreshes, so that a slow one cannot undo a later one. */
  #refreshes = { started: 0, applied: 0 };

  private constructor(platform: Platform, options: OpenOptions, store: Store, engine: Engine, snapshot: Snapshot) {
    this.platform = platform;
    this.options = options;
    this.store = store;
    this.reader = new RangeReader(store, { maxHeldBytes: engine.limits.memoryBytes / 2 });
    this.states = new StateCache(engine.limits.cacheBytes / 8);
    this.#engine = engine;
    this.#catalog = new Catalog(snapshot);
  }

  static async open(platform: Platform, location: string | URL | Store, options: OpenOptions): Promise<Connection> {
    const { signal, ...kept } = options;
    // Refuses a wrong limit before anything is fetched.
    memoryLimits(kept);
    const store = await platform.locate(location, kept);
    const [engine, snapshot] = await Promise.all([startEngine(platform, kept), readSnapshot(store, { signal })]);
    return new Connection(platform, kept, store, engine, snapshot);
  }

  get engine(): Engine {
    return this.#engine;
  }

  get catalog(): Catalog {
    return this.#catalog;
  }

  async replaceRuinedEngine(): Promise<void> {
    const fresh = await startEngine(this.platform, this.options);
    if (this.#engine.isRuined) this.#engine = fresh;
  }

  /** Resolves to whether the dataset had changed. */
  async refresh(signal?: AbortSignal): Promise<boolean> {
    const number = ++this.#refreshes.started;
    const previous = this.#catalog.snapshot;
    const latest = await readSnapshot(this.store, { signal, previous });
    if (number > this.#refreshes.applied) {
      this.#refreshes.applied = number;
      if (lastCommit(latest) !== lastCommit(this.#catalog.snapshot)) this.#catalog = new Catalog(latest);
    }
    return this.#catalog.snapshot !== previous;
  }
}

async function startEngine(platform: Platform, options: EngineOptions): Promise<Engine> {
  return Engine.start(options.wasm ?? (await platform.loadModule()), options);
}

function lastCommit({ manifest }: Snapshot): string | undefined {
  return manifest.commits.at(-1);
}
