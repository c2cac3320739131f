import { formatCount } from "../model/format.js";
import { readNumber } from "../model/numbers.js";
import { TextField } from "./text-field.js";

interface Props {
  label: string;
  value: number;
  min: number;
  max: number;
  onChange(value: number): void;
}

/** For whole numbers. */
export function NumberField({ label, value, min, max, onChange }: Props) {
  function check(text: string): string | undefined {
    const number = Number(readNumber(text));
    const isGood = Number.isInteger(number) && number >= min && number <= max;
    return isGood ? undefined : `Type a whole number from ${formatCount(min)} to ${formatCount(max)}.`;
  }
  return (
    <TextField
      label={label}
      text={String(value)}
      inputMode="numeric"
      check={check}
      onChange={(text) => onChange(Number(readNumber(text)))}
    />
  );
}
