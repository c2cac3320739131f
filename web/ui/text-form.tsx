import { useId, useState } from "preact/hooks";
import { Problem } from "./problem.js";
import { useFocus } from "./use-focus.js";

interface Props {
  label: string;
  action: string;
  initial?: string;
  placeholder?: string;
  type?: "text" | "password";
  isOptional?: boolean;
  takesFocus?: boolean;
  /** The initial text is selected as the box takes the focus. */
  selects?: boolean;
  /** Says what is wrong with a text, which is then not submitted. */
  check?(text: string): string | undefined | Promise<string | undefined>;
  onSubmit(text: string): void;
}

/** One line of text and a button. */
export function TextForm(props: Props) {
  const { label, action, initial = "", placeholder, type, isOptional, takesFocus, selects, check, onSubmit } = props;
  const id = useId();
  const [text, setText] = useState(initial);
  const [refusal, setRefusal] = useState<{ text: string; problem: string }>();
  const problem = refusal?.text === text ? refusal.problem : undefined;
  const input = useFocus<HTMLInputElement>(takesFocus === true, { selects });

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (!isOptional && !text.trim()) return;
    const found = check && (await check(text.trim()));
    // It was closed, or typed in, during the check.
    if (check && input.current?.value !== text) return;
    if (found) setRefusal({ text, problem: found });
    else onSubmit(text.trim());
  }

  return (
    <form class={text === initial ? "text-form" : "text-form unapplied"} onSubmit={submit}>
      <label class="field">
        {label}
        <input
          ref={input}
          aria-invalid={problem !== undefined}
          aria-describedby={problem && id}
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
      {problem && <Problem id={id}>{problem}</Problem>}
    </form>
  );
}
