// What names a step of a path, and which names are left out.

import type { Scalar } from "edgefunnel";
import { EyeOff } from "lucide";
import { useState } from "preact/hooks";
import { checkExpression } from "../builder/check-sql.js";
import { Chip } from "../builder/chip.js";
import { ColumnPicker } from "../builder/column-picker.js";
import { Setting } from "../builder/setting.js";
import { toggled, ValuePicker } from "../builder/value-picker.js";
import { columnType } from "../model/columns.js";
import type { Paths } from "../model/paths.js";
import { valueName } from "../model/selection.js";
import { useDataset } from "../state/dataset.js";
import { offerUndo } from "../state/undo.js";
import { Icon } from "../ui/icon.js";
import { Popover } from "../ui/popover.js";
import { TextForm } from "../ui/text-form.js";

export function NamingSetting({ paths, onChange }: { paths: Paths; onChange(changes: Partial<Paths>): void }) {
  const { event } = useDataset().info.roles;
  const { by = event, hide } = paths;

  function choose(next: string): void {
    if (next === by) return;
    onChange({ by: next === event ? undefined : next, hide: undefined });
    if (hide?.length)
      offerUndo(`The names that were left out are those of ${by}, so they were removed.`, () => onChange({}));
  }

  return (
    <Setting title="Steps are named by" text={paths.by ?? (event === null ? "nothing" : "event")}>
      {(close) => (
        <NamingEditor
          by={by}
          onChoose={(next) => {
            close();
            choose(next);
          }}
        />
      )}
    </Setting>
  );
}

function NamingEditor({ by, onChoose }: { by: string | null; onChoose(by: string): void }) {
  const dataset = useDataset();
  const expression = by === null || columnType(dataset.info, by) ? undefined : by;
  const [isWritingSql, setWritingSql] = useState(expression !== undefined);
  if (!isWritingSql) {
    const extra = { name: "SQL expression…", isChosen: expression !== undefined, choose: () => setWritingSql(true) };
    return <ColumnPicker chosen={by === null ? [] : [by]} onChoose={onChoose} extra={extra} />;
  }
  return (
    <>
      <TextForm
        label="SQL expression"
        action="Apply"
        initial={expression}
        placeholder="COALESCE(url, event)"
        takesFocus
        check={(sql) => checkExpression(dataset, sql)}
        onSubmit={onChoose}
      />
      <button type="button" class="button quiet" onClick={() => setWritingSql(false)}>
        Choose from the list
      </button>
    </>
  );
}

export function HiddenNames({ paths, onChange }: { paths: Paths; onChange(hide: readonly Scalar[]): void }) {
  const { info } = useDataset();
  const { by = info.roles.event, hide = [] } = paths;
  const toggle = (value: Scalar) => onChange(toggled(hide, value));
  const trigger = (
    <>
      <Icon of={EyeOff} /> Leave out {by === info.roles.event ? "an event" : "a value"}
    </>
  );
  return (
    <div class="chips">
      {hide.map((value, index) => (
        <Chip key={index} text={valueName(value)} onRemove={() => toggle(value)} onUndo={() => onChange(hide)} />
      ))}
      {by !== null && columnType(info, by) ? (
        <Popover class="button quiet" trigger={trigger} title="Names to leave out">
          {() => <ValuePicker label="Search names" column={by} chosen={hide} onChoose={toggle} />}
        </Popover>
      ) : (
        <p class="hint">To leave out a name, press it in the diagram.</p>
      )}
    </div>
  );
}
