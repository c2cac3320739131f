// What every analysis has: which events and users it looks at, and when.

import type { AnyFunnelSpec } from "edgefunnel";
import type { Filter } from "./conditions.js";
import { type Funnel, funnelOf, toSpec } from "./funnel.js";

type Field = "where" | "from" | "to" | "asOf" | "timeZone" | "cohort";

export type Scope = Pick<Funnel, Field>;
type ScopeFields = Partial<Record<Field, unknown>>;

/** Every field is present, so that spreading the result replaces a whole scope. */
export function scopeIn<Given extends ScopeFields>(given: Given): { [Name in Field]: Given[Name] } {
  const { where, from, to, asOf, timeZone, cohort } = given;
  return { where, from, to, asOf, timeZone, cohort };
}

/** These fields mean the same in every spec, so they are read and written as those of a funnel of any event. */
export function funnelOfScope(scope: Scope): Funnel {
  return { steps: [{ event: [] }], window: "1d", ...scopeIn(scope) };
}

export function readScope(spec: ScopeFields, filters: readonly Filter[]): Scope {
  return scopeIn(funnelOf({ ...toSpec(funnelOfScope({})), ...scopeIn(spec) } as AnyFunnelSpec, filters));
}

export function scopeSpec(scope: Scope) {
  return scopeIn(toSpec(funnelOfScope(scope)));
}
