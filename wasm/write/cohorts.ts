/** The objects of saved cohorts: each a JSON array of user keys, as text. */

import { EdgefunnelError } from "../errors.js";
import { type CohortEntry, cohortKey } from "../manifest/entries.js";
import { describeObject, missingObject } from "../store/describe.js";
import { randomId } from "../store/keys.js";
import type { Session } from "./session.js";

export async function readCohort({ store, io }: Session, cohort: CohortEntry): Promise<string[]> {
  const key = cohortKey(cohort.id);
  const object = await store.read(key, io);
  if (object === null) throw missingObject(store, key);
  const keys = await new Response(object.bytes as BufferSource).json().catch(() => null);
  const isWhole = object.bytes.length === cohort.bytes && Array.isArray(keys) && keys.length === cohort.users;
  if (isWhole && keys.every((user) => typeof user === "string")) return keys;
  throw new EdgefunnelError("corrupt", `The cohort ${describeObject(store, key)} is damaged. Save or delete it again`);
}

export async function storeCohort(session: Session, keys: readonly string[]): Promise<CohortEntry> {
  const id = randomId();
  const bytes = new TextEncoder().encode(JSON.stringify(keys));
  await session.put(cohortKey(id), bytes);
  return { id, bytes: bytes.length, users: keys.length };
}
