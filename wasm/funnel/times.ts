import { NANOS_IN } from "../input/time/units.js";
import type { Layout } from "../manifest/entries.js";
import type { TimeUnit } from "../schema.js";
import type { Ticks } from "./types.js";

/** Each with its length in nanoseconds. */
const UNITS: [string, number][] = [
  ["d", 86_400e9],
  ["h", 3600e9],
  ["min", 60e9],
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

export function timeUnitOf({ columns, roles }: Layout): TimeUnit | null {
  return columns.find(({ name }) => name === roles.time)?.unit ?? null;
}

/** For people, cut to its two largest units: "2 h 5 min". */
export function formatDuration(duration: Ticks, unit: TimeUnit | null): string {
  if (unit === null) return String(typeof duration === "number" ? Math.round(duration) : duration);
  const nanos = Number(duration) * Number(NANOS_IN[unit]);
  const first = UNITS.findIndex(([, size]) => nanos >= size);
  if (first < 0) return "0 s";
  let rest = nanos;
  const parts = UNITS.slice(first, first + 2).map(([name, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count > 0 ? `${count} ${name}` : "";
  });
  return parts.join(" ").trim();
}
