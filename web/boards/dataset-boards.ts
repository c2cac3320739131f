// The boards that are stored with a dataset, as each kind of host offers them.

import { EdgefunnelError } from "edgefunnel";
import { BOARDS_KEY, type Board, type BoardEdit, type EditBoardsResult, parseBoards } from "edgefunnel/boards";
import { DEADLINES_MS, fetchWithin } from "../data/deadline.js";
import { callEdge, edgeRoute, isEdgeUrl } from "../data/edge-client.js";
import { AccessDenied } from "../data/source.js";
import { authorization, type HttpConfig } from "../data/store-config.js";
import { cleanToken } from "../model/token.js";
import { keepToken, tokenFor } from "../state/tokens.js";
import { newId } from "./ids.js";

export interface BoardListing {
  boards: Board[];
  /** Why they cannot be changed from this page. */
  readOnly?: string;
}

export interface DatasetBoards {
  read(): Promise<BoardListing>;
  /** Absent where the host takes no saves. */
  edit?(edits: BoardEdit[]): Promise<EditBoardsResult>;
  /** Present where a second token gives the right to save. */
  writeToken?: { isKept(): boolean; enter(pasted: string): Promise<void>; forget(): void };
}

interface RouteAnswer extends BoardListing {
  writable: boolean;
}

/** A static host answers one of these for a file that it does not have. A bucket that hides its keys answers 403. */
const MISSING = [403, 404, 410];

export function withoutBoards(reason: string): DatasetBoards {
  return { read: async () => ({ boards: [], readOnly: reason }) };
}

export function datasetBoards(config: HttpConfig): DatasetBoards {
  if (isEdgeUrl(config.url)) return onWorker(config);
  // Only `serve` fills this in, and only for its own dataset.
  const path = document.querySelector<HTMLMetaElement>('meta[name="edgefunnel-boards"]')?.content;
  const route = { url: fileUrl(config.url, "boards") };
  const isServed = path && route.url.split("?")[0] === new URL(path, document.baseURI).href;
  return isServed
    ? { read: () => callEdge(route, "boards"), edit: (edits) => save(route, edits) }
    : onStaticHost(config);
}

function onWorker(config: HttpConfig): DatasetBoards {
  const route = edgeRoute(config.url, "boards");
  const forget = () => keepToken(route, undefined);
  return {
    async read() {
      const { boards, writable } = await callEdge<RouteAnswer>(config, "boards");
      const maySave = writable || tokenFor(route) !== undefined;
      return { boards, readOnly: maySave ? undefined : "Changing the dataset's boards needs a write token" };
    },
    async edit(edits) {
      try {
        return await save({ ...config, token: tokenFor(route) ?? config.token }, edits);
      } catch (cause) {
        if (!(cause instanceof AccessDenied)) throw cause;
        forget();
        throw new Error("The Worker no longer takes the write token, so nothing was saved.", { cause });
      }
    },
    writeToken: {
      isKept: () => tokenFor(route) !== undefined,
      async enter(pasted) {
        const token = cleanToken(pasted);
        // A save of no edits changes nothing, and is refused as any other would be.
        await save({ ...config, token }, []).catch((error) => {
          if (!(error instanceof AccessDenied)) throw error;
          throw new Error(error.isValidToken ? `That token cannot save. ${error.message}.` : "That token was refused.");
        });
        keepToken(route, token);
      },
      forget,
    },
  };
}

/** An answer may be lost after the save was made. The id makes a second try safe. */
async function save(config: HttpConfig, edits: BoardEdit[]): Promise<EditBoardsResult> {
  const call = { body: { id: newId(), edits }, deadlineMs: DEADLINES_MS.lookup };
  try {
    return await callEdge(config, "boards", call);
  } catch (error) {
    if (!(error instanceof EdgefunnelError && error.code === "store")) throw error;
    return callEdge(config, "boards", call);
  }
}

function onStaticHost(config: HttpConfig): DatasetBoards {
  const readOnly = "The dataset is on a static host, which can only be read";
  return {
    async read() {
      const init = { headers: authorization(config), cache: "no-store" } as const;
      const { ok, status, bytes } = await fetchWithin(DEADLINES_MS.lookup, fileUrl(config.url, BOARDS_KEY), init);
      const text = new TextDecoder().decode(bytes);
      // Some hosts answer every unknown path with their page.
      if (MISSING.includes(status) || (ok && /^\s*</.test(text))) return { boards: [], readOnly };
      if (!ok) throw new EdgefunnelError("store", `The host answered ${status} for ${BOARDS_KEY}`);
      return { boards: parseBoards(text, BOARDS_KEY).boards, readOnly };
    },
  };
}

/** It keeps the query, which may hold a token. */
function fileUrl(dataset: string, name: string): string {
  const url = new URL(dataset);
  url.pathname = url.pathname.replace(/\/*$/, `/${name}`);
  return url.href;
}
