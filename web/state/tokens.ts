// A token lasts as long as the tab, and is stored by dataset URL, so a link cannot send it to another host.

import { forThisTab } from "./storage.js";

export function tokenFor(url: string): string | undefined {
  return forThisTab.get(keyOf(url));
}

/** Undefined forgets it. */
export function keepToken(url: string, token: string | undefined): void {
  forThisTab.set(keyOf(url), token);
}

function keyOf(url: string): string {
  return `edgefunnel:token:${url}`;
}
