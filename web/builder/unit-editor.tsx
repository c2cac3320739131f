// Chooses what a funnel counts: users, their attempts, sessions or accounts.

import { useState } from "preact/hooks";
import type { Funnel } from "../model/funnel.js";
import { Checkbox } from "../ui/checkbox.js";
import { Menu } from "../ui/menu.js";
import type { Choice } from "../ui/picker.js";
import { ColumnPicker, ColumnSetting } from "./column-picker.js";
import { DurationEditor } from "./duration-editor.js";

export type Counting = Pick<Funnel, "count" | "unit">;

interface Props {
  value: Counting;
  /** What counting anything but users would undo. */
  warning?: string;
  onChange(value: Counting): void;
  close(): void;
}

const USUAL_GAP = "30m";
const COLUMN_KINDS = {
  sessionColumn: ["Sessions, by their id", "A property tells a user's sessions apart", "The session's id"],
  column: ["Accounts", "Steps may be done by different users of one", "The account's id"],
} as const;
type ColumnKind = keyof typeof COLUMN_KINDS;

export function UnitEditor({ value: { count, unit }, warning, onChange, close }: Props) {
  const [asking, setAsking] = useState<ColumnKind>();
  const isAttempts = count === "attempts";
  // Attempts of users are another question than attempts within sessions, so that choice is not carried over.
  const setUnit = (next: Counting["unit"]) => onChange({ count: unit ? count : undefined, unit: next });

  if (asking) {
    const choose = (column: string) => {
      close();
      setUnit({ [asking]: column });
    };
    return (
      <>
        <p class="popover-head">
          <strong>{COLUMN_KINDS[asking][2]}</strong>
        </p>
        <ColumnPicker onChoose={choose} />
      </>
    );
  }

  const kinds = Object.keys(COLUMN_KINDS) as ColumnKind[];
  const ofUsers: Choice[] = [
    {
      name: "Users",
      detail: "Each user once, by their furthest attempt",
      isChosen: !unit && !isAttempts,
      choose: () => onChange({ count: undefined, unit: undefined }),
    },
    {
      name: "Attempts",
      detail: "Each pass through the funnel",
      isChosen: !unit && isAttempts,
      choose: () => onChange({ count: "attempts", unit: undefined }),
    },
  ];
  const ofUnits: Choice[] = [
    {
      name: "Sessions",
      detail: "One ends when the user pauses",
      isChosen: unit?.session !== undefined,
      choose: () => setUnit({ session: unit?.session ?? USUAL_GAP }),
    },
    ...kinds.map((kind) => {
      const [name, detail] = COLUMN_KINDS[kind];
      return { name, detail, isChosen: unit?.[kind] !== undefined, choose: () => setAsking(kind) };
    }),
  ];
  const kind = kinds.find((own) => unit?.[own] !== undefined);

  return (
    <>
      <Menu choices={ofUsers} close={close} />
      {/* These have more to ask, so the panel stays open. */}
      <Menu choices={ofUnits} close={() => {}} />
      {warning && <p class="popover-foot hint warning">{warning}</p>}
      {unit && (
        <div class="popover-foot options">
          {kind ? (
            <>
              <div class="between">
                {COLUMN_KINDS[kind][2]}
                <ColumnSetting
                  title={COLUMN_KINDS[kind][2]}
                  column={unit[kind]}
                  onChange={(column) => setUnit({ [kind]: column })}
                />
              </div>
              <p class="hint">Events that lack it are left out.</p>
            </>
          ) : (
            <DurationEditor
              label="A session ends at a pause longer than"
              value={unit.session}
              onChange={(session) => setUnit({ session })}
            />
          )}
          <Checkbox
            label="Count each pass through the funnel"
            isChecked={isAttempts}
            onChange={(isChecked) => onChange({ count: isChecked ? "attempts" : undefined, unit })}
          />
        </div>
      )}
    </>
  );
}
