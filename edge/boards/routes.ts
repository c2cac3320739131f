// The dashboard's boards. They are for tokens that see every row: a chart's name or filter may be about any customer.

import { BOARD_LIMITS, type BoardEdit, editBoards, readBoards } from "edgefunnel/boards";
import type { Access } from "../http/auth.js";
import { readJsonObject, refuseUnknown } from "../http/body.js";
import { jsonResponse } from "../http/responses.js";
import { r2Store } from "../store/r2-store.js";

/** An edit may hold both the old and the new form of what it changes. */
const MAX_BODY_BYTES = 2 * BOARD_LIMITS.bytes;

export async function serveBoards(bucket: R2Bucket, name: string, { scopes }: Access): Promise<Response> {
  return jsonResponse({ ...(await readBoards(r2Store(bucket, name))), writable: scopes.includes("write") });
}

/** The answer holds no board, since a token that may write need not be one that may read. */
export async function saveBoards(request: Request, bucket: R2Bucket, name: string): Promise<Response> {
  const body = await readJsonObject(request, MAX_BODY_BYTES);
  refuseUnknown("field", Object.keys(body), ["id", "edits"]);
  const options = { id: body.id as string | undefined };
  return jsonResponse(await editBoards(r2Store(bucket, name), body.edits as BoardEdit[], options));
}
