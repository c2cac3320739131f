import { ChevronDown, type IconNode } from "lucide";
import type { ComponentChildren } from "preact";
import type { Filter } from "../model/conditions.js";
import { eventsName, type Match } from "../model/match.js";
import { Icon } from "../ui/icon.js";
import { Names } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { RemoveButton } from "../ui/remove-button.js";
import { EventPicker } from "./event-picker.js";
import { AddFilter, FilterChips } from "./filters.js";

interface Props {
  /** Such as "step 2". */
  name: string;
  match: Match;
  onChange(match: Match): void;
  onRemove?(): void;
  lead: ComponentChildren;
  tools?: ComponentChildren;
}

/** The events and filters of a step, an exclusion or a behaviour. */
export function MatchEditor({ name, match, onChange, onRemove, lead, tools }: Props) {
  const { event, where } = match;
  const filters = { where, events: event, onChange: (edited?: Filter) => onChange({ event, where: edited }) };
  const trigger = (
    <>
      <Names parts={event.length > 0 ? event.flatMap((own) => [" or ", String(own)]).slice(1) : [eventsName(match)]} />
      <Icon of={ChevronDown} />
    </>
  );
  return (
    <>
      <div class="match">
        {lead}
        <Popover class="event-button" trigger={trigger} label={`Event of ${name}: ${eventsName(match)}`} title="Events">
          {(close) => <EventPicker chosen={event} close={close} onChange={(to) => onChange({ event: to, where })} />}
        </Popover>
        <AddFilter {...filters} label={`Filter ${name}`} isIcon />
        {tools}
        {onRemove && <RemoveButton label={`Remove ${name}`} onRemove={onRemove} />}
      </div>
      {where && (
        <div class="chips">
          <FilterChips {...filters} />
        </div>
      )}
    </>
  );
}

/** A button that asks for the event of a new step, exclusion or behaviour. */
export function AddMatch({ icon, name, add }: { icon: IconNode; name: string; add(match: Match): void }) {
  const trigger = (
    <>
      <Icon of={icon} /> {name}
    </>
  );
  return (
    <Popover class="button quiet" trigger={trigger} title="Events">
      {(close) => <EventPicker close={close} onChange={(event) => add({ event })} />}
    </Popover>
  );
}
