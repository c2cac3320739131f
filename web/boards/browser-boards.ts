// The boards that stay in this browser, in the form of a dataset's own. Funnels that version 0.1 saved appear among them.

import { toJson } from "edgefunnel";
import {
  applyEdits,
  BOARD_LIMITS,
  type Board,
  type BoardChart,
  type BoardEdit,
  type BoardsFile,
  noBoards,
  parseBoards,
} from "edgefunnel/boards";
import * as v from "valibot";
import { parseChartField, STORED_FIELDS } from "../model/chart.js";
import { fingerprint } from "../model/fingerprint.js";

const BOARDS_PREFIX = "edgefunnel:boards:";
/** Version 0.1 put the dataset's URL after it, exactly as it was typed. These keys are only read, so it still works. */
const FUNNELS_PREFIX = "edgefunnel:saved:";
const LOOPBACK = /^(?:localhost|127\.0\.0\.1|\[::1\])$/;

const funnelShape = v.object({ name: v.string(), fragment: v.pipe(v.string(), v.startsWith("#")) });

interface BrowserFile extends BoardsFile {
  /** The ids that saved funnels were given, so that one that has been removed or moved does not come back. */
  carried?: string[];
}

/** The same for every way to write a dataset's URL: with a token, a trailing slash, or another port of this machine. */
function datasetKey(url: string): string {
  if (!/^https?:/.test(url) || !URL.canParse(url)) return url;
  const { host, hostname, pathname } = new URL(url);
  const folder = pathname.replace(/\/manifest\.json$/, "").replace(/\/+$/, "");
  return (LOOPBACK.test(hostname) ? "localhost" : host) + folder;
}

export class BrowserBoards {
  readonly #dataset: string;
  readonly #storage: () => Storage;

  /** Even naming a blocked storage throws, so `storage` is a function. */
  constructor(datasetUrl: string, storage: () => Storage) {
    this.#dataset = datasetKey(datasetUrl);
    this.#storage = storage;
  }

  /** It writes nothing, so saved funnels show even when the storage is full. */
  read(): BrowserFile {
    const items = this.#items();
    const text = items.get(BOARDS_PREFIX + this.#dataset);
    const file = text === undefined ? noBoards() : parseBoards(text, "What this browser has stored");
    const lists = [...items].filter(([key]) => {
      return key.startsWith(FUNNELS_PREFIX) && datasetKey(key.slice(FUNNELS_PREFIX.length)) === this.#dataset;
    });
    return lists.flatMap(([, list]) => chartsOfFunnels(list)).reduce(carryOver, file);
  }

  /** It reads first, since another tab may have saved. */
  edit(edits: readonly BoardEdit[]): void {
    const file = applyEdits(this.read(), edits);
    try {
      this.#storage().setItem(BOARDS_PREFIX + this.#dataset, toJson({ ...file, revision: file.revision + 1 }));
    } catch (cause) {
      const isFull = (cause as Error).name === "QuotaExceededError";
      const problem = isFull ? "This browser's storage is full" : "This browser blocks the page's storage";
      throw new Error(`${problem}, so nothing was saved in it. A chart's link keeps the chart too.`, { cause });
    }
  }

  /** In order of key, so that every tab carries funnels over alike. */
  #items(): Map<string, string> {
    try {
      const storage = this.#storage();
      const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index) as string);
      const own = keys.filter((key) => key.startsWith(BOARDS_PREFIX) || key.startsWith(FUNNELS_PREFIX));
      return new Map(own.sort().map((key) => [key, storage.getItem(key) as string]));
    } catch {
      return new Map();
    }
  }
}

/** Leaves out what version 0.1 could not have opened either. */
function chartsOfFunnels(text: string): BoardChart[] {
  const list = orUndefined(() => JSON.parse(text));
  return (Array.isArray(list) ? list : []).flatMap((funnel) => orUndefined(() => chartOfFunnel(funnel)) ?? []);
}

/** The link's fields are kept as they are, except those that are no part of a chart: `src` may hold a token. */
function chartOfFunnel(funnel: unknown): BoardChart {
  const { name, fragment } = v.parse(funnelShape, funnel);
  const fields = [...new URLSearchParams(fragment.slice(1))].filter(([field]) => STORED_FIELDS.includes(field));
  const content = Object.fromEntries(fields.map(([field, text]) => [field, parseChartField(field, text)]));
  return {
    id: fingerprint([name, content]),
    name: name.trim().slice(0, BOARD_LIMITS.nameLength) || "Funnel",
    content: v.parse(v.looseObject({ spec: v.looseObject({}) }), content),
  };
}

function carryOver(file: BrowserFile, chart: BoardChart): BrowserFile {
  const { carried = [] } = file;
  if (carried.includes(chart.id)) return file;
  const board = boardWithRoom(file.boards, 1);
  const filled = { ...board, charts: [...board.charts, chart] };
  const index = file.boards.indexOf(board);
  const boards = index < 0 ? [...file.boards, filled] : file.boards.map((one) => (one === board ? filled : one));
  return { ...file, boards, carried: [...carried, chart.id] };
}

function boardWithRoom(boards: Board[], number: number): Board {
  const id = `saved-funnels-${number}`;
  const board = boards.find((one) => one.id === id);
  if (!board) return { id, name: number === 1 ? "Saved funnels" : `Saved funnels ${number}`, charts: [] };
  return board.charts.length < BOARD_LIMITS.chartsOnBoard ? board : boardWithRoom(boards, number + 1);
}

function orUndefined<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
