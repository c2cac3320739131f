// The editors of a cohort's rules: a behaviour, a saved cohort, or a group that has rules of its own.

import { Users } from "lucide";
import type { Behaviour, Cohort, CohortRule } from "../model/cohort.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { NumberField } from "../ui/number-field.js";
import { RemoveButton } from "../ui/remove-button.js";
import { Segmented, Select } from "../ui/select.js";
import { AddCohortRule } from "./add-cohort-rule.js";
import { DatesSetting } from "./dates-editor.js";
import { MatchEditor } from "./match-editor.js";

const JOINS = [
  ["and", "All of these"],
  ["or", "Any of these"],
] as const;
const GROUP_JOINS = [
  ["and", "All of these"],
  ["or", "Any of these"],
  ["not or", "None of these"],
  ["not and", "Not all of these"],
] as const;
const MEMBERSHIPS = [
  [false, "In"],
  [true, "Not in"],
] as const;
const FREQUENCIES = [
  ["atLeast", "At least"],
  ["fewerThan", "Fewer than"],
  ["never", "Never"],
] as const;
type Frequency = (typeof FREQUENCIES)[number][0];

const MAX_TIMES = 1_000_000;
/** Deeper groups would be too narrow to read. A link may have them. */
const MAX_DEPTH_ADDED = 3;

/** What is the same for every rule, however deep. */
interface Whole {
  timeZone: string;
  /** No more behaviours may be added. */
  isFull: boolean;
  onRemoved(name: string): void;
}

interface Props {
  cohort: Cohort;
  /** The numbers of the groups around it. */
  path: number[];
  whole: Whole;
  onChange(cohort: Cohort | undefined): void;
}

export function CohortRules({ cohort, path, whole, onChange }: Props) {
  const { join, rules } = cohort;

  function editorOf(rule: CohortRule, index: number) {
    const own = [...path, index + 1];
    const name = `user rule ${own.join(".")}`;
    const props = {
      name,
      whole,
      onChange: (edited: CohortRule) => onChange({ join, rules: rules.with(index, edited) }),
      onRemove() {
        onChange(rules.length > 1 ? { join, rules: rules.toSpliced(index, 1) } : undefined);
        whole.onRemoved(name);
      },
    };
    if ("group" in rule) return <GroupEditor {...props} rule={rule} path={own} />;
    return "did" in rule ? <BehaviourEditor {...props} rule={rule} /> : <MembershipEditor {...props} rule={rule} />;
  }

  return (
    <>
      {path.length === 0 && rules.length > 1 && (
        <Segmented
          label="Users match"
          options={JOINS}
          value={join}
          onChange={(next) => onChange({ join: next, rules })}
        />
      )}
      {rules.map((rule, index) => (
        <div key={index} class={"group" in rule ? "step cohort-group" : "step cohort-rule"}>
          {editorOf(rule, index)}
        </div>
      ))}
    </>
  );
}

interface RuleProps<Kind> {
  /** Such as "user rule 2". */
  name: string;
  rule: Extract<CohortRule, Kind>;
  whole: Whole;
  onChange(rule: CohortRule): void;
  onRemove(): void;
}

function GroupEditor({
  name,
  rule,
  path,
  whole,
  onChange,
  onRemove,
}: RuleProps<{ group: Cohort }> & { path: number[] }) {
  const { isNegated, group } = rule;
  const setGroup = (edited: Cohort | undefined) => (edited ? onChange({ isNegated, group: edited }) : onRemove());

  function setJoin(choice: string): void {
    onChange({ isNegated: choice.startsWith("not"), group: { ...group, join: choice.endsWith("or") ? "or" : "and" } });
  }

  return (
    <>
      <div class="match">
        <Select
          label={`Users match in ${name}`}
          options={GROUP_JOINS}
          value={isNegated ? `not ${group.join}` : group.join}
          onChange={setJoin}
        />
        <RemoveButton label={`Remove ${name}`} onRemove={onRemove} />
      </div>
      <CohortRules cohort={group} path={path} whole={whole} onChange={setGroup} />
      {!whole.isFull && (
        <AddCohortRule
          groupJoin={path.length < MAX_DEPTH_ADDED ? group.join : undefined}
          add={(added) => setGroup({ ...group, rules: [...group.rules, added] })}
        />
      )}
    </>
  );
}

function BehaviourEditor({ name, rule, whole: { timeZone }, onChange, onRemove }: RuleProps<Behaviour>) {
  const { isNegated, did, atLeast, from, to } = rule;
  const edit = (changes: Partial<typeof rule>) => onChange({ ...rule, ...changes });
  const negated = atLeast === 1 ? "never" : "fewerThan";
  const frequency: Frequency = isNegated ? negated : "atLeast";

  function setFrequency(next: Frequency): void {
    const times = { atLeast, fewerThan: Math.max(atLeast, 2), never: 1 };
    edit({ isNegated: next !== "atLeast", atLeast: times[next] });
  }

  return (
    <>
      <MatchEditor
        name={name}
        match={did}
        onChange={(match) => edit({ did: match })}
        onRemove={onRemove}
        lead={<Icon of={Users} />}
      />
      <div class="between">
        <Select label={`Frequency of ${name}`} options={FREQUENCIES} value={frequency} onChange={setFrequency} />
        {frequency !== "never" && (
          <>
            <NumberField
              label={`Times of ${name}`}
              value={atLeast}
              min={isNegated ? 2 : 1}
              max={MAX_TIMES}
              onChange={(times) => edit({ atLeast: times })}
            />
            {atLeast === 1 ? "time" : "times"}
          </>
        )}
        <DatesSetting
          label={`Dates of ${name}`}
          hint="They stay fixed as new data arrives."
          range={{ from, to, timeZone }}
          hasZone={false}
          isFixed
          onChange={edit}
        />
      </div>
    </>
  );
}

function MembershipEditor({ name, rule, onChange, onRemove }: RuleProps<{ saved: string }>) {
  const { cohorts } = useDataset().info;
  const { saved } = rule;
  // A link may name a cohort that has since been deleted.
  const isMissing = !cohorts.some((cohort) => cohort.name === saved);
  return (
    <div class="match membership">
      <Icon of={Users} />
      <Select
        label={`In or out of ${name}`}
        options={MEMBERSHIPS}
        value={rule.isNegated}
        onChange={(isNegated) => onChange({ ...rule, isNegated })}
      />
      <Name>{isMissing ? `${saved} (missing)` : saved}</Name>
      <RemoveButton label={`Remove ${name}`} onRemove={onRemove} />
    </div>
  );
}
