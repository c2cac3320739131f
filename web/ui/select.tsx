// Two controls for choosing one of a few values.

interface Props<Value> {
  label: string;
  options: readonly (readonly [value: Value, name: string])[];
  value: Value;
  onChange(value: Value): void;
}

export function Select<Value>({ label, options, value, onChange }: Props<Value>) {
  return (
    <select
      aria-label={label}
      value={options.findIndex(([option]) => option === value)}
      onKeyDown={openInsteadOfChoosing}
      onChange={(event) => onChange(options[Number(event.currentTarget.value)]?.[0] as Value)}
    >
      {options.map(([, name], index) => (
        <option key={index} value={index}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** On Windows and Linux these keys choose at once while the list is shut, so each value on the way would be applied. */
function openInsteadOfChoosing(event: KeyboardEvent): void {
  const select = event.currentTarget as HTMLSelectElement;
  const isChoosing = /^(?:Arrow\w+|Page\w+|Home|End|\S)$/.test(event.key);
  // Safari has no showPicker here, and opens the list by itself.
  if (!isChoosing || event.ctrlKey || event.metaKey || event.altKey || !select.showPicker) return;
  select.showPicker();
  event.preventDefault();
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
