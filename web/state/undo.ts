// The offer to take back the last destructive edit. There is one at a time, which <UndoBar> shows.

import { signal } from "@preact/signals";

interface Offer {
  /** What was done, such as "Removed step 2". */
  message: string;
  undo(): void;
}

export const undoOffer = signal<Offer | undefined>(undefined);

/** Call it after the edit. Any later change of the link withdraws the offer, as `undo` would take that back too. */
export function offerUndo(message: string, undo: () => void): void {
  undoOffer.value = { message, undo };
}

export function withdrawUndo(): void {
  undoOffer.value = undefined;
}

export function takeUndo(): void {
  const offer = undoOffer.value;
  withdrawUndo();
  offer?.undo();
}
