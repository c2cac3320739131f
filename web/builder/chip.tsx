import type { ComponentChildren } from "preact";
import { offerUndo } from "../state/undo.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { RemoveButton } from "../ui/remove-button.js";

interface Props {
  text: string;
  isCode?: boolean;
  /** Names the editor that `children` draws. With neither, the chip is only text. */
  title?: string;
  children?(close: () => void): ComponentChildren;
  onRemove(): void;
  onUndo(): void;
}

/** A rule in a few words, with a button that removes it. */
export function Chip({ text, isCode, title = text, children, onRemove, onUndo }: Props) {
  const name = <Name>{text}</Name>;

  function remove(): void {
    onRemove();
    offerUndo(`Removed "${text}".`, onUndo);
  }

  return (
    <div class="chip">
      {children ? (
        <Popover class={isCode ? "code" : ""} trigger={name} title={title}>
          {children}
        </Popover>
      ) : (
        name
      )}
      <RemoveButton label={`Remove ${text}`} onRemove={remove} />
    </div>
  );
}
