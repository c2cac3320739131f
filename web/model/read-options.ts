// How to read a dropped file: the options that the page has a field for, and its words for them.

import type { Advice, Wording } from "edgefunnel";
import type { BuildOptions } from "edgefunnel/write";

/** The options of a build that can be posted to a worker, and the profiles to set after it. */
export type ReadOptions = Omit<BuildOptions, "wasm" | "signal" | "wording" | "onProgress" | "links"> & {
  links?: File[];
  profiles?: File[];
  /** The id column of `profiles`. */
  key?: string;
};

export const PRESETS: Record<NonNullable<ReadOptions["from"]>, string> = {
  amplitude: "Amplitude",
  ga4: "Google Analytics 4",
  mixpanel: "Mixpanel",
  posthog: "PostHog",
  segment: "Segment",
  snowplow: "Snowplow",
};

export const USUAL_FIELDS = {
  user: "User column",
  anonymous: "Anonymous id column",
  time: "Time column",
  event: "Event column",
  timeFormat: "Time format",
} as const;

export const RARE_FIELDS = {
  timeUnit: "Unit of times",
  timeZone: "Zone of times",
  columns: "Names, if no header",
  delimiter: "Separator",
  quote: "Quotes",
  escapes: "Backslash escapes",
  jsonColumns: "Columns of JSON",
  decimal: "Decimal mark",
  encoding: "Encoding",
  expand: "Array to make rows of",
  eventId: "Event id, to drop copies",
  null: "Texts that mean no value",
} as const;

export const LABELS = {
  ...USUAL_FIELDS,
  ...RARE_FIELDS,
  from: "Exported from",
  type: "Types of columns",
  skipBadRows: "Skip rows that cannot be read",
  links: "Links between ids",
  profiles: "Profiles, one row for each user",
  key: "Id column of the profiles",
} as const;

export const TYPE_NAMES = { text: "Text", integer: "Whole number", float: "Decimal number", boolean: "True or false" };

function labelOf(option: string): string | undefined {
  return Object.hasOwn(LABELS, option) ? LABELS[option as keyof typeof LABELS] : undefined;
}

export const FORM_WORDING: Wording = {
  nameOption: (option) => `"${labelOf(option) ?? option}"`,
  advise({ option = "", value }) {
    const label = labelOf(option);
    if (label === undefined) return undefined;
    if (option === "skipBadRows") return `tick "${label}"`;
    if (option === "type") {
      const name = TYPE_NAMES[Object.values(value ?? {})[0] as keyof typeof TYPE_NAMES];
      return `choose ${name ? `"${name}"` : "a type"} under "${label}"`;
    }
    if (option === "eventId" && value === false) return undefined;
    if (option === "from") return `choose ${PRESETS[value as keyof typeof PRESETS] ?? "a product"} under "${label}"`;
    const field = `"${label}"${option in RARE_FIELDS ? ' under "More options"' : ""}`;
    return value === undefined ? `fill in ${field}` : `put "${value}" in ${field}`;
  },
};

/** The form's other fields are about the events, so they cannot help with the profiles. */
export const PROFILES_WORDING: Wording = {
  ...FORM_WORDING,
  advise: (advice) =>
    advice.option === "key" || advice.option === "skipBadRows" ? FORM_WORDING.advise(advice) : undefined,
};

/** Whether following the advice would stitch ids. */
export function isStitchingAdvice({ option }: Advice): boolean {
  return option === "anonymous" || option === "from";
}

/** The options with the product or the anonymous id column that the advice names. Undefined if it names neither. */
export function withStitching(options: ReadOptions, advice: readonly Advice[]): ReadOptions | undefined {
  const from = advice.find(({ option }) => option === "from")?.value as ReadOptions["from"];
  if (from) return { ...options, from, user: undefined };
  const anonymous = advice.find(({ option }) => option === "anonymous")?.value;
  if (typeof anonymous !== "string") return undefined;
  // The column may have been named as a second user column, and it cannot be both.
  const users = String(options.user ?? "").split(",");
  const user = users.filter((name) => name.trim().toLowerCase() !== anonymous.toLowerCase()).join(",");
  return { ...options, anonymous, user: user || undefined };
}
