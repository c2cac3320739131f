import { autoUpdate, computePosition, flip, offset, shift, size } from "@floating-ui/dom";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

interface Props {
  /** What the button shows. */
  trigger: ComponentChildren;
  /** Names the panel. */
  title: string;
  /** Names the button, if `trigger` does not. */
  label?: string;
  class: string;
  /** The button's `data-place`, for `usePlace`. */
  place?: string;
  children(close: () => void): ComponentChildren;
}

const MARGIN = 8;
/** The height in pixels that a picker needs to be of use. */
const ROOMY = 260;

/** A button that opens a panel. The browser closes it on Escape or a click outside, and gives the focus back. */
export function Popover({ trigger, title, label, class: className, place, children }: Props) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);

  useLayoutEffect(() => {
    if (!isOpen || !button.current || !panel.current) return;
    const stops = [keepBeside(button.current, panel.current), closeWhenLeft(panel.current)];
    return () => {
      for (const stop of stops) stop();
    };
  }, [isOpen]);

  return (
    <>
      <button
        ref={button}
        type="button"
        class={className}
        popovertarget={id}
        data-place={place}
        aria-label={label}
        title={label}
      >
        {trigger}
      </button>
      <div
        ref={panel}
        id={id}
        class="popover"
        popover="auto"
        role="dialog"
        aria-label={title}
        onToggle={(event) => setOpen(event.newState === "open")}
      >
        {isOpen && children(() => panel.current?.hidePopover())}
      </div>
    </>
  );
}

/** Closes it when Tab leaves it, and when Back changes the chart under it. */
function closeWhenLeft(panel: HTMLElement): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  const close = () => panel.hidePopover();
  addEventListener("popstate", close, { signal });
  addEventListener("keyup", ({ key }) => key === "Tab" && !panel.matches(":focus-within") && close(), { signal });
  return () => stopped.abort();
}

function keepBeside(button: HTMLElement, panel: HTMLElement): () => void {
  const fit = size({
    padding: MARGIN,
    apply: ({ availableHeight }) => panel.style.setProperty("max-height", `${availableHeight}px`),
  });
  const middleware = [offset(6), flip({ padding: MARGIN }), shift({ padding: MARGIN }), fit];
  // A list is short until its choices arrive. It would fit under a low button, and then have no room to grow.
  const { top, bottom } = button.getBoundingClientRect();
  const placement = innerHeight - bottom < Math.min(ROOMY, top) ? "top-start" : "bottom-start";
  return autoUpdate(button, panel, async () => {
    const { x, y } = await computePosition(button, panel, { strategy: "fixed", placement, middleware });
    Object.assign(panel.style, { left: `${x}px`, top: `${y}px` });
  });
}
