import type { Editor } from "../model/edits.js";
import type { Funnel } from "../model/funnel.js";
import { trendOf } from "../model/periods.js";
import { useDataset } from "../state/dataset.js";
import { Checkbox } from "../ui/checkbox.js";
import { AsOfField } from "./as-of-field.js";
import { ColumnChips } from "./column-chips.js";
import { DurationEditor } from "./duration-editor.js";

export function RareRules({ funnel, onChange }: Editor) {
  const { info } = useDataset();
  const { maxStepDuration, strictIncrease, trend } = funnel;
  const edit = (changes: Partial<Funnel>) => onChange({ ...funnel, ...changes });

  function setOnePeriod(isChecked: boolean): void {
    edit({ trend: { ...(trend ?? trendOf(funnel, info)), attribution: isChecked ? "chain" : undefined } });
  }

  return (
    <>
      {funnel.order === "any" ? (
        <p class="hint">To limit the wait between two steps, choose "in order" first.</p>
      ) : (
        <DurationEditor
          label="Longest wait between two steps"
          value={maxStepDuration}
          empty="No limit"
          onChange={(duration) => edit({ maxStepDuration: duration })}
        />
      )}
      <ColumnChips
        legend="The same value at every step"
        columns={funnel.holdConstant ?? []}
        onChange={(holdConstant) => edit({ holdConstant })}
      />
      <AsOfField dates={funnel} onChange={edit} />
      <Checkbox
        label="Two steps cannot share an instant"
        isChecked={strictIncrease}
        onChange={(isChecked) => edit({ strictIncrease: isChecked })}
      />
      <Checkbox
        label="In the trend, count each user once"
        detail="Under their furthest attempt. Periods then add up, but early ones are flattered."
        isChecked={trend?.attribution === "chain"}
        onChange={setOnePeriod}
      />
    </>
  );
}
