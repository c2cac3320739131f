// Numbers as people read them, in the reader's locale.

const COUNT = new Intl.NumberFormat();
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact", maximumFractionDigits: 1 });
const PERCENT = new Intl.NumberFormat(undefined, { style: "percent", minimumFractionDigits: 1 });
const ROUND_PERCENT = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 3 });
const POINTS = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1, signDisplay: "exceptZero" });
const DECIMAL = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const CENTS = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const SMALL = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];
const MIN_RATE_SHOWN = 0.001;

export const NOTHING = "–";

export function formatCount(count: number | bigint): string {
  return COUNT.format(count);
}

export function formatCompact(count: number): string {
  return COMPACT.format(count);
}

/** A sum is mostly of money, so a fraction has two digits. */
export function formatSum(sum: number | bigint | null | undefined): string {
  if (sum === null || sum === undefined) return NOTHING;
  if (typeof sum === "bigint" || Number.isInteger(sum)) return COUNT.format(sum);
  return (Math.abs(sum) < 0.1 ? SMALL : CENTS).format(sum);
}

/** In English, as the sentences around it are. */
export function listed(items: readonly string[], type: Intl.ListFormatType = "conjunction"): string {
  return new Intl.ListFormat("en-GB", { type }).format(items);
}

export function capitalized(text: string): string {
  return text.replace(/^./, (letter) => letter.toUpperCase());
}

/** The noun's plural must end in a plain "s", or in "ies" for a "y" after a consonant. */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${count === 1 ? noun : `${noun.replace(/([^aeiou])y$/, "$1ie")}s`}`;
}

/** Shows 0% and 100% only for exactly that. */
export function formatRate(rate: number | null): string {
  if (rate === null) return NOTHING;
  if (rate === 0 || rate === 1) return formatRoundRate(rate);
  if (rate < MIN_RATE_SHOWN) return `<${PERCENT.format(MIN_RATE_SHOWN)}`;
  if (rate > 1 - MIN_RATE_SHOWN) return `>${PERCENT.format(1 - MIN_RATE_SHOWN)}`;
  return PERCENT.format(rate);
}

/** For a rate that has few digits, such as one on an axis. */
export function formatRoundRate(rate: number): string {
  return ROUND_PERCENT.format(rate);
}

/** The difference of two rates, in percentage points. */
export function formatPoints(difference: number): string {
  return `${POINTS.format(difference * 100)} pts`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), BYTE_UNITS.length - 1);
  return `${DECIMAL.format(bytes / 1000 ** power)} ${BYTE_UNITS[power]}`;
}

export function ratio(part: number, total: number): number | null {
  return total === 0 ? null : part / total;
}
