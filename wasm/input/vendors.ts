import type { Vendor } from "./options.js";

/** What is known of one analytics product's export. */
export interface VendorLayout {
  user: string[];
  time: string[];
  event: string[];
  /** Rows that agree in all of these are one event. The first is the id, and a row without it is always kept. */
  duplicateKey?: string[];
  /** Fields that may hold an object as JSON text. */
  jsonFields?: string[];
  /** Numbers that the JSON export writes as strings. */
  quotedNumbers?: RegExp;
  /** Each time has its own unit. */
  mixedUnits?: boolean;
}

const GA4_INT64_FIELDS = [
  "event_(previous_timestamp|bundle_sequence_id|server_timestamp_offset|original_occurrence_timestamp)",
  "user_first_touch_timestamp",
  "batch_(event_index|page_id|ordering_id)",
  "device\\.time_zone_offset_seconds",
  "ecommerce\\.(total_item_quantity|unique_items)",
];

const VENDOR_LAYOUTS: Record<Vendor, VendorLayout> = {
  ga4: {
    user: ["user_pseudo_id", "user_id"],
    time: ["event_timestamp"],
    event: ["event_name"],
    quotedNumbers: new RegExp(`^(${GA4_INT64_FIELDS.join("|")})$`),
  },
  segment: {
    user: ["userId", "anonymousId"],
    time: ["timestamp"],
    event: ["event", "name", "type"],
    duplicateKey: ["messageId"],
  },
  posthog: {
    user: ["person_id", "distinct_id"],
    time: ["timestamp"],
    event: ["event"],
    duplicateKey: ["uuid"],
    jsonFields: ["properties", "person_properties"],
  },
  amplitude: {
    user: ["amplitude_id", "user_id"],
    time: ["event_time"],
    event: ["event_type"],
    duplicateKey: ["$insert_id"],
  },
  mixpanel: {
    user: ["properties.distinct_id"],
    time: ["properties.time"],
    event: ["event"],
    // Senders choose these ids, and may use one again for another user or event.
    duplicateKey: ["properties.$insert_id", "properties.distinct_id", "event"],
    mixedUnits: true,
  },
};

export function vendorLayout(vendor: Vendor | undefined): VendorLayout | undefined {
  return vendor === undefined ? undefined : VENDOR_LAYOUTS[vendor];
}
