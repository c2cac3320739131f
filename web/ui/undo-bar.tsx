import { Undo2, X } from "lucide";
import { useLayoutEffect, useRef } from "preact/hooks";
import { takeUndo, undoOffer, withdrawUndo } from "../state/undo.js";
import { Icon, IconButton } from "./icon.js";

/** Shows the offer to undo, which Ctrl+Z takes too. It has no timer, so nobody has to hurry. */
export function UndoBar() {
  const offer = undoOffer.value;
  const cameFrom = useRef<HTMLElement | null>(null);

  function rememberFocus({ currentTarget, relatedTarget }: FocusEvent): void {
    const left = relatedTarget as HTMLElement | null;
    if (!(currentTarget as Element).contains(left)) cameFrom.current = left;
  }

  /** Its buttons go with the offer, so the focus returns to where it was. */
  const andLeave = (act: () => void) => () => {
    cameFrom.current?.focus({ preventScroll: true });
    act();
  };

  useLayoutEffect(() => {
    if (!offer) return;
    addEventListener("keydown", undoByKey);
    return () => removeEventListener("keydown", undoByKey);
  }, [offer]);

  return (
    <div class="undo-bar" role="status" onFocusIn={rememberFocus}>
      {offer && (
        <div>
          <p>{offer.message}</p>
          <button type="button" class="button quiet" aria-keyshortcuts="Control+Z Meta+Z" onClick={andLeave(takeUndo)}>
            <Icon of={Undo2} /> Undo
          </button>
          <IconButton of={X} label="Dismiss" onClick={andLeave(withdrawUndo)} />
        </div>
      )}
    </div>
  );
}

function undoByKey(event: KeyboardEvent): void {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  // A text box has an undo of its own.
  if (!isUndo || (event.target as Element).matches("input:not([type=checkbox]), textarea")) return;
  event.preventDefault();
  takeUndo();
}
