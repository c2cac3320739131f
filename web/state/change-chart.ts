import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { FunnelChart } from "../model/funnel-chart.js";

export type Change = (changes: Partial<FunnelChart>) => void;

/** Changes the chart that a view is drawn from. It is null where the chart is only shown. */
export const ChangeChart = createContext<Change | null>(null);

export function useChangeChart(): Change | null {
  return useContext(ChangeChart);
}
