import { openCsv } from "../support/dataset.mjs";

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Turns `{ ann: "a@0 b@5:oslo" }` into CSV with the columns user_id, ts, event_name and city. */
export function timelinesCsv(timelines) {
  const lines = Object.entries(timelines).flatMap(([user, events]) => {
    return events.split(" ").map((text) => {
      const [event, time, city = ""] = text.split(/[@:]/);
      return `${user},${time},${event},${city}\n`;
    });
  });
  return `user_id,ts,event_name,city\n${lines.join("")}`;
}

/** The times are seconds. */
export function openTimelines(timelines, options = {}) {
  return openCsv(timelinesCsv(timelines), { timeUnit: "s", ...options });
}

export function countsOf(report) {
  return report.steps.map(({ count }) => count);
}

/** A report without what depends on how it was worked out. */
export function numbersOf({ stats, warnings, ...numbers }) {
  return numbers;
}
