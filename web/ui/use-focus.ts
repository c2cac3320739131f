import { useLayoutEffect, useRef } from "preact/hooks";

/** A ref whose element takes the focus when it appears. */
export function useFocus<Target extends HTMLElement>(isWanted = true) {
  const target = useRef<Target>(null);
  useLayoutEffect(() => {
    if (isWanted) target.current?.focus({ preventScroll: true });
  }, []);
  return target;
}
