// What a chart's rows are by, in the one form that the page edits: always an object.

import type { BreakdownBy, BreakdownSpec } from "edgefunnel";

/** Has `expression`, or `column`: a name or a list of names. Only a funnel's has the other two. */
export type Breakdown = BreakdownBy & Pick<BreakdownSpec, "step" | "attribution">;

export function breakdownOf(given: string | Breakdown | undefined): Breakdown | undefined {
  return typeof given === "string" ? { column: given } : (given ?? undefined);
}

/** A column's name alone, if there is no more to say. */
export function shortBreakdown(breakdown: Breakdown | undefined): string | Breakdown | undefined {
  const { column, ...rest } = breakdown ?? {};
  const isPlain = typeof column === "string" && Object.values(rest).every((field) => field === undefined);
  return isPlain ? column : breakdown;
}

/** Empty for an expression. */
export function breakdownColumns({ column = [] }: Breakdown): string[] {
  return [column].flat();
}

export function breakdownName(breakdown: Breakdown): string {
  return breakdown.expression ?? breakdownColumns(breakdown).join(", ");
}
