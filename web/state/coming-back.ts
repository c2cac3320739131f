// What a table or a list was like when it was left, for when one comes back. It is not in the link, and ends with the tab.

import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IsFinal } from "../ui/loaded.js";

interface Place {
  /** The `data-place` of the control that led away. */
  id: string;
  /** How far that control's ancestors were scrolled, the innermost first. */
  offsets: { top: number; left: number }[];
}

const values = new Map<string, unknown>();
const places = new Map<string, Place>();

/** As `useState`, but the value outlasts the component. `key` names what is shown, and each key has its own value. */
export function useRemembered<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [own, setOwn] = useState<{ key: string; value: Value }>();

  function set(value: Value): void {
    values.set(key, value);
    setOwn({ key, value });
  }

  if (own?.key === key) return [own.value, set];
  return [values.has(key) ? (values.get(key) as Value) : initial, set];
}

/**
 * Gives back the scroll and the focus. Put `root` on an element inside a <Loaded>, mark each control in it that leads
 * away with `data-place={id}`, and call `leave(id)` before going. They come back once `key` is shown whole again.
 */
export function usePlace<Root extends HTMLElement>(key: string) {
  const root = useRef<Root>(null);
  const isFinal = useContext(IsFinal);
  const controlOf = (id: string) => {
    const controls = [...(root.current?.querySelectorAll<HTMLElement>("[data-place]") ?? [])];
    return controls.find(({ dataset }) => dataset.place === id);
  };

  useLayoutEffect(() => {
    const place = isFinal && places.get(key);
    if (!place) return;
    places.delete(key);
    const control = controlOf(place.id);
    const isTyping = document.activeElement?.matches("input, textarea");
    if (!control || isTyping) return;
    control.focus({ preventScroll: true });
    for (const [index, ancestor] of ancestorsOf(control).entries()) ancestor.scrollTo(place.offsets[index]);
  }, [key, isFinal]);

  function leave(id: string): void {
    const offsets = ancestorsOf(controlOf(id)).map(({ scrollTop, scrollLeft }) => ({
      top: scrollTop,
      left: scrollLeft,
    }));
    places.set(key, { id, offsets });
  }

  return { root, leave };
}

function ancestorsOf(element: Element | undefined): Element[] {
  const parent = element?.parentElement;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}
