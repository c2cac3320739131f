import type { Scope } from "../model/scope.js";
import { zoneOf } from "../model/zone.js";
import { CohortEditor } from "./cohort-editor.js";
import { Filters } from "./filters.js";

/** A builder's sections for the filter on all events and for the cohort. */
export function ScopeSections({ scope, onChange }: { scope: Scope; onChange(changes: Scope): void }) {
  return (
    <>
      <section>
        <h2>Only events where</h2>
        <Filters label="Add filter to all events" where={scope.where} onChange={(where) => onChange({ where })} />
      </section>
      <section>
        <h2>Only users who</h2>
        <CohortEditor cohort={scope.cohort} timeZone={zoneOf(scope)} onChange={(cohort) => onChange({ cohort })} />
      </section>
    </>
  );
}
