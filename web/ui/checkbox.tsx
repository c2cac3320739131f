interface Props {
  label: string;
  detail?: string;
  isChecked: boolean | undefined;
  /** Why it cannot be ticked. It is shown in place of `detail`. */
  refusal?: string;
  onChange(isChecked: boolean): void;
}

export function Checkbox({ label, detail, isChecked = false, refusal, onChange }: Props) {
  const isRefused = refusal !== undefined && !isChecked;
  const note = isRefused ? refusal : detail;
  return (
    <label class="check">
      <input type="checkbox" checked={isChecked} disabled={isRefused} onChange={() => onChange(!isChecked)} />
      <span>
        {label}
        {note && <small>{note}</small>}
      </span>
    </label>
  );
}
