// What the drivers of a funnel's chart ask.

import type { DriverKey, DriversSpec, Ticks } from "edgefunnel";
import { breakdownColumns } from "./breakdown.js";
import { type Funnel, requiredSteps, toSpec } from "./funnel.js";
import type { FunnelChart } from "./funnel-chart.js";
import { valueName } from "./selection.js";

export interface DriversQuery {
  step: number;
  lookback?: Ticks | string;
  columns: string[];
}

/** Until columns are chosen, they are those of the breakdown. */
export function driversQuery({ funnel, step, drivers = {} }: FunnelChart): DriversQuery {
  const { lookback, columns = funnel.breakdown ? breakdownColumns(funnel.breakdown) : [] } = drivers;
  return { step: stepsWithDrivers(funnel).find((number) => number === step) ?? 1, lookback, columns };
}

/** Drivers refuse the fields that are left out here. None of them changes who gets how far. */
export function driversSpec(funnel: Funnel, query: DriversQuery): { analysis: "drivers" } & DriversSpec {
  const spec = toSpec({ ...funnel, breakdown: undefined, trend: undefined, experiment: undefined });
  return { analysis: "drivers", spec, ...query };
}

/** The required steps, but for the last. */
export function stepsWithDrivers(funnel: Funnel): number[] {
  return requiredSteps(funnel).slice(0, -1);
}

export function driverName({ event, column, value = "" }: DriverKey): string {
  return column === undefined ? String(event) : `${column} = ${valueName(value)}`;
}
