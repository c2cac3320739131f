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
