import { useLayoutEffect, useRef } from "preact/hooks";

type Keys = readonly [back: string, forward: string];

const SIDEWAYS: Keys = ["ArrowLeft", "ArrowRight"];
const UPRIGHT: Keys = ["ArrowUp", "ArrowDown"];

/** How the lines of buttons lie. */
const LAYOUTS = {
  rows: { along: SIDEWAYS, across: UPRIGHT },
  columns: { along: UPRIGHT, across: SIDEWAYS },
  columnsFromRight: { along: UPRIGHT, across: SIDEWAYS.toReversed() },
};
type Layout = keyof typeof LAYOUTS;

/**
 * Makes the many buttons of a grid one stop for Tab, and moves among them with the arrow keys, Home and End.
 * `line` is a selector for its rows or columns. Spread the result on the element that holds them.
 */
export function useArrowKeys<Root extends HTMLElement>(line: string, layout: Layout) {
  const ref = useRef<Root>(null);
  const stop = useRef<HTMLElement>(null);
  const lines = () => [...(ref.current?.querySelectorAll(line) ?? [])].map(buttonsIn).filter((own) => own.length > 0);

  useLayoutEffect(() => {
    function keepOneStop(): void {
      const buttons = lines().flat();
      if (!stop.current?.isConnected) stop.current = buttons[0] ?? null;
      for (const button of buttons) button.tabIndex = button === stop.current ? 0 : -1;
    }
    keepOneStop();
    // A child can add buttons without this component being drawn again.
    const observer = new MutationObserver(keepOneStop);
    if (ref.current) observer.observe(ref.current, { childList: true, subtree: true });
    return () => observer.disconnect();
  }, []);

  function onFocusIn({ target }: FocusEvent): void {
    if (!(target instanceof HTMLButtonElement) || target.closest("[popover]")) return;
    stop.current?.setAttribute("tabindex", "-1");
    stop.current = target;
    target.tabIndex = 0;
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (!stop.current || event.target !== stop.current || event.altKey || event.metaKey || event.ctrlKey) return;
    const next = moved(lines(), stop.current, event.key, layout);
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  return { ref, onFocusIn, onKeyDown };
}

/** A popover's own buttons are reached by Tab. */
function buttonsIn(line: Element): HTMLElement[] {
  return [...line.querySelectorAll<HTMLElement>("button:not([popover] *)")];
}

/** Undefined for any other key. At an edge it is the same button. */
function moved(lines: HTMLElement[][], from: HTMLElement, key: string, layout: Layout): HTMLElement | undefined {
  const { along, across } = LAYOUTS[layout];
  const index = lines.findIndex((buttons) => buttons.includes(from));
  const own = lines[index] ?? [];
  if (key === "Home" || key === "End") return own.at(key === "Home" ? 0 : -1);
  if (along.includes(key)) return own[own.indexOf(from) + (key === along[0] ? -1 : 1)] ?? from;
  if (!across.includes(key)) return undefined;

  const place = (button: HTMLElement) => {
    const { left, right, top } = button.getBoundingClientRect();
    return layout === "rows" ? (left + right) / 2 : top;
  };
  const distance = (button: HTMLElement) => Math.abs(place(button) - place(from));
  const neighbours = lines[index + (key === across[0] ? -1 : 1)] ?? [from];
  return neighbours.reduce((nearest, button) => (distance(button) < distance(nearest) ? button : nearest));
}
