import type { ColumnType, Scalar } from "edgefunnel";
import { useState } from "preact/hooks";
import { columnType, typedValue } from "../model/columns.js";
import {
  type Comparison,
  type Condition,
  describeCondition,
  OPERATORS,
  type Operator,
  takesList,
  takesValues,
} from "../model/conditions.js";
import { writeNumber } from "../model/numbers.js";
import { useDataset } from "../state/dataset.js";
import { Name } from "../ui/name.js";
import { WayOut } from "../ui/problem.js";
import { Select } from "../ui/select.js";
import { TextForm } from "../ui/text-form.js";
import { useDraft } from "../ui/use-draft.js";
import { checkCondition } from "./check-sql.js";
import { ColumnPicker } from "./column-picker.js";
import { NOT_A_NUMBER, toggled, ValuePicker } from "./value-picker.js";

interface Props<Edited = Condition> {
  /** Left out for a new filter. */
  condition?: Edited;
  /** The step's events. Only values on their rows are suggested. */
  events?: Scalar[];
  onChange(condition: Condition): void;
  close(): void;
}

const FOR_NUMBERS: Operator[] = [">", ">=", "<", "<=", "in", "notIn", "notNull", "null"];
/** A new filter starts with the first. */
const OPERATORS_FOR: Record<ColumnType, Operator[]> = {
  text: ["in", "notIn", "like", "notLike", "notNull", "null"],
  integer: ["in", "notIn", ">", ">=", "<", "<=", "notNull", "null"],
  float: FOR_NUMBERS,
  boolean: ["in", "notNull", "null"],
  null: ["in", "notNull", "null"],
};

/** Asks for a property, then for its values. Only a complete condition reaches `onChange`. */
export function ConditionEditor({ condition, events, onChange, close }: Props) {
  const dataset = useDataset();
  const [started, setStarted] = useState<{ column: string } | { sql: string }>();
  const subject = condition ?? started;

  if (!subject) {
    const extra = { name: "SQL condition…", choose: () => setStarted({ sql: "" }) };
    return <ColumnPicker onChoose={(column) => setStarted({ column })} extra={extra} />;
  }
  if ("sql" in subject) {
    return (
      <TextForm
        label="SQL condition"
        action="Apply"
        initial={subject.sql}
        takesFocus
        check={(sql) => checkCondition(dataset, sql)}
        onSubmit={(sql) => {
          close();
          onChange({ sql });
        }}
      />
    );
  }
  const comparison = condition as Comparison | undefined;
  return <ComparisonEditor column={subject.column} condition={comparison} {...{ events, onChange, close }} />;
}

function ComparisonEditor({ column, condition, events, onChange, close }: Props<Comparison> & { column: string }) {
  const type = columnType(useDataset().info, column) ?? "text";
  const [operator, setOperator] = useDraft(condition?.operator ?? (OPERATORS_FOR[type][0] as Operator));
  // The values that were last ticked. They come back with "is", after a look at other operators.
  const [lastTicked, setLastTicked] = useState<Scalar[]>([]);
  const ticked = condition && takesList(condition.operator) ? condition.values : lastTicked;

  function finish(whole: Comparison): void {
    close();
    onChange(whole);
  }

  function changeOperator(next: Operator): void {
    setOperator(next);
    setLastTicked(ticked);
    const isWhole = takesList(next) ? ticked.length > 0 : !takesValues(next);
    if (isWhole) (condition ? onChange : finish)({ column, operator: next, values: takesList(next) ? ticked : [] });
  }

  function chooseValue(value: Scalar): void {
    (condition ? onChange : finish)({ column, operator, values: toggled(ticked, value) });
  }

  const operators = [...new Set([...OPERATORS_FOR[type], operator])].map((name) => [name, OPERATORS[name]] as const);
  const [first = ""] = condition?.values ?? [];
  return (
    <>
      <div class="popover-head">
        <Name>{column}</Name>
        <Select label="Operator" options={operators} value={operator} onChange={changeOperator} />
      </div>
      {takesList(operator) && (
        <ValuePicker
          label="Search values"
          column={column}
          events={events}
          chosen={ticked}
          lastStays="A filter needs a value. Tick another first, or remove the filter."
          onChoose={chooseValue}
        />
      )}
      {!takesList(operator) && takesValues(operator) && (
        <TextForm
          label={type === "text" ? "Text" : "Number"}
          action="Apply"
          initial={typeof first === "number" ? writeNumber(first) : String(first)}
          takesFocus
          check={(text) => (typedValue(text, type) === undefined ? NOT_A_NUMBER : undefined)}
          onSubmit={(text) => finish({ column, operator, values: [typedValue(text, type) as Scalar] })}
        />
      )}
      {condition && condition.operator !== operator && (
        <p class="popover-foot hint unapplied" role="status">
          Not applied yet. The chart still counts "{describeCondition(condition)}".{" "}
          <WayOut name="Keep that" onClick={() => setOperator(condition.operator)} />
        </p>
      )}
    </>
  );
}
