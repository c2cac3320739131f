// Chooses whose events count: by what users did, by the dataset's saved cohorts, or by several such rules.

import { type Cohort, type CohortRule, filtersInCohort } from "../model/cohort.js";
import { offerUndo } from "../state/undo.js";
import { lazy } from "../ui/lazy.js";
import { AddCohortRule } from "./add-cohort-rule.js";
import { OPENING } from "./setting.js";

const CohortRules = lazy(() => import("./cohort-rules.js"), "CohortRules", OPENING);

const MAX_BEHAVIOURS = 64;

interface Props {
  cohort: Cohort | undefined;
  timeZone: string;
  onChange(cohort: Cohort | undefined): void;
}

export function CohortEditor({ cohort, timeZone, onChange }: Props) {
  const isFull = filtersInCohort(cohort).length >= MAX_BEHAVIOURS;
  const onRemoved = (name: string) => offerUndo(`Removed ${name}.`, () => onChange(cohort));
  const { join = "and", rules = [] } = cohort ?? {};
  const add = (rule: CohortRule) => onChange({ join, rules: [...rules, rule] });
  return (
    <>
      {cohort && <CohortRules cohort={cohort} path={[]} whole={{ timeZone, isFull, onRemoved }} onChange={onChange} />}
      {!isFull && <AddCohortRule groupJoin={rules.length > 0 ? join : undefined} add={add} />}
    </>
  );
}
