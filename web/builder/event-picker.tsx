import type { Scalar } from "edgefunnel";
import { useState } from "preact/hooks";
import { useDataset } from "../state/dataset.js";
import { Checkbox } from "../ui/checkbox.js";
import { Menu } from "../ui/menu.js";
import { toggled, ValuePicker } from "./value-picker.js";

interface Props {
  /** Left out for a step that does not exist yet. */
  chosen?: Scalar[];
  onChange(events: Scalar[]): void;
  close(): void;
}

export function EventPicker({ chosen, onChange, close }: Props) {
  const { source, info } = useDataset();
  const column = info.roles.event;
  const [takesSeveral, setTakesSeveral] = useState(chosen !== undefined && chosen.length > 1);

  function chooseOnly(events: Scalar[]): void {
    close();
    onChange(events);
  }

  const anyEvent = { name: "Any event", isChosen: chosen?.length === 0, choose: () => chooseOnly([]) };
  if (column === null) {
    const detail = "This dataset has no event column. Tell steps apart with filters.";
    return <Menu choices={[{ ...anyEvent, detail }]} close={close} />;
  }
  return (
    <ValuePicker
      label="Search events"
      column={column}
      chosen={chosen ?? []}
      extra={anyEvent}
      lastStays={takesSeveral ? 'One event has to stay. Tick another first, or choose "Any event".' : undefined}
      onPrefetch={(event, signal) => source.prefetch(event, signal)}
      onChoose={(event) => (takesSeveral ? onChange(toggled(chosen ?? [], event)) : chooseOnly([event]))}
    >
      {chosen && (
        <div class="popover-foot">
          <Checkbox label="Match any of several events" isChecked={takesSeveral} onChange={setTakesSeveral} />
        </div>
      )}
    </ValuePicker>
  );
}
