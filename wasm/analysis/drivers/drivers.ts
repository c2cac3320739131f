// What goes with getting from one step of a funnel to the next. engine/analysis/drivers counts, and this tests.

import { Field } from "../../base/field.js";
import type { Scalar, Ticks } from "../../base/schema.js";
import { timeUnitOf } from "../../base/time-units.js";
import type { Snapshot } from "../../manifest/snapshot.js";
import type { RunReport } from "../../query/results.js";
import type { AnalysisRules, Condition, EngineSpec, UserList } from "../analysis.js";
import { encodeFunnel } from "../funnel/encoding.js";
import { type CheckedSpec, checkSpec } from "../funnel/spec.js";
import { checkRequiredStep, engineNumber } from "../funnel/steps.js";
import { asOfIn, CHAIN_RULES, fieldsOfKey, refuseOtherRules, timedUsers } from "../library.js";
import { COLUMN, checkDuration, ifGiven } from "../spec-fields.js";
import { differenceInterval, twoProportionP } from "../statistics.js";
import { adjustForFalseDiscoveries } from "./false-discoveries.js";
import type { Driver, DriverSide, DriversReport, DriversSpec } from "./types.js";

interface CheckedDrivers extends DriversSpec {
  spec: CheckedSpec;
  step: number;
  columns: string[];
}

interface DriversReply extends Pick<DriversReport, "total" | "open" | "untested" | "lookback"> {
  /** `column` is an index, or null for an event. */
  candidates: ({ column: number | null; value: Scalar } & DriverSide)[];
  asOf: Ticks;
}

const MAX_COLUMNS = 32;
const NOTE = "These are associations, not causes: users who differ in one thing may differ in others too.";

export const drivers: AnalysisRules<DriversSpec, CheckedDrivers, DriversReply, DriversReport> = {
  check,
  encode,
  decode,
  users,
};

function check(given: unknown): CheckedDrivers {
  const fields = Field.spec(given).record(["spec", "step", "lookback", "columns"]);
  if (!fields.spec.isRecord) fields.spec.refuse("a funnel's spec");
  const spec = checkFunnel(Field.spec(fields.spec.value));
  const columns = fields.columns.optional?.list(`a list of up to ${MAX_COLUMNS} columns`, 0, MAX_COLUMNS) ?? [];
  return {
    spec,
    step: checkRequiredStep(fields.step, spec.steps, 1, spec.steps.length - 1) ?? 1,
    lookback: ifGiven(fields.lookback, checkDuration),
    // A column that was tested twice would change the others' adjusted p.
    columns: [...new Set(columns.map((column) => column.text(COLUMN)))],
  };
}

/** Errors name the funnel's own fields, as they do for the funnel. */
function checkFunnel(field: Field): CheckedSpec {
  const spec = checkSpec(field.value);
  refuseOtherRules(field, CHAIN_RULES, "drivers compare users by their one chain");
  const { steps, order, count } = fieldsOfKey(field, ["steps", "order", "count"]);
  if (spec.steps.length === 1) steps.refuse("a list of 2 or more steps for drivers");
  if (spec.order === "any") order.refuse('"sequential" or "strict" for drivers, which need one step to follow another');
  if (spec.count !== "users") count.refuse(`"users" for drivers, since one user's attempts are not independent`);
  return spec;
}

function encode({ spec, step, lookback, columns }: CheckedDrivers): EngineSpec {
  const { fields, users, isAsOfNewestTime } = encodeFunnel(spec);
  const events = spec.steps.flatMap(({ event = [] }) => event);
  const own = events.length > 0 ? { event: events } : undefined;
  return {
    name: "drivers",
    isInLibrary: true,
    fields: { ...fields, step: engineNumber(spec.steps, step), lookback, columns, own },
    users,
    isAsOfNewestTime,
  };
}

function decode(reply: DriversReply, asked: CheckedDrivers, snapshot: Snapshot): Omit<DriversReport, keyof RunReport> {
  const { total, open, candidates, untested, lookback } = reply;
  const { spec, step, columns } = asked;
  const tested = candidates.map(({ column, value, ...own }): Driver => {
    const without = { users: total.users - own.users, converted: total.converted - own.converted };
    return {
      ...(column === null ? { event: value } : { column: columns[column], value }),
      with: own,
      without,
      difference: own.converted / own.users - without.converted / without.users,
      interval: differenceInterval(own, without),
      p: twoProportionP(own, without),
    };
  });
  const [from, to] = spec.steps.slice(step - 1).filter(({ optional }) => !optional);
  const adjusted = adjustForFalseDiscoveries(tested.map(({ p }) => p));
  const ranked = tested.map((driver, index) => ({ ...driver, p: adjusted[index] as number }));
  ranked.sort((a, b) => a.p - b.p || Math.abs(b.difference) - Math.abs(a.difference));
  return {
    total,
    open,
    drivers: ranked,
    untested,
    steps: [from?.label, to?.label] as [string, string],
    lookback,
    note: NOTE,
    asOf: asOfIn(reply, spec, snapshot),
    timeUnit: timeUnitOf(snapshot.layout),
  };
}

async function users(asked: CheckedDrivers, selection: unknown): Promise<UserList> {
  const fields = Field.option("selection", selection).record(["driver", "side", "outcome"]);
  const outcome = fields.outcome.optional?.choice(["converted", "dropped", "open"]);
  const conditions: Condition[] = [outcome ? ['"converted" = ?', outcome === "converted"] : ["TRUE"]];
  const listOf = (settings: { event?: Scalar; column?: number }) => {
    const table = { name: "anchors", open: outcome === "open" || undefined, ...settings };
    return timedUsers(encode(asked), table, conditions, asked.spec.timeZone);
  };
  if (!fields.driver.optional) {
    fields.side.optional?.refuse('left out where there is no "driver"');
    return listOf({});
  }
  const hasIt = fields.side.optional?.choice(["with", "without"]) !== "without";
  const { event, column, value } = fieldsOfKey(fields.driver, ["event", "column", "value"]);
  if (!column.optional) {
    conditions.push(['"has_event" = ?', hasIt]);
    return listOf({ event: event.scalar('an event name where there is no "column"') });
  }
  const index = asked.columns.indexOf(column.value as string);
  if (index < 0) column.refuse(`one of the spec's "columns"`);
  conditions.push(['COALESCE("value" = ?, FALSE) = ?', value.scalar("a value"), hasIt]);
  return listOf({ column: index });
}
