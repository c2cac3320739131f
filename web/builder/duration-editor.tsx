import { useState } from "preact/hooks";
import {
  DURATION_UNITS,
  type Duration,
  describeDuration,
  durationMs,
  durationOf,
  durationParts,
  type UnitLetter,
} from "../model/duration.js";
import { readNumber, writeNumber } from "../model/numbers.js";
import { unitOf } from "../model/time.js";
import { useDataset } from "../state/dataset.js";
import { Menu } from "../ui/menu.js";
import { Select } from "../ui/select.js";
import { TextField } from "../ui/text-field.js";
import { Setting } from "./setting.js";

const UNITS = Object.entries(DURATION_UNITS).map(([letter, { name }]) => [letter as UnitLetter, `${name}s`] as const);
/** The most of any unit. So many days still fit in a time of nanoseconds. */
const MAX_AMOUNT = 100_000;
const MIN_AMOUNT = 0.001;

interface Props {
  label: string;
  value: Duration | undefined;
  /** What an empty box means, such as "No limit". Without it the box may not be emptied. */
  empty?: string;
  /** The unit to offer while there is no value. */
  usualUnit?: UnitLetter;
  /** Gets undefined when the box is emptied. */
  onChange(duration: string | undefined): void;
}

export function DurationEditor({ label, value, empty, usualUnit = "h", onChange }: Props) {
  const unit = unitOf(useDataset().info);
  // A unit that was chosen before any amount.
  const [spareLetter, setSpareLetter] = useState(usualUnit);
  const [amount, letter = spareLetter] = (value !== undefined && durationParts(value, unit)) || [];

  function check(text: string): string | undefined {
    if (text === "" && empty) return undefined;
    const typed = Number(readNumber(text));
    if (!(typed >= MIN_AMOUNT)) return "Type a number above 0.";
    return typed > MAX_AMOUNT ? "That is too many. Choose a longer unit, or type less." : undefined;
  }

  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="field-row">
        <TextField
          label={label}
          text={amount === undefined ? String(value ?? "") : writeNumber(amount)}
          inputMode="decimal"
          placeholder={empty}
          check={check}
          onChange={(text) => onChange(text ? durationOf([Number(readNumber(text)), letter]) : undefined)}
        />
        <Select
          label={`${label}: unit`}
          options={UNITS}
          value={letter}
          onChange={(next) => (amount ? onChange(durationOf([amount, next])) : setSpareLetter(next))}
        />
      </div>
    </fieldset>
  );
}

interface SettingProps {
  title: string;
  /** Over the box for any other duration. */
  label: string;
  presets: readonly string[];
  value: Duration;
  onChange(duration: string): void;
}

export function DurationSetting({ title, label, presets, value, onChange }: SettingProps) {
  const unit = unitOf(useDataset().info);
  const choiceOf = (preset: string) => ({
    name: describeDuration(preset, unit),
    isChosen: durationMs(preset, unit) === durationMs(value, unit),
    choose: () => onChange(preset),
  });
  return (
    <Setting title={title} text={describeDuration(value, unit)}>
      {(close) => (
        <>
          <Menu choices={presets.map(choiceOf)} close={close} />
          <div class="popover-foot">
            <DurationEditor label={label} value={value} onChange={(typed) => onChange(typed as string)} />
          </div>
        </>
      )}
    </Setting>
  );
}
