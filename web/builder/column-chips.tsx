import { Plus } from "lucide";
import { Icon } from "../ui/icon.js";
import { Popover } from "../ui/popover.js";
import { Chip } from "./chip.js";
import { ColumnPicker } from "./column-picker.js";
import { toggled } from "./value-picker.js";

interface Props {
  legend: string;
  columns: readonly string[];
  /** The most that may be chosen. */
  max?: number;
  onChange(columns: string[]): void;
}

/** A list of columns, with a button that adds one. */
export function ColumnChips({ legend, columns, max = Number.POSITIVE_INFINITY, onChange }: Props) {
  const toggle = (column: string) => onChange(toggled(columns, column));
  const trigger = (
    <>
      <Icon of={Plus} /> Add property
    </>
  );
  return (
    <fieldset class="field">
      <legend>{legend}</legend>
      <div class="chips">
        {columns.map((column) => (
          <Chip key={column} text={column} onRemove={() => toggle(column)} onUndo={() => onChange([...columns])} />
        ))}
        {columns.length < max && (
          <Popover class="button quiet" trigger={trigger} title="Properties">
            {(close) => (
              <ColumnPicker
                chosen={columns}
                onChoose={(column) => {
                  close();
                  toggle(column);
                }}
              />
            )}
          </Popover>
        )}
      </div>
    </fieldset>
  );
}
