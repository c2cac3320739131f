import { useId, useState } from "preact/hooks";
import { Problem, WayOut } from "./problem.js";
import { useDraft } from "./use-draft.js";

interface Props {
  label: string;
  /** What is counted now. */
  text: string;
  placeholder?: string;
  inputMode?: "numeric" | "decimal";
  /** Says what is wrong with a text, if anything. */
  check(text: string): string | undefined;
  /** Gets only a text that passed the check. */
  onChange(text: string): void;
}

/** A box that applies its text on Enter, or when it is left. Its problem comes after it, so put it in a row that wraps. */
export function TextField({ label, text, placeholder, inputMode, check, onChange }: Props) {
  const id = useId();
  const [draft, setDraft] = useDraft(text);
  const [refused, setRefused] = useState<string>();
  const problem = draft !== text && draft === refused ? check(draft.trim()) : undefined;

  function apply({ value }: HTMLInputElement): void {
    if (value === text) return;
    if (check(value.trim())) {
      setRefused(value);
    } else {
      setDraft(text);
      onChange(value.trim());
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.isComposing) apply(event.currentTarget as HTMLInputElement);
    if (event.key === "Escape") setDraft(text);
  }

  return (
    <>
      <span class="text-field">
        <input
          aria-label={label}
          aria-invalid={problem !== undefined}
          aria-describedby={id}
          autocomplete="off"
          spellcheck={false}
          inputMode={inputMode}
          placeholder={placeholder}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          // It also loses the focus when Escape or Back closes its panel, and those ask for no change.
          onBlur={({ currentTarget: input }) => input.getClientRects().length > 0 && apply(input)}
        />
        {draft !== text && !problem && (
          <small id={id} class="unapplied">
            Enter applies it
          </small>
        )}
      </span>
      {problem && (
        <Problem id={id}>
          {problem} <WayOut name={text ? `Keep ${text}` : "Leave it empty"} onClick={() => setDraft(text)} />
        </Problem>
      )}
    </>
  );
}
