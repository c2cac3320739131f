// Time zones. A chart has one, which its dates, periods, lists and exports all follow.

import { EdgefunnelError, parseInstant } from "edgefunnel";

export const UTC = "UTC";

/** A zone such as "+08:00" or "GMT-5". A spec may name one, but not every browser's Intl takes it. */
const FIXED_OFFSET = /^(?:GMT|UTC)?[+-]/;
const OFFSET = /GMT([+−-])(\d\d):(\d\d)(?::(\d\d))?/;

const offsetFormats = new Map<string, Intl.DateTimeFormat>();

/** Of any analysis. */
export function zoneOf({ timeZone = UTC }: { timeZone?: string }): string {
  return timeZone;
}

export function browserZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

export function isFixedOffset(zone: string): boolean {
  return FIXED_OFFSET.test(zone);
}

/** Throws for a zone in which no time could be shown. `path` is where the spec names it. */
export function checkZone(zone: string | undefined, path = ["timeZone"]): void {
  try {
    offsetMs(0, zone ?? UTC);
  } catch (cause) {
    const reason = `must be a name such as "Europe/Berlin", and this browser does not know "${zone}"`;
    throw new EdgefunnelError("spec", `${path.join(".")} ${reason}`, { reason, path, cause });
  }
}

/** How far the zone's clocks are ahead of UTC at an instant. */
export function offsetMs(ms: number, zone: string): number {
  if (zone === UTC) return 0;
  if (isFixedOffset(zone)) return -instantMs("1970-01-01", zone);
  const format =
    offsetFormats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  offsetFormats.set(zone, format);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(format.format(ms)) ?? [];
  const size = (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
  return sign === "+" ? size : -size;
}

/** Such as "+05:30". */
export function formatOffset(offset: number): string {
  return (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

/** Text that names no offset is read in the zone. NaN if it is no instant. */
export function instantMs(text: string, zone: string): number {
  const nanos = parseInstant(text, zone);
  return nanos === undefined ? Number.NaN : Number(nanos / 1_000_000n);
}
