// All the boards of the open dataset, from both of the places where they are kept.

import { signal } from "@preact/signals";
import { toJson } from "edgefunnel";
import type { Board, BoardEdit } from "edgefunnel/boards";
import { useEffect } from "preact/hooks";
import type { Source } from "../data/source.js";
import { absoluteUrl, address, droppedName } from "../shell/address.js";
import { useDataset } from "../state/dataset.js";
import { tokenFor } from "../state/tokens.js";
import { POLL_MS } from "../state/watch.js";
import { BrowserBoards } from "./browser-boards.js";
import { type BoardListing, type DatasetBoards, datasetBoards, withoutBoards } from "./dataset-boards.js";

export const PLACES = ["dataset", "browser"] as const;
export type Place = (typeof PLACES)[number];

export const PLACE_NAMES: Record<Place, string> = { dataset: "With the dataset", browser: "In this browser only" };

export interface Shelf extends BoardListing {
  /** Why the last read failed. `boards` are then those of the read before. */
  problem?: string;
}

export interface PlacedBoard {
  board: Board;
  place: Place;
}

export class Boards {
  /** The board that a chart was last saved to, or that was last shown. */
  lastUsed: string | undefined;
  /** The chart that is open in the explorer. Its board comes back at that chart. */
  lastEdited: string | undefined;
  /** What the host said of the last save. */
  readonly warnings = signal<string[]>([]);
  readonly writeToken: DatasetBoards["writeToken"];
  readonly #dataset: DatasetBoards;
  readonly #browser: BrowserBoards;
  readonly #shelves = { dataset: signal<Shelf | undefined>(undefined), browser: signal<Shelf | undefined>(undefined) };
  readonly #reads = { started: 0, shown: 0 };

  constructor(dataset: DatasetBoards, browser: BrowserBoards) {
    this.#dataset = dataset;
    this.#browser = browser;
    this.writeToken = dataset.writeToken;
  }

  get isLoaded(): boolean {
    return this.#shelves.dataset.value !== undefined;
  }

  in(place: Place): Shelf {
    return this.#shelves[place].value ?? { boards: [] };
  }

  mayChange(place: Place): boolean {
    return this.in(place).readOnly === undefined;
  }

  /** Those where a new board can go, the best first. */
  get placesToSave(): Place[] {
    return PLACES.filter((place) => place === "browser" || (this.mayChange(place) && !this.in(place).problem));
  }

  find(id: string): PlacedBoard | undefined {
    const all = PLACES.flatMap((place) => this.in(place).boards.map((board) => ({ board, place })));
    return all.find(({ board }) => board.id === id);
  }

  /** It never fails: a shelf has the problem. */
  async refresh(): Promise<void> {
    this.#readBrowser();
    const number = ++this.#reads.started;
    const shelf = await this.#dataset.read().catch((error) => this.#failed("dataset", error));
    // A slow read must not undo what a later one showed.
    if (number < this.#reads.shown) return;
    this.#reads.shown = number;
    this.#show("dataset", shelf);
  }

  /** Whether or not it fails, the boards are then the newest. */
  async edit(place: Place, ...edits: BoardEdit[]): Promise<void> {
    try {
      if (place === "browser") return this.#browser.edit(edits);
      if (!this.#dataset.edit) throw new Error(this.in(place).readOnly);
      this.warnings.value = (await this.#dataset.edit(edits)).warnings ?? [];
    } finally {
      if (place === "browser") this.#readBrowser();
      else await this.refresh();
    }
  }

  #readBrowser(): void {
    try {
      this.#show("browser", this.#browser.read());
    } catch (error) {
      this.#show("browser", this.#failed("browser", error as Error));
    }
  }

  #failed(place: Place, { message }: Error): Shelf {
    return { boards: [], ...this.#shelves[place].peek(), problem: message };
  }

  /** A poll that finds nothing new draws nothing again. */
  #show(place: Place, { boards, readOnly, problem }: Shelf): void {
    const shelf = { boards, readOnly, problem };
    if (toJson(shelf) !== toJson(this.#shelves[place].peek())) this.#shelves[place].value = shelf;
  }
}

const opened = new WeakMap<Source, Boards>();

/** While a component uses them, they follow the saves of colleagues and of other tabs. */
export function useBoards(): Boards {
  const { source } = useDataset();
  const boards = opened.get(source) ?? openBoards(source);
  opened.set(source, boards);

  useEffect(() => {
    const stopped = new AbortController();
    const poll = () => document.hidden || boards.refresh();
    const timer = setInterval(poll, POLL_MS);
    document.addEventListener("visibilitychange", poll, { signal: stopped.signal });
    addEventListener("storage", poll, { signal: stopped.signal });
    boards.refresh();
    return () => {
      clearInterval(timer);
      stopped.abort();
    };
  }, [boards]);
  return boards;
}

function openBoards(source: Source): Boards {
  const url = absoluteUrl(address.peek());
  const browser = new BrowserBoards(url, () => localStorage);
  if (droppedName(url) !== undefined) return new Boards(withoutBoards("A dropped file cannot hold boards"), browser);
  if (!source.can.seeAllRows) return new Boards(withoutBoards("The dataset's boards need a read token"), browser);
  return new Boards(datasetBoards({ url, token: tokenFor(url) }), browser);
}
