// All that is on screen is named by the URL's fragment, so Back undoes and a link shares. Hosts never see it.

import { computed, signal } from "@preact/signals";
import { toJson } from "edgefunnel";
import * as v from "valibot";
import { drillShape } from "../model/drill.js";
import { type Funnel, parseFunnel, toSpec } from "../model/funnel.js";
import { parseExactly, scalar, ticks } from "../model/json.js";
import { compareShape } from "../model/sides.js";

export const VIEWS = ["steps", "trend", "time", "next", "sql"] as const;
export type View = (typeof VIEWS)[number];

const stepNumber = v.pipe(v.number(), v.integer(), v.minValue(1));
const peopleShape = v.object({
  side: v.optional(v.picklist(["A", "B"])),
  step: stepNumber,
  outcome: v.optional(v.picklist(["converted", "dropped", "pending"])),
  bucket: v.optional(v.object({ kind: v.picklist(["value", "other", "unreached"]), value: v.nullable(scalar) })),
  period: v.optional(ticks),
  next: v.optional(v.object({ kind: v.picklist(["event", "nothing"]), event: v.nullable(scalar), after: stepNumber })),
  timeToConvert: v.optional(v.partial(v.object({ after: stepNumber, from: ticks, to: v.nullable(ticks) }))),
});
export type People = v.InferOutput<typeof peopleShape>;

const TEXT_FIELDS = {
  src: v.string(),
  run: v.literal("edge"),
  view: v.picklist(VIEWS),
  sql: v.string(),
  user: v.string(),
};
const JSON_FIELDS = {
  drill: v.array(drillShape),
  compare: compareShape,
  /** The step that the time and next-event views are about. */
  step: stepNumber,
  people: peopleShape,
};
type Fields = typeof TEXT_FIELDS & typeof JSON_FIELDS;

export type Place = { [Name in keyof Fields]?: v.InferOutput<Fields[Name]> } & { funnel?: Funnel };

const fragment = signal(location.hash);
addEventListener("hashchange", () => {
  fragment.value = location.hash;
});

const parsed = computed((): { place: Place; problem?: Error } => {
  const fields = new URLSearchParams(fragment.value.slice(1));
  const place: Record<string, unknown> = {};
  let problem: Error | undefined;
  for (const [name, text] of fields) {
    try {
      Object.assign(place, readField(name, text));
    } catch (error) {
      problem ??= name === "spec" ? (error as Error) : new Error(`"${name}": ${(error as Error).message}`);
    }
  }
  return { place, problem };
});

export const place = computed(() => parsed.value.place);
/** Set if part of the link could not be read. To show the rest would be to show other numbers than were shared. */
export const linkProblem = computed(() => parsed.value.problem);

export function fragmentOf({ funnel, ...rest }: Place): string {
  const fields = Object.entries({ spec: funnel && toSpec(funnel), ...rest }).flatMap(([name, value]) => {
    if (value === undefined) return [];
    return `${name}=${encodeURIComponent(name in TEXT_FIELDS ? String(value) : toJson(value))}`;
  });
  return `#${fields.join("&")}`;
}

export function goTo(next: Place): void {
  if (fragmentOf(next) === (location.hash || "#")) return;
  history.pushState(null, "", fragmentOf(next));
  fragment.value = location.hash;
}

export function change(changes: Place): void {
  goTo({ ...place.value, ...changes });
}

/** The part of a place that names the dataset. */
export function datasetPart({ src, run }: Place): Place {
  return { src, run };
}

function readField(name: string, text: string): Place {
  if (name === "spec") return { funnel: parseFunnel(text) };
  if (Object.hasOwn(TEXT_FIELDS, name)) return { [name]: v.parse(TEXT_FIELDS[name as keyof typeof TEXT_FIELDS], text) };
  if (Object.hasOwn(JSON_FIELDS, name))
    return { [name]: v.parse(JSON_FIELDS[name as keyof typeof JSON_FIELDS], parseExactly(text)) };
  return {};
}
