// Chooses what a chart's rows are by: up to three properties, or SQL. A funnel's also has a step and an attribution.

import { useState } from "preact/hooks";
import { type Breakdown, breakdownColumns } from "../model/breakdown.js";
import { type Funnel, stepName } from "../model/funnel.js";
import { useDataset } from "../state/dataset.js";
import { Checkbox } from "../ui/checkbox.js";
import { NumberField } from "../ui/number-field.js";
import { Select } from "../ui/select.js";
import { TextForm } from "../ui/text-form.js";
import { checkExpression } from "./check-sql.js";
import { ColumnPicker } from "./column-picker.js";
import { toggled } from "./value-picker.js";

export interface BreakdownProps {
  breakdown: Breakdown | undefined;
  /** Given for a funnel's breakdown. */
  funnel?: Pick<Funnel, "steps" | "order">;
  onChange(breakdown: Breakdown | undefined): void;
}

const MAX_COLUMNS = 3;
const DEFAULT_LIMIT = 25;
const MAX_LIMIT = 1000;
const ATTRIBUTIONS = {
  each: ["Every value they had", "Each row is a funnel of its own, so one user can be in several."],
  first: ["First touch", "Their earliest value on any event, up to that step. The rows add up."],
  last: ["Last touch", "Their latest value on any event, up to that step. The rows add up."],
  chain: ["Their furthest attempt", "The value at that step of the attempt that got furthest. The rows add up."],
} as const;
type Attribution = keyof typeof ATTRIBUTIONS;

export function BreakdownEditor({ breakdown, funnel, onChange, close }: BreakdownProps & { close(): void }) {
  const dataset = useDataset();
  const columns = breakdown ? breakdownColumns(breakdown) : [];
  const [takesSeveral, setTakesSeveral] = useState(columns.length > 1);
  const [isWritingSql, setWritingSql] = useState(breakdown?.expression !== undefined);

  function finish(next: Breakdown | undefined): void {
    close();
    onChange(next);
  }

  function choose(column: string): void {
    const names = takesSeveral ? toggled(columns, column) : [column];
    if (names.length > MAX_COLUMNS) return;
    const [only] = names;
    const by = { ...breakdown, expression: undefined, column: names.length === 1 ? only : names };
    if (names.length > 1) by.limit &&= Math.min(by.limit, MAX_LIMIT);
    (takesSeveral ? onChange : finish)(only === undefined ? undefined : by);
  }

  const options = breakdown && <Options breakdown={breakdown} funnel={funnel} onChange={onChange} />;
  if (isWritingSql) {
    return (
      <>
        <TextForm
          label="SQL expression"
          action="Apply"
          initial={breakdown?.expression}
          placeholder="price > 20"
          takesFocus
          check={(sql) => checkExpression(dataset, sql)}
          onSubmit={(expression) => finish({ ...breakdown, column: undefined, expression })}
        />
        <button type="button" class="button quiet" onClick={() => setWritingSql(false)}>
          Choose from the list
        </button>
        {breakdown && (
          <button type="button" class="button quiet" onClick={() => finish(undefined)}>
            No breakdown
          </button>
        )}
        {options}
      </>
    );
  }
  const none = breakdown && { name: "No breakdown", choose: () => finish(undefined) };
  const sql = {
    name: "SQL expression…",
    isChosen: breakdown?.expression !== undefined,
    choose: () => setWritingSql(true),
  };
  return (
    <ColumnPicker chosen={columns} onChoose={choose} lead={none} extra={sql}>
      <div class="popover-foot">
        <Checkbox
          label="By several properties"
          detail={columns.length === MAX_COLUMNS ? "Three is the most. Untick one to choose another." : undefined}
          isChecked={takesSeveral}
          onChange={setTakesSeveral}
        />
      </div>
      {options}
    </ColumnPicker>
  );
}

function Options({ breakdown, funnel, onChange }: BreakdownProps & { breakdown: Breakdown }) {
  const edit = (changes: Breakdown) => onChange({ ...breakdown, ...changes });
  return (
    <div class="popover-foot options">
      {funnel && <FunnelOptions breakdown={breakdown} funnel={funnel} edit={edit} />}
      <div class="between">
        The largest
        <NumberField
          label="Values shown"
          value={breakdown.limit ?? DEFAULT_LIMIT}
          min={1}
          max={MAX_LIMIT}
          onChange={(limit) => edit({ limit: limit === DEFAULT_LIMIT ? undefined : limit })}
        />
        values
      </div>
    </div>
  );
}

interface FunnelOptionsProps {
  breakdown: Breakdown;
  funnel: NonNullable<BreakdownProps["funnel"]>;
  edit(changes: Breakdown): void;
}

function FunnelOptions({ breakdown, funnel: { steps, order }, edit }: FunnelOptionsProps) {
  const isAnyOrder = order === "any";
  // In any order the report's steps are not the builder's, so no value can have a funnel of its own.
  const usual: Attribution = isAnyOrder ? "chain" : "each";
  const { step = 1, attribution = usual } = breakdown;
  const offered = (Object.keys(ATTRIBUTIONS) as Attribution[]).filter((key) => !isAnyOrder || key !== "each");
  const stepOptions = steps.flatMap((own, index) => {
    const name = isAnyOrder ? `whichever came ${ordinal(index + 1)}` : stepName(own);
    return own.optional ? [] : [[index + 1, `${index + 1}. ${name}`] as const];
  });
  return (
    <>
      <div class="between">
        Its value at
        <Select
          label="Step that gives the value"
          options={stepOptions}
          value={step}
          onChange={(next) => edit({ step: next > 1 ? next : undefined })}
        />
      </div>
      <div class="between">
        Count users under
        <Select
          label="Attribution"
          options={offered.map((key) => [key, ATTRIBUTIONS[key][0]] as const)}
          value={attribution}
          onChange={(next) => edit({ attribution: next === usual ? undefined : next })}
        />
      </div>
      <p class="hint">{ATTRIBUTIONS[attribution][1]}</p>
    </>
  );
}

function ordinal(number: number): string {
  const suffixes: Record<string, string> = { one: "st", two: "nd", few: "rd" };
  return number + (suffixes[new Intl.PluralRules("en", { type: "ordinal" }).select(number)] ?? "th");
}
