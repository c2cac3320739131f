import { type IdColumns, VENDORS, type Vendor } from "../base/schema.js";
import { looseName } from "./names.js";

/** Says which rows link two ids, and where those are. */
export interface LinkRule {
  from: string;
  /** Put before the text in `from`. */
  prefix?: string;
  to: string;
  /** Without it, any row that has both. */
  when?: { column: string; is: string };
}

/** Says which rows update their person's profile, and with which columns. */
export interface TraitRule {
  /** What the columns' names start with, and the profile's do not. */
  prefix: string;
  when?: { column: string; is: string };
}

/** What is known of one analytics product's export. */
export interface VendorLayout {
  userId: string;
  anonymousId?: string;
  links?: LinkRule[];
  /** Columns in which the SDK repeats an id. They link nothing, but must be erased with the person. */
  idCopies?: string[];
  traits?: TraitRule;
  /** An event that merges any two users. The rules of links cannot follow it. */
  forcedMerge?: string;
  /** The user of a dataset that is not stitched: the first of these that is not empty. */
  user: string[];
  time: string[];
  event: string[];
  eventId?: string;
  /** The vendor takes two rows with one id for duplicates only if their times are equal. */
  copiesShareTime?: boolean;
  /** Fields that may hold an object as JSON text. They become nested columns, and the text is kept too. */
  jsonFields?: string[];
  /** The text is not kept, except from CSV. */
  replacesJson?: boolean;
  /** BigQuery's console writes the field `geo` into CSV as {"geo": {...}}. */
  wrapsJson?: boolean;
  /** The columns that vendor-tables.ts reads in the vendor's other layouts. */
  otherColumns?: string[];
  /** Numbers that the JSON export writes as strings. */
  quotedNumbers?: RegExp;
  /** Each time has its own unit. */
  mixedUnits?: boolean;
}

/** An extract job quotes the integers, and BigQuery's console the floats too. */
const GA4_NUMBERS = [
  "event_(previous_timestamp|bundle_sequence_id|server_timestamp_offset|original_occurrence_timestamp)",
  "user_first_touch_timestamp",
  "batch_(event_index|page_id|ordering_id)",
  "device\\.time_zone_offset_seconds",
  "event_value_in_usd",
  "user_ltv\\.revenue",
  "ecommerce\\.(total_item_quantity|unique_items|(purchase_revenue|(refund|shipping|tax)_value)(_in_usd)?)",
  "items\\.(quantity|(price|item_revenue|item_refund)(_in_usd)?)",
];

const GA4_RECORDS =
  "event_params user_properties privacy_info user_ltv device geo app_info traffic_source collected_traffic_source " +
  "session_traffic_source_last_click event_dimensions ecommerce publisher";

/** The top-level columns of Mixpanel's Data Pipelines, and their names in its raw export. */
export const MIXPANEL_PIPELINE_COLUMNS = {
  event_name: "event",
  time: "properties.time",
  distinct_id: "properties.distinct_id",
  insert_id: "properties.$insert_id",
  device_id: "properties.$device_id",
  user_id: "properties.$user_id",
};

const VENDOR_LAYOUTS: Record<Vendor, VendorLayout> = {
  ga4: {
    userId: "user_id",
    anonymousId: "user_pseudo_id",
    user: ["user_pseudo_id", "user_id"],
    time: ["event_timestamp"],
    event: ["event_name"],
    quotedNumbers: new RegExp(`^(${GA4_NUMBERS.join("|")})$`),
    jsonFields: GA4_RECORDS.split(" "),
    wrapsJson: true,
  },
  segment: {
    userId: "userId",
    anonymousId: "anonymousId",
    links: [{ from: "previousId", to: "userId", when: { column: "type", is: "alias" } }],
    traits: { prefix: "traits.", when: { column: "type", is: "identify" } },
    user: ["userId", "anonymousId"],
    time: ["timestamp"],
    event: ["event", "name", "type"],
    eventId: "messageId",
    jsonFields: ["properties", "context", "traits"],
    otherColumns: ["id", "event_text", "received_at", "group_id", "path", "url"],
  },
  posthog: {
    userId: "distinct_id",
    forcedMerge: "$merge_dangerously",
    links: [
      { from: "properties.$anon_distinct_id", to: "distinct_id", when: { column: "event", is: "$identify" } },
      { from: "properties.alias", to: "distinct_id", when: { column: "event", is: "$create_alias" } },
    ],
    idCopies: ["properties.distinct_id", "properties.$device_id", "properties.$user_id"],
    traits: { prefix: "properties.$set." },
    user: ["person_id", "distinct_id"],
    time: ["timestamp"],
    event: ["event"],
    eventId: "uuid",
    jsonFields: ["properties", "person_properties"],
    replacesJson: true,
  },
  amplitude: {
    userId: "user_id",
    anonymousId: "device_id",
    user: ["amplitude_id", "user_id"],
    time: ["event_time"],
    event: ["event_type"],
    eventId: "$insert_id",
    jsonFields: ["event_properties", "user_properties", "group_properties", "groups"],
  },
  mixpanel: {
    userId: "properties.distinct_id",
    forcedMerge: "$merge",
    links: [
      { from: "properties.$device_id", prefix: "$device:", to: "properties.$user_id" },
      { from: "properties.$anon_id", to: "properties.$identified_id", when: { column: "event", is: "$identify" } },
    ],
    user: ["properties.distinct_id"],
    time: ["properties.time"],
    event: ["event"],
    eventId: "properties.$insert_id",
    copiesShareTime: true,
    mixedUnits: true,
    jsonFields: ["properties"],
    otherColumns: Object.keys(MIXPANEL_PIPELINE_COLUMNS),
  },
  snowplow: {
    userId: "user_id",
    anonymousId: "domain_userid",
    user: ["user_id", "domain_userid"],
    time: ["derived_tstamp"],
    event: ["se_action", "event_name", "event"],
    eventId: "event_id",
  },
};

export function vendorLayout(vendor: Vendor | undefined): VendorLayout | undefined {
  return vendor === undefined ? undefined : VENDOR_LAYOUTS[vendor];
}

/** The vendor whose export has these columns: those of its ids and its time, and one of its event names. */
export function vendorWithColumns(columns: readonly string[]): Vendor | undefined {
  const isThere = (name: string | undefined) => name === undefined || columns.includes(name);
  return VENDORS.find((vendor) => {
    const { userId, anonymousId, eventId, time, event } = VENDOR_LAYOUTS[vendor];
    return [userId, anonymousId, eventId, ...time].every(isThere) && event.some(isThere);
  });
}

/** The columns that stitching reads. */
export function stitchingColumns({ userId, anonymousId, links = [] }: VendorLayout): string[] {
  return [
    userId,
    anonymousId ?? [],
    links.flatMap(({ from, to, when }) => [from, to, when?.column ?? []].flat()),
  ].flat();
}

/**
 * Those of a stitched dataset's columns that hold ids, each with what goes before its texts to make an id. The links
 * of every preset count, since appends to one dataset may use several.
 */
export function idColumnsOf(identity: IdColumns, columns: readonly string[]): { column: string; prefix: string }[] {
  const prefixes = new Map<string, string>();
  for (const { from, to, prefix = "" } of VENDORS.flatMap((vendor) => VENDOR_LAYOUTS[vendor].links ?? [])) {
    prefixes.set(looseName(from), prefix).set(looseName(to), "");
  }
  return columns.flatMap((column) => {
    const isOwn = column === identity.userId || column === identity.anonymousId;
    const prefix = isOwn ? "" : prefixes.get(looseName(column));
    return prefix === undefined ? [] : [{ column, prefix }];
  });
}

/** Whether some preset's SDK repeats ids in the column. */
export function holdsIdCopies(column: string): boolean {
  const copies = VENDORS.flatMap((vendor) => VENDOR_LAYOUTS[vendor].idCopies ?? []);
  return copies.some((name) => looseName(name) === looseName(column));
}
