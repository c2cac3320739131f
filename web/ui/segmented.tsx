interface Props<Value> {
  label: string;
  options: readonly (readonly [value: Value, name: string])[];
  value: Value;
  onChange(value: Value): void;
}

/** A row of buttons of which one is pressed. */
export function Segmented<Value>({ label, options, value, onChange }: Props<Value>) {
  return (
    <fieldset class="segmented" aria-label={label}>
      {options.map(([option, name]) => (
        <button key={name} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
