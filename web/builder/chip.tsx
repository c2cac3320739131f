import type { ComponentChildren } from "preact";
import { offerUndo } from "../state/undo.js";
import { Names } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { RemoveButton } from "../ui/remove-button.js";

interface Props {
  text: string | string[];
  isCode?: boolean;
  /** Names the editor that `children` draws. With neither, the chip is only text. */
  title?: string;
  children?(close: () => void): ComponentChildren;
  onRemove(): void;
  onUndo(): void;
}

/** A rule in a few words, with a button that removes it. */
export function Chip({ text: given, isCode, title, children, onRemove, onUndo }: Props) {
  const parts = [given].flat();
  const text = parts.join("");
  const name = <Names parts={parts} />;

  function remove(): void {
    onRemove();
    offerUndo(`Removed "${text}".`, onUndo);
  }

  return (
    <div class="chip">
      {children ? (
        <Popover class={isCode ? "code" : ""} trigger={name} title={title ?? text}>
          {children}
        </Popover>
      ) : (
        name
      )}
      <RemoveButton label={`Remove ${text}`} onRemove={remove} />
    </div>
  );
}
