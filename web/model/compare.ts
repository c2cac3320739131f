// Starts and ends a comparison. Ending one gives back the funnel that it started from.

import { type DatasetInfo, toJson } from "edgefunnel";
import type { Condition, Filter } from "./conditions.js";
import { addDays, boundsOf, type DateRange, dayOf, isMidnight, timeBack, toRange } from "./dates.js";
import { durationMs, durationOfMs } from "./duration.js";
import type { Funnel } from "./funnel.js";
import type { Compare } from "./sides.js";
import { DAY_MS, unitOf } from "./time.js";
import { zoneOf } from "./zone.js";

interface Compared {
  funnel: Funnel;
  compare: Compare | undefined;
}

/** Each side's whole filter is the shared conditions, and then its own. */
export interface Segments {
  shared?: Filter;
  a?: Filter;
  b?: Filter;
}

export function segmentsOf(ofA: Filter = [], ofB: Filter = []): Segments {
  const isIn = (filter: Filter, condition: Condition) => filter.some((own) => toJson(own) === toJson(condition));
  return {
    shared: unlessEmpty(ofA.filter((condition) => isIn(ofB, condition))),
    a: unlessEmpty(ofA.filter((condition) => !isIn(ofB, condition))),
    b: unlessEmpty(ofB.filter((condition) => !isIn(ofA, condition))),
  };
}

export function withSegments(funnel: Funnel, { shared = [], a = [], b = [] }: Segments): Compared {
  return {
    funnel: { ...funnel, where: unlessEmpty([...shared, ...a]) },
    compare: { by: "segment", where: unlessEmpty([...shared, ...b]) },
  };
}

export function withoutComparison(funnel: Funnel, compare: Compare | undefined): Funnel {
  if (compare?.by === "segment") return { ...funnel, where: segmentsOf(funnel.where, compare.where).shared };
  return compare?.split !== undefined && compare.split === funnel.from ? { ...funnel, from: undefined } : funnel;
}

/** Compares the funnel's days with as many before them. If it has no first day, its days are split in half. */
export function withPeriodBefore(funnel: Funnel, info: DatasetInfo): Compared {
  const bounds = boundsOf(funnel, info);
  if (funnel.from !== undefined || !bounds) return { funnel, compare: { by: "period", ...periodBefore(funnel, info) } };
  const half = Math.max(1, Math.floor(Math.round((bounds.end - bounds.start) / DAY_MS) / 2));
  const split = addDays(dayOf(bounds.end, zoneOf(funnel)), -half);
  const later = { ...funnel, from: split };
  return { funnel: later, compare: { by: "period", ...periodBefore(later, info), split } };
}

function periodBefore(funnel: Funnel, info: DatasetInfo): DateRange {
  const { from, to } = funnel;
  const [fromBack, toBack] = [timeBack(from), to === undefined ? "0s" : timeBack(to)];
  if (fromBack && toBack) {
    const unit = unitOf(info);
    return { from: `-${durationOfMs(2 * durationMs(fromBack, unit) - durationMs(toBack, unit))}`, to: from };
  }
  const bounds = boundsOf(funnel, info);
  if (!bounds || bounds.start >= bounds.end) return {};
  const { start, end } = bounds;
  const zone = zoneOf(funnel);
  if (!isMidnight(start, zone) || !isMidnight(end, zone)) return toRange({ start: 2 * start - end, end: start }, zone);
  // Whole days, though the clocks may change on one of them.
  const first = dayOf(start, zone);
  return { from: addDays(first, -Math.round((end - start) / DAY_MS)), to: first };
}

function unlessEmpty(filter: Filter): Filter | undefined {
  return filter.length > 0 ? filter : undefined;
}
