// The URL's fragment names all that is on screen, so Back undoes a change and a link shares it. Hosts never see it.

import { computed, signal } from "@preact/signals";
import { analysisOf, chartIn } from "../model/chart.js";
import { fragmentOf, parseFragment, type Route } from "../model/link.js";
import { withdrawUndo } from "./undo.js";

const fragment = signal(location.hash);
addEventListener("hashchange", () => {
  fragment.value = location.hash;
});

fragment.subscribe(withdrawUndo);

const parsed = computed(() => parseFragment(fragment.value));

export const route = computed(() => parsed.value.route);
/** Set if part of the link could not be read. Showing the rest would give other numbers than were shared. */
export const linkProblem = computed(() => parsed.value.problem);

export function goTo(next: Route): void {
  const hash = fragmentOf(next);
  if (hash === (location.hash || "#")) return;
  history.pushState(null, "", hash);
  fragment.value = location.hash;
}

/** Changes that name another analysis replace the whole chart. */
export function change(changes: Route): void {
  // A link with no spec shows a funnel.
  const [shown, named] = [route.value, changes].map(chartIn);
  const isOther = named && analysisOf(named) !== (shown ? analysisOf(shown) : "funnel");
  goTo({ ...(isOther ? datasetPart(route.value) : route.value), ...changes });
}

/** The part of a route that names the dataset. */
export function datasetPart({ src, run }: Route): Route {
  return { src, run };
}
