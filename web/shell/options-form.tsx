import type { PackOptions } from "../data/pack-worker.js";

/** Each has its flag too, since that is what an error names. */
const COLUMNS = [
  ["user", "User column (--user)"],
  ["time", "Time column (--time)"],
  ["event", "Event column (--event)"],
  ["timeFormat", "Time format (--time-format)"],
] as const;
const RARE = [
  ["timeUnit", "Unit of times (--time-unit)"],
  ["timeZone", "Zone of times (--time-zone)"],
  ["columns", "Names, if no header (--columns)"],
  ["delimiter", "Separator (--delimiter)"],
  ["decimal", "Decimal mark (--decimal)"],
  ["encoding", "Encoding (--encoding)"],
] as const;

/** Asks how to read a file that could not be read by guessing. */
export function OptionsForm({ options, onSubmit }: { options: PackOptions; onSubmit(options: PackOptions): void }) {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const texts = [...COLUMNS, ...RARE].map(([name]) => [name, form.get(name) || undefined]);
    onSubmit({ ...Object.fromEntries(texts), skipBadRows: form.has("skipBadRows") });
  }

  const fields = (list: typeof COLUMNS | typeof RARE) => (
    <div class="fields">
      {list.map(([name, label]) => (
        <label key={name} class="field">
          {label}
          <input name={name} placeholder="Automatic" spellcheck={false} defaultValue={String(options[name] ?? "")} />
        </label>
      ))}
    </div>
  );
  return (
    <form class="card" onSubmit={submit}>
      {fields(COLUMNS)}
      <details class="more-rules">
        <summary>More options</summary>
        {fields(RARE)}
      </details>
      <div class="card-head">
        <label class="check hint">
          <input type="checkbox" name="skipBadRows" defaultChecked={options.skipBadRows} />
          Skip rows that cannot be read (--skip-bad-rows)
        </label>
        <button type="submit" class="button primary">
          Read it again
        </button>
      </div>
    </form>
  );
}
