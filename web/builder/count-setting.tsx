import { Menu } from "../ui/menu.js";
import { NumberField } from "../ui/number-field.js";
import { Setting } from "./setting.js";

interface Props {
  title: string;
  presets: readonly number[];
  max: number;
  value: number;
  describe(count: number): string;
  onChange(count: number): void;
}

/** A setting that is a whole number from 1. */
export function CountSetting({ title, presets, max, value, describe, onChange }: Props) {
  const choiceOf = (count: number) => ({
    name: describe(count),
    isChosen: count === value,
    choose: () => onChange(count),
  });
  return (
    <Setting title={title} text={describe(value)}>
      {(close) => (
        <>
          <Menu choices={presets.map(choiceOf)} close={close} />
          <div class="popover-foot field">
            Another number
            <NumberField label={title} value={value} min={1} max={max} onChange={onChange} />
          </div>
        </>
      )}
    </Setting>
  );
}
