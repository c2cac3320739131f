// The names and colours of a report's nodes.

import type { PathNodeKey, PathsReport, Scalar } from "edgefunnel";
import { counted } from "../model/format.js";
import { matchName } from "../model/match.js";
import type { Paths } from "../model/paths.js";
import { bucketName, stepTitle } from "../model/selection.js";
import { nounOf } from "../model/sides.js";
import type { Reported } from "../state/use-report.js";

export type PathsResult = Reported<Paths, PathsReport>;

export interface NodeNames {
  /** The host that is left out of URLs, such as "https://shop.example". Empty if there is none. */
  origin: string;
  nameOf(node: PathNodeKey): string;
  /** A custom property. A name has one colour wherever it comes. */
  colorOf(node: PathNodeKey): string;
}

const ORIGIN = /^https?:\/\/[^/?#]+(?=\/)/;
const COLORS = 6;

export function namesOf({ columns, paths, direction }: PathsReport): NodeNames {
  const nodes = columns.flat().filter(({ kind }) => kind === "value");
  const values = [...nodes.map(({ value }) => value), ...paths.flatMap((path) => path.values)];
  // Without its host, a URL would look like a value that is only a path.
  const hasBarePath = values.some((value) => String(value).startsWith("/"));
  const [origin = ""] = hasBarePath ? [] : commonest(nodes.map(({ value, count }) => [originOf(value), count]));
  const colored = commonest(nodes.map(({ value, count }) => [value, count])).slice(0, COLORS);

  return {
    origin,
    nameOf({ kind, value }) {
      if (kind === "other") return "All others";
      if (kind === "ended") return direction === "after" ? "Nothing more" : "Nothing before";
      return origin && originOf(value) === origin ? String(value).slice(origin.length) : bucketName({ kind, value });
    },
    colorOf({ kind, value }) {
      if (kind !== "value") return "--line-strong";
      return colored.includes(value) ? `--value-${colored.indexOf(value) + 1}` : "--muted";
    },
  };
}

export function anchorName({ anchor }: Paths): string {
  return "funnel" in anchor ? stepTitle(anchor.funnel, anchor.selection.step) : matchName(anchor);
}

/** A funnel of attempts gives a path for each. */
export function countedPaths({ anchor }: Paths, count: number): string {
  return counted(count, "funnel" in anchor ? nounOf(anchor.funnel) : "user");
}

/** Such as "2 steps after". */
export function columnTitle({ direction }: PathsReport, column: number): string {
  return `${counted(column + 1, "step")} ${direction}`;
}

function originOf(value: Scalar | null): string {
  return ORIGIN.exec(String(value))?.[0] ?? "";
}

/** The distinct items, the one with the largest total first. */
function commonest<Item>(counts: [Item, number][]): Item[] {
  const totals = new Map<Item, number>();
  for (const [item, count] of counts) totals.set(item, (totals.get(item) ?? 0) + count);
  return [...totals].sort((a, b) => b[1] - a[1]).map(([item]) => item);
}
