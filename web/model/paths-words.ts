// The rules of paths that start from a funnel, in words.

import type { DatasetInfo } from "edgefunnel";
import { describeFilter } from "./conditions.js";
import { stepName, trendZoneOf } from "./funnel.js";
import type { FunnelStart, Paths } from "./paths.js";
import { periodName } from "./periods.js";
import { describeOrder, describeRules } from "./rule-words.js";
import { bucketName, timeRangeName } from "./selection.js";
import { unitOf } from "./time.js";

/** The funnel in words, apart from its scope. */
export function describeFunnelStart({ funnel, selection }: FunnelStart, info: DatasetInfo): string[] {
  const { bucket, period, timeToConvert } = selection;
  const unit = unitOf(info);
  const rules = [
    `${funnel.steps.map(stepName).join(" → ")}, ${describeOrder(funnel, unit)}`,
    ...describeRules({ ...funnel, where: undefined, cohort: undefined, asOf: undefined }, info),
  ];
  if (bucket) rules.push(`Only the breakdown's row ${bucketName(bucket)}`);
  if (period !== undefined && funnel.trend) {
    const calendar = { ...funnel.trend, timeZone: trendZoneOf(funnel) };
    rules.push(`Only those who entered in ${periodName(period, unit, calendar)}`);
  }
  if (timeToConvert) rules.push(`Only those who took ${timeRangeName(timeToConvert, unit)}`);
  return rules;
}

/** The funnel, and the filter that paths then have besides the funnel's. Empty if they start from an event. */
export function describeFunnelPaths({ anchor, where }: Paths, info: DatasetInfo): string[] {
  if (!("funnel" in anchor)) return [];
  const rules = describeFunnelStart(anchor, info);
  return where ? [...rules, `Paths follow only events where ${describeFilter(where)}`] : rules;
}
