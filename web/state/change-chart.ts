import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ChartFields } from "../model/chart.js";

/** Changes that name another analysis replace the chart, as in `withChanges`. */
export type Change = (changes: ChartFields) => void;

/** Changes the chart that a view is drawn from. It is null where the chart is only shown. */
export const ChangeChart = createContext<Change | null>(null);

export function useChangeChart(): Change | null {
  return useContext(ChangeChart);
}
