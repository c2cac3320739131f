import { useLayoutEffect, useRef } from "preact/hooks";

/** A ref whose element takes the focus when it appears. With `selects`, typing replaces a box's text. */
export function useFocus<Target extends HTMLElement>(isWanted = true, { selects = false } = {}) {
  const target = useRef<Target>(null);
  useLayoutEffect(() => {
    const element = target.current;
    if (!isWanted || !element) return;
    // A dialog opens after its content's effects, and would give the focus to its Close button.
    element.autofocus = element.closest("dialog:not([open])") !== null;
    element.focus({ preventScroll: true });
    if (selects && element instanceof HTMLInputElement) element.select();
  }, []);
  return target;
}

/** For a control that is about to be removed, which would drop the focus to the top of the page. */
export function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}
