import type { Scalar } from "edgefunnel";
import { ListFilter, Plus } from "lucide";
import { conditionParts, type Filter, withCondition, withoutCondition } from "../model/conditions.js";
import { Icon } from "../ui/icon.js";
import { Popover } from "../ui/popover.js";
import { Chip } from "./chip.js";
import { ConditionEditor } from "./condition-editor.js";

interface Props {
  where: Filter | undefined;
  events?: Scalar[];
  onChange(where: Filter | undefined): void;
}

export function FilterChips({ where = [], events, onChange }: Props) {
  return where.map((condition, index) => (
    <Chip
      key={index}
      text={conditionParts(condition)}
      isCode={"sql" in condition}
      title="Edit the filter"
      onRemove={() => onChange(withoutCondition(where, index))}
      onUndo={() => onChange(where)}
    >
      {(close) => (
        <ConditionEditor
          condition={condition}
          events={events}
          close={close}
          onChange={(edited) => onChange(where.with(index, edited))}
        />
      )}
    </Chip>
  ));
}

export function AddFilter({ where, events, onChange, label, isIcon }: Props & { label: string; isIcon?: boolean }) {
  const words = (
    <>
      <Icon of={Plus} /> Add filter
    </>
  );
  return (
    <Popover
      class={isIcon ? "icon-button" : "button quiet"}
      trigger={isIcon ? <Icon of={ListFilter} /> : words}
      label={label}
      title={label}
    >
      {(close) => (
        <ConditionEditor events={events} close={close} onChange={(added) => onChange(withCondition(where, added))} />
      )}
    </Popover>
  );
}

export function Filters(props: Props & { label: string }) {
  return (
    <div class="chips">
      <FilterChips {...props} />
      <AddFilter {...props} />
    </div>
  );
}
