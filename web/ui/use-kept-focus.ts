import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * A ref for an element whose buttons may go when they are pressed, such as "Show more". The focus then stays at the
 * nearest box around the button that is left, and does not fall to the page.
 */
export function useKeptFocus<Root extends HTMLElement>() {
  const root = useRef<Root>(null);
  useLayoutEffect(() => {
    const element = root.current as Root;
    /** The control that last had the focus, and the boxes around it. */
    let path: HTMLElement[] = [];

    function remember(event: FocusEvent): void {
      // A remove button passes the focus on by itself.
      path = (event.target as Element).matches(".remove") ? [] : (event.composedPath() as HTMLElement[]);
    }

    function keep(): void {
      if (path[0]?.isConnected !== false) return;
      const box = path.find(({ isConnected }) => isConnected);
      path = [];
      if (!box || document.activeElement !== document.body) return;
      if (!box.hasAttribute("tabindex")) box.tabIndex = -1;
      box.focus({ preventScroll: true });
    }

    const observer = new MutationObserver(keep);
    observer.observe(element, { childList: true, subtree: true });
    element.addEventListener("focusin", remember);
    return () => observer.disconnect();
  }, []);
  return root;
}
