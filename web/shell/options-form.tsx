import { useId, useState } from "preact/hooks";
import type { Reading } from "../data/pack.js";
import { LABELS, PRESETS, RARE_FIELDS, type ReadOptions, TYPE_NAMES, USUAL_FIELDS } from "../model/read-options.js";
import { RemoveButton } from "../ui/remove-button.js";

interface Props {
  options: ReadOptions;
  /** The last one that succeeded. */
  reading: Reading | undefined;
  onSubmit(options: ReadOptions): void;
}

type Types = NonNullable<ReadOptions["type"]>;

const COLUMN_FIELDS = ["user", "anonymous", "time", "event", "eventId"];
const OPTIONAL_FIELDS = ["anonymous", "null", "expand"];

/** Asks how to read a dropped file. */
export function OptionsForm({ options, reading, onSubmit }: Props) {
  const columnList = useId();
  const [types, setTypes] = useState(options.type ?? {});
  const [links, setLinks] = useState(options.links);
  const [profiles, setProfiles] = useState(options.profiles);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const names = ["from", "key", ...Object.keys(USUAL_FIELDS), ...Object.keys(RARE_FIELDS)];
    const texts = Object.fromEntries(names.map((name) => [name, form.get(name) || undefined]));
    onSubmit({ ...texts, skipBadRows: form.has("skipBadRows"), type: types, links, profiles });
  }

  function placeholderOf(name: string): string {
    if (OPTIONAL_FIELDS.includes(name)) return "Optional";
    const guess = options[name as keyof ReadOptions] ? undefined : reading?.roles[name as keyof Reading["roles"]];
    return guess ? `Automatic: ${guess}` : "Automatic";
  }

  const textFields = (labels: Record<string, string>) =>
    Object.entries(labels).map(([name, label]) => (
      <label key={name} class="field">
        {label}
        <input
          name={name}
          placeholder={placeholderOf(name)}
          list={COLUMN_FIELDS.includes(name) ? columnList : undefined}
          autocomplete="off"
          spellcheck={false}
          defaultValue={String(options[name as keyof ReadOptions] ?? "")}
        />
      </label>
    ));

  return (
    <form class="card" onSubmit={submit}>
      <div class="fields">
        <label class="field">
          {LABELS.from}
          <select name="from">
            <option value="">Any other source</option>
            {Object.entries(PRESETS).map(([value, name]) => (
              <option key={value} value={value} selected={value === options.from}>
                {name}
              </option>
            ))}
          </select>
        </label>
        {textFields(USUAL_FIELDS)}
        <datalist id={columnList}>
          {reading && columnNames(reading).map((name) => <option key={name} value={name} />)}
        </datalist>
      </div>
      <p class="hint">With a product or an anonymous id column, a visitor who signs in counts as one person.</p>
      <div class="fields">
        <FileField label={LABELS.profiles} files={profiles} onChange={setProfiles} />
        {profiles?.length ? (
          <label class="field">
            {LABELS.key}
            <input name="key" required spellcheck={false} defaultValue={options.key} />
          </label>
        ) : null}
      </div>
      <TypeFields reading={reading} types={types} onChange={setTypes} />
      <details class="more-rules">
        <summary>More options</summary>
        <div class="fields">
          {textFields(RARE_FIELDS)}
          <FileField label={LABELS.links} files={links} onChange={setLinks} />
        </div>
      </details>
      <div class="card-head">
        <label class="check hint">
          <input type="checkbox" name="skipBadRows" defaultChecked={options.skipBadRows} />
          {LABELS.skipBadRows}
        </label>
        <button type="submit" class="button primary">
          Read it again
        </button>
      </div>
    </form>
  );
}

function columnNames({ roles, columns }: Reading): string[] {
  return [...new Set([roles.user, ...columns.map(({ name }) => name)])];
}

interface TypeFieldsProps {
  reading: Reading | undefined;
  types: Types;
  onChange(types: Types): void;
}

function TypeFields({ reading, types, onChange }: TypeFieldsProps) {
  const found = new Map(reading?.columns.map(({ name, type }) => [name, type]));
  // A column that has been given a type stays listed, so that a choice which fails can be undone.
  const [first] = useState(types);
  const names = [...new Set([...found.keys(), ...Object.keys(first)])].filter((name) => name !== reading?.roles.time);
  if (names.length === 0) return null;

  function choose(column: string, type: string): void {
    const others = Object.entries(types).filter(([name]) => name !== column);
    onChange(Object.fromEntries(type ? [...others, [column, type]] : others) as Types);
  }

  return (
    <details class="more-rules" open={Object.keys(first).length > 0 || undefined}>
      <summary>{LABELS.type}</summary>
      <div class="fields">
        {names.map((name) => {
          const chosen = Object.hasOwn(types, name) ? types[name] : "";
          const guess = chosen ? undefined : TYPE_NAMES[found.get(name) as keyof typeof TYPE_NAMES];
          return (
            <label key={name} class="field">
              <bdi class="clipped">{name}</bdi>
              <select value={chosen} onChange={(event) => choose(name, event.currentTarget.value)}>
                <option value="">{guess ? `Automatic: ${guess.toLowerCase()}` : "Automatic"}</option>
                {Object.entries(TYPE_NAMES).map(([value, text]) => (
                  <option key={value} value={value}>
                    {text}
                  </option>
                ))}
              </select>
            </label>
          );
        })}
      </div>
    </details>
  );
}

interface FileFieldProps {
  label: string;
  files: File[] | undefined;
  onChange(files: File[] | undefined): void;
}

/** A file input cannot be given its earlier choice, so chosen files are shown as a chip in its place. */
function FileField({ label, files, onChange }: FileFieldProps) {
  if (!files?.length) {
    return (
      <label class="field">
        {label}
        <input type="file" multiple onChange={(event) => onChange([...(event.currentTarget.files ?? [])])} />
      </label>
    );
  }
  const names = files.map(({ name }) => name).join(", ");
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="chips">
        <div class="chip">
          <bdi class="clipped">{names}</bdi>
          <RemoveButton label={`Remove ${names}`} onRemove={() => onChange(undefined)} />
        </div>
      </div>
    </fieldset>
  );
}
