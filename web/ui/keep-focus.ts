/**
 * Buttons may go when they are pressed, such as "Show more". The focus then stays at the nearest box around the button
 * that is left, or moves to the next screen, and does not fall to the page.
 */
export function keepFocusIn(root: HTMLElement): void {
  /** The control that last had the focus, and the boxes around it. */
  let path: HTMLElement[] = [];

  function remember(event: FocusEvent): void {
    // A remove button passes the focus on by itself.
    path = (event.target as Element).matches(".remove") ? [] : (event.composedPath() as HTMLElement[]);
  }

  function keep(): void {
    if (path[0]?.isConnected !== false) return;
    const nearest = path.find((box) => box.isConnected && box.checkVisibility());
    const box = nearest?.querySelector("main") ?? nearest;
    path = [];
    if (!box || document.activeElement !== document.body) return;
    if (!box.hasAttribute("tabindex")) box.tabIndex = -1;
    box.focus({ preventScroll: true });
  }

  new MutationObserver(keep).observe(root, { childList: true, subtree: true });
  root.addEventListener("focusin", remember);
}
