import { ChevronDown, SlidersHorizontal } from "lucide";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../ui/icon.js";

interface Props {
  label: string;
  /** What is always in sight. */
  head: ComponentChildren;
  /** Completes "Edit the". */
  folded: string;
  /** All that the sections add to the head, in words. Without them a folded builder's count would read as everyone's. */
  rules: string[];
  /** Each is a <section>. */
  children: ComponentChildren;
}

/** Holds any analysis's builder. Only a narrow screen folds its sections away. */
export function BuilderFrame({ label, head, folded, rules, children }: Props) {
  const [isUnfolded, setUnfolded] = useState(false);
  return (
    <aside class={isUnfolded ? "builder unfolded" : "builder"} aria-label={label}>
      {head}
      <FoldedRules rules={rules} />
      <button type="button" class="button unfold" aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
        <Icon of={SlidersHorizontal} /> Edit the {folded}
        <Icon of={ChevronDown} />
      </button>
      {children}
    </aside>
  );
}

function FoldedRules({ rules }: { rules: string[] }) {
  return (
    rules.length > 0 && (
      <ul class="folded-rules" aria-label="Rules in force">
        {rules.map((rule, index) => (
          <li key={index}>{rule}</li>
        ))}
      </ul>
    )
  );
}
