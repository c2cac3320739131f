// What one step can have besides its events and filters.

import { whyNotOptional } from "../model/conflicts.js";
import type { Step } from "../model/funnel.js";
import { requiredBefore } from "../model/funnel.js";
import type { FunnelChart } from "../model/funnel-chart.js";
import { eventsName } from "../model/match.js";
import { Checkbox } from "../ui/checkbox.js";
import { TextField } from "../ui/text-field.js";
import { useFocus } from "../ui/use-focus.js";
import { ColumnSetting } from "./column-picker.js";
import { DurationEditor } from "./duration-editor.js";

interface Props {
  chart: FunnelChart;
  index: number;
  onChange(changes: Partial<Step>): void;
}

export function StepOptions({ chart, index, onChange }: Props) {
  const { steps, order } = chart.funnel;
  const step = steps[index] as Step;
  const before = requiredBefore(chart.funnel, index + 1);
  const panel = useFocus<HTMLDivElement>();
  return (
    <div class="options padded" ref={panel} tabIndex={-1}>
      <div class="field">
        Name in the chart
        <TextField
          label="Name in the chart"
          text={step.label ?? ""}
          placeholder={eventsName(step)}
          check={() => undefined}
          onChange={(label) => onChange({ label: label || undefined })}
        />
      </div>
      {order === "any" ? (
        <p class="hint">For a time limit, a first time, an optional step or a sum, choose "in order" first.</p>
      ) : (
        <>
          {index > 0 && (
            <DurationEditor
              label={`Time limit after step ${before}`}
              value={step.within}
              empty="No limit"
              onChange={(within) => onChange({ within })}
            />
          )}
          <Checkbox
            label="First time only"
            detail="Counts only the first time a user ever did this."
            isChecked={step.firstTime}
            onChange={(isChecked) => onChange({ firstTime: isChecked || undefined })}
          />
          <Checkbox
            label="Optional"
            detail="It is counted, but users can convert without it."
            isChecked={step.optional}
            refusal={whyNotOptional(chart, index + 1)}
            onChange={(isChecked) => onChange({ optional: isChecked || undefined })}
          />
          <div class="between">
            Add up
            <ColumnSetting
              title="Sum"
              column={step.sum}
              types={["integer", "float"]}
              onChange={(sum) => onChange({ sum })}
            />
          </div>
          <p class="hint">
            Adds the value on the one event that fills this step. To add up every purchase, count attempts.
          </p>
        </>
      )}
    </div>
  );
}
