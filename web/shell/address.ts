// Which dataset the page is about.

import { batch, computed, signal } from "@preact/signals";
import type { Drop, DroppedFiles } from "../data/dropped-files.js";
import { withoutManifest } from "../data/store-config.js";
import { goTo, route } from "../state/route.js";

const DROPPED = "dropped:";

/** Set by the command that served or wrote the page. */
const builtIn = document.querySelector<HTMLMetaElement>('meta[name="edgefunnel-dataset"]')?.content ?? "";

/** Only the newest files are kept, and only until the tab is closed or reloaded. */
export const dropped = signal<{ src: string; files: Promise<DroppedFiles>; number: number } | undefined>(undefined);

/** A URL, the name of dropped files, or nothing. */
export const address = computed(() => {
  const src = route.value.src ?? builtIn;
  return droppedName(src) === undefined ? withoutManifest(src) : src;
});

export function droppedName(src: string): string | undefined {
  return src.startsWith(DROPPED) ? src.slice(DROPPED.length) : undefined;
}

export function datasetName(src: string): string {
  if (!URL.canParse(src, document.baseURI) || droppedName(src)) return droppedName(src) ?? src;
  const { host, pathname } = new URL(src, document.baseURI);
  const folder = pathname.split("/").findLast((part) => part !== "" && part !== "files");
  try {
    return decodeURIComponent(folder ?? host);
  } catch {
    return src;
  }
}

export function absoluteUrl(src: string): string {
  return URL.canParse(src, document.baseURI) ? new URL(src, document.baseURI).href : src;
}

/**
 * Keeps the chart of the current link unless that is about another dataset which is open. A link to a dropped file
 * takes whatever is offered in its place, since a copy often has another name.
 */
export function openDataset(src: string): void {
  const current = address.value;
  const isAwaited = current === "" || (droppedName(current) !== undefined && dropped.value?.src !== current);
  goTo({ ...(isAwaited || current === src ? route.value : {}), src });
}

export function openFiles({ names: [first, ...others], files }: Drop): void {
  if (first === undefined) return;
  const src = DROPPED + first + (others.length > 0 ? ` and ${others.length} more` : "");
  batch(() => {
    openDataset(src);
    dropped.value = { src, files, number: (dropped.value?.number ?? 0) + 1 };
  });
}
