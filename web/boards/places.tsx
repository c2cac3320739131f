// Where boards are kept, and how to get the right to change the dataset's.

import { KeyRound } from "lucide";
import { useState } from "preact/hooks";
import { Icon } from "../ui/icon.js";
import { Segmented } from "../ui/select.js";
import { TextForm } from "../ui/text-form.js";
import { type Boards, PLACE_NAMES, type Place } from "./boards.js";
import { SaveProblem, useSaving } from "./use-saving.js";

export function describePlace(boards: Boards, place: Place): string {
  if (place === "dataset") return "Saved with the dataset, for everyone who can read it.";
  const { readOnly, problem } = boards.in("dataset");
  const reason = readOnly ?? (problem && `The dataset's boards could not be read: ${problem}`);
  return `Saved in this browser only, so colleagues do not see it.${reason ? ` ${reason}.` : ""}`;
}

/** The place for a new board: the chosen one, while that is possible. */
export function usePlaceChoice(boards: Boards): [Place, (place: Place) => void] {
  const [chosen, choose] = useState<Place>();
  const places = boards.placesToSave;
  return [places.find((place) => place === chosen) ?? (places[0] as Place), choose];
}

export function PlaceChoice({ boards, place, onChange }: { boards: Boards; place: Place; onChange(to: Place): void }) {
  const options = boards.placesToSave.map((one) => [one, PLACE_NAMES[one]] as const);
  return options.length > 1 && <Segmented label="Keep it" options={options} value={place} onChange={onChange} />;
}

/** Shown only where a write token would help. */
export function WriteToken({ boards }: { boards: Boards }) {
  const [isOpen, setOpen] = useState(false);
  const saving = useSaving();
  const { writeToken } = boards;
  if (!writeToken || boards.mayChange("dataset")) return null;
  if (!isOpen) {
    return (
      <button type="button" class="button quiet" onClick={() => setOpen(true)}>
        <Icon of={KeyRound} /> Enter a write token
      </button>
    );
  }
  const submit = (pasted: string) => saving.run(() => writeToken.enter(pasted).then(() => boards.refresh()));
  return (
    <div class="write-token">
      <TextForm label="Write token" action="Use it" type="password" takesFocus onSubmit={submit} />
      <p class="hint">It is sent only with changes to this dataset's boards, and is forgotten when this tab closes.</p>
      <SaveProblem of={saving} />
    </div>
  );
}
