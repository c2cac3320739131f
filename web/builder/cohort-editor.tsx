// Chooses whose events count: by what users did, by the dataset's saved cohorts, or by several such rules.

import { toJson } from "edgefunnel";
import { Plus, Users, X } from "lucide";
import { type Behaviour, type Cohort, type CohortRule, cohortExpression } from "../model/cohort.js";
import { useDataset } from "../state/dataset.js";
import { Icon, IconButton } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import { Popover } from "../ui/popover.js";
import { Segmented, Select } from "../ui/select.js";
import { DatesSetting } from "./dates-editor.js";
import { AddMatch, MatchEditor } from "./match-editor.js";

const JOINS = [
  ["and", "All of these"],
  ["or", "Any of these"],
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

interface Props {
  cohort: Cohort | undefined;
  timeZone: string;
  onChange(cohort: Cohort | undefined): void;
}

export function CohortEditor({ cohort, timeZone, onChange }: Props) {
  const { cohorts } = useDataset().info;
  const { join = "and", rules = [] } = cohort ?? {};
  const setRules = (next: CohortRule[]) => onChange(next.length > 0 ? { join, rules: next } : undefined);
  const savedChoices = cohorts.map(({ name }) => {
    return { name, choose: () => setRules([...rules, { isNegated: false, saved: name }]) };
  });
  const addSaved = (
    <>
      <Icon of={Plus} /> Are in a cohort
    </>
  );

  return (
    <>
      {rules.length > 1 && (
        <Segmented
          label="Users match"
          options={JOINS}
          value={join}
          onChange={(next) => onChange({ join: next, rules })}
        />
      )}
      {rules.map((rule, index) => {
        const props = {
          name: `user rule ${index + 1}`,
          timeZone,
          onChange: (edited: CohortRule) => setRules(rules.with(index, edited)),
          onRemove: () => setRules(rules.toSpliced(index, 1)),
        };
        return (
          <div key={index} class="step cohort-rule">
            {"did" in rule ? <BehaviourEditor {...props} rule={rule} /> : <MembershipEditor {...props} rule={rule} />}
          </div>
        );
      })}
      <div class="actions">
        <AddMatch
          icon={Plus}
          name="Did an event"
          add={(did) => setRules([...rules, { isNegated: false, did, atLeast: 1 }])}
        />
        {cohorts.length > 0 && (
          <Popover class="button quiet" trigger={addSaved} title="Saved cohorts">
            {(close) => <Menu choices={savedChoices} close={close} />}
          </Popover>
        )}
      </div>
    </>
  );
}

interface RuleProps<Rule> {
  /** Such as "user rule 2". */
  name: string;
  rule: Rule;
  timeZone: string;
  onChange(rule: CohortRule): void;
  onRemove(): void;
}

function BehaviourEditor({ name, rule, timeZone, onChange, onRemove }: RuleProps<Extract<CohortRule, Behaviour>>) {
  const { isNegated, did, atLeast } = rule;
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
            <input
              type="number"
              min={1}
              step={1}
              required
              aria-label={`Times of ${name}`}
              value={atLeast}
              onChange={({ currentTarget: input }) => input.reportValidity() && edit({ atLeast: input.valueAsNumber })}
            />
            {atLeast === 1 ? "time" : "times"}
          </>
        )}
        <DatesSetting
          label={`Dates of ${name}`}
          hint={`Days are in ${timeZone}.`}
          range={{ ...rule, timeZone }}
          onChange={edit}
        />
      </div>
    </>
  );
}

function MembershipEditor({ name, rule, timeZone, onChange, onRemove }: RuleProps<Exclude<CohortRule, Behaviour>>) {
  const { cohorts } = useDataset().info;
  const text = "saved" in rule ? rule.saved : toJson(cohortExpression(rule.group, timeZone));
  // A link may name a cohort that has since been deleted.
  const isMissing = "saved" in rule && !cohorts.some((cohort) => cohort.name === rule.saved);
  return (
    <div class="match membership">
      <Icon of={Users} />
      <Select
        label={`In or out of ${name}`}
        options={MEMBERSHIPS}
        value={rule.isNegated}
        onChange={(isNegated) => onChange({ ...rule, isNegated })}
      />
      <bdi class="clipped" title={text}>
        {isMissing ? `${text} (missing)` : text}
      </bdi>
      <IconButton of={X} label={`Remove ${name}`} onClick={onRemove} />
    </div>
  );
}
