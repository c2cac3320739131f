// The users behind one of a funnel's numbers.

import type { Scalar, Ticks } from "../../base/schema.js";
import { type Asker, selectFrom, type UserList } from "../analysis.js";
import type { BucketValue } from "../breakdown.js";
import { encodeFunnel } from "./encoding.js";
import { checkSelection, partOf, selectChains } from "./selection.js";
import { type CheckedSpec, zoneOf } from "./spec.js";
import { requiredSteps } from "./steps.js";
import type { FunnelReport } from "./types.js";

type AccountChain = [unit: Scalar, depth: number, pending: boolean, start: Ticks];

export async function funnelUsers(
  spec: CheckedSpec,
  given: unknown,
  report: () => Promise<FunnelReport<BucketValue>>,
  ask: Asker,
): Promise<UserList> {
  const selection = checkSelection(spec, given);
  const chains = await selectChains(spec, selection, report);
  const engineSpec = encodeFunnel(spec, partOf(spec, selection));
  const timeZone = zoneOf(spec);
  if (spec.unit?.column !== undefined) {
    const { rows } = await ask(
      engineSpec,
      selectFrom(chains, 'SELECT "unit", "depth", "pending", "start"', "ORDER BY 4, 2"),
    );
    return { ...membersOf(spec, rows as AccountChain[]), count: rows.length, timeZone };
  }
  const required = requiredSteps(spec.steps);
  const hasOptionalSteps = required.length < spec.steps.length;
  return {
    spec: engineSpec,
    ...chains,
    columns: [{ name: "depth" }, { name: "pending", isBoolean: true }, { name: "start" }],
    order: [{ name: "start" }, { name: "depth", descending: true }],
    ownColumns: hasOptionalSteps ? ["depth", "pending", "start"] : undefined,
    instants: ["start"],
    timeZone,
    toUser(user, id, rows, row) {
      return {
        user,
        id,
        depth: required[(rows.integer(row, 1) as number) - 1] as number,
        pending: rows.integer(row, 2) !== 0,
        start: rows.integer(row, 3),
      };
    },
  };
}

/** Lists are read shard by shard, and an account's chain needs all shards. So the accounts are found first. */
function membersOf(spec: CheckedSpec, rows: AccountChain[]): UserList {
  // Of an account's several attempts, this keeps the last.
  const chains = [...new Map(rows.map((chain) => [chain[0], chain])).values()];
  const required = requiredSteps(spec.steps);
  const steps = spec.steps.map(({ event, where, label }) => ({ event, where, label }));
  const rowsOfSteps = { steps, order: "sequential" as const, exclude: [], breakdown: undefined };
  return {
    spec: encodeFunnel({ ...spec, ...rowsOfSteps }),
    table: { name: "members", accounts: chains.map(([account]) => account) },
    conditions: [["TRUE"]],
    columns: [{ name: "account" }],
    order: [{ name: "account" }],
    ownColumns: ["depth", "pending", "start", "unit"],
    instants: ["start"],
    toUser(user, id, members, row) {
      const [unit, depth, pending, start] = chains[(members.integer(row, 1) as number) - 1] as AccountChain;
      return { user, id, depth: required[depth - 1] as number, pending, start, unit };
    },
  };
}
