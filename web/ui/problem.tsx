import type { ComponentChildren } from "preact";

/** Says why what a control shows is not what is counted. The chart is dimmed for as long as one is on the page. */
export function Problem({ id, children }: { id?: string; children: ComponentChildren }) {
  return (
    <p id={id} class="problem unapplied" role="alert">
      {children}
    </p>
  );
}

/** What a problem's reader can press to be rid of it. It goes with the problem, so the focus returns to the control. */
export function WayOut({ name, onClick }: { name: string; onClick(): void }) {
  function press(event: MouseEvent): void {
    const around = (event.currentTarget as Element).closest("p")?.parentElement;
    around?.querySelector<HTMLElement>("input, select, button")?.focus();
    onClick();
  }
  return (
    <button type="button" class="link" onClick={press}>
      {name}
    </button>
  );
}
