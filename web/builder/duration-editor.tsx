import { formatDuration, type TimeUnit } from "edgefunnel";
import { useState } from "preact/hooks";
import { counted } from "../model/format.js";
import type { Moment } from "../model/funnel.js";
import { Select } from "../ui/select.js";

const UNIT_NAMES = { s: "second", m: "minute", h: "hour", d: "day" };
type Letter = keyof typeof UNIT_NAMES;

const UNITS = Object.entries(UNIT_NAMES).map(([letter, name]) => [letter as Letter, `${name}s`] as const);

function partsOf(duration: Moment): [amount: number, letter: Letter] | undefined {
  const [, amount, letter] = /^(\d+)([smhd])$/.exec(String(duration)) ?? [];
  return letter ? [Number(amount), letter as Letter] : undefined;
}

export function describeDuration(duration: NonNullable<Moment>, unit: TimeUnit): string {
  if (typeof duration !== "string") return formatDuration(duration, unit);
  const parts = partsOf(duration);
  return parts ? counted(parts[0], UNIT_NAMES[parts[1]]) : duration;
}

interface Props {
  label: string;
  value: Moment;
  /** Gets undefined when the box is emptied. */
  onChange(duration: string | undefined): void;
}

export function DurationEditor({ label, value, onChange }: Props) {
  const [amount, letter] = partsOf(value) ?? [];
  // A unit that was chosen before any amount.
  const [spareLetter, setSpareLetter] = useState<Letter>("h");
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
