// A report of paths as nodes and ribbons, with the anchor as the first column. Nothing here knows a pixel.

import type { PathNode, PathNodeKey, PathsReport, PathsSelection } from "edgefunnel";

export interface Node extends PathNode {
  /** The anchor's is 0. */
  column: number;
  index: number;
  selection: PathsSelection;
}

export interface Ribbon {
  /** The end that is nearer to the anchor. */
  from: Node;
  to: Node;
  count: number;
  /** The counts of the ribbons above it, at each end. */
  above: { from: number; to: number };
  selection: PathsSelection;
}

export interface Diagram {
  columns: Node[][];
  /** `ribbons[i]` joins `columns[i]` to `columns[i + 1]`. */
  ribbons: Ribbon[][];
}

/** It stops at the first column that no path reaches. */
export function diagramOf(report: PathsReport): Diagram {
  const firstEmpty = report.columns.findIndex((nodes) => nodes.every(({ kind }) => kind === "ended"));
  const reached = firstEmpty < 0 ? report.columns : report.columns.slice(0, firstEmpty + 1);
  const anchor: Node = { kind: "value", value: null, count: report.entered, column: 0, index: 0, selection: {} };
  const others = reached.map((nodes, column) => {
    return nodes.map((node, index) => ({
      ...node,
      column: column + 1,
      index,
      selection: { column, node: keyOf(node) },
    }));
  });
  const columns: Node[][] = [[anchor], ...others];

  const ribbons = others.map((targets, gap) => {
    const links = report.links[gap - 1] ?? targets.map(({ count }, to) => ({ from: 0, to, count }));
    const stacked = new Map<Node, number>();
    const stack = (node: Node, count: number) => {
      const above = stacked.get(node) ?? 0;
      stacked.set(node, above + count);
      return above;
    };
    // In this order, no two ribbons of one node cross.
    const sorted = links.toSorted((a, b) => a.from - b.from || a.to - b.to);
    return sorted.map(({ count, ...ends }): Ribbon => {
      const [from, to] = [columns[gap]?.[ends.from], targets[ends.to]] as [Node, Node];
      const selection = from === anchor ? to.selection : { ...from.selection, next: keyOf(to) };
      return { from, to, count, above: { from: stack(from, count), to: stack(to, count) }, selection };
    });
  });
  return { columns, ribbons };
}

function keyOf({ kind, value }: PathNodeKey): PathNodeKey {
  return { kind, value };
}
