import { useState } from "preact/hooks";
import type { Duration } from "../model/duration.js";
import { DURATION_UNITS, durationParts, type UnitLetter } from "../model/duration.js";
import { Select } from "../ui/select.js";

const UNITS = Object.entries(DURATION_UNITS).map(([letter, { name }]) => [letter as UnitLetter, `${name}s`] as const);

interface Props {
  label: string;
  value: Duration | undefined;
  /** Gets undefined when the box is emptied. */
  onChange(duration: string | undefined): void;
}

export function DurationEditor({ label, value, onChange }: Props) {
  const [amount, letter] = durationParts(value) ?? [];
  // A unit that was chosen before any amount.
  const [spareLetter, setSpareLetter] = useState<UnitLetter>("h");
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="row">
        <input
          type="number"
          min={1}
          step={1}
          aria-label={label}
          placeholder={value === undefined ? "No limit" : undefined}
          value={amount ?? ""}
          onChange={({ currentTarget: input }) => {
            if (input.reportValidity())
              onChange(input.value ? input.valueAsNumber + (letter ?? spareLetter) : undefined);
          }}
        />
        <Select
          label={`${label}: unit`}
          options={UNITS}
          value={letter ?? spareLetter}
          onChange={(next) => (amount ? onChange(amount + next) : setSpareLetter(next))}
        />
      </div>
    </fieldset>
  );
}
