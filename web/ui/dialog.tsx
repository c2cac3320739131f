import { X } from "lucide";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./icon.js";

interface Props {
  title: ComponentChildren;
  /** Goes before the title. */
  lead?: ComponentChildren;
  kind: "drawer" | "modal";
  onClose(): void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, lead, kind, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives the focus back.
    return () => element?.close();
  }, []);

  return (
    <dialog ref={dialog} class={kind} aria-labelledby={titleId} closedby="any" onCancel={onClose}>
      <div class="dialog-head">
        {lead}
        <h2 id={titleId}>{title}</h2>
        <IconButton of={X} label="Close" onClick={onClose} />
      </div>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}
