import type { IconNode } from "lucide";
import { h } from "preact";
import { useMemo } from "preact/hooks";

export function Icon({ of }: { of: IconNode }) {
  // A page has dozens of icons, and Preact skips an element that it is given again.
  return useMemo(
    () => (
      <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
        {of.map(([tag, attributes]) => h(tag, attributes))}
      </svg>
    ),
    [of],
  );
}

export function IconButton({ of, label, onClick }: { of: IconNode; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon of={of} />
    </button>
  );
}
