import type { Funnel } from "../model/funnel.js";

/** The props of anything that edits the funnel. */
export interface Editor {
  funnel: Funnel;
  onChange(funnel: Funnel): void;
}
