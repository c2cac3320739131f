import { Plus } from "lucide";
import type { Cohort, CohortRule } from "../model/cohort.js";
import { counted } from "../model/format.js";
import type { Match } from "../model/match.js";
import { useDataset } from "../state/dataset.js";
import { Icon } from "../ui/icon.js";
import { Menu } from "../ui/menu.js";
import { Popover } from "../ui/popover.js";
import { AddMatch } from "./match-editor.js";

interface Props {
  /** How the rules around are joined, if a group may be added. The group then starts with the other join. */
  groupJoin?: Cohort["join"];
  add(rule: CohortRule): void;
}

export function AddCohortRule({ groupJoin, add }: Props) {
  const { cohorts } = useDataset().info;
  const behaviour = (did: Match): CohortRule => ({ isNegated: false, did, atLeast: 1 });
  const addGroup = (did: Match) => {
    add({ isNegated: false, group: { join: groupJoin === "or" ? "and" : "or", rules: [behaviour(did)] } });
  };
  const savedChoices = cohorts.map(({ name, users }) => {
    return { name, detail: counted(users, "user"), choose: () => add({ isNegated: false, saved: name }) };
  });
  const addSaved = (
    <>
      <Icon of={Plus} /> Are in a cohort
    </>
  );
  return (
    <div class="actions">
      <AddMatch icon={Plus} name="Did an event" add={(did) => add(behaviour(did))} />
      {cohorts.length > 0 && (
        <Popover class="button quiet" trigger={addSaved} title="Saved cohorts">
          {(close) => <Menu choices={savedChoices} close={close} />}
        </Popover>
      )}
      {groupJoin && <AddMatch icon={Plus} name="Group" add={addGroup} />}
    </div>
  );
}
