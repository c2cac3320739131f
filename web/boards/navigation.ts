import type { BoardChart } from "edgefunnel/boards";
import type { BoardScope } from "../model/board-link.js";
import type { Chart } from "../model/chart.js";
import { fingerprint } from "../model/fingerprint.js";
import type { Route } from "../model/link.js";
import { datasetPart, route } from "../state/route.js";

export function boardRoute(board: string, scope?: BoardScope): Route {
  return { ...datasetPart(route.value), board, scope };
}

/** With no chart, the explorer guesses one. */
export function explorerRoute(chart?: Chart): Route {
  return { ...datasetPart(route.value), ...chart };
}

/** The explorer, with the offer to save back. `chart` is what `entry` holds. */
export function editingRoute(board: string, entry: BoardChart, chart: Chart): Route {
  const editing = { board, chart: entry.id, seen: fingerprint(entry.content), scope: route.value.scope };
  return { ...explorerRoute(chart), editing };
}
