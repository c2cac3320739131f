import { useState } from "preact/hooks";
import { useFocus } from "./use-focus.js";

interface Props {
  label: string;
  action: string;
  initial?: string;
  placeholder?: string;
  type?: "text" | "password";
  isOptional?: boolean;
  takesFocus?: boolean;
  onSubmit(text: string): void;
}

/** One line of text and a button. */
export function TextForm({ label, action, initial = "", placeholder, type, isOptional, takesFocus, onSubmit }: Props) {
  const [text, setText] = useState(initial);
  const input = useFocus<HTMLInputElement>();
  return (
    <form
      class="text-form"
      onSubmit={(event) => {
        event.preventDefault();
        if (isOptional || text.trim()) onSubmit(text.trim());
      }}
    >
      <label class="field">
        {label}
        <input
          ref={takesFocus ? input : undefined}
          type={type as "text"}
          required={!isOptional}
          autocomplete="off"
          spellcheck={false}
          placeholder={placeholder}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </label>
      <button type="submit" class="button primary">
        {action}
      </button>
    </form>
  );
}
