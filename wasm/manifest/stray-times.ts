// A funnel is by default as of the dataset's newest time, so one event with a wrong date ends every pending attempt.

import { sum } from "../base/lists.js";
import type { TimeUnit } from "../base/schema.js";
import { formatInstant } from "../base/time-text.js";
import { DAY_NANOS, NANOS_IN, timeUnitOf } from "../base/time-units.js";
import { SEGMENTS } from "./kinds.js";
import type { Snapshot } from "./snapshot.js";

/** Local times that were read as UTC are up to 14 hours ahead. */
const MAX_LEAD_NANOS = DAY_NANOS;
const MAX_GAP_NANOS = 365n * DAY_NANOS;
/** More late rows than this share are taken for a dataset that was resumed. */
const MAX_STRAY_SHARE = 0.01;

export function isFuture(time: bigint, unit: TimeUnit, now = Date.now()): boolean {
  return time * NANOS_IN[unit] > BigInt(now) * NANOS_IN.ms + MAX_LEAD_NANOS;
}

/**
 * A sentence on why the newest time looks wrong: it is in the future, or nearly all rows are over a year older.
 * Reads only the manifest, so all the rows under a sub-manifest count as being as late as its latest.
 */
export function describeStrayTime(snapshot: Snapshot): string | undefined {
  const time = snapshot.totals.maxTime;
  if (time === null) return undefined;
  const unit = timeUnitOf(snapshot.layout);
  const dated = () => `The newest event is dated ${formatInstant(time, unit)}`;
  if (isFuture(time, unit)) return `${dated()}, in the future.`;

  const { entries, lists } = snapshot.manifest.segments;
  const yearBefore = time - MAX_GAP_NANOS / NANOS_IN[unit];
  if ((snapshot.totals.minTime ?? time) >= yearBefore) return undefined;
  const late = [...entries.map(SEGMENTS.summarize), ...lists].filter(
    ({ maxTime = 0 }) => BigInt(maxTime) >= yearBefore,
  );
  const lateRows = sum(late, ({ records }) => records);
  const earlyRows = snapshot.totals.rows - lateRows;
  const isStray = lateRows < earlyRows && lateRows <= Math.max(1, earlyRows * MAX_STRAY_SHARE);
  return isStray ? `${dated()}, more than a year after nearly all others.` : undefined;
}
