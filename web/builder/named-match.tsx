import { toJson } from "edgefunnel";
import { type IconNode, Tag } from "lucide";
import { eventsName, type Match, type NamedMatch } from "../model/match.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { Popover } from "../ui/popover.js";
import { TextForm } from "../ui/text-form.js";
import { MatchEditor } from "./match-editor.js";

interface Props {
  /** Such as "the start". */
  name: string;
  icon: IconNode;
  match: NamedMatch;
  onChange(match: NamedMatch): void;
}

/** The events, filters and name of the rows that start, end or anchor an analysis. */
export function NamedMatchEditor({ name, icon, match, onChange }: Props) {
  // A name that was given to other events would now be wrong.
  const edit = (next: Match) =>
    onChange({ ...next, label: toJson(next.event) === toJson(match.event) ? match.label : undefined });
  const rename = (
    <Popover class="icon-button" trigger={<Icon of={Tag} />} label={`Name ${name}`} title={`Name ${name}`}>
      {(close) => (
        <TextForm
          label="Name in the chart"
          action="Apply"
          initial={match.label}
          placeholder={eventsName(match)}
          isOptional
          takesFocus
          onSubmit={(label) => {
            close();
            onChange({ ...match, label: label || undefined });
          }}
        />
      )}
    </Popover>
  );
  return (
    <div class="step named-match">
      <MatchEditor name={name} match={match} onChange={edit} lead={<Icon of={icon} />} tools={rename} />
      {match.label !== undefined && (
        <p class="hint">
          Shown as <Name>{match.label}</Name>
        </p>
      )}
    </div>
  );
}
