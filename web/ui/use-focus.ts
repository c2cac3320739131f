import { useLayoutEffect, useRef } from "preact/hooks";

/** A ref whose element takes the focus when it appears. */
export function useFocus<Target extends HTMLElement>(isWanted = true) {
  const target = useRef<Target>(null);
  useLayoutEffect(() => {
    if (isWanted) target.current?.focus({ preventScroll: true });
  }, []);
  return target;
}

/** For a control that is about to be removed, which would drop the focus to the top of the page. */
export function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}
