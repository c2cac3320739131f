// Sets up an experiment: the property that holds each user's variant, the control, and the intended split.

import type { ExperimentSpec, Scalar } from "edgefunnel";
import { useState } from "preact/hooks";
import { readNumber, writeNumber } from "../model/numbers.js";
import { useAnswer, useDataset } from "../state/dataset.js";
import { Checkbox } from "../ui/checkbox.js";
import { Name } from "../ui/name.js";
import { TextField } from "../ui/text-field.js";
import { useFocus } from "../ui/use-focus.js";
import { ColumnPicker, ColumnSetting } from "./column-picker.js";
import { Setting } from "./setting.js";
import { ValuePicker } from "./value-picker.js";

interface Props {
  value: ExperimentSpec | undefined;
  onChange(experiment: ExperimentSpec): void;
}

/** More boxes than this would not be filled in. */
const MAX_WEIGHTS = 20;

/** Asks for a property, then for its control. Only a whole experiment reaches `onChange`. */
export function ExperimentEditor({ value, onChange }: Props) {
  // A property that was chosen, while its control is not.
  const [newColumn, setNewColumn] = useState<string>();

  if (newColumn !== undefined) {
    const choose = (control: Scalar) => {
      setNewColumn(undefined);
      onChange({ column: newColumn, control });
    };
    return (
      <>
        <p class="popover-head unapplied">
          <strong>
            Which <bdi>{newColumn}</bdi> is the control?
          </strong>
        </p>
        <ValuePicker label="Search variants" column={newColumn} chosen={[]} onChoose={choose} />
      </>
    );
  }
  if (!value) {
    return (
      <>
        <p class="popover-head">
          <strong>Which property holds the variant?</strong>
        </p>
        <ColumnPicker onChoose={setNewColumn} />
      </>
    );
  }
  return <Settings experiment={value} onChange={onChange} onColumn={setNewColumn} />;
}

interface SettingsProps extends Pick<Props, "onChange"> {
  experiment: ExperimentSpec;
}

function Settings({ experiment, onChange, onColumn }: SettingsProps & { onColumn(column: string): void }) {
  const { column, control } = experiment;
  const panel = useFocus<HTMLDivElement>();
  return (
    <div class="options padded" ref={panel} tabIndex={-1}>
      <div class="between">
        The variant is in
        <ColumnSetting title="Variant" column={column} onChange={(next) => next !== column && onColumn(next)} />
      </div>
      <div class="between">
        The control is
        <Setting title="Control" text={String(control)}>
          {(close) => (
            <ValuePicker
              label="Search variants"
              column={column}
              chosen={[control]}
              onChoose={(next) => {
                close();
                onChange({ ...experiment, control: next });
              }}
            />
          )}
        </Setting>
      </div>
      <p class="hint">Users with several variants, or none, are left out and counted.</p>
      <Split experiment={experiment} onChange={onChange} />
    </div>
  );
}

function Split({ experiment, onChange }: SettingsProps) {
  const { source } = useDataset();
  const { column, weights } = experiment;
  const found = useAnswer(column, (signal) => source.values(column, {}, signal));
  const inData = found.isStale ? [] : (found.value?.values ?? []).map(({ value }) => String(value));
  const variants = [...new Set([...Object.keys(weights ?? {}), ...inData])];
  const shares = new Map(Object.entries(weights ?? {}));

  function setUneven(isUneven: boolean): void {
    const even = Object.fromEntries(variants.map((name) => [name, 1]));
    onChange({ ...experiment, weights: isUneven ? even : undefined });
  }

  function setShare(name: string, text: string): void {
    onChange({ ...experiment, weights: { ...weights, [name]: Number(readNumber(text)) } });
  }

  const isSplittable = variants.length >= 2 && variants.length <= MAX_WEIGHTS;
  const refusal = found.isRunning ? "Looking for the variants…" : `That needs 2 to ${MAX_WEIGHTS} variants.`;
  return (
    <>
      <Checkbox
        label="The split was meant to be uneven"
        detail="The result warns if the variants' sizes are not as meant."
        isChecked={weights !== undefined}
        refusal={isSplittable ? undefined : refusal}
        onChange={setUneven}
      />
      {weights &&
        variants.slice(0, MAX_WEIGHTS).map((name) => (
          <div key={name} class="between share">
            <Name>{name}</Name>
            <TextField
              label={`Share of ${name}`}
              text={shares.has(name) ? writeNumber(shares.get(name) as number) : ""}
              inputMode="decimal"
              check={(text) => (Number(readNumber(text)) > 0 ? undefined : "Type a number above 0.")}
              onChange={(text) => setShare(name, text)}
            />
          </div>
        ))}
      {weights && <p class="hint">Shares may be in any scale, such as 90 and 10.</p>}
    </>
  );
}
