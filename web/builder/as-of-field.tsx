import type { Dates } from "../model/dates.js";
import { instantMs, zoneOf } from "../model/zone.js";
import { TextField } from "../ui/text-field.js";

export function AsOfField({ dates, onChange }: { dates: Dates; onChange(changes: Dates): void }) {
  function check(text: string): string | undefined {
    const isGood = text === "" || !Number.isNaN(instantMs(text, zoneOf(dates)));
    return isGood ? undefined : "Type a day as 2026-01-31, or a time as 2026-01-31 08:30.";
  }
  return (
    <div class="field">
      As of: leave out all that came later
      <TextField
        label="As of"
        text={String(dates.asOf ?? "")}
        placeholder="The newest event"
        check={check}
        onChange={(text) => onChange({ asOf: text || undefined })}
      />
    </div>
  );
}
