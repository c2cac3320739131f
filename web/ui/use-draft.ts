import { toJson } from "edgefunnel";
import { useState } from "preact/hooks";

/** What is being typed in place of `value`. It outlasts any redraw, and ends when `subject` changes. */
export function useDraft<Value>(
  value: Value,
  subject: unknown = value,
): [draft: Value, setDraft: (draft: Value) => void] {
  const base = toJson([subject]);
  const [typed, setTyped] = useState<{ base: string; draft: Value }>();
  // Forgotten for good, or it would be back if the value returned to what it was.
  if (typed && typed.base !== base) setTyped(undefined);
  return [typed?.base === base ? typed.draft : value, (draft) => setTyped({ base, draft })];
}
