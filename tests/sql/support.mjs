import assert from "node:assert/strict";
import { test } from "node:test";

/** One column of each type. Ann buys; Bob stops at the cart; Cyd never starts. */
export const SHOP_CSV = `user_id,ts,event_name,city,quantity,price,paid,device.category
ann,2026-01-31T08:00:00Z,view,Oslo,1,1.5,false,mobile
ann,2026-01-31T08:10:00Z,cart,Oslo,2,20.25,,mobile
ann,2026-01-31T08:30:00Z,buy,Oslo,2,20.25,true,desktop
bob,2026-02-01T23:30:00Z,view,São Paulo,,3,,desktop
bob,2026-02-02T01:00:00Z,cart,,-7,,false,desktop
cyd,2026-04-15T12:00:00Z,help,100%_sure,0,0.5,,mobile
`;

export const STEPS = "event_name = 'view', event_name = 'cart', event_name = 'buy'";

export function listOf(length, make) {
  return Array.from({ length }, (_, index) => make(index));
}

/** The answer by way of a partial state for each segment. */
export async function mergedRows(dataset, sql) {
  const { segments } = await dataset.info();
  const states = await Promise.all(
    segments.map(async ({ id }) => (await dataset.partial(sql, { segments: [id] })).state),
  );
  return (await dataset.merge(sql, states.reverse())).rows;
}

/** Registers a test for each `[sql, rows, params]`. */
export function testRows(dataset, cases) {
  for (const [sql, rows, params] of cases) {
    test(sql, async () => assert.deepEqual((await dataset.query(sql, { params })).rows, rows));
  }
}
