import type { Column, ColumnType } from "edgefunnel";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { eventPropertiesOf, profileColumnsOf } from "../model/columns.js";
import { useDataset } from "../state/dataset.js";
import { type Choice, matches, Picker } from "../ui/picker.js";
import { Setting } from "./setting.js";

interface Props {
  chosen?: readonly string[];
  /** Offers only columns of these types. */
  types?: readonly ColumnType[];
  onChoose(column: string): void;
  /** Listed after the columns. */
  extra?: Choice;
  /** Listed before them. */
  lead?: Choice;
  children?: ComponentChildren;
}

const TYPE_NAMES = { null: "empty", boolean: "yes or no", integer: "number", float: "number", text: "text" };

/** More than this do not fit in the list at once. */
const SHORT_LIST = 8;

/** The events' columns, and then the profiles'. In a long list, those that were chosen when it opened come first. */
export function ColumnPicker({ chosen = [], types, onChoose, extra, lead, children }: Props) {
  const { info } = useDataset();
  const [search, setSearch] = useState("");
  const [firstChosen] = useState(chosen);
  const { user, event } = info.roles;
  const ofProfiles = profileColumnsOf(info);
  const ofEvents = [...eventPropertiesOf(info), ...info.columns.filter(({ name }) => name === user || name === event)];

  function choicesOf(columns: Column[], heading: string): Choice[] {
    const group = ofProfiles.length > 0 ? heading : undefined;
    const offered = columns.filter(({ type }) => !types || types.includes(type));
    return offered.map(({ name, type }) => {
      return { name, group, detail: TYPE_NAMES[type], isChosen: chosen.includes(name), choose: () => onChoose(name) };
    });
  }

  const all = [...choicesOf(ofEvents, "Of the event"), ...choicesOf(ofProfiles, "Of the person")];
  const isPinned = ({ name }: Choice) => all.length > SHORT_LIST && firstChosen.includes(name);
  const pinned = all.filter(isPinned).map((choice) => ({ ...choice, group: undefined }));
  const choices = [lead ?? [], pinned, all.filter((choice) => !isPinned(choice)), extra ?? []].flat();
  const shown = choices.filter(({ name }) => matches(name, search));
  const hidesProfiles = !search && ofProfiles.length > 0 && ofEvents.length > SHORT_LIST;
  return (
    <Picker label="Search properties" search={search} onSearch={setSearch} choices={shown}>
      {hidesProfiles && <p class="hint">Type "profile" for the properties of the person.</p>}
      {children}
    </Picker>
  );
}

interface SettingProps extends Pick<Props, "types"> {
  title: string;
  column: string | undefined;
  onChange(column: string): void;
}

/** A button that shows one column, and opens the picker. */
export function ColumnSetting({ title, column, types, onChange }: SettingProps) {
  return (
    <Setting title={title} text={column ?? "Choose a property"}>
      {(close) => (
        <ColumnPicker
          chosen={column === undefined ? [] : [column]}
          types={types}
          onChoose={(next) => {
            close();
            onChange(next);
          }}
        />
      )}
    </Setting>
  );
}
