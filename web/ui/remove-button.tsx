import { type IconNode, X } from "lucide";
import { Icon } from "./icon.js";
import { ignoreRepeatedClicks } from "./repeated-clicks.js";

interface Props {
  /** Such as "Remove step 2". */
  label: string;
  of?: IconNode;
  /** It should call `offerUndo`. If it returns a promise, the focus moves once that has settled. */
  onRemove(): unknown;
}

/** What a remove button removes: the nearest of these around it. */
const ITEM = ".chip, .step, li, tr, [data-removable]";
/** The focus never lands on another remove button, where a second Enter would remove that item too. */
const CONTROL = ":is(button, a[href], input, select, textarea, summary):not(:disabled, .remove, [tabindex='-1'])";

/** Removes one item, however it is pressed, and passes the focus to what takes the item's place. */
export function RemoveButton({ label, of = X, onRemove }: Props) {
  async function onClick(event: MouseEvent): Promise<void> {
    const button = event.currentTarget as HTMLElement;
    const refocus = rememberPlace(button.closest(ITEM) ?? button);
    ignoreRepeatedClicks();
    await onRemove();
    // By then the page has been drawn again.
    setTimeout(refocus);
  }
  return (
    <button type="button" class="icon-button remove" aria-label={label} title={label} onClick={onClick}>
      <Icon of={of} />
    </button>
  );
}

/** Returns a function that focuses the control at the item's place, in the nearest box around it that is left. */
function rememberPlace(item: Element): () => void {
  const places: [box: Element, controlsBefore: number][] = [];
  const isBefore = (control: Element) => control.compareDocumentPosition(item) === Node.DOCUMENT_POSITION_FOLLOWING;
  for (let box = item.parentElement; box; box = box.parentElement) {
    places.push([box, controlsIn(box).filter(isBefore).length]);
  }
  return () => {
    // The focus has been put somewhere on purpose.
    if (!document.activeElement?.matches("body, .remove")) return;
    for (const [box, controlsBefore] of places) {
      const controls = box.isConnected ? controlsIn(box) : [];
      const control = controls[controlsBefore] ?? controls.at(-1);
      if (control) return control.focus();
    }
  };
}

function controlsIn(box: Element): HTMLElement[] {
  return [...box.querySelectorAll<HTMLElement>(CONTROL)].filter((control) => control.getClientRects().length > 0);
}
