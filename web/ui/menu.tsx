import { Check } from "lucide";
import { Icon } from "./icon.js";
import type { Choice } from "./picker.js";

/** A few choices, each with its explanation under it. */
export function Menu({ choices, close }: { choices: Choice[]; close(): void }) {
  return (
    <div class="menu">
      {choices.map(({ name, detail, warning, isChosen, choose }) => (
        <button
          key={name}
          type="button"
          class="option"
          aria-pressed={isChosen}
          onClick={() => {
            close();
            choose();
          }}
        >
          {isChosen !== undefined && <Icon of={Check} />}
          <span>
            {name}
            {detail && <small>{detail}</small>}
            {warning && <small class="warning">{warning}</small>}
          </span>
        </button>
      ))}
    </div>
  );
}
